//! A turn whose first request meets a rate limit, and whose second succeeds.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::Line;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::RateLimit, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    exercise.prompt(&session, "Answer when you can.", [Line::Refuse(429)])
}
