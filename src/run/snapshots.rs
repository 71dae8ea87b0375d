//! Reads and writes the snapshot files. Each plugin has one, in a folder beside the manifest.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::bad_input;
use crate::behaviour::snapshot::{Recording, Snapshot};
use crate::manifest::{Manifest, Plugin, Source};
use crate::report::Coverage;
use crate::stage::tree::SNAPSHOTS;

const LARGEST: u64 = 32 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SnapshotUse {
    #[default]
    Ignore,
    Compare,
    Update,
}

/// With no manifest, it lies where one would.
pub fn path_of(manifest: &Manifest, plugin: &Plugin) -> PathBuf {
    let folder = match &plugin.source {
        Source::Folder(folder) if manifest.origin.is_none() && plugin.local.is_none() => folder,
        _ => &manifest.folder,
    };
    folder.join(SNAPSHOTS).join(format!("{}.snap", plugin.name()))
}

/// By plugin. An update replaces one that is damaged.
pub fn read(manifest: &Manifest, plugins: &[&Plugin], usage: SnapshotUse) -> Result<BTreeMap<String, Snapshot>> {
    let mut all = BTreeMap::new();
    for plugin in plugins.iter().filter(|_| usage != SnapshotUse::Ignore) {
        let path = path_of(manifest, plugin);
        match read_file(&path) {
            Ok(snapshot) => all.extend(snapshot.map(|snapshot| (plugin.name().to_owned(), snapshot))),
            Err(_) if usage == SnapshotUse::Update => {}
            Err(error) => bad_input!(
                "the snapshot {} cannot be used: {error:#}\nRestore it from git, or write it anew with `lab-ci run --update`.",
                path.display()
            ),
        }
    }
    Ok(all)
}

/// A sentence for each snapshot that no plugin of the manifest has, as after a package is renamed.
pub fn orphans(manifest: &Manifest) -> Vec<String> {
    let known = manifest.plugins.iter().map(|plugin| path_of(manifest, plugin)).collect_vec();
    // A tarball or a download may be tested from any folder.
    let is_at_home =
        manifest.origin.is_some() || manifest.plugins.iter().all(|plugin| matches!(plugin.source, Source::Folder(_)));
    let files = known
        .iter()
        .filter(|_| is_at_home)
        .filter_map(|path| path.parent())
        .unique()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let orphans = files
        .map(|file| file.path())
        .filter(|path| path.extension().is_some_and(|end| end == "snap") && !known.contains(path));
    orphans
        .sorted()
        .map(|path| format!("The snapshot {} is of no plugin here, so nothing was held against it.", path.display()))
        .collect()
}

fn read_file(path: &Path) -> Result<Option<Snapshot>> {
    let file = match fs::File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    ensure!(file.metadata()?.len() <= LARGEST, "it is past the limit of {} MiB", LARGEST >> 20);
    Snapshot::parse(&std::io::read_to_string(file.take(LARGEST))?).map(Some)
}

/// Writes the snapshot of each plugin that has new recordings, and gives a sentence for each. What was recorded on
/// another host stays, unless the run `has_all_hosts` that a plain one takes.
pub fn update(
    manifest: &Manifest,
    earlier: &BTreeMap<String, Snapshot>,
    new: Vec<(String, Recording)>,
    has_all_hosts: bool,
) -> Result<Vec<String>> {
    let (mut ready, mut notes) = (Vec::new(), Vec::new());
    for (plugin, mut recordings) in
        new.into_iter().into_group_map().into_iter().sorted_by(|one, other| one.0.cmp(&other.0))
    {
        let is_kept = |old: &&Recording| !has_all_hosts && recordings.iter().all(|new| new.host != old.host);
        let kept =
            earlier.get(&plugin).into_iter().flat_map(|snapshot| &snapshot.0).filter(is_kept).cloned().collect_vec();
        recordings.extend(kept);
        recordings.sort_by(|one, other| one.host.cmp(&other.host));
        let (path, snapshot) = (path_of(manifest, manifest.plugin(&plugin)), Snapshot(recordings));
        if earlier.get(&plugin) == Some(&snapshot) {
            notes.push(format!("The snapshot {} is up to date.", path.display()));
            continue;
        }
        notes.push(format!("Wrote the snapshot {}. Read it, and commit it if it is right.", path.display()));
        ready.push((
            prepare(&path, &snapshot.render()).with_context(|| format!("cannot write {}", path.display()))?,
            path,
        ));
    }
    // Only once all are whole.
    crate::interrupt::check()?;
    for (file, path) in ready {
        file.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(notes)
}

/// A snapshot of a plugin that mostly did not run promises more than it keeps.
pub fn remark_if_thin(coverage: &Coverage) -> Option<String> {
    let (plugin, percent) = (&coverage.plugin, coverage.functions.percent().filter(|percent| *percent < 50)?);
    Some(format!(
        "Only {percent}% of the functions of {plugin} ran, and its snapshot says nothing of the others. \
         If they need files or settings, give those in a scenario or a test."
    ))
}

fn prepare(path: &Path, text: &str) -> Result<tempfile::NamedTempFile> {
    let folder = path.parent().expect("it lies in the snapshots' folder");
    ensure!(text.len() as u64 <= LARGEST, "it would be past the limit of {} MiB", LARGEST >> 20);
    fs::create_dir_all(folder)?;
    // The lab never stages the folder, and this keeps it out of the author's own `npm pack`.
    if let Ok(mut rules) = fs::File::create_new(folder.join(".npmignore")) {
        rules.write_all(b"*\n")?;
    }
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples::coverage;

    #[test]
    fn a_snapshot_is_thin_if_less_than_half_of_the_functions_ran() {
        assert!(remark_if_thin(&coverage(&["save"])).unwrap().starts_with("Only 33% of the functions of notes"));
        assert_eq!(remark_if_thin(&coverage(&["save", "load"])), None);
    }
}
