//! The host as a process: started under watch, with its two streams feeding the journal.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::agent::journal::Journal;
use crate::agent::processes::{Spawned, describe_exit, wait_for};
use crate::agent::watch::syscalls;
use crate::protocol::{Variables, paths};
use crate::text;

const LONGEST_LINE: usize = 256 << 10;
const PIPE_BYTES: usize = 1 << 20;

pub struct Process {
    pub child: Spawned,
    streams: [Arc<Stream>; 2],
}

struct Stream {
    name: &'static str,
    pipe: PipeReader,
    journal: Journal,
    /// The start of a line whose end has not come.
    pending: Mutex<Vec<u8>>,
}

impl Process {
    /// Gives the URL too, or says why the host did not start.
    pub fn start(env: &Variables, journal: &Journal, deadline: Duration) -> Result<(Process, String), String> {
        journal.lock().url = None;
        let mut process = Process::spawn(env, journal).map_err(|error| format!("it could not be run: {error}"))?;
        let started =
            wait_for(deadline, || journal.lock().url.clone().map(Ok).or_else(|| process.child.status().map(Err)));
        process.drain();
        let how = match started {
            Some(Ok(url)) => return Ok((process, url)),
            Some(Err(status)) => describe_exit(status),
            None => format!("was not listening after {} s", deadline.as_secs_f64()),
        };
        Err(format!("it {how}\n{}", text::last_lines(&journal.lock().recent.text(), 5)))
    }

    fn spawn(env: &Variables, journal: &Journal) -> io::Result<Process> {
        let ((stdout, out), (stderr, err)) = (Stream::open("stdout", journal)?, Stream::open("stderr", journal)?);
        let mut command = Command::new(paths::HOST_BINARY);
        command
            .args(["serve", "--hostname", "127.0.0.1", "--port", "0", "--print-logs"])
            .current_dir(paths::project(0));
        command.env_clear().envs(env).stdin(Stdio::null()).stdout(out).stderr(err);
        Ok(Process { child: syscalls::watched(journal, || Spawned::start(&mut command))?, streams: [stdout, stderr] })
    }

    pub fn drain(&self) {
        self.streams.iter().for_each(|stream| _ = stream.drain());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for stream in &self.streams {
            let unfinished = std::mem::take(&mut *stream.pending.lock().unwrap());
            stream.journal.lock().line(stream.name, &unfinished);
        }
    }
}

impl Stream {
    fn open(name: &'static str, journal: &Journal) -> io::Result<(Arc<Stream>, io::PipeWriter)> {
        let (pipe, writer) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let _ = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let stream = Arc::new(Stream { name, pipe, journal: journal.clone(), pending: Mutex::default() });
        let shared = stream.clone();
        std::thread::Builder::new().spawn(move || {
            while shared.drain() {
                let _ = poll(&mut [PollFd::new(shared.pipe.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
            }
        })?;
        Ok((stream, writer))
    }

    /// Reads what the pipe holds now, and no more, so it returns under a flood too. False at the end of the stream.
    fn drain(&self) -> bool {
        let mut pending = self.pending.lock().unwrap();
        let at_end =
            matches!((&self.pipe).take(PIPE_BYTES as u64).read_to_end(&mut pending), Ok(count) if count < PIPE_BYTES);
        let whole_lines = pending.iter().rposition(|it| *it == b'\n').map_or(0, |last| last + 1);
        let ready = if pending.len() - whole_lines > LONGEST_LINE { pending.len() } else { whole_lines };
        let mut record = self.journal.lock();
        pending[..ready]
            .split(|it| *it == b'\n')
            .filter(|line| !line.is_empty())
            .for_each(|line| record.line(self.name, line));
        pending.drain(..ready);
        !at_end
    }
}
