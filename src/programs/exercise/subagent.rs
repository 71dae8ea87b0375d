//! A turn that hands work to a subagent, which has a session of its own.

use serde_json::json;

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Line, ScriptedCall};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Subagent, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let agents = exercise.agents()?;
    // A plugin may have taken the usual one away.
    let subagents = agents.iter().filter(|agent| agent.mode == "subagent");
    match subagents.min_by_key(|agent| agent.id() != "general") {
        Some(agent) => delegate(exercise, &[agent.id()]),
        None => Ok(()),
    }
}

pub fn delegate(exercise: &mut Exercise, agents: &[&str]) -> Tried<()> {
    let session = exercise.new_session()?;
    let task = |agent| {
        ScriptedCall::new(
            "subagent",
            json!({ "agent": agent, "description": "Look around", "prompt": "Say what you see." }),
        )
    };
    let script: Vec<Line> = agents.iter().map(|agent| Line::Calls(vec![task(agent)])).collect();
    exercise.prompt(&session, "Have a helper look around.", script)
}
