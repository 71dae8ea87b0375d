//! Has a plugin's probed copy, or its old version, stand in for it during one conversation, under the plugin's own path.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::{fs, io};

use itertools::Itertools;
use walkdir::WalkDir;

use crate::protocol::paths;
use crate::protocol::rig::{PluginEntry, Rig};

/// Probes make a script several times as long, and the host parses all of it before setup begins.
const SETUP_SECONDS_PER_MEGABYTE: f64 = 8.0;

/// Each plugin's own folder, and that of its copy.
pub struct Copies(RefCell<BTreeSet<(String, String)>>);

fn folders_of<'p>(plugins: impl Iterator<Item = &'p PluginEntry>) -> BTreeSet<(String, String)> {
    let folders = plugins.map(|plugin| (paths::kept(&plugin.name), paths::kept(&plugin.kept_folder())));
    // A later one of the same name is the version that an upgrade installs.
    folders.unique_by(|(own, _)| own.clone()).filter(|(own, copy)| own != copy).collect()
}

impl Copies {
    pub fn of(rig: &Rig) -> Copies {
        Copies(folders_of(rig.plugins()).into())
    }

    /// While those of a rig with one plugin are in place.
    pub fn replace_with(&self, plugin: &PluginEntry) -> io::Result<()> {
        self.exchange()?;
        self.0.replace(folders_of([plugin].into_iter()));
        self.exchange()
    }

    /// While they are not in place.
    pub fn more_setup_seconds(&self) -> f64 {
        let bytes: u64 = self.0.borrow().iter().map(|(_, copy)| probed_bytes(copy)).sum();
        (bytes as f64 / 1e6 * SETUP_SECONDS_PER_MEGABYTE).floor()
    }

    /// Puts them in place, or back. After an error the kept folders may not be where they belong.
    pub fn exchange(&self) -> io::Result<()> {
        self.0.borrow().iter().try_for_each(|(own, copy)| exchange(own, copy))
    }
}

/// Of the scripts that got probes, as they were packed.
fn probed_bytes(copy: &str) -> u64 {
    let entries = WalkDir::new(format!("{copy}/{}", paths::UNTOUCHED)).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// A sandbox may hold the copy and not the plugin itself, so either may be absent.
fn exchange(one: &str, other: &str) -> io::Result<()> {
    let aside = format!("{other}.aside");
    [(one, aside.as_str()), (other, one), (&aside, other)].into_iter().try_for_each(|(from, to)| {
        fs::rename(from, to).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    })
}
