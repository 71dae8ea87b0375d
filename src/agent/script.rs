//! Runs a shell command to its end or its deadline, and keeps a bounded record of what it printed.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::poll::{PollFd, PollFlags, poll};

use super::processes::{self, Spawned};
use crate::protocol::{Script, ScriptResult, Variables, paths};
use crate::stream_ends::StreamEnds;

pub fn base_env() -> Variables {
    [("PATH", paths::SEARCH_PATH), ("HOME", paths::HOME), ("LANG", "C.UTF-8")]
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

/// Starts the script with both its streams on one pipe.
pub fn start(script: &Script) -> io::Result<(Spawned, PipeReader)> {
    std::fs::create_dir_all(&script.folder)?;
    let (output, writer) = io::pipe()?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script.command]).current_dir(&script.folder).env_clear().envs(&script.env);
    Ok((Spawned::start(command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer))?, output))
}

/// What the script leaves in the background is not waited for.
pub fn run(script: &Script) -> Result<ScriptResult> {
    let (mut child, mut output) = start(script)?;
    let (started, deadline) = (Instant::now(), Duration::from_secs(script.seconds));
    let (mut printed, mut buffer, mut status) = (StreamEnds::default(), [0; 1 << 16], None);
    while started.elapsed() < deadline {
        if poll(&mut [PollFd::new(output.as_fd(), PollFlags::POLLIN)], if status.is_some() { 0u8 } else { 20 })? > 0 {
            match output.read(&mut buffer)? {
                0 => break,
                count => printed.push(&buffer[..count]),
            }
        } else if status.is_some() {
            break;
        }
        status = child.status();
    }
    let status = child.wait(deadline.saturating_sub(started.elapsed()));
    if status.is_none() {
        child.kill_group();
    }
    let limit = status.filter(|it| !it.success()).and_then(|_| processes::take_exceeded());
    let note = limit.map(|it| format!("\nkilled because {it}")).unwrap_or_default();
    Ok(ScriptResult { code: status.and_then(|it| it.code()), output: printed.text() + &note })
}

/// For the lab's own quick commands.
pub fn output(command: &str, folder: &str) -> Result<String> {
    let result = run(&Script { command: command.to_owned(), folder: folder.to_owned(), env: base_env(), seconds: 30 })?;
    ensure!(result.succeeded(), "`{command}` failed: {}", result.output.trim());
    Ok(result.output.trim().to_owned())
}
