//! A first manifest as data, and what the trials of a run add to it.

use std::collections::{BTreeMap, BTreeSet};

use super::declarations::Declarations;

use crate::judge::Finished;
use crate::manifest::HostRequest;
use crate::programs::trial::Work;

use crate::protocol::paths::SAMPLE;

#[derive(Default)]
pub struct Draft {
    pub hosts: Vec<HostRequest>,
    /// By plugin: globs for what it wrote in the project.
    pub writes: BTreeMap<String, BTreeSet<String>>,
    /// By plugin. They are written as comments.
    pub declarations: BTreeMap<String, Declarations>,
    /// The host names that get a stub.
    pub dialled: BTreeSet<String>,
    /// Set when the stubs are written as comments.
    pub why_no_stubs: Option<&'static str>,
}

/// What the trials of a default run show.
#[derive(Default)]
pub struct Lessons {
    dialled: BTreeSet<String>,
    dialled_by_host: BTreeSet<String>,
}

impl Lessons {
    pub fn note(&mut self, Finished { planned, seen, .. }: &Finished) {
        if planned.is_control() {
            self.dialled_by_host.extend(seen.destinations().cloned());
        } else if planned.trial.work == Work::Visits {
            self.dialled.extend(seen.destinations().cloned());
        }
    }

    /// Names only, since a stub cannot take a bare address.
    pub fn host_names(&self) -> BTreeSet<String> {
        let is_name = crate::pattern!(r"^[a-z0-9][a-z0-9.-]*\.[a-z][a-z0-9-]*[a-z0-9]$");
        let own = self.dialled.difference(&self.dialled_by_host);
        own.filter(|name| is_name.is_match(name) && !name.contains(SAMPLE)).cloned().collect()
    }
}
