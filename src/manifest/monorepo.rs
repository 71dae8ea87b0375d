//! Finds the plugin packages below a folder that is no plugin itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use walkdir::WalkDir;

use super::{FILE_NAMES, Workspace, local};
use crate::host::Generation;
use crate::package_json::PackageJson;
use crate::text::shell_word;
use crate::{bad_input, pattern};

const DEEPEST_PACKAGE: usize = 4;
const MOST_NAMED: usize = 20;

struct Package {
    folder: PathBuf,
    json: PackageJson,
}

/// The one plugin of the workspace whose root this is. With a choice to make, the error names the packages.
/// Unset when the folder is to be taken as it is.
pub fn plugin_below(root: &Path) -> Result<Option<PathBuf>> {
    let (own, workspace) = (PackageJson::in_folder(root).ok(), Workspace::at(root));
    let has_package = root.join("package.json").exists();
    if has_package && own.as_ref().is_none_or(|package| has_entry(package, root)) {
        return Ok(None);
    }
    let has_plugin_files = !local::files_in(&root.canonicalize()?).is_empty();
    // A build may yet write the entry of a package that can be published.
    let may_be_published = own.is_some_and(|package| !package.is_private() && !package.name.is_empty());
    let stands_alone = has_plugin_files || may_be_published;
    if stands_alone && workspace.is_none() {
        return Ok(None);
    }
    let packages = packages_below(root, workspace.as_ref());
    let (private, public): (Vec<_>, Vec<_>) =
        packages.iter().filter(|package| package.is_plugin()).partition(|package| package.json.is_private());
    let plugins = if public.is_empty() { private } else { public };
    let (found, named) = match plugins.as_slice() {
        [only] if workspace.is_some() => return Ok(Some(only.folder.clone())),
        [] if stands_alone || workspace.is_none() || packages.is_empty() => return Ok(None),
        [] => ("none of its packages looks like one", packages.iter().collect()),
        _ => ("these packages in it look like plugins", plugins),
    };
    let command = |package: &&Package| {
        let folder = package.folder.strip_prefix(".").unwrap_or(&package.folder);
        format!("\n  {}  ({})", shell_word(&folder.to_string_lossy()), package.json.name)
    };
    bad_input!(
        "{} is no plugin itself, and {found}; name those to test, or run in one's folder:{}",
        root.canonicalize()?.display(),
        named.iter().take(MOST_NAMED).map(command).join("")
    )
}

/// `npm init` writes a `main` that the root of a repository never makes.
fn has_entry(package: &PackageJson, folder: &Path) -> bool {
    !package.exports.is_null()
        || package.main.as_str().is_some_and(|main| main != "index.js")
        || local::default_entry(folder).is_some()
}

fn packages_below(root: &Path, workspace: Option<&Workspace>) -> Vec<Package> {
    let may_hold_one = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && !pattern!(r"^(\.|node_modules$)").is_match(&entry.file_name().to_string_lossy())
    };
    let is_member = |folder: &PathBuf| {
        workspace.is_none_or(|workspace| folder.strip_prefix(root).is_ok_and(|inside| workspace.includes(inside)))
    };
    let walk = WalkDir::new(root).min_depth(1).max_depth(DEEPEST_PACKAGE).sort_by_file_name();
    let folders = walk.into_iter().filter_entry(may_hold_one).flatten().map(walkdir::DirEntry::into_path);
    // One that cannot be read may be the plugin, so it stays in.
    let read = |folder: PathBuf| Package { json: PackageJson::in_folder(&folder).unwrap_or_default(), folder };
    folders.filter(|folder| folder.join("package.json").is_file()).filter(is_member).map(read).collect()
}

impl Package {
    fn is_plugin(&self) -> bool {
        let sdks = [Generation::V1, Generation::V2].map(|generation| generation.facts().sdk_package);
        let is_for_opencode = self.json.all_dependencies().any(|(name, _)| sdks.contains(&name.as_str()))
            || self.json.engine("opencode").is_some()
            || self.json.name.rsplit('/').next().is_some_and(|name| name.contains("opencode"));
        is_for_opencode && local::may_be_plugin_package(&self.folder)
            || FILE_NAMES.iter().any(|name| self.folder.join(name).is_file())
            || PackageJson::in_folder(&self.folder).is_err()
    }
}
