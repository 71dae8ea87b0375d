//! The stream to one running agent.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::limits::Limits;
use crate::interrupt::Supervised;
use crate::protocol::message::{Reply, Request};
use crate::protocol::{Script, ScriptResult, wire};
use crate::text;

/// For any request that has no deadline of its own.
const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it ends the sandbox and all that runs in it.
pub struct Link {
    pub(super) input: ChildStdin,
    pub(super) output: BufReader<Patient>,
    process: Supervised,
    complaints: File,
    /// Set in the Docker sandbox.
    pub(super) container: Option<String>,
    pub node_version: String,
}

/// The sandbox ended or stopped answering.
#[derive(Debug)]
pub struct Lost(pub String);

impl std::fmt::Display for Lost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the sandbox stopped: {}", self.0)
    }
}

impl std::error::Error for Lost {}

impl Link {
    pub(super) fn spawn(command: &mut Command, scratch: &Path) -> Result<Link> {
        let complaints = tempfile::tempfile_in(scratch)?;
        let mut process =
            Supervised::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?))?;
        let (input, stream) = process.0.stdin.take().zip(process.0.stdout.take()).expect("both are piped");
        let output = BufReader::with_capacity(1 << 16, Patient { stream, patience: PATIENCE });
        Ok(Link { input, output, process, complaints, container: None, node_version: String::new() })
    }

    pub(super) fn greet(mut self, limits: &Limits) -> Result<Link> {
        self.send(&Request::Start { processes: limits.processes, memory_bytes: limits.memory_bytes })?;
        let Reply::Started { node_version } = self.receive(PATIENCE)? else { bail!("the agent answered out of turn") };
        Ok(Link { node_version, ..self })
    }

    /// Kill this process group to end the sandbox from another thread.
    pub fn process_id(&self) -> u32 {
        self.process.0.id()
    }

    /// A second handle on the input, for a thread that writes while this one reads.
    pub fn input(&self) -> io::Result<File> {
        Ok(self.input.as_fd().try_clone_to_owned()?.into())
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        wire::send(&mut self.input, request).map_err(|error| self.lost(error))
    }

    pub fn receive(&mut self, patience: Duration) -> Result<Reply> {
        self.output.get_mut().patience = patience;
        match wire::receive(&mut self.output).map_err(|error| self.lost(error))? {
            Reply::Failed(cause) => Err(anyhow!("in the sandbox: {cause}")),
            reply => Ok(reply),
        }
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.send(request)?;
        self.receive(PATIENCE)
    }

    /// Unpacks the tar archive that `write` writes.
    pub fn unpack(&mut self, into: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.send(&Request::Unpack { into: into.to_owned() })?;
        match wire::send_with(&mut self.input, write) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(self.lost(error)),
            sent => sent.map_err(Into::into).and_then(|()| self.receive(PATIENCE).map(drop)),
        }
    }

    pub fn unpack_file(&mut self, into: &str, archive: &Path) -> Result<()> {
        self.unpack(into, |stream| io::copy(&mut File::open(archive)?, stream).map(drop))
    }

    /// Lets `read` read a tar archive of `root`, or of the entries under it that have one of `names`.
    pub fn collect<T>(
        &mut self,
        root: &str,
        names: &[&str],
        read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T> {
        self.send(&Request::Collect { root: root.to_owned(), names: names.iter().map(ToString::to_string).collect() })?;
        let value = wire::receive_with(&mut self.output, read);
        self.receive(PATIENCE)?;
        Ok(value?)
    }

    pub fn run(&mut self, script: Script) -> Result<ScriptResult> {
        let patience = Duration::from_secs(script.seconds) + PATIENCE;
        self.send(&Request::Run(script))?;
        let Reply::Ran(result) = self.receive(patience)? else { bail!("the agent answered out of turn") };
        Ok(result)
    }

    pub(super) fn lost(&mut self, error: io::Error) -> anyhow::Error {
        let mut said = String::new();
        let _ = self.complaints.rewind().and_then(|()| (&self.complaints).take(1 << 16).read_to_string(&mut said));
        let cause = if error.kind() == io::ErrorKind::UnexpectedEof {
            "its stream ended".to_owned()
        } else {
            error.to_string()
        };
        Lost(if said.trim().is_empty() { cause } else { text::last_lines(&text::printable(&said), 5) }).into()
    }
}

/// Reads fail after a silence of `patience`.
pub(super) struct Patient {
    stream: ChildStdout,
    patience: Duration,
}

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = PollTimeout::try_from(self.patience).unwrap_or(PollTimeout::MAX);
        if poll(&mut [PollFd::new(self.stream.as_fd(), PollFlags::POLLIN)], timeout)? == 0 {
            return Err(io::Error::other(format!("no answer in {} s", self.patience.as_secs())));
        }
        self.stream.read(buffer)
    }
}
