//! Runs a scenario's steps, up to the first whose expectations are not met.

mod checking;
mod idle;
pub mod live;
mod login;
mod plan;
mod runner;
mod screen;
mod turns;

use super::conversation::Conversation;
use live::Live;
pub use plan::ScenarioPlan;

pub fn run(plan: &ScenarioPlan, lab: &mut Conversation) {
    let Some(mut live) = Live::begin(plan, lab) else { return };
    if plan.is_rehearsal {
        plan.steps.iter().for_each(|step| drop(live.act(step)));
    } else if !plan.steps.iter().all(|step| live.take(step).0.is_empty() || plan.is_in_code) {
        return;
    }
    live.finish();
}
