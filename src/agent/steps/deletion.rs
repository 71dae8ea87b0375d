//! Deletes a session that has been quiet for a while.

use std::time::Duration;

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::protocol::observation::Attempt;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Deletion, what: "deleting a session", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let is_another = |session: &&String| !session.is_empty() && **session != exercise.seen.session;
    let Some(session) = exercise.seen.turns.iter().map(|turn| &turn.session).find(is_another).cloned() else {
        return Ok(());
    };
    let deleted = exercise.project.dialect.delete_session(&exercise.project.api, &session);
    // The host tells the plugins without waiting for them.
    exercise.host.has_crashed(Duration::from_millis(100));
    let ending = exercise.host.conclude(deleted);
    exercise.note(&session, Attempt { ending, ..Attempt::default() })
}
