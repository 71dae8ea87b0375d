//! Takes what a scenario ran off the list of what was not exercised.

use crate::judge::Finished;
use crate::protocol::shapes::TextOr;
use crate::trace::gap::{Gap, GapKind};

use crate::report::Inventory;

pub fn close_with_scenario(inventory: &mut Inventory, finished: &Finished) {
    let (trial, seen) = (&finished.planned.trial, &finished.seen);
    let Some(steps) = trial.scenario().map(|plan| &plan.steps) else { return };
    if trial.host.to_string() != inventory.host || trial.plugins().all(|plugin| plugin.name != inventory.plugin) {
        return;
    }
    let met = || steps.iter().zip(seen.steps()).filter(|(_, seen)| seen.unmet.is_empty());
    let has_run_command = |name: &str| {
        let succeeded = met().filter(|(step, _)| step.expect.as_ref().is_none_or(|expect| expect.error.is_none()));
        let mut commands = succeeded.filter_map(|(step, _)| step.command.as_ref().map(TextOr::name_and_arguments));
        commands.any(|(command, _)| command == name)
    };
    // The record of hooks does not say whose each one is.
    let is_alone = trial.plugins().all(|plugin| plugin.name == inventory.plugin);
    let has_fired = |name: &str| is_alone && seen.inside.hooks.get(name) == Some(&true);
    inventory.gaps.retain(|Gap { kind, name, .. }| match kind {
        GapKind::Tool => !met().any(|(_, seen)| seen.tools.contains(name)),
        GapKind::Command => !has_run_command(name),
        GapKind::Hook => !has_fired(name),
        _ => true,
    });
    inventory.hooks.iter_mut().for_each(|hook| hook.fired |= has_fired(&hook.name));
    inventory.not_exercised = inventory.gaps.iter().map(Gap::sentence).collect();
}
