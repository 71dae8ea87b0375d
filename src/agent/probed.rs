//! Has a plugin's probed copy stand in for it during one conversation, under the plugin's own path.

use std::collections::BTreeSet;
use std::{fs, io};

use walkdir::WalkDir;

use crate::protocol::paths;
use crate::protocol::rig::{PluginEntry, Rig};

/// Probes make a script several times as long, and the host parses all of it before setup begins.
const SETUP_SECONDS_PER_MEGABYTE: f64 = 8.0;

/// Each plugin's own folder, and that of its copy.
pub struct Copies(BTreeSet<(String, String)>);

impl Copies {
    pub fn of(rig: &Rig) -> Copies {
        let folders = |plugin: &PluginEntry| (paths::kept(&plugin.name), paths::kept(&plugin.kept_folder()));
        Copies(rig.plugins().filter(|plugin| plugin.probed).map(folders).collect())
    }

    /// While they are not in place.
    pub fn more_setup_seconds(&self) -> f64 {
        let bytes: u64 = self.0.iter().map(|(_, copy)| probed_bytes(copy)).sum();
        (bytes as f64 / 1e6 * SETUP_SECONDS_PER_MEGABYTE).floor()
    }

    /// Puts them in place, or back. After an error the kept folders may not be where they belong.
    pub fn exchange(&self) -> io::Result<()> {
        self.0.iter().try_for_each(|(own, copy)| exchange(own, copy))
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
