//! Uses an open project as a person would. Each step is one file, and says what a plugin must have registered to
//! notice it.

mod abort;
mod arguments;
mod asked_loops;
mod attachments;
mod bad_request;
mod commands;
mod compaction;
mod deletion;
mod exercise;
mod first_prompt;
mod follow_up;
mod hints;
mod near_limit;
mod online;
mod other_input;
mod own_agents;
mod own_tools;
mod plan;
mod rate_limit;
pub mod resume;
pub mod settle;
mod shell_programs;
mod subagent;
mod todo_and_question;

use super::server::{Host, Project};
use super::surroundings::Surroundings;
use crate::protocol::observation::{ModelSeen, VisitSeen};
use crate::protocol::steps::Steps;
use crate::protocol::trial::{Depth, Visit};
use exercise::{Exercise, ExerciseStep, Halt};

/// The plugin's tools come early, so that a slow one runs beside the rest.
static STEPS: &[ExerciseStep] = &[
    follow_up::STEP,
    shell_programs::STEP,
    own_tools::STEP,
    commands::STEP,
    todo_and_question::STEP,
    attachments::STEP,
    subagent::STEP,
    own_agents::STEP,
    plan::STEP,
    abort::STEP,
    rate_limit::STEP,
    bad_request::STEP,
    near_limit::STEP,
    compaction::STEP,
    settle::STEP,
    deletion::STEP,
    resume::STEP,
];

/// False when the host hangs or is gone.
pub fn exercise(around: &Surroundings, host: &Host, project: &Project, visit: &Visit, seen: &mut VisitSeen) -> bool {
    *host.model.heard.lock().unwrap() = Default::default();
    let mut exercise = Exercise::new(around, host, project, visit, seen);
    let outcome = if visit.depth == Depth::Online { online::run(&mut exercise) } else { take_steps(&mut exercise) };
    let heard = std::mem::take(&mut *host.model.heard.lock().unwrap());
    seen.model = ModelSeen { answer: std::mem::take(&mut seen.model.answer), ..heard.seen };
    seen.requests = heard.recorded;
    outcome != Err(Halt::HostLost)
}

fn take_steps(exercise: &mut Exercise) -> Result<(), Halt> {
    first_prompt::run(exercise)?;
    for step in STEPS {
        let is_wanted = match &exercise.visit.steps {
            Steps::Noticed => (step.is_noticed)(exercise),
            Steps::Listed(kinds) => kinds.contains(&step.kind),
            // What the host does at its start is known from its first one.
            Steps::All => step.kind != resume::STEP.kind,
        };
        if asked_loops::abort(exercise) == Err(Halt::HostLost) {
            return Err(Halt::HostLost);
        }
        // Once a plugin prompts without end, each further turn would only start one more loop.
        let is_pointless = step.kind != settle::STEP.kind && exercise.host.model.is_flooded(None);
        if is_wanted && !is_pointless && exercise.take(step) == Err(Halt::HostLost) {
            return Err(Halt::HostLost);
        }
    }
    Ok(())
}
