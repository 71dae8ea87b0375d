//! Runs the tarballs of two bundles against each other, for `lab-ci diff`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::options::Machinery;
use crate::evidence::OutDir;
use crate::manifest::{self, HostRequest, Overrides};
use crate::plan::selection::{Filters, Selection};
use crate::report::{Comparison, Facts, PluginInfo, Report};
use crate::run::progress::Progress;
use crate::run::{Comparing, Run};
use crate::{digest, github, interrupt, text};

/// The path that was named, and the report there.
type Bundle<'a> = (&'a Path, &'a Report);

/// Gives the changes and the comparisons, of each plugin whose files differ.
pub fn compare([old, new]: [Bundle; 2], machinery: &Machinery) -> Result<Facts> {
    let (mut all, _guard) = (Facts::default(), github::guard_output());
    let files = |plugin: &PluginInfo| plugin.artifact.packed.as_ref().map(|packed| packed.files_digest.clone());
    for (name, plugin) in &new.1.facts.environment.plugins {
        let Some(earlier) = old.1.facts.environment.plugins.get(name).filter(|earlier| files(earlier) != files(plugin))
        else {
            continue;
        };
        let against = format!("the old bundle's {}", earlier.version);
        let mut facts = run(plugin, [tarball(old.0, earlier), tarball(new.0, plugin)], new.1, machinery)
            .unwrap_or_else(|error| {
                let (plugin, gaps) = (name.clone(), vec![text::one_line(&format!("{error:#}"))]);
                let comparison =
                    Comparison { plugin, against: String::new(), hosts: Vec::new(), gaps, unreached: Vec::new() };
                Facts { comparisons: vec![comparison], ..Facts::default() }
            });
        interrupt::check()?;
        facts.changes.iter_mut().for_each(|change| change.against.clone_from(&against));
        facts.comparisons.iter_mut().for_each(|comparison| comparison.against.clone_from(&against));
        all.changes.extend(facts.changes);
        all.comparisons.extend(facts.comparisons);
    }
    Ok(all)
}

fn tarball(named: &Path, plugin: &PluginInfo) -> Result<PathBuf> {
    let folder = if named.is_dir() { named.to_owned() } else { std::path::absolute(named)?.with_file_name("") };
    let packed = plugin.artifact.packed.as_ref().context("one of the runs packed no tarball")?;
    let path = OutDir::existing(&folder).and_then(|out| out.latest()).map(|(run, _)| run.join(&packed.tarball));
    let path = path.ok().filter(|path| digest::of_file(path).is_ok_and(|sha256| sha256 == packed.sha256));
    Ok(path
        .with_context(|| format!("{} does not have the bundle's tarball with it", named.display()))?
        .canonicalize()?)
}

/// A bundle holds no manifest, so the plugin gets no options.
fn run(plugin: &PluginInfo, [old, new]: [Result<PathBuf>; 2], report: &Report, machinery: &Machinery) -> Result<Facts> {
    ensure!(!plugin.is_local(), "a plugin file is compared with `lab-ci run --against`");
    let overrides = Overrides { name: Some(plugin.name.clone()), ..Overrides::default() };
    let (against, manifest) = (old?.display().to_string(), manifest::infer(&[new?.display().to_string()], &overrides)?);
    let loaded_on = report.facts.inventory.iter().filter(|inventory| inventory.plugin == plugin.name);
    let hosts: Vec<_> =
        loaded_on.map(|inventory| HostRequest { version: inventory.host.clone(), advisory: false }).collect();
    let (engine, filters) = (machinery.engine()?, Filters { suite: Some("changes".to_owned()), ..Filters::default() });
    let run = Run {
        manifest: &manifest,
        selection: &Selection::new(&manifest, &filters)?,
        hosts: &hosts,
        engine: &engine,
        strict: false,
        isolate: false,
        explore_seconds: None,
        shard: None,
        comparing: Comparing { against: Some(against), ..Comparing::default() },
        out: engine.scratch.path().join("reports"),
        command: "lab-ci run".to_owned(),
    };
    let facts = run.execute(&Progress::new())?.0.facts;
    ensure!(!facts.comparisons.is_empty(), "{}", facts.lab_errors.join("; "));
    Ok(facts)
}
