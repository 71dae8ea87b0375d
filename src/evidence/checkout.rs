//! Whether the checkout that the gate runs in is still what a run tested.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::package_json::PackageJson;
use crate::report::PluginInfo;
use crate::stage::provenance::git;

pub enum Standing {
    /// The run recorded no commit, or the folder is in no checkout of this plugin.
    Unrelated,
    AtTestedCommit {
        has_edits: bool,
    },
    AtOtherCommit {
        tested: String,
        head: String,
    },
}

pub fn standing(folder: &Path, plugin: &PluginInfo) -> Standing {
    // `dirty` is unset where the commit is only the manifest's word.
    let tested = plugin.commit.as_ref().filter(|commit| plugin.dirty.is_some() && hex::decode(commit).is_ok());
    let (Some(tested), Some(head)) = (tested, git(folder, &["rev-parse", "--verify", "HEAD"])) else {
        return Standing::Unrelated;
    };
    let head = String::from_utf8_lossy(&head).trim().to_owned();
    if head == *tested {
        let edits = git(folder, &["status", "--porcelain", "--untracked-files=no"]);
        return Standing::AtTestedCommit { has_edits: edits.is_some_and(|edits| !edits.is_empty()) };
    }
    // A shallow clone lacks the earlier commit, and is known by the package.
    if git(folder, &["cat-file", "-e", tested]).is_some() || tracks_package(folder, &plugin.package_name) {
        return Standing::AtOtherCommit { tested: tested.clone(), head };
    }
    Standing::Unrelated
}

fn tracks_package(folder: &Path, name: &str) -> bool {
    let listed = git(folder, &["ls-files", "-z", "--", ":(top,glob)**/package.json"]).unwrap_or_default();
    let files = listed.split(|byte| *byte == 0).map(|path| folder.join(OsStr::from_bytes(path)));
    let mut packages =
        files.filter(|file| file.is_file()).filter_map(|file| PackageJson::in_folder(file.parent()?).ok());
    packages.any(|package| package.name == name)
}
