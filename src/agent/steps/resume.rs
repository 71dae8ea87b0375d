//! The first session again, in a host that has only just started. The plugin never saw it begin.

use serde_json::json;

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::turn::{Line, ScriptedCall, Session};
use crate::agent::server::{Host, Project};
use crate::protocol::observation::{Attempt, CallSeen, Ending, PluginState, Stage, VisitSeen};
use crate::protocol::paths::SAMPLE_FILE;
use crate::protocol::steps::StepKind;
use crate::protocol::steps::TurnSeen;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::Resume, what: "resuming a session after a restart", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS])
}

/// The first host only notes that the step is wanted.
fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    if !exercise.can_reuse_session() {
        exercise.seen.steps.remove(&STEP.kind);
    }
    Ok(())
}

/// `opened` is how the project opened in the new host. With no `session`, only that is judged.
pub fn in_new_host(
    host: &Host,
    project: &Project,
    opened: &VisitSeen,
    session: Option<&String>,
) -> (Option<TurnSeen>, Vec<CallSeen>) {
    let seen = |attempt| {
        Some(TurnSeen {
            step: STEP.kind,
            what: STEP.what.to_owned(),
            session: session.cloned().unwrap_or_default(),
            attempt,
        })
    };
    let not_loaded = opened.states.values().find_map(|state| match state {
        PluginState::Failed { error, .. } => Some(Ending::Failed(error.clone())),
        _ => None,
    });
    if let Some(ending) = Some(opened.setup.clone()).filter(|ending| !ending.is_done()).or(not_loaded) {
        return (seen(Attempt { ending, ..Attempt::default() }), Vec::new());
    }
    let Some(session) = session else { return (None, Vec::new()) };
    host.enter(Stage::Step(STEP.what.to_owned()));
    let read = ScriptedCall {
        tool: "read".to_owned(),
        input: json!({ "path": SAMPLE_FILE }),
        harmless: true,
        patience: project.api.deadline,
    };
    let session = Session::existing(host, project, session.clone());
    let turn = session.turn(&"I am back. Go on.".into(), &mut [Line::Calls(vec![read])].into(), &mut || ());
    (seen(turn.attempt), turn.calls.into_iter().map(|call| CallSeen { step: Some(STEP.kind), ..call }).collect())
}
