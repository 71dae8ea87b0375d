//! A turn with each agent that the plugin adds.

use super::subagent;
use super::user::{Exercise, ExerciseStep};
use crate::generation::BUILTIN_AGENTS;
use crate::programs::conversation::Tried;
use crate::protocol::action::Speaker;
use crate::protocol::registered::Kind;
use crate::trace::gap::GapKind;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::OwnAgents, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.lab.visit().registered.names(Kind::Agent).any(|name| !BUILTIN_AGENTS.contains(&name.as_str()))
}

const MOST_AGENTS: usize = 24;

fn run(exercise: &mut Exercise) -> Tried<()> {
    let mut agents = exercise.agents()?;
    agents.retain(|agent| !BUILTIN_AGENTS.contains(&agent.id()));
    for agent in agents.split_off(agents.len().min(MOST_AGENTS)) {
        exercise.lab.note_gap(GapKind::Agent, agent.id(), format!("the lab tries {MOST_AGENTS} agents"));
    }
    let (subagents, primary): (Vec<_>, Vec<_>) = agents.iter().partition(|agent| agent.mode == "subagent");
    for agent in primary {
        let session =
            exercise.lab.new_session(true, Speaker { agent: Some(agent.id().to_owned()), ..Speaker::default() })?;
        exercise.prompt(&session, "Say what you can do.", [])?;
    }
    if subagents.is_empty() {
        return Ok(());
    }
    subagent::delegate(exercise, &subagents.iter().map(|agent| agent.id()).collect::<Vec<_>>())
}
