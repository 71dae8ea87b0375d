//! Runs a program from a package's `bin`, as `npx` or `bunx` would.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::program::Program;
use crate::agent::files;
use crate::agent::surroundings::Surroundings;
use crate::package_json::PackageJson;
use crate::protocol::ending::Ending;
use crate::protocol::look::Invoked;
use crate::protocol::paths;
use crate::protocol::rig::PluginEntry;
use crate::{pattern, probes, text};

pub fn run(name: &str, arguments: &[String], around: &Surroundings) -> Result<(Ending, Invoked)> {
    let file_in = |plugin: &PluginEntry| {
        let folder = plugin.package_folder();
        let package = PackageJson::parse(files::read_text(format!("{folder}/package.json"), 1 << 20).ok()?.as_bytes());
        Some(format!("{folder}/{}", package.ok()?.programs().remove(name)?))
    };
    let file =
        around.rig.plugins().find_map(file_in).with_context(|| format!("no package has a `bin` named {name}"))?;
    let script = files::read_text(&file, probes::LARGEST_FILE).unwrap_or_default();
    let runner =
        pattern!(r"^#!(?:\S*/env(?: -S)? +)?(?:\S*/)?(\w+)").captures(&script).map(|found| found[1].to_owned());
    let mut command = match runner.as_deref() {
        // The host's binary is a Bun too.
        Some("bun") => {
            let mut command = Command::new("env");
            command.args(["BUN_BE_BUN=1", paths::HOST_BINARY]);
            command
        }
        other => Command::new(other.unwrap_or("node")),
    };
    let mut program = Program::start(command.arg(file).args(arguments), Stdio::null(), around)?;
    let ending = program.await_exit(around.rig.timeouts.turn.duration());
    program.child.kill_group();
    let printed = text::tail(&[program.stdout(), program.stderr()].concat(), 8000);
    Ok((ending, Invoked { answer: printed, ..Invoked::default() }))
}
