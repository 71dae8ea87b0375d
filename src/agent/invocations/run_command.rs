//! One prompt with `opencode run`, which exits as soon as it has the answer.

use std::process::{Command, Stdio};

use anyhow::Result;

use super::program::Program;
use crate::agent::processes;
use crate::agent::surroundings::Surroundings;
use crate::protocol::ending::Ending;
use crate::protocol::look::Invoked;
use crate::protocol::paths;
use crate::protocol::samples::SAMPLE_PROMPT;
use crate::text;
use crate::waiting::wait_for;

/// The sample prompt, in a sandbox where nothing else runs.
pub fn alone(around: &Surroundings) -> Result<(Ending, Invoked)> {
    // A child that outlives the command may still do the writing.
    let is_alone = || processes::running_except(None, &around.services.process_groups()).is_empty();
    let (ending, invoked) = run(SAMPLE_PROMPT, around)?;
    wait_for(around.rig.timeouts.timers.duration(), || (!ending.is_done() || is_alone()).then_some(()));
    Ok((ending, invoked))
}

pub fn run(prompt: &str, around: &Surroundings) -> Result<(Ending, Invoked)> {
    let (timeouts, mut command) = (around.rig.timeouts, Command::new(paths::HOST_BINARY));
    command.arg("run").args(around.rig.host.facts().standalone_arguments).args(["--title", "lab", prompt]);
    let requests = || around.model.heard.lock().unwrap().requests;
    let before = requests();
    let mut program = Program::start(&mut command, Stdio::null(), around)?;
    let to_start = timeouts.boot.duration() + timeouts.setup.duration();
    let has_asked = || requests() > before;
    let ending = match wait_for(to_start, || (has_asked() || program.child.status().is_some()).then_some(())) {
        Some(()) => program.await_exit(timeouts.turn.duration() + timeouts.cleanup.duration()),
        None => Ending::Hung(to_start.as_millis() as u64),
    };
    Ok((ending, Invoked { answer: text::clip(&program.stdout(), 8000), ..Invoked::default() }))
}
