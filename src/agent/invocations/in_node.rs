//! Imports a plugin's entry in the sandbox's Node.

use std::process::{Command, Stdio};

use anyhow::Result;

use super::program::Program;
use crate::agent::files;
use crate::agent::surroundings::Surroundings;
use crate::protocol::ending::Ending;
use crate::protocol::paths::TRIAL;

pub fn run(file: &str, around: &Surroundings) -> Result<Ending> {
    let (script, error_file) = (format!("{TRIAL}/js/in-node.mjs"), format!("{TRIAL}/import-error.txt"));
    let mut program = Program::start(Command::new("node").args([&script, file, &error_file]), Stdio::null(), around)?;
    let exit = program.await_exit(around.rig.timeouts.setup.duration());
    Ok(files::read_text(error_file, 1 << 20).map_or(exit, Ending::Failed))
}
