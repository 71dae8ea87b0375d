//! Finds which of some staged files a build leaves as they were.

use std::collections::BTreeSet;

use anyhow::Result;

use super::build_sandbox::BuildSandbox;

const NOTES: &str = "/lab/work/unwritten";
/// Earlier than every other staged file, so that a copy which keeps its source's time counts as a write too.
const MARK: &str = "200001010000";

/// Call before the build. `files` are relative to `folder`.
pub fn mark(build_sandbox: &mut BuildSandbox, folder: &str, files: &BTreeSet<String>) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let list: String = files.iter().map(|path| format!("./{path}\0")).collect();
    build_sandbox.write_files(NOTES, [("files", list.as_bytes())])?;
    build_sandbox.must(folder, &format!("xargs -0 touch -t {MARK} {NOTES}/files <{NOTES}/files")).map(drop)
}

/// Those of the marked `files` that still have the mark.
pub fn among(build_sandbox: &mut BuildSandbox, folder: &str, files: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    if files.is_empty() {
        return Ok(BTreeSet::new());
    }
    let find = format!("find . -name node_modules -prune -o -type f ! -newer {NOTES}/files -print0 >{NOTES}/found");
    build_sandbox.must(folder, &find)?;
    let mut found = Vec::new();
    build_sandbox.fetch_file(NOTES, "found", &mut found)?;
    let found = String::from_utf8_lossy(&found);
    let paths = found.split('\0').filter_map(|path| path.strip_prefix("./"));
    Ok(paths.filter(|path| files.contains(*path)).map(str::to_owned).collect())
}
