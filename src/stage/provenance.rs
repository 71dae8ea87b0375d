//! Where in git a source comes from.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::ownership::Survey;

#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub dirty: Option<bool>,
    pub tags: Vec<String>,
}

/// Neither `excluded` nor what the lab wrote in an output folder makes a tree dirty.
pub fn of_folder(folder: &Path, excluded: &[PathBuf]) -> Provenance {
    let Some(head) = git(folder, &["log", "-1", "--no-show-signature", "--decorate=short", "--format=%H%n%D"]) else {
        return Provenance::default();
    };
    let head = String::from_utf8_lossy(&head);
    let (commit, names) = head.trim_end().split_once('\n').unwrap_or((head.trim_end(), ""));
    Provenance {
        commit: Some(commit.to_owned()),
        branch: names.split(", ").find_map(|name| name.strip_prefix("HEAD -> ")).map(str::to_owned),
        dirty: is_dirty(folder, excluded),
        tags: names.split(", ").filter_map(|name| name.strip_prefix("tag: ")).map(str::to_owned).collect(),
    }
}

fn is_dirty(folder: &Path, excluded: &[PathBuf]) -> Option<bool> {
    let changes = git(folder, &["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", "."])?;
    if changes.is_empty() {
        return Some(false);
    }
    // Each change is two letters, a space, and a path from the top of the repository.
    let prefix = git(folder, &["rev-parse", "--show-prefix"])?;
    let skipped = "XY ".len() + prefix.strip_suffix(b"\n")?.len();
    let mut survey = Survey::default();
    survey.wrote(folder);
    let mut is_the_labs = |change: &[u8]| {
        let mut path = folder.to_owned();
        Path::new(OsStr::from_bytes(change.get(skipped..).unwrap_or_default())).iter().any(|part| {
            path.push(part);
            excluded.contains(&path) || survey.wrote(&path)
        })
    };
    Some(changes.split(|byte| *byte == 0).any(|change| !change.is_empty() && !is_the_labs(change)))
}

/// What it prints, if it succeeds.
pub fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    Some(git_command(folder, arguments).stdin_null().stdout_capture().run().ok()?.stdout)
}

pub(super) fn git_command(folder: &Path, arguments: &[&str]) -> duct::Expression {
    // The repository's own settings must not get to run a program, nor may git refresh its index.
    let safe = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
    duct::cmd("git", safe.iter().chain(arguments)).dir(folder).env("GIT_NO_LAZY_FETCH", "1").stderr_null()
}
