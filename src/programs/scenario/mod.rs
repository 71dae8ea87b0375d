//! Runs a scenario's steps, up to the first whose expectations are not met.

mod checking;
mod idle;
mod login;
mod plan;
mod runner;
mod screen;
mod turns;

use super::conversation::{Conversation, Mark};
use crate::protocol::action::Until;
use crate::trace::motive::{Motive, Stage};
use crate::trace::note::{Note, StepSeen};
pub use plan::ScenarioPlan;
use runner::Runner;

/// For what the last step has set going to go wrong.
const LONGEST_AFTERMATH_MS: u64 = 150;

pub fn run(plan: &ScenarioPlan, lab: &mut Conversation) {
    if !lab.start_host() {
        return;
    }
    lab.motive = Motive::Scenario;
    let mut runner = Runner::new(plan, lab);
    // What setup does belongs to a first step that only expects.
    let mut loading = Some(runner.open(0).and_then(|()| runner.store_logins()));
    let mut since = Mark::default();
    for step in &plan.steps {
        let loaded = loading.take();
        if loaded.is_none() || !step.actions().is_empty() {
            since = runner.lab.mark();
            runner.lab.trace.lighten(false);
        }
        let is_unloaded = matches!(loaded, Some(Err(_)));
        runner.lab.stage = Stage::Step(step.label());
        let outcome = loaded.unwrap_or(Ok(())).and_then(|()| runner.act(step, since));
        if plan.is_rehearsal {
            continue;
        }
        let seen = StepSeen { is_unloaded, ..runner.check(step, outcome, since) };
        let is_met = seen.unmet.is_empty();
        runner.lab.trace.note(Note::Checked(Box::new(seen)));
        if !is_met {
            return;
        }
    }
    lab.wait(Until::Quiet { at_most_ms: LONGEST_AFTERMATH_MS });
}
