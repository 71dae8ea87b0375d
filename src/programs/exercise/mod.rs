//! Uses an open project as a person would. Each step is one file, and says what a plugin must have registered to
//! notice it.

mod abort;
pub mod arguments;
mod asked_loops;
mod attachments;
mod bad_request;
mod commands;
mod compaction;
mod deletion;
mod event_types;
mod first_prompt;
mod follow_up;
pub mod hints;
mod near_limit;
mod other_input;
mod own_agents;
mod own_tools;
mod pages;
mod plan;
mod rate_limit;
pub mod resume;
mod sessions_at_once;
mod settle;
mod shell_programs;
mod subagent;
mod todo_and_question;
mod undo;
mod user;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, Tried};
use crate::trace::motive::{Depth, Motive, Stage, StepKind};
use crate::trace::note::Note;
pub use commands::subcommands;
pub use own_tools::removes_things;
pub use user::hooks;
use user::{Exercise, ExerciseStep};

/// The plugin's tools come early, so that a slow one runs beside the rest.
static STEPS: &[ExerciseStep] = &[
    follow_up::STEP,
    shell_programs::STEP,
    own_tools::STEP,
    commands::STEP,
    pages::STEP,
    todo_and_question::STEP,
    attachments::STEP,
    subagent::STEP,
    own_agents::STEP,
    sessions_at_once::STEP,
    undo::STEP,
    plan::STEP,
    abort::STEP,
    rate_limit::STEP,
    bad_request::STEP,
    near_limit::STEP,
    compaction::STEP,
    settle::STEP,
    deletion::STEP,
    event_types::STEP,
    resume::STEP,
];

/// Which steps a visit takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Steps {
    /// Those that something the plugin registered could notice. Only a recorded visit knows of its hooks.
    Noticed,
    Listed(BTreeSet<StepKind>),
    /// For the control, which stands beside any plugin.
    All,
}

impl Steps {
    pub fn only(kinds: impl IntoIterator<Item = StepKind>) -> Steps {
        Steps::Listed(kinds.into_iter().collect())
    }
}

/// Gives the number of the first session. The error means that the host hangs or is gone.
pub fn run(depth: Depth, steps: &Steps, lab: &mut Conversation) -> Tried<Option<usize>> {
    lab.begin(Motive::FirstPrompt, Stage::Prompt);
    let mut exercise = Exercise::new(lab);
    if depth == Depth::Online {
        unless_fatal(first_prompt::run_online(&mut exercise))?;
    } else if unless_fatal(first_prompt::run(&mut exercise))? {
        STEPS.iter().try_for_each(|step| consider(step, steps, &mut exercise))?;
    }
    Ok(exercise.first_session.map(|session| session.number))
}

fn consider(step: &ExerciseStep, steps: &Steps, exercise: &mut Exercise) -> Tried<()> {
    let is_wanted = match steps {
        _ if step.kind == StepKind::Resume && exercise.reusable_session().is_none() => false,
        Steps::Noticed => (step.is_noticed)(exercise),
        Steps::Listed(kinds) => kinds.contains(&step.kind),
        // What the host does at its start is known from its first one.
        Steps::All => step.kind != StepKind::Resume,
    };
    unless_fatal(asked_loops::abort(exercise))?;
    // Once a plugin prompts without end, each further turn would only start one more loop.
    if is_wanted && (step.kind == StepKind::Settle || exercise.lab.flooded.is_empty()) {
        exercise.lab.trace.note(Note::Step(step.kind));
        exercise.lab.begin(Motive::Step(step.kind), Stage::Step(step.kind.what().to_owned()));
        unless_fatal((step.run)(exercise))?;
    }
    Ok(())
}

/// Gives whether it went well.
fn unless_fatal<T>(outcome: Tried<T>) -> Tried<bool> {
    outcome.map(|_| true).or_else(|attempt| if attempt.ending.is_fatal() { Err(attempt) } else { Ok(false) })
}
