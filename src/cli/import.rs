//! `lab-ci import`

use std::path::PathBuf;

use anyhow::Result;

use crate::exit::Exit;
use crate::{console, session};

/// Print a session that a user has exported from OpenCode as a scenario, without running any of it
#[derive(clap::Args)]
pub struct Args {
    /// What `opencode export` or `opencode session export` wrote, of at most 32 MiB
    file: PathBuf,
}

pub fn run(args: Args) -> Result<Exit> {
    console::print(&session::import(&args.file)?.as_yaml()?);
    Ok(Exit::Passed)
}
