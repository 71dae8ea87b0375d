//! Turns sources into filtered copies. Nothing here changes a source or runs its code.

pub mod commit;
pub mod entry;
pub mod ignored;
mod imports;
pub mod local;
pub mod named;
pub mod provenance;
pub mod secrets;
pub mod tarball;
pub mod tree;
pub mod workspace;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::manifest::{PluginFile, SourceKind, Workspace};
use crate::package_json::PackageJson;
use tree::Tree;
use workspace::Member;

/// Limits on one source or tarball, far above any real plugin.
pub const MOST_FILES: usize = 100_000;
pub const MOST_BYTES: u64 = 1 << 30;

/// A plugin's folder, ready to build.
#[derive(Debug)]
pub struct Staged {
    /// The plugin's folder, or the root of its workspace.
    pub tree: Tree,
    pub root_package: PackageJson,
    pub plugin: Member,
    /// The workspace members that it depends on, each after its own dependencies.
    pub siblings: Vec<Member>,
    pub in_workspace: bool,
}

/// `excluded` are the lab's own folders, which may lie inside the source.
pub fn stage(folder: &Path, declared: &PluginFile, excluded: &[PathBuf]) -> Result<Staged> {
    let package = PackageJson::in_folder(folder)?;
    let workspace = Workspace::around(folder);
    let root = workspace.as_ref().map_or(folder, |it| &it.root);
    let mut excluded = excluded.to_vec();
    let builds = declared.build.command.is_some() || !declared.build.root_entry && package.script("build").is_some();
    if declared.source.kind == SourceKind::Directory && builds {
        // Left in, an old build could hide that today's no longer writes a file.
        let outputs = ["dist", "dist-test", "coverage", ".nyc_output"];
        excluded.extend(outputs.iter().map(|name| folder.join(name)));
    }
    let tree = Tree::scan(root, &excluded)?;
    let plugin = Member { folder: folder.strip_prefix(root)?.to_string_lossy().into_owned(), package };
    Ok(Staged {
        siblings: workspace
            .as_ref()
            .map(|around| workspace::dependencies_of(&plugin, around, &tree))
            .unwrap_or_default(),
        root_package: PackageJson::in_folder(root).unwrap_or_default(),
        in_workspace: workspace.is_some(),
        tree,
        plugin,
    })
}
