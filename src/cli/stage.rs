//! `lab-ci stage`

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;
use itertools::Itertools;

use super::options::{Machinery, Out, Target};
use crate::build::Input;
use crate::evidence::OutDir;
use crate::exit::Exit;
use crate::run::supplies::Sources;
use crate::stage::OUT_MARKER;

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

/// Removes the copies, if they are the lab's. Gives their folder.
pub fn remove_copies(out: &Path) -> Result<PathBuf> {
    let staging = out.join("staging");
    if staging.join(OUT_MARKER).exists() {
        std::fs::remove_dir_all(&staging)?;
    }
    Ok(staging)
}

pub fn run(args: Args) -> Result<Exit> {
    let engine = args.machinery.engine()?;
    let manifest = args.target.load(&engine.scratch)?;
    let sources = Sources::read(
        &manifest,
        &manifest.plugins.iter().collect_vec(),
        &engine,
        vec![std::path::absolute(&args.out.out)?],
    )?;
    let staging = remove_copies(OutDir::open(&args.out.out)?.path())?;
    std::fs::create_dir(&staging).map_err(|error| anyhow::anyhow!("cannot make {}: {error}", staging.display()))?;
    std::fs::write(staging.join(OUT_MARKER), "")?;
    for (plugin, input) in &sources.inputs {
        let (folder, mut archive) = (staging.join(plugin.name()), tempfile::tempfile_in(engine.scratch.path())?);
        println!("{}: {}", plugin.name(), folder.display());
        match input {
            Input::Folder(staged) => {
                staged.tree.withheld.iter().for_each(|(path, what)| println!("  left out {path}: {what}"));
                staged
                    .tree
                    .escaping_links
                    .iter()
                    .for_each(|path| println!("  left out {path}: a link out of the source"));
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
