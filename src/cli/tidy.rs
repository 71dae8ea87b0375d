//! `lab-ci stop`, `reset` and `clean`. Each does more than the one before, and none touches what the lab did not make.

use anyhow::Result;

use super::options::Out;
use crate::cache::Cache;
use crate::evidence::OutDir;
use crate::exit::Exit;
use crate::report::wording::counted;
use crate::{sandbox, say};

pub fn stop() -> Result<Exit> {
    sandbox::tidy(&Cache::open()?)?;
    say!("Nothing is left of runs that have ended.");
    Ok(Exit::Passed)
}

pub fn reset(Out { out }: &Out) -> Result<Exit> {
    stop()?;
    if out.exists() {
        OutDir::existing(out)?.reset()?;
        say!("Removed the lab's files from {}.", out.display());
    }
    Ok(Exit::Passed)
}

pub fn clean(out: &Out) -> Result<Exit> {
    reset(out)?;
    let cache = Cache::open()?;
    cache.clear()?;
    say!(
        "Removed the lab's files from {}, and {}.",
        cache.root().display(),
        counted(sandbox::remove_images()?, "image")
    );
    Ok(Exit::Passed)
}
