//! The examples and profiles that the binary carries, so that they work from any folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::{FILE_NAMES, suggestion};
use crate::bad_input;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/default");
static PROFILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/profiles");

/// Writes the examples under `scratch` and gives their manifest.
pub fn examples(scratch: &Path) -> Result<PathBuf> {
    manifest_in(&write(&EXAMPLES, scratch.join("examples"))?)?
        .ok_or_else(|| anyhow::anyhow!("the examples have no manifest"))
}

/// The manifest of `./profiles/NAME`, or else of the bundled profile of that name.
pub fn profile(name: &str, scratch: &Path) -> Result<PathBuf> {
    if let Some(local) = manifest_in(&Path::new("profiles").join(name))? {
        return Ok(local);
    }
    match manifest_in(&write(&PROFILES, scratch.join("profiles"))?.join(name))? {
        Some(bundled) => Ok(bundled),
        None => bad_input!(
            "unknown profile `{name}`{}",
            suggestion(name, PROFILES.dirs().filter_map(|it| it.path().to_str()))
        ),
    }
}

/// Whether `name` is a profile's, or could be a slip for one.
pub fn may_mean_a_profile(name: &str) -> bool {
    let local = std::fs::read_dir("profiles").into_iter().flatten().flatten().map(|entry| entry.path());
    let local = local.filter(|folder| !matches!(manifest_in(folder), Ok(None)));
    let is_near = |profile: &Dir| strsim::jaro_winkler(&name.to_lowercase(), &profile.path().to_string_lossy()) > 0.8;
    local.count() > 0 || PROFILES.dirs().any(is_near)
}

/// With two, one's scenarios would silently go untested.
pub fn manifest_in(folder: &Path) -> Result<Option<PathBuf>> {
    match FILE_NAMES.iter().map(|name| folder.join(name)).filter(|path| path.is_file()).at_most_one() {
        Ok(manifest) => Ok(manifest),
        Err(several) => bad_input!(
            "{} are both here; keep one, or name it with --manifest",
            several.take(2).map(|it| it.display().to_string()).join(" and ")
        ),
    }
}

fn write(files: &Dir, into: PathBuf) -> Result<PathBuf> {
    std::fs::create_dir_all(&into)?;
    files.extract(&into)?;
    Ok(into)
}
