//! The first session again, in a host that has only just started. The plugin never saw it begin.

use serde_json::json;

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Conversation;
use crate::programs::conversation::Tried;
use crate::programs::projects;
use crate::protocol::action::{ScriptedCall, Turn};
use crate::protocol::paths::SAMPLE_FILE;
use crate::trace::motive::StepKind;
use crate::trace::motive::{Depth, Motive, Stage};

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Resume, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS])
}

/// In the first host the step is only noted as wanted.
fn run(_: &mut Exercise) -> Tried<()> {
    Ok(())
}

/// Opens the project again. With no `session`, only that is judged. False if it did not open.
pub fn in_new_host(depth: Depth, session: Option<usize>, lab: &mut Conversation) -> bool {
    lab.motive = Motive::Step(STEP.kind);
    let Ok(loaded) = projects::open(lab, depth) else { return false };
    if let Some(session) = session.filter(|_| loaded.failure().is_none()) {
        lab.stage = Stage::Step(STEP.kind.what().to_owned());
        lab.act(Turn::prompt(
            session,
            "I am back. Go on.",
            [ScriptedCall::new("read", json!({ "path": SAMPLE_FILE })).into()],
        ));
    }
    true
}
