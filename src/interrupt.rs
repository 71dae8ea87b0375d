//! Lets a signal end the work: it kills the children that the work waits on, so the work unwinds and tidies up.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Mutex;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// The process groups of running children; `None` once interrupted.
static RUNNING: Mutex<Option<BTreeSet<u32>>> = Mutex::new(Some(BTreeSet::new()));

pub fn interrupt() {
    RUNNING.lock().unwrap().take().into_iter().flatten().for_each(kill_group);
}

pub fn check() -> io::Result<()> {
    RUNNING.lock().unwrap().as_ref().map(|_| ()).ok_or_else(interrupted)
}

fn interrupted() -> io::Error {
    io::Error::other("interrupted")
}

pub fn kill_group(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
}

/// A child that is killed, with its descendants, on an interrupt or when this is dropped.
pub struct Supervised(pub Child);

impl Supervised {
    pub fn spawn(command: &mut Command) -> io::Result<Supervised> {
        let mut running = RUNNING.lock().unwrap();
        let running = running.as_mut().ok_or_else(interrupted)?;
        let child = command.process_group(0).spawn()?;
        running.insert(child.id());
        Ok(Supervised(child))
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        RUNNING.lock().unwrap().as_mut().map(|running| running.remove(&self.0.id()));
        if matches!(self.0.try_wait(), Ok(None)) {
            kill_group(self.0.id());
            let _ = self.0.wait();
        }
    }
}
