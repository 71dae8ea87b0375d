//! A turn that the provider refuses, however often it is tried.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Line, Until};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::BadRequest, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::RESPONSES])
}

/// A retry that comes later than this finds the refused turn ended, whatever else the host is doing.
const HASTY_RETRY_MS: u64 = 500;

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    let outcome = exercise.prompt(&session, "Answer this.", [Line::RefuseForGood(400)]);
    // With snapshots on, the next step's turns would delay the end of a refused one. V1 drops a retry that comes before
    // that end, so the lab itself would break the plugin's loop.
    if !outcome.as_ref().is_err_and(|attempt| attempt.ending.is_fatal())
        && !exercise.lab.rig.tuned
        && exercise.plugins().next().is_some()
    {
        exercise.lab.wait(Until::Rest { span_ms: HASTY_RETRY_MS, or_a_request: false });
    }
    outcome
}
