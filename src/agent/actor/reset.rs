//! Readies a running host for another program, if nothing of the last one would be left in it.

use std::collections::BTreeSet;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::Actor;
use crate::agent::files::{self, Snapshot};
use crate::agent::host::projects;
use crate::agent::host::reports::{self, Reports};
use crate::agent::processes;
use crate::agent::server::Project;
use crate::agent::watch::writes::Writes;
use crate::agent::web::LAB_PORTS;
use crate::protocol::ending::Ending;
use crate::protocol::event::FileChange;
use crate::protocol::paths;
use crate::protocol::rig::Rig;
use crate::waiting::wait_for;

/// A host that collects no garbage grows with each.
const MOST_PROJECTS: usize = 12;
/// For what a cleanup has set going.
const LONGEST_AFTERMATH: Duration = Duration::from_millis(300);

/// Those that are not laid out again.
pub(super) fn lasting_files() -> Snapshot {
    Snapshot::of([paths::HOME, paths::TMP, paths::START, "/dev/shm"])
}

/// Its arguments may be secret, and what is left is told in the console.
fn program_of(command: &str) -> &str {
    command.split_whitespace().next().unwrap_or_default()
}

impl Actor<'_> {
    /// The error says what is left.
    pub fn reset(&mut self, next: Rig) -> Result<()> {
        ensure!(matches!(&self.hosts[..], [host] if !host.has_ended(Duration::ZERO)), "no host is running");
        if self.times_opened > 0 {
            ensure!(self.times_opened < MOST_PROJECTS, "it has opened {MOST_PROJECTS} projects");
            ensure!(!self.hosts[0].is_clock_moved(), "its clock was moved");
            self.close_everything().map_err(|ending| anyhow!("its projects did not close: {ending:?}"))?;
            self.clear_host()?;
            self.restore_files()?;
            self.around.services.reset()?;
        }
        // The host may have been started in one of them.
        for folder in std::fs::read_dir(paths::PROJECTS)?.flatten() {
            std::fs::read_dir(folder.path())?.try_for_each(|entry| files::remove(&entry?.path()))?;
        }
        self.around.rig.projects = next.projects;
        projects::lay_out(&self.around.rig)?;

        self.happenings();
        self.hosts[0].reports(Reports::forget);
        self.around.model.forget();
        self.around.journal.lock().begin_program();
        self.coverage.forget()?;
        (self.sessions, self.lingering, self.writes) = (Default::default(), Vec::new(), Writes::from_now());
        self.is_warm = true;
        Ok(())
    }

    fn close_everything(&mut self) -> Result<(), Ending> {
        let host = &self.hosts[0];
        let sessions = std::mem::take(&mut *host.events.sessions.lock().unwrap());
        for (id, folder) in &sessions {
            let Project { api, dialect } = host.project(folder.clone());
            // A child goes with its parent, and one that stays shows in the database.
            dialect.delete_session(&api, id).or_else(|ending| if ending.is_fatal() { Err(ending) } else { Ok(()) })?;
        }
        let folders: BTreeSet<String> = sessions.into_values().chain(self.open_projects.clone()).collect();
        for folder in folders {
            if !self.close_project(folder)? {
                return Err(Ending::Failed("this version closes none".to_owned()));
            }
        }
        Ok(())
    }

    fn clear_host(&self) -> Result<()> {
        let host = &self.hosts[0];
        host.await_quiet(host.begin(), LONGEST_AFTERMATH);
        reports::order("reset", "")?;
        let leftovers = wait_for(host.timeouts.cleanup.duration(), || host.reports(|reports| reports.leftovers.take()));
        let mut leftovers = leftovers.context("it did not take the order to reset")?;
        leftovers.extend(
            self.processes().into_iter().map(|process| format!("a process of {}", program_of(&process.command))),
        );
        let services =
            self.around.rig.services.iter().flat_map(|service| service.listen.into_iter().chain(service.port));
        let usual = services.chain([80, 443]).chain(host.port()).collect_vec();
        let ports =
            processes::listening_ports().into_iter().filter(|port| !LAB_PORTS.contains(port) && !usual.contains(port));
        leftovers.extend(ports.map(|port| format!("a server on port {port}")));
        ensure!(
            leftovers.is_empty() && !processes::has_abandoned_any(),
            "it holds {}",
            leftovers.iter().take(10).join(", ")
        );
        Ok(())
    }

    fn restore_files(&self) -> Result<()> {
        let now = lasting_files();
        for (path, change, _) in now
            .changes_since(self.files_at_start.as_ref().context("no host has started")?)
            .filter(|(path, ..)| !files::is_hosts_own(path))
            .sorted_by_key(|(path, ..)| *path)
        {
            match change {
                // It may have gone with its folder.
                FileChange::Made if path.symlink_metadata().is_err() => {}
                FileChange::Made => files::remove(path)?,
                _ => bail!("{} is not as it was", path.display()),
            }
        }
        Ok(())
    }
}
