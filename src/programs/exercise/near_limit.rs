//! A session whose provider reports that its context is nearly full, and then full, so that the host compacts it.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::Line;
use crate::protocol::samples::CONTEXT_TOKENS;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::NearLimit, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::COMPACTION])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    exercise.prompt(&session, "Remember all of this.", [Line::Cost(CONTEXT_TOKENS / 100 * 85)])?;
    exercise.prompt(&session, "And this.", [Line::Cost(CONTEXT_TOKENS - 1000)])?;
    exercise.prompt(&session, "Now go on.", [])
}
