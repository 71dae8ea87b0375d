//! A session whose user has chosen another agent and another model than the default ones.

use serde_json::json;

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Line, ScriptedCall, Speaker};
use crate::protocol::paths::SAMPLE_FILE;
use crate::protocol::samples::OTHER_MODEL;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Plan, is_noticed, run };

pub const PROMPT: &str = "Make a plan, and change nothing.";

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let agents = exercise.agents()?;
    if !agents.iter().any(|agent| agent.id() == "plan" && agent.mode != "subagent") {
        return Ok(());
    }
    let session = exercise.lab.new_session(
        true,
        Speaker { agent: Some("plan".to_owned()), model: OTHER_MODEL.to_owned(), ..Speaker::default() },
    )?;
    let read = ScriptedCall::new("read", json!({ "path": SAMPLE_FILE }));
    exercise.prompt(&session, PROMPT, [Line::Calls(vec![read])])
}
