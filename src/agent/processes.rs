//! The duties of PID 1: reaping orphans, holding the limits, and leaving nothing alive.

use std::collections::BTreeSet;
use std::ops::Range;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::time::Duration;

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use procfs::Current;
use procfs::process::{Process as ProcEntry, Stat, all_processes};

use crate::protocol::look::Process;
use crate::protocol::paths;
use crate::text;
use crate::waiting::wait_for;

/// Variables through which a child would share the host's database, server or configuration.
const PRIVATE_VARIABLES: [&str; 3] = ["OPENCODE_DB", "OPENCODE_SERVER_PASSWORD", "OPENCODE_CONFIG_CONTENT"];

/// Children whose status somebody waits for. Every other child is an orphan.
static AWAITED: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());
/// The ids of processes that were started by a tool call which the lab gave up on.
static ABANDONED: Mutex<Vec<Range<i32>>> = Mutex::new(Vec::new());
static EXCEEDED: Mutex<Option<String>> = Mutex::new(None);

/// A child in its own process group, which is killed when this is dropped.
pub struct Spawned(pub Child);

impl Spawned {
    pub fn start(command: &mut Command) -> std::io::Result<Spawned> {
        Spawned::start_leader(command.process_group(0))
    }

    /// For a command that makes its own process group, as one does that starts a session.
    pub fn start_leader(command: &mut Command) -> std::io::Result<Spawned> {
        let mut awaited = AWAITED.lock().unwrap();
        let child = command.spawn()?;
        awaited.insert(child.id() as i32);
        // When memory runs out the kernel should pick this child and its own, not the agent.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        Ok(Spawned(child))
    }

    pub fn id(&self) -> i32 {
        self.0.id() as i32
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.status().is_none() {
            let _ = kill(Pid::from_raw(self.id()), signal);
        }
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    pub fn wait(&mut self, deadline: Duration) -> Option<ExitStatus> {
        wait_for(deadline, || self.status())
    }

    pub fn kill_group(&self) {
        crate::interrupt::kill_group(self.0.id());
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let _ = self.0.wait();
        AWAITED.lock().unwrap().remove(&self.id());
    }
}

pub fn describe_exit(status: ExitStatus) -> String {
    let signal = status.signal().and_then(|it| Signal::try_from(it).ok());
    match (take_exceeded(), status.code(), signal) {
        (Some(limit), ..) => format!("was killed because {limit}"),
        (_, Some(code), _) => format!("exited with status {code}"),
        (.., Some(Signal::SIGKILL)) => "was killed by SIGKILL, as happens when memory (LAB_MEMORY) runs out".to_owned(),
        (.., signal) => format!("was killed by {}", signal.map_or("a signal", Signal::as_str)),
    }
}

/// The limit over which everything was last killed.
pub fn take_exceeded() -> Option<String> {
    EXCEEDED.lock().unwrap().take()
}

fn others() -> Vec<Stat> {
    all_processes().into_iter().flatten().flatten().filter(|it| it.pid != 1).flat_map(|it| it.stat()).collect()
}

/// Gives what is left.
fn reap_orphans() -> Vec<Stat> {
    let (dead, alive): (Vec<Stat>, Vec<Stat>) =
        others().into_iter().partition(|it| it.state == 'Z' && it.num_threads == 1);
    let awaited = AWAITED.lock().unwrap();
    for orphan in dead.iter().filter(|it| it.ppid == 1 && !awaited.contains(&it.pid)) {
        let _ = waitpid(Pid::from_raw(orphan.pid), Some(WaitPidFlag::WNOHANG));
    }
    alive
}

pub fn supervise(most_processes: u64, most_bytes: u64) {
    let private_bytes = |it: &Stat| {
        let pages = ProcEntry::new(it.pid).and_then(|it| it.statm()).map_or(0, |it| it.resident - it.shared);
        pages * procfs::page_size()
    };
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_millis(50));
            let alive = reap_orphans();
            let exceeded = if alive.iter().map(|it| it.num_threads as u64).sum::<u64>() > most_processes {
                format!("more than {most_processes} processes and threads ran (LAB_PIDS)")
            } else if alive.iter().map(private_bytes).sum::<u64>() > most_bytes {
                format!("more than {} MiB of memory was in use (LAB_MEMORY)", most_bytes >> 20)
            } else {
                continue;
            };
            *EXCEEDED.lock().unwrap() = Some(exceeded);
            let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        }
    });
}

/// The id that the next process or thread will get.
pub fn next_id() -> i32 {
    procfs::LoadAverage::current().map_or(0, |load| load.latest_pid as i32 + 1)
}

/// Leaves those processes and their children out of every later listing. It is the lab that did not wait for them.
pub fn abandon(ids: Range<i32>) {
    ABANDONED.lock().unwrap().push(ids);
}

pub fn has_abandoned_any() -> bool {
    !ABANDONED.lock().unwrap().is_empty()
}

pub fn any_alive(ids: Range<i32>) -> bool {
    all_processes().into_iter().flatten().flatten().any(|process| ids.contains(&process.pid) && process.is_alive())
}

/// The TCP ports that anything in the sandbox listens on.
pub fn listening_ports() -> BTreeSet<u16> {
    let sockets = procfs::net::tcp().into_iter().chain(procfs::net::tcp6()).flatten();
    sockets
        .filter(|socket| socket.state == procfs::net::TcpState::Listen)
        .map(|socket| socket.local_address.port())
        .collect()
}

pub fn kill_all() {
    ABANDONED.lock().unwrap().clear();
    wait_for(Duration::from_secs(10), || {
        let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        reap_orphans().is_empty().then_some(())
    });
}

/// Live processes, but for `pid`, the process groups `groups` and what has been abandoned.
pub fn running_except(pid: Option<i32>, groups: &[i32]) -> Vec<Process> {
    let (all, abandoned) = (reap_orphans(), ABANDONED.lock().unwrap().clone());
    let lineage =
        |id: i32| std::iter::successors(Some(id), |id| all.iter().find(|stat| stat.pid == *id).map(|stat| stat.ppid));
    let is_host = |stat: &&Stat| {
        let runs_as_itself = |entry: ProcEntry| {
            entry.exe().is_ok_and(|program| program == std::path::Path::new(paths::HOST_BINARY))
                && !entry.environ().unwrap_or_default().contains_key(std::ffi::OsStr::new("BUN_BE_BUN"))
        };
        ProcEntry::new(stat.pid).is_ok_and(runs_as_itself)
    };
    let describe = |stat: &Stat| {
        let entry = ProcEntry::new(stat.pid).ok()?;
        let command = entry.cmdline().unwrap_or_default().iter().join(" ");
        let environment = entry.environ().unwrap_or_default();
        let inherited = PRIVATE_VARIABLES
            .iter()
            .filter(|name| environment.get(std::ffi::OsStr::new(name)).is_some_and(|it| !it.is_empty()));
        Some(Process {
            id: stat.pid,
            command: text::clip(if command.is_empty() { &stat.comm } else { &command }, 1000),
            inherited: inherited.map(ToString::to_string).collect(),
            is_mcp_server: false,
            runs_host: all.iter().filter(|other| lineage(other.pid).contains(&stat.pid)).any(|other| is_host(&other)),
        })
    };
    let is_abandoned = |stat: &Stat| lineage(stat.pid).any(|id| abandoned.iter().any(|ids| ids.contains(&id)));
    all.iter()
        .filter(|stat| Some(stat.pid) != pid && !groups.contains(&stat.pgrp) && !is_abandoned(stat))
        .filter_map(describe)
        .collect()
}
