//! Finds the workspace that a package belongs to.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Document;
use crate::package_json::{PackageJson, Workspaces};

#[derive(Debug)]
pub struct Workspace {
    pub root: PathBuf,
    globs: Vec<String>,
}

#[derive(Deserialize)]
struct PnpmWorkspace {
    packages: Vec<String>,
}

impl Workspace {
    pub fn around(folder: &Path) -> Option<Workspace> {
        let lists_it =
            |it: &Workspace| folder.strip_prefix(&it.root).is_ok_and(|path| it.root == folder || it.includes(path));
        folder.ancestors().filter_map(Workspace::at).find(lists_it)
    }

    pub(super) fn at(root: &Path) -> Option<Workspace> {
        let pnpm = Document::read(&root.join("pnpm-workspace.yaml")).ok();
        let globs = match pnpm.and_then(|document| serde_json::from_value::<PnpmWorkspace>(document.value).ok()) {
            Some(workspace) => workspace.packages,
            None => match PackageJson::in_folder(root).ok()?.workspaces? {
                Workspaces::Globs(packages) | Workspaces::Table { packages } => packages,
            },
        };
        Some(Workspace { root: root.to_owned(), globs })
    }

    /// `folder` is relative to the root.
    pub fn includes(&self, folder: &Path) -> bool {
        let matches = |glob: &str| {
            let glob = globset::GlobBuilder::new(glob.trim_start_matches("./").trim_end_matches('/'))
                .literal_separator(true)
                .build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(folder))
        };
        self.globs.iter().any(|glob| matches(glob))
            && !self.globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(matches)
    }
}
