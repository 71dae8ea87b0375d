//! What the lab writes in an output folder or its cache, and how it tells that from other people's files there.
//!
//! Only what this module recognises is ever overwritten, ignored in git, left out of staging or removed.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::digest;

/// Marks an output folder, is the lock on it, and records the digest of each copy that the lab put there.
pub const MARKER: &str = ".lab-ci-out";
pub const GITIGNORE: &str = ".gitignore";
/// Holds one folder for each run. All that is inside such a folder is the lab's.
pub const RUNS: &str = "runs";
/// Present and locked while a run lasts. Present and unlocked, it marks a run that was killed.
pub const UNFINISHED: &str = ".unfinished";
pub const CHECKSUMS: &str = "SHA256SUMS";
pub const STAGING: &str = "staging";
pub const STAGING_MARKER: &str = ".lab-ci-staging";
/// In a folder of the cache that is the lab's with all that it holds. Its text is the folder's name.
const CACHE_MARKER: &str = ".lab-ci-cache";

pub const JSON: &str = "test-report.json";
pub const MARKDOWN: &str = "test-report.md";
pub const JUNIT: &str = "junit.xml";
pub const HTML: &str = "report.html";
pub const EVIDENCE_JSON: &str = "rc-evidence.json";
pub const EVIDENCE_MARKDOWN: &str = "rc-evidence.md";
/// In every bundle, and copied to the top of the output folder. The JSON report is last, because replacing its copy
/// is what makes a run the latest.
pub const REPORTS: [&str; 6] = [MARKDOWN, JUNIT, HTML, EVIDENCE_JSON, EVIDENCE_MARKDOWN, JSON];

const GITIGNORE_HEADING: &str = "# Written by lab-ci.\n";
/// Version 1.0 wrote this rule, which also hid other people's files.
const EVERYTHING: &str = "*";

/// The lab's entries in a folder, relative to it.
pub fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    let runs = runs(folder);
    let mut names: Vec<&str> = REPORTS.into_iter().filter(|name| wrote_copy(folder, name, &runs)).collect();
    names.extend(is_marked(folder).then_some(MARKER));
    names.extend(wrote_gitignore(folder).then_some(GITIGNORE));
    names.extend(wrote_staging(folder).then_some(STAGING));
    let mut entries: BTreeSet<PathBuf> = names.into_iter().map(PathBuf::from).collect();
    entries.extend(runs.iter().filter_map(|run| Some(run.strip_prefix(folder).ok()?.to_owned())));
    entries
}

/// The names that a run needs and someone else's file has taken.
pub fn collisions(folder: &Path) -> Vec<&'static str> {
    let runs = runs(folder);
    let is_usable = |name: &str| match name {
        MARKER => is_marked(folder),
        RUNS => folder.join(RUNS).is_dir(),
        report => wrote_copy(folder, report, &runs),
    };
    REPORTS.into_iter().chain([MARKER, RUNS]).filter(|name| is_taken(&folder.join(name)) && !is_usable(name)).collect()
}

/// Even by a link that leads nowhere.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_marked(folder: &Path) -> bool {
    is_plain_file(&folder.join(MARKER))
}

fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
}

pub fn is_run_id(name: &str) -> bool {
    name.replace(|letter: char| letter.is_ascii_digit(), "0") == "0000-00-00T00-00-00-000Z"
}

/// Other tools name folders by the time too, so the name alone proves nothing.
pub fn runs(folder: &Path) -> Vec<PathBuf> {
    let mut runs = Vec::new();
    for entry in fs::read_dir(folder.join(RUNS)).into_iter().flatten().flatten() {
        let has = |name: &str| is_plain_file(&entry.path().join(name));
        let is_named = entry.file_name().to_str().is_some_and(is_run_id);
        if is_named && (has(UNFINISHED) || has(CHECKSUMS) && has(JSON)) {
            runs.push(entry.path());
        }
    }
    runs
}

/// Notes that the lab is about to put this content at `name`. The caller holds the folder's lock.
pub fn record_copy(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    let line = format!("{}  {name}\n", digest::of_bytes(content));
    File::options().append(true).open(folder.join(MARKER))?.write_all(line.as_bytes())
}

/// A downloaded folder has lost its marker, and one of version 1.0 has an empty one: their runs vouch for the copies.
fn wrote_copy(folder: &Path, name: &str, runs: &[PathBuf]) -> bool {
    let copy = folder.join(name);
    if !is_plain_file(&copy) {
        return false;
    }
    let Ok(sha256) = digest::of_file(&copy) else { return false };
    let line = format!("{sha256}  {name}");
    let lists_it = |list: PathBuf| {
        is_plain_file(&list) && fs::read_to_string(list).is_ok_and(|text| text.lines().any(|listed| listed == line))
    };
    lists_it(folder.join(MARKER)) || runs.iter().any(|run| lists_it(run.join(CHECKSUMS)))
}

pub fn wrote_staging(folder: &Path) -> bool {
    let staging = folder.join(STAGING);
    // Version 1.0 marked it as it marks an output folder, which also has a .gitignore.
    let is_older = is_marked(folder) && is_marked(&staging) && !is_taken(&staging.join(GITIGNORE));
    !staging.is_symlink() && (is_plain_file(&staging.join(STAGING_MARKER)) || is_older)
}

/// Marks a new, empty staging folder.
pub fn claim_staging(staging: &Path) -> io::Result<()> {
    fs::write(staging.join(STAGING_MARKER), "")?;
    fs::write(staging.join(GITIGNORE), format!("{GITIGNORE_HEADING}{EVERYTHING}\n"))
}

/// Records a folder that the lab has made in its cache, which may lie among other people's files.
pub fn claim_in_cache(folder: &Path) -> io::Result<()> {
    if is_claimed_in_cache(folder) {
        return Ok(());
    }
    fs::write(folder.join(CACHE_MARKER), folder.file_name().unwrap_or_default().as_encoded_bytes())
}

/// A copy that someone keeps under another name is theirs.
pub fn is_claimed_in_cache(folder: &Path) -> bool {
    let (marker, name) = (folder.join(CACHE_MARKER), folder.file_name().unwrap_or_default());
    is_plain_file(&marker) && !folder.is_symlink() && fs::read(marker).is_ok_and(|text| text == name.as_encoded_bytes())
}

/// It is the user's once they have added a line.
fn wrote_gitignore(folder: &Path) -> bool {
    let path = folder.join(GITIGNORE);
    let is_ours = |rule: &str| match rule.strip_prefix('/') {
        Some(MARKER | GITIGNORE | STAGING) => true,
        Some(name) => REPORTS.contains(&name) || name.strip_prefix("runs/").is_some_and(is_run_id),
        None => rule == EVERYTHING,
    };
    let text = if is_plain_file(&path) { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    text.strip_prefix(GITIGNORE_HEADING).is_some_and(|rules| rules.lines().all(is_ours))
}

/// Hides the lab's entries from git and npm, one by one. The caller holds the folder's lock.
pub fn refresh_gitignore(folder: &Path) -> io::Result<()> {
    let path = folder.join(GITIGNORE);
    if is_taken(&path) && !wrote_gitignore(folder) {
        return Ok(());
    }
    let mut hidden = entries(folder);
    hidden.insert(GITIGNORE.into());
    let rules: String = hidden.iter().map(|entry| format!("/{}\n", entry.display())).collect();
    // Cut short by a full disk, it would pass for the user's from then on.
    let mut pending = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    pending.write_all(format!("{GITIGNORE_HEADING}{rules}").as_bytes())?;
    Ok(pending.persist(path).map(drop)?)
}

/// Tells the lab's files from others in any folder, for one pass over a source. It keeps the output folders that it
/// has met from changing, since another run may be writing to them.
#[derive(Default)]
pub struct Survey {
    visited: BTreeSet<PathBuf>,
    written: BTreeSet<PathBuf>,
    locks: Vec<File>,
}

impl Survey {
    /// Whether the lab wrote `path`, or all that is in it. Ask about a folder before asking about what it holds.
    pub fn wrote(&mut self, path: &Path) -> bool {
        if !self.written.contains(path) {
            self.visit(path);
        }
        self.written.contains(path) || is_claimed_in_cache(path)
    }

    fn visit(&mut self, folder: &Path) {
        let is_output = is_marked(folder) || wrote_staging(folder);
        if !is_output || !self.visited.insert(folder.to_owned()) {
            return;
        }
        if is_marked(folder) {
            self.locks.extend(File::open(folder.join(MARKER)).ok().filter(|marker| marker.lock_shared().is_ok()));
        }
        self.written.extend(entries(folder).iter().map(|entry| folder.join(entry)));
        for container in [folder.join(RUNS), folder.to_owned()] {
            let Ok(children) = fs::read_dir(&container) else { continue };
            if children.flatten().all(|child| self.written.contains(&child.path())) {
                self.written.insert(container);
            }
        }
    }
}
