//! The parts of a report that describe the run, rather than judge it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::Run;
use super::supplier::SandboxSupplier;
use crate::build::Built;
use crate::host::DEFAULT_HOST;
use crate::judge::results::build_log_path;
use crate::judge::{Finished, Judge};
use crate::manifest::{Manifest, Plugin, Source};
use crate::protocol::paths;
use crate::report::{
    Artifact, Dist, DistFile, Environment, Facts, Installed, ManifestHost, ManifestInfo, Packed, PluginInfo, Requested,
    Span, TrialRecord,
};
use crate::sandbox::Sandboxes;
use crate::stage::secrets::is_sample_path;
use crate::stage::tarball::Tarball;

const MOST_LISTED_FILES: usize = 200;

pub fn environment(run: &Run, run_id: &str, started_at: Timestamp) -> Environment {
    let (manifest, filters) = (run.manifest, run.selection.filters);
    let version = manifest.hosts.first().map_or(DEFAULT_HOST, |it| &it.version).to_owned();
    let omitted =
        manifest.hosts.iter().filter(|it| !it.advisory && run.hosts.iter().all(|asked| asked.version != it.version));
    Environment {
        schema: crate::report::SCHEMA.to_owned(),
        generated_at: started_at,
        run_id: run_id.to_owned(),
        platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
        lab_root: "/lab".to_owned(),
        lab_version: env!("CARGO_PKG_VERSION").to_owned(),
        manifest: ManifestInfo {
            name: manifest.name.clone(),
            path: manifest.origin.as_ref().map(|it| it.path.display().to_string()),
            digest: manifest.origin.as_ref().map(|it| it.digest.clone()),
            version: 1,
            opencode: ManifestHost { sdk_version: manifest.sdk_version.clone().unwrap_or(version.clone()), version },
            plugins: manifest.plugins.iter().map(|it| it.name().to_owned()).collect(),
            configs: manifest.configs.iter().map(|it| it.name.clone()).collect(),
            default_config: manifest.default_config.clone(),
        },
        requested: Requested {
            config: run.selection.config.map(|it| it.name.clone()),
            tier: filters.tier.name(),
            online: filters.online,
            all: run.selection.config.is_none(),
            suite: filters.suite.clone(),
            omitted_hosts: omitted.map(|it| it.version.clone()).collect(),
            strict: run.strict,
            isolate: run.isolate,
            shard: run.shard,
        },
        ..Environment::default()
    }
}

/// The sandbox, the plugins and the trials, once all have run.
pub fn describe_work(
    facts: &mut Facts,
    run: &Run,
    supplier: &SandboxSupplier,
    built: &BTreeMap<String, Built>,
    judge: &Judge,
) {
    let (environment, builder) = (&mut facts.environment, supplier.builder);
    environment.sandbox = builder.sandboxes.name().to_owned();
    (environment.node_version, (environment.image, environment.image_id)) =
        supplier.first_opened.get().cloned().unwrap_or_default();
    let describe = |it: &Plugin| plugin(run.manifest, it, &built[it.name()], supplier.installed(it.name()));
    environment.plugins = run.selection.plugins.iter().map(|it| (it.name().to_owned(), describe(it))).collect();
    facts.trials = judge.done().sorted_by_key(|it| it.start_ms).map(trial).collect();
    facts.notes = [run.manifest.warnings.clone(), builder.notes.lock().unwrap().clone()].concat();
    add_caveats(facts, &builder.sandboxes);
}

/// The tarball and its place in the run's folder. One that holds a secret gets none.
fn kept_tarball(built: &Built) -> Option<(&Tarball, String)> {
    let tarball = built.packaging.tarball.as_ref().filter(|it| it.secrets.keys().all(|path| is_sample_path(path)))?;
    Some((tarball, format!("tarballs/{}/{}", built.packaging.declared.name, tarball.file_name())))
}

pub fn keep_artifacts(built: &BTreeMap<String, Built>, run_dir: &Path) -> Result<()> {
    let place = |relative: &str| -> Result<_> {
        let path = run_dir.join(relative);
        fs::create_dir_all(path.parent().expect("it lies in a folder"))?;
        Ok(path)
    };
    for (name, built) in built {
        if !built.log.is_empty() {
            fs::write(place(&build_log_path(name))?, &built.log)?;
        }
        if let Some((tarball, relative)) = kept_tarball(built) {
            std::io::copy(&mut fs::File::open(&tarball.path)?, &mut fs::File::create(place(&relative)?)?)?;
        }
    }
    Ok(())
}

fn plugin(manifest: &Manifest, plugin: &Plugin, built: &Built, installed: Option<Installed>) -> PluginInfo {
    let (package, declared, provenance) = (&built.packaging.source_package, &plugin.declared, built.provenance.clone());
    let dist = |tarball: &Tarball| Dist {
        present: true,
        file_count: tarball.sizes.len(),
        bytes: tarball.sizes.values().sum(),
        files: tarball
            .sizes
            .iter()
            .take(MOST_LISTED_FILES)
            .map(|(path, bytes)| DistFile { path: path.clone(), bytes: *bytes })
            .collect(),
    };
    let packed = |(it, tarball): (&Tarball, String)| Packed {
        tarball,
        version: it.package.version.clone(),
        sha256: it.sha256.clone(),
        files_digest: crate::digest::of_value(&it.files),
    };
    PluginInfo {
        name: declared.name.clone(),
        package_dir: paths::installed_package(&declared.name, &package.name),
        version: package.version.clone(),
        commit: provenance.commit,
        branch: provenance.branch,
        dirty: provenance.dirty,
        tags: provenance.tags,
        stale_files: built.packaging.stale_files.clone().unwrap_or_default(),
        unused_manifest: manifest.passed_over.get(&declared.name).map(|file| file.display().to_string()),
        source_path: match &plugin.source {
            Source::Folder(path) | Source::Tarball(path) => path.display().to_string(),
            Source::Npm(text) | Source::Missing(text) => text.clone(),
        },
        built: built.packaging.tarball.is_some(),
        package_name: package.name.clone(),
        license: package.license.as_str().map(str::to_owned),
        source_type: declared.source.kind.name(),
        lab_package_name: package.name.clone(),
        manifest_dir: manifest.folder.display().to_string(),
        dist: built.packaging.tarball.as_ref().map(dist).unwrap_or_default(),
        capabilities: declared.capabilities.by_name(),
        expect_tools: declared.expect_tools.clone(),
        artifact: Artifact {
            source_digest: built.source_digest.clone(),
            staged_digest: built.staged_digest.clone(),
            staged_version: package.version.clone(),
            packed: kept_tarball(built).map(packed),
            installed,
        },
    }
}

fn trial(finished: &Finished) -> TrialRecord {
    let trial = &finished.planned.trial;
    let span = |it: &crate::trace::Interval| Span {
        name: it.stage.to_string(),
        start_ms: it.start_ms,
        duration_ms: it.duration_ms,
        ok: it.ok,
    };
    TrialRecord {
        label: finished.planned.label.clone(),
        host: trial.host.to_string(),
        plugins: trial.plugins().map(|it| it.name.clone()).unique().collect(),
        tuned: trial.tuned,
        start_ms: finished.start_ms,
        duration_ms: finished.duration_ms,
        timeline: finished.seen.timeline.iter().map(span).collect(),
        log: finished.log.clone(),
        log_tail: finished.seen.story().log.clone(),
    }
}

fn add_caveats(facts: &mut Facts, sandboxes: &Sandboxes) {
    for (name, plugin) in &facts.environment.plugins {
        let warnings = [
            (plugin.capabilities["network"], "declares network access, which was not exercised"),
            (plugin.dirty == Some(true), "was built from a tree with uncommitted changes"),
            (plugin.commit.is_none() && plugin.source_type != "npm", "has no recorded commit"),
        ];
        facts
            .security_warnings
            .extend(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| format!("{name} {text}.")));
    }
    facts.limitations = sandboxes.limitations();
    facts.limitations.push("The model is scripted, and OpenCode's desktop and web interfaces do not run.".to_owned());
}
