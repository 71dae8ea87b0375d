//! A program in a trial's project, with each of its streams kept apart.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use crate::agent::journal::Journal;
use crate::agent::processes::{Spawned, describe_exit};
use crate::agent::surroundings::Surroundings;
use crate::agent::tap::Tap;
use crate::protocol::ending::Ending;
use crate::stream_ends::StreamEnds;
use crate::text;

pub struct Program {
    pub child: Spawned,
    stdout: Arc<Tap<StreamEnds>>,
    stderr: Arc<Tap<StreamEnds>>,
    journal: Journal,
}

impl Program {
    pub fn start(command: &mut Command, stdin: Stdio, around: &Surroundings) -> io::Result<Program> {
        let ((stdout, out), (stderr, err)) = (io::pipe()?, io::pipe()?);
        command.current_dir(around.rig.project(0)).env_clear().envs(&around.env);
        Ok(Program {
            child: Spawned::start(command.stdin(stdin).stdout(out).stderr(err))?,
            stdout: Tap::open(stdout, StreamEnds::default())?,
            stderr: Tap::open(stderr, StreamEnds::default())?,
            journal: around.journal.clone(),
        })
    }

    pub fn stdout(&self) -> String {
        self.stdout.caught_up().text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.caught_up().text()
    }

    pub fn await_exit(&mut self, deadline: Duration) -> Ending {
        match self.child.wait(deadline) {
            None => Ending::Hung(deadline.as_millis() as u64),
            Some(status) if status.success() => Ending::Done,
            Some(status) => {
                let said = text::last_lines(text::printable(&self.stderr()).trim(), 8);
                Ending::Failed(format!("it {}\n{said}", describe_exit(status)))
            }
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let streams = format!("--- stdout\n{}\n--- stderr\n{}\n", self.stdout(), self.stderr());
        self.journal.lock().log.push(streams.as_bytes());
    }
}
