//! Whatever else of a plugin calls out: its setup, its hooks, its tools and its commands.

use super::leaks;
use super::tester::{HostLost, Tester, as_outcome};
use crate::agent::server::turn::{ScriptedCall, Session};
use crate::agent::server::{HostResult, Speaker};
use crate::protocol::observation::Ending;
use crate::protocol::paths::SAMPLE;
use crate::protocol::vendor::{Action, VendorPlan};

pub fn exercise(tester: &mut Tester, plan: &VendorPlan) -> Result<(), HostLost> {
    let hooks_call_out = repeat_if_calling(tester, Action::Prompt, |tester| tester.prompt(Speaker::default()))?;
    for (tool, input) in &plan.tools {
        repeat_if_calling(tester, Action::Tool(tool.clone()), |tester| {
            let patience = tester.project.api.deadline;
            let call = ScriptedCall { tool: tool.clone(), input: input.clone(), harmless: false, patience };
            let mut turn = tester.turn(Speaker::default(), call)?;
            // What the hooks around the call do has been seen in the prompt.
            if !hooks_call_out {
                as_outcome(turn.attempt.ending)?;
            }
            as_outcome(turn.calls.pop().map(|call| call.attempt.ending).unwrap_or_default())
        })?;
    }
    for command in &plan.commands {
        repeat_if_calling(tester, Action::Command(command.clone()), |tester| run_command(tester, command))?;
    }
    Ok(())
}

/// Gives whether it called the vendor.
fn repeat_if_calling(
    tester: &mut Tester,
    action: Action,
    act: impl Fn(&Tester) -> HostResult<()>,
) -> Result<bool, HostLost> {
    *tester.host.model.heard.lock().unwrap() = Default::default();
    let encounter = tester.encounter(action.clone(), None, &act)?;
    let has_called = !encounter.exchanges.is_empty();
    if has_called && encounter.waiting.is_none() {
        tester.in_trouble(&action, act)?;
    }
    leaks::note_sent(tester);
    Ok(has_called)
}

fn run_command(tester: &Tester, name: &str) -> HostResult<()> {
    let declared = tester.trial.plugins().find_map(|plugin| plugin.commands.get(name)?.arguments.as_deref());
    let session = Session::create(tester.host, tester.project, true, Speaker::default())?;
    let attempt =
        session.perform(|project, id| project.dialect.command(&project.api, id, name, declared.unwrap_or(SAMPLE)));
    if matches!(attempt.ending, Ending::Hung(_)) {
        let _ = session.interrupt();
    }
    as_outcome(attempt.ending)
}
