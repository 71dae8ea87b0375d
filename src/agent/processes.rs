//! The duties of PID 1: reaping orphans, holding the limits, and leaving nothing alive.

use std::collections::BTreeSet;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use procfs::process::{Process as ProcEntry, Stat, all_processes};

use crate::protocol::observation::Process;
use crate::text;

/// Variables through which a child would share the host's database, server or configuration.
const PRIVATE_VARIABLES: [&str; 3] = ["OPENCODE_DB", "OPENCODE_SERVER_PASSWORD", "OPENCODE_CONFIG_CONTENT"];

/// Children whose status somebody waits for. Every other child is an orphan.
static AWAITED: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());
static EXCEEDED: Mutex<Option<String>> = Mutex::new(None);

/// A child in its own process group, which is killed when this is dropped.
pub struct Spawned(pub Child);

impl Spawned {
    pub fn start(command: &mut Command) -> std::io::Result<Spawned> {
        let mut awaited = AWAITED.lock().unwrap();
        let child = command.process_group(0).spawn()?;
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

/// Asks `probe` until it has an answer or the deadline passes.
pub fn wait_for<T>(deadline: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match probe() {
            None if started.elapsed() < deadline => {
                std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(25)))
            }
            answer => return answer,
        }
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

pub fn kill_all() {
    wait_for(Duration::from_secs(10), || {
        let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        reap_orphans().is_empty().then_some(())
    });
}

/// Live processes, but for `pid` and the process groups `groups`.
pub fn running_except(pid: Option<i32>, groups: &[i32]) -> Vec<Process> {
    let describe = |stat: Stat| {
        let entry = ProcEntry::new(stat.pid).ok()?;
        let command =
            Some(entry.cmdline().unwrap_or_default().iter().join(" ")).filter(|it| !it.is_empty()).unwrap_or(stat.comm);
        let environment = entry.environ().unwrap_or_default();
        let inherited = PRIVATE_VARIABLES
            .iter()
            .filter(|name| environment.get(std::ffi::OsStr::new(name)).is_some_and(|it| !it.is_empty()));
        Some(Process {
            id: stat.pid,
            command: text::clip(&command, 1000),
            inherited: inherited.map(ToString::to_string).collect(),
            is_mcp_server: false,
        })
    };
    reap_orphans()
        .into_iter()
        .filter(|it| Some(it.pid) != pid && !groups.contains(&it.pgrp))
        .filter_map(describe)
        .collect()
}
