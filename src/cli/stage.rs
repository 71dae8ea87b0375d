//! `lab-ci stage`

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::options::{Machinery, Out};
use super::target::Target;
use crate::build::Input;
use crate::exit::Exit;
use crate::run::supplier::Sources;
use crate::{bad_input, ownership, say};

/// Write the filtered copy of each source that a build receives, to DIR/staging
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    machinery: Machinery,
    #[command(flatten)]
    out: Out,
}

/// Nothing is written beside the folder, so `out` may be anywhere.
fn empty_staging(out: &Path) -> Result<PathBuf> {
    let staging = std::path::absolute(out.join(ownership::STAGING))?;
    let context = || format!("cannot make {}", staging.display());
    if ownership::wrote_staging(out) {
        fs::remove_dir_all(&staging).with_context(context)?;
    } else if ownership::is_taken(&staging) {
        bad_input!(
            "lab-ci did not write {}, and would replace it; choose another folder with --out",
            staging.display()
        );
    }
    fs::create_dir_all(&staging).and_then(|()| ownership::claim_staging(&staging)).with_context(context)?;
    Ok(staging)
}

pub fn run(args: Args) -> Result<Exit> {
    let engine = args.machinery.engine()?;
    let manifest = args.target.load(&engine.scratch)?;
    let sources = Sources::read(&manifest, &manifest.plugins.iter().collect_vec(), &engine)?;
    let staging = empty_staging(&args.out.out)?;
    for (plugin, input) in &sources.inputs {
        let (folder, mut archive) = (staging.join(plugin.name()), tempfile::tempfile_in(engine.scratch.path())?);
        say!("{}: {}", plugin.name(), folder.display());
        match input {
            Input::Folder(staged) => {
                staged.tree.withheld.iter().for_each(|(path, what)| say!("  left out {path}: {what}"));
                staged.tree.escaping_links.iter().for_each(|path| say!("  left out {path}: a link out of the source"));
                staged.tree.write_tar(&mut archive)?;
            }
            Input::Tarball(tarball) => tarball.write_tar(&mut archive)?,
            Input::Npm(reference) => engine.builder(&manifest)?.download(reference)?.write_tar(&mut archive)?,
        }
        archive.flush().and_then(|()| archive.rewind())?;
        tar::Archive::new(archive).unpack(folder)?;
    }
    Ok(Exit::Passed)
}
