//! The host as a process: started under watch, with its two streams feeding the journal.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::output::Lines;
use crate::agent::journal::Journal;
use crate::agent::processes::{Spawned, describe_exit};
use crate::agent::tap::Tap;
use crate::agent::watch::syscalls;
use crate::protocol::{Variables, paths};
use crate::text;
use crate::waiting::wait_for;

pub struct Process {
    pub child: Spawned,
    streams: [Arc<Tap<Lines>>; 2],
}

impl Process {
    /// Gives the URL too, or says why the host did not start.
    pub fn start(
        env: &Variables,
        folder: &str,
        journal: &Journal,
        deadline: Duration,
    ) -> Result<(Process, String), String> {
        journal.lock().url = None;
        let mut process =
            Process::spawn(env, folder, journal).map_err(|error| format!("it could not be run: {error}"))?;
        let started =
            wait_for(deadline, || journal.lock().url.clone().map(Ok).or_else(|| process.child.status().map(Err)));
        process.drain();
        let how = match started {
            Some(Ok(url)) => return Ok((process, url)),
            Some(Err(status)) => describe_exit(status),
            None => format!("was not listening after {} s", deadline.as_secs_f64()),
        };
        Err(format!("it {how}\n{}", text::last_lines(&journal.lock().log.text(), 5)))
    }

    fn spawn(env: &Variables, folder: &str, journal: &Journal) -> io::Result<Process> {
        let ((stdout, out), (stderr, err)) = (open_stream("stdout", journal)?, open_stream("stderr", journal)?);
        let mut command = Command::new(paths::HOST_BINARY);
        command.args(["serve", "--hostname", "127.0.0.1", "--port", "0", "--print-logs"]).current_dir(folder);
        command.env_clear().envs(env).stdin(Stdio::null()).stdout(out).stderr(err);
        Ok(Process { child: syscalls::watched(journal, || Spawned::start(&mut command))?, streams: [stdout, stderr] })
    }

    pub fn drain(&self) {
        self.streams.iter().for_each(|stream| drop(stream.caught_up()));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.streams.iter().for_each(|stream| stream.caught_up().read_unfinished());
    }
}

fn open_stream(name: &'static str, journal: &Journal) -> io::Result<(Arc<Tap<Lines>>, io::PipeWriter)> {
    let (pipe, writer) = io::pipe()?;
    Ok((Tap::open(pipe, Lines::new(name, journal))?, writer))
}
