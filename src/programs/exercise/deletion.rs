//! Deletes a session that has been quiet for a while.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Action, Until};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Deletion, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS])
}

/// The host tells the plugins without waiting for them.
const LONGEST_AFTERMATH_MS: u64 = 300;

fn run(exercise: &mut Exercise) -> Tried<()> {
    let Some(session) = exercise.other_session else { return Ok(()) };
    let deleted = exercise.lab.try_to(Action::DeleteSession { session });
    exercise.lab.wait(Until::Quiet { at_most_ms: LONGEST_AFTERMATH_MS });
    deleted.map(drop)
}
