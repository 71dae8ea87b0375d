//! Imports a plugin's entry in the sandbox's Node, or uses it there.

use std::process::{Command, Stdio};

use anyhow::Result;

use super::program::Program;
use crate::agent::files;
use crate::agent::surroundings::Surroundings;
use crate::protocol::action::ScriptedCall;
use crate::protocol::ending::Ending;
use crate::protocol::look::Invoked;
use crate::protocol::paths::TRIAL;

pub fn run(file: &str, around: &Surroundings) -> Result<Ending> {
    let (script, error_file) = (format!("{TRIAL}/js/in-node.mjs"), format!("{TRIAL}/import-error.txt"));
    let mut program = Program::start(Command::new("node").args([&script, file, &error_file]), Stdio::null(), around)?;
    let exit = program.await_exit(around.rig.timeouts.setup.duration());
    Ok(files::read_text(error_file, 1 << 20).map_or(exit, Ending::Failed))
}

pub fn use_plugin(file: &str, calls: &[ScriptedCall], around: &Surroundings) -> Result<(Ending, Invoked)> {
    let [script, calls_file, outcome_file] =
        ["js/use-in-node.mjs", "calls.json", "needing-bun.json"].map(|name| format!("{TRIAL}/{name}"));
    files::write(&calls_file, serde_json::to_vec(calls)?)?;
    let mut command = Command::new("node");
    let mut program = Program::start(command.args([&script, file, &calls_file, &outcome_file]), Stdio::null(), around)?;
    let ending = program.await_exit(around.rig.timeouts.setup.duration());
    let needing_bun = serde_json::from_str(&files::read_text(outcome_file, 1 << 20).unwrap_or_default());
    Ok(match needing_bun {
        Ok(needing_bun) => (Ending::Done, Invoked { needing_bun, ..Invoked::default() }),
        Err(_) if ending.is_done() => (Ending::Cut, Invoked::default()),
        Err(_) => (ending, Invoked::default()),
    })
}
