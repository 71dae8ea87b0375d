//! A turn that the user aborts while the model is answering.

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::Speaker;
use crate::agent::server::turn::Line;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Abort, what: "an aborted turn", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let session = exercise.new_session(Speaker::default())?;
    exercise.prompt(&session, "Tell me a long story.", [Line::Abort]).map(drop)
}
