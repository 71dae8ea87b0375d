//! A session whose user has chosen another agent and another model than the default ones.

use serde_json::json;

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::model::OTHER_MODEL;
use crate::agent::server::Speaker;
use crate::agent::server::turn::Line;
use crate::protocol::paths::SAMPLE_FILE;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Plan, what: "a prompt as plan", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let agents = exercise.require(exercise.project.dialect.agents(&exercise.project.api))?;
    if !agents.iter().any(|agent| agent.id() == "plan" && agent.mode != "subagent") {
        return Ok(());
    }
    let session = exercise.new_session(Speaker {
        agent: Some("plan".to_owned()),
        model: OTHER_MODEL.to_owned(),
        ..Speaker::default()
    })?;
    let read = exercise.harmless("read", json!({ "path": SAMPLE_FILE }));
    exercise.prompt(&session, "Make a plan, and change nothing.", [Line::Calls(vec![read])]).map(drop)
}
