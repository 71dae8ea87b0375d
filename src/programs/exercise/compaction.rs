//! A compaction of the first session, as the user asks for one, and a prompt after it.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Input, Turn};
use crate::trace::motive::Stage;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Compaction, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::COMPACTION, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let Some(session) = exercise.reusable_session() else { return Ok(()) };
    exercise.lab.stage = Stage::Compaction;
    exercise.play(Turn::new(session.number, Input::Compact))?;
    exercise.lab.stage = Stage::Prompt;
    exercise.prompt(&session, "Go on from there.", [])
}
