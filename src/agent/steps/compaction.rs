//! A compaction of the first session, as the user asks for one.

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::protocol::observation::Stage;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Compaction, what: "the compaction", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::COMPACTION, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    if !exercise.can_reuse_session() {
        return Ok(());
    }
    exercise.host.enter(Stage::Compaction);
    let attempt = exercise.main_session()?.perform(|project, id| project.dialect.compact(&project.api, id));
    let outcome = exercise.go_on_after(&attempt.ending);
    exercise.is_session_idle = outcome.is_ok();
    exercise.seen.compaction = Some(attempt);
    outcome
}
