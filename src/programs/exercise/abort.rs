//! A turn that the user aborts while the model is answering.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::Line;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Abort, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    exercise.prompt(&session, "Tell me a long story.", [Line::Abort])
}
