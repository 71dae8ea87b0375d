//! A turn that hands work to a subagent, which has a session of its own.

use serde_json::json;

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::Speaker;
use crate::agent::server::turn::Line;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::Subagent, what: "a turn with a subagent", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let agents = exercise.require(exercise.project.dialect.agents(&exercise.project.api))?;
    // A plugin may have taken the usual one away.
    let subagents = agents.iter().filter(|agent| agent.mode == "subagent");
    match subagents.min_by_key(|agent| agent.id() != "general") {
        Some(agent) => delegate(exercise, &[agent.id()]),
        None => Ok(()),
    }
}

pub fn delegate(exercise: &mut Exercise, agents: &[&str]) -> Result<(), Halt> {
    let session = exercise.new_session(Speaker::default())?;
    let task = |agent| {
        exercise.harmless(
            "subagent",
            json!({ "agent": agent, "description": "Look around", "prompt": "Say what you see." }),
        )
    };
    let script: Vec<Line> = agents.iter().map(|agent| Line::Calls(vec![task(agent)])).collect();
    exercise.prompt(&session, "Have a helper look around.", script).map(drop)
}
