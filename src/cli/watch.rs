//! `lab-ci run --watch`

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::target::Target;
use crate::exit::Exit;
use crate::manifest::{Manifest, Source, Workspace};
use crate::run::{Engine, Watching};
use crate::stage::tree;
use crate::{console, interrupt};

/// Polling works on every file system, and a source is small once `node_modules` is left out.
const POLL: Duration = Duration::from_millis(80);

pub fn repeat(target: &Target, mut engine: Engine, run_once: &dyn Fn(&Engine) -> Result<Exit>) -> Result<Exit> {
    let mut roots = roots_of(&target.load(&engine.scratch)?);
    engine.watching = Some(Default::default());
    let excluded = [engine.cache.root().to_owned()];
    loop {
        // A manifest that is broken for the moment leaves the watched folders as they were.
        roots = target.load(&engine.scratch).map_or(roots, |manifest| roots_of(&manifest));
        roots.retain(|root| !root.starts_with(engine.cache.root()));
        let mut tested = state_of(&roots, &excluded);
        if let Err(error) = run_once(&engine) {
            interrupt::check()?;
            console::complain(&crate::text::printable(&format!("error: {error:#}")));
        }
        engine.refresh = false;
        if engine.watching.as_ref().is_some_and(Watching::has_other_hosts_now) {
            continue;
        }
        console::complain("\nWatching for changes; Ctrl-C ends it.");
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
