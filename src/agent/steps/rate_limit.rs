//! A turn whose first request meets a rate limit, and whose second succeeds.

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::Speaker;
use crate::agent::server::turn::Line;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::RateLimit, what: "a turn that got a 429", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let session = exercise.new_session(Speaker::default())?;
    exercise.prompt(&session, "Answer when you can.", [Line::Refuse(429)]).map(drop)
}
