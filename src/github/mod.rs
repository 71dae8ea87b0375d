//! What a report becomes on GitHub: summary, annotations, step outputs and comment.

mod annotations;
mod api;
mod commands;
pub mod comment;
mod outputs;

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use self::commands::{OutputGuard, guard_output, warn};
use crate::evidence::Published;
use crate::report::{Report, markdown};

/// GitHub drops a step's whole summary above 1 MiB. The margin is for the runner's masking, which can lengthen it.
const SUMMARY_BYTES: usize = 1_000_000;

pub fn in_actions() -> bool {
    env::var("GITHUB_ACTIONS").is_ok_and(|it| it == "true")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Does nothing outside GitHub Actions. Call it with no [`OutputGuard`] alive, or the annotations are not read.
pub fn publish(report: &Report, published: &Published, baseline: Option<&Report>) -> Result<()> {
    if !in_actions() {
        return Ok(());
    }
    if let Some(file) = path_in("GITHUB_OUTPUT") {
        append(&file, &outputs::render(report, published)).context("cannot set the step's outputs")?;
    }
    if let Some(file) = path_in("GITHUB_STEP_SUMMARY") {
        let used = fs::metadata(&file).map_or(0, |it| it.len() as usize);
        let options = markdown::Options { baseline, details: true, max_bytes: SUMMARY_BYTES.saturating_sub(used) };
        append(&file, &markdown::render(report, options)).context("cannot write the job summary")?;
    }
    let workspace = path_in("GITHUB_WORKSPACE").map(|it| it.canonicalize().unwrap_or(it));
    Ok(io::stdout().write_all(annotations::render(report, workspace.as_deref()).as_bytes())?)
}

fn append(file: &Path, text: &str) -> io::Result<()> {
    File::options().create(true).append(true).open(file)?.write_all(text.as_bytes())
}
