//! Waits for what is still to come: slow tools, timers, and whatever the plugin goes on sending the model.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::asked_loops;
use crate::protocol::action::{Action, Until};
use crate::protocol::event::Event;

use super::user::{Exercise, ExerciseStep};
use crate::programs::conversation::Tried;
use crate::protocol::look::Response;
use crate::protocol::samples::MOST_NUDGES;
use crate::trace::gap::GapKind;
use crate::trace::motive::Stage;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Settle, is_noticed, run };

/// Timers need no hook.
fn is_noticed(_: &mut Exercise) -> bool {
    true
}

/// For a plugin that has started one turn to start another, perhaps after a pause that the lab cannot see.
const ECHO_MS: u64 = 1200;
/// For a turn that a plugin has started to end.
const LONGEST_TURN_MS: u64 = 1000;
/// Each round waits for one more prompt. Twice the limit, since a round may also end between two.
const MOST_ROUNDS: usize = 2 * MOST_NUDGES;
/// A slow tool gets this many times `timeouts.tool` in all.
const SLOW_TOOL_FACTOR: u64 = 3;

fn run(exercise: &mut Exercise) -> Tried<()> {
    exercise.lab.try_to(Action::Wait(Until::LingeringCalls {
        patience_ms: exercise.lab.rig.timeouts.tool.millis() * SLOW_TOOL_FACTOR,
    }))?;
    exercise.lab.stage = Stage::Timers;
    let can_prompt = exercise.lab.visit().steps.contains(&StepKind::Abort) && exercise.plugins().next().is_some();
    let mut rounds = 0..=MOST_ROUNDS;
    while rounds.next().is_some() {
        let before = unprompted(exercise).count();
        exercise.lab.wait(Until::Timers);
        if asked_loops::abort(exercise)? {
            rounds = 0..=MOST_ROUNDS;
        }
        if !exercise.lab.flooded.is_empty() {
            break;
        }
        if can_prompt && unprompted(exercise).count() == before {
            // The host itself may make one further request in a session.
            let is_nudging = !unprompted(exercise).all_unique();
            exercise.lab.wait(Until::Rest { span_ms: if is_nudging { ECHO_MS } else { 0 }, or_a_request: true });
            // A turn that has only now ended may have set one.
            if unprompted(exercise).count() == before
                && matches!(exercise.lab.wait(Until::Timers), Response::Waited(true))
            {
                exercise.lab.wait(Until::Rest { span_ms: 0, or_a_request: true });
            }
        }
        if unprompted(exercise).count() == before {
            break;
        }
        exercise.lab.wait(Until::Quiet { at_most_ms: LONGEST_TURN_MS });
    }
    note_long_timer(exercise);
    Ok(())
}

/// The session of each such request.
fn unprompted<'e>(exercise: &'e Exercise) -> impl Iterator<Item = &'e String> {
    exercise.lab.visit().requests.iter().filter(|request| request.unprompted).map(|request| &request.session)
}

fn note_long_timer(exercise: &mut Exercise) {
    let (events, longest_ms) = (exercise.lab.trace.events(), exercise.lab.rig.timeouts.timers.millis());
    let cleared: BTreeSet<u32> = events.clone().filter_map(crate::pick!(Event::TimerCleared(id) => *id)).collect();
    let delays = events
        .filter_map(crate::pick!(Event::TimerSet(timer) if !cleared.contains(&timer.id) => u64::from(timer.delay_ms)));
    if let Some(shortest_ms) = delays.filter(|delay_ms| *delay_ms > longest_ms).min() {
        exercise.lab.note_gap(
            GapKind::Timer,
            format!("{} s", shortest_ms as f64 / 1000.0),
            "it is longer than `timeouts.timers`",
        );
    }
}
