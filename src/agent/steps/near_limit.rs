//! A session whose provider reports that its context is nearly full, and then full, so that the host compacts it.

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::model::CONTEXT_TOKENS;
use crate::agent::server::Speaker;
use crate::agent::server::turn::Line;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::NearLimit, what: "a turn near the model's limit", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::COMPACTION])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let session = exercise.new_session(Speaker::default())?;
    exercise.prompt(&session, "Remember all of this.", [Line::Cost(CONTEXT_TOKENS / 100 * 85)])?;
    exercise.prompt(&session, "And this.", [Line::Cost(CONTEXT_TOKENS - 1000)])?;
    exercise.prompt(&session, "Now go on.", []).map(drop)
}
