//! Where in git a source comes from.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub dirty: Option<bool>,
    pub tags: Vec<String>,
}

/// `excluded` are the lab's own folders, which never make a tree dirty.
pub fn of_folder(folder: &Path, excluded: &[PathBuf]) -> Provenance {
    let git = |arguments: &[&str]| {
        // The repository's own settings must not get to run a program, nor may git refresh its index.
        let safe = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
        duct::cmd("git", safe.iter().chain(arguments)).dir(folder).stdin_null().stderr_null().read().ok()
    };
    let Some(head) = git(&["log", "-1", "--no-show-signature", "--decorate=short", "--format=%H%n%D"]) else {
        return Provenance::default();
    };
    let (commit, names) = head.split_once('\n').unwrap_or((&head, ""));
    let inside = excluded.iter().filter_map(|it| it.strip_prefix(folder).ok());
    let exclusions: Vec<String> = inside.map(|it| format!(":(exclude,literal){}", it.display())).collect();
    let status = ["status", "--porcelain", "--untracked-files=normal", "--", "."]
        .into_iter()
        .chain(exclusions.iter().map(String::as_str));
    Provenance {
        commit: Some(commit.to_owned()),
        branch: names.split(", ").find_map(|name| name.strip_prefix("HEAD -> ")).map(str::to_owned),
        dirty: git(&status.collect::<Vec<_>>()).map(|changes| !changes.is_empty()),
        tags: names.split(", ").filter_map(|name| name.strip_prefix("tag: ")).map(str::to_owned).collect(),
    }
}
