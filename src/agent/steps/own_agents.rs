//! A turn with each agent that the plugin adds.

use super::exercise::{Exercise, ExerciseStep, Halt};
use super::subagent;
use crate::agent::server::Speaker;
use crate::generation::BUILTIN_AGENTS;
use crate::protocol::observation::Kind;
use crate::protocol::steps::StepKind;
use crate::protocol::steps::{Gap, GapKind};

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::OwnAgents, what: "a turn with the plugin's agent", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.seen.registered.names(Kind::Agent).any(|name| !BUILTIN_AGENTS.contains(&name.as_str()))
}

const MOST_AGENTS: usize = 24;

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let mut agents = exercise.require(exercise.project.dialect.agents(&exercise.project.api))?;
    agents.retain(|agent| !BUILTIN_AGENTS.contains(&agent.id()));
    for agent in agents.split_off(agents.len().min(MOST_AGENTS)) {
        exercise.seen.gaps.push(Gap::new(GapKind::Agent, agent.id(), format!("the lab tries {MOST_AGENTS} agents")));
    }
    let (subagents, primary): (Vec<_>, Vec<_>) = agents.iter().partition(|agent| agent.mode == "subagent");
    for agent in primary {
        let session = exercise.new_session(Speaker { agent: Some(agent.id().to_owned()), ..Speaker::default() })?;
        exercise.prompt(&session, "Say what you can do.", [])?;
    }
    if subagents.is_empty() {
        return Ok(());
    }
    subagent::delegate(exercise, &subagents.iter().map(|agent| agent.id()).collect::<Vec<_>>())
}
