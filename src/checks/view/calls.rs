//! Questions about a visit's tool calls.

use itertools::Itertools;

use super::View;
use crate::causes::{Cause, Fault};
use crate::checks::{Issue, Judgement};
use crate::protocol::ending::Attempt;
use crate::trace::visit::CallSeen;

impl View<'_> {
    /// A plain error before a call, or a permission denied, is how a plugin says no.
    pub(in crate::checks) fn is_refusal(&self, attempt: &Attempt) -> bool {
        let Some(error) = attempt.ending.error() else { return false };
        let may_refuse =
            attempt.hook.as_deref().is_none_or(|hook| hook.ends_with("execute.before") || hook == "evaluate");
        let cause = self.fault(error, None).cause;
        may_refuse && !cause.is_defect() && cause != Cause::BadData
    }

    /// Calls that went wrong outside the tool itself, and do not in the control.
    pub(in crate::checks) fn spoiled_calls(&self) -> impl Iterator<Item = &CallSeen> {
        let fails_anyway = |call: &CallSeen| {
            let mut usual = self.control_visit().calls.iter().filter(|it| it.tool == call.tool && it.step == call.step);
            call.attempt.hook.is_none() && usual.any(|it| !it.attempt.ending.is_done())
        };
        let outside = move |call: &&CallSeen| call.attempt.hook.is_some() || call.harmless && !self.is_own_tool(call);
        self.visit().calls.iter().filter(move |it| !it.attempt.ending.is_done() && !fails_anyway(it)).filter(outside)
    }

    fn is_own_tool(&self, call: &CallSeen) -> bool {
        self.visit().registered.tools.iter().any(|tool| tool.id == call.tool)
    }

    /// Errors from inside the plugins' own tools.
    pub(in crate::checks) fn own_call_faults(&self) -> impl Iterator<Item = (&CallSeen, Fault)> {
        let own = self.visit().calls.iter().filter(|call| call.attempt.hook.is_none() && self.is_own_tool(call));
        own.filter_map(|call| Some((call, self.fault(call.attempt.ending.error()?, Some(&call.tool)))))
    }

    pub(in crate::checks) fn of_own_tools(&self, issues: impl IntoIterator<Item = Issue>) -> Judgement {
        let called = self.visit().own_calls().map(|it| &it.tool).unique().join(", ");
        match Judgement::unless(issues, called) {
            Judgement::Pass(called) if called.is_empty() => {
                Judgement::not_applicable("no tool of the plugin's was called")
            }
            outcome => outcome,
        }
    }
}
