//! A turn that the provider refuses, however often it is tried.

use std::time::Duration;

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::Speaker;
use crate::agent::server::turn::Line;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::BadRequest, what: "a turn that got a 400", is_noticed, run };

/// A retry that comes later than this finds the refused turn ended, whatever else the host is doing.
const HASTY_RETRY: Duration = Duration::from_millis(500);

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let session = exercise.new_session(Speaker::default())?;
    let outcome = exercise.prompt(&session, "Answer this.", [Line::RefuseForGood(400)]).map(drop);
    // With snapshots on, the next step's turns would delay the end of a refused one. V1 drops a retry that comes before
    // that end, so the lab itself would break the plugin's loop.
    let host = exercise.host;
    if outcome != Err(Halt::HostLost) && !host.is_tuned && !exercise.visit.entries.is_empty() {
        host.events.await_rest(HASTY_RETRY, || host.model.is_flooded(Some(&session.id)));
    }
    outcome
}
