//! `lab-ci run --watch`

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::run::{self, Args};
use crate::exit::Exit;
use crate::interrupt;
use crate::manifest::{Manifest, Source};
use crate::stage::tree;
use crate::stage::workspace::Workspace;

/// Polling works on every file system, and a source is small once `node_modules` is left out.
const POLL: Duration = Duration::from_millis(200);

pub fn repeat(args: &Args) -> Result<Exit> {
    let mut engine = args.machinery.engine()?;
    let mut roots = roots_of(&args.target.load(&engine.scratch)?);
    let excluded = [std::path::absolute(&args.out.out)?, engine.cache.root().to_owned()];
    loop {
        // A manifest that is broken for the moment leaves the watched folders as they were.
        roots = args.target.load(&engine.scratch).map_or(roots, |manifest| roots_of(&manifest));
        roots.retain(|root| !root.starts_with(engine.cache.root()));
        let mut tested = state_of(&roots, &excluded);
        if let Err(error) = run::once(args, &engine) {
            interrupt::check()?;
            anstream::eprintln!("error: {error:#}");
        }
        engine.refresh = false;
        anstream::eprintln!("\nWatching for changes; Ctrl-C ends it.");
        // An editor saves in several steps, so wait for a change and then for a poll without one.
        let mut has_changed = false;
        loop {
            std::thread::sleep(POLL);
            interrupt::check()?;
            let now = state_of(&roots, &excluded);
            if has_changed && now == tested {
                break;
            }
            has_changed |= now != tested;
            tested = now;
        }
    }
}

fn roots_of(manifest: &Manifest) -> Vec<PathBuf> {
    let sources = manifest.plugins.iter().filter_map(|plugin| match &plugin.source {
        Source::Folder(folder) => Some(Workspace::around(folder).map_or(folder.clone(), |it| it.root)),
        Source::Tarball(file) => Some(file.clone()),
        Source::Npm(_) | Source::Missing(_) => None,
    });
    let uses_folder = !manifest.modules.is_empty() || manifest.services.iter().any(|it| it.command.is_some());
    let support = manifest
        .modules
        .iter()
        .map(|it| it.path.clone())
        .chain(manifest.scenarios.iter().filter_map(|it| it.fixture.clone()));
    let own = manifest.origin.iter().map(|it| it.path.clone()).chain(uses_folder.then(|| manifest.folder.clone()));
    sources.chain(support).chain(own).collect()
}

fn state_of(roots: &[PathBuf], excluded: &[PathBuf]) -> Vec<(PathBuf, u64, SystemTime)> {
    let inside = roots
        .iter()
        .flat_map(|root| tree::inputs(root, excluded).unwrap_or_default())
        .map(walkdir::DirEntry::into_path);
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok().filter(|it| it.is_file())?;
        Some((path, metadata.len(), metadata.modified().ok()?))
    };
    inside.chain(roots.iter().cloned()).filter_map(stamp).collect()
}
