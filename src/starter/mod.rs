//! Works out a first manifest for a plugin. A default run shows what it writes and dials; the manifest is then run to
//! see that it passes, and once more to record a snapshot.

mod declarations;
mod draft;

mod text;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::judge::Finished;
use crate::manifest::{HostRequest, Manifest};
use crate::plan::selection::{Filters, Selection};
use crate::report::{Report, Verdict};
use crate::run::progress::Progress;
use crate::run::snapshots::{self, SnapshotUse};
use crate::run::{Comparing, Engine, Run};
use draft::{Draft, Lessons};

/// How often the manifest is run, and mended by what the plugin did.
const MOST_TRIES: usize = 3;

pub struct Start {
    pub manifest: String,
    /// Sentences for the user. They may quote the plugin.
    pub notes: Vec<String>,
}

struct Starter<'a> {
    inferred: &'a Manifest,
    engine: &'a Engine,
    draft: Draft,
    notes: Vec<String>,
}

/// With nothing that a run would have shown.
pub fn plain(inferred: &Manifest, hosts: Vec<HostRequest>) -> Result<String> {
    text::render(&Draft { hosts, ..Draft::default() }, inferred)
}

/// With no `hosts`, the lab picks them. The error says why the plugin could not be run.
pub fn from_runs(inferred: &Manifest, hosts: &[HostRequest], engine: &Engine) -> Result<Start> {
    let mut lessons = Lessons::default();
    let first = execute(inferred, hosts, SnapshotUse::Ignore, engine, &mut |finished| lessons.note(finished))?;
    if first.facts.inventory.is_empty() {
        let failure = first.failures.iter().map(|failure| format!("{}: {}", failure.result.id, failure.error));
        bail!("{}", first.facts.lab_errors.iter().cloned().chain(failure).next().unwrap_or("nothing loaded".into()));
    }
    let mut starter = Starter { inferred, engine, draft: Draft::default(), notes: Vec::new() };
    starter.learn(&first, &lessons, hosts);

    let last = starter.verify(&first)?;
    starter.record_snapshot()?;
    starter.conclude(last.as_ref().unwrap_or(&first))
}

/// Its reports are thrown away.
fn execute(
    manifest: &Manifest,
    hosts: &[HostRequest],
    snapshots: SnapshotUse,
    engine: &Engine,
    observe: &mut dyn FnMut(&Finished),
) -> Result<Report> {
    let filters =
        Filters { suite: (snapshots == SnapshotUse::Update).then(|| "changes".to_owned()), ..Filters::default() };
    let run = Run {
        manifest,
        selection: &Selection::new(manifest, &filters)?,
        hosts,
        engine,
        strict: false,
        isolate: false,
        explore_seconds: None,
        shard: None,
        comparing: Comparing { against: None, snapshots },
        out: engine.scratch.path().join("reports"),
        command: "lab-ci run".to_owned(),
    };
    Ok(run.execute_observed(&Progress::new(), observe)?.0)
}

fn is_red(report: &Report) -> bool {
    report.verdict != Verdict::Pass
}

/// With `*` for the ids and times in a file's name.
fn glob(name: &str) -> String {
    let varying = crate::pattern!(r"[0-9a-fA-F-]*\d[0-9a-fA-F:T.-]{5,}\d[0-9a-fA-F]*Z?|\b[a-z]{2,4}_[0-9a-zA-Z]{20,}");
    varying.split(name).map(globset::escape).join("*")
}

impl Starter<'_> {
    fn learn(&mut self, first: &Report, lessons: &Lessons, named: &[HostRequest]) {
        let (draft, facts) = (&mut self.draft, &first.facts);
        draft.hosts = named.to_vec();
        if named.is_empty() {
            let picked = facts.environment.hosts.iter();
            draft.hosts = picked.map(|host| HostRequest { version: host.version.clone(), advisory: false }).collect();
            self.notes.extend(facts.notes.iter().filter(|note| note.starts_with("No version was named")).cloned());
        }

        draft.dialled = lessons.host_names();
        if facts.inventory.iter().any(|plugin| !plugin.providers.is_empty() || !plugin.auth_methods.is_empty()) {
            draft.why_no_stubs = Some("a stub would keep the plugin's provider from being tested");
        }
        self.declare_writes(first);
    }

    /// With a manifest, a write in the project fails unless it is declared. Gives whether there was a new one.
    fn declare_writes(&mut self, report: &Report) -> bool {
        let mut has_added = false;
        for (_, result) in report.facts.results().filter(|(_, result)| result.check == "runtime.write-boundaries") {
            let (Some(plugin), Some(finding)) = (&result.plugin, &result.finding) else { continue };
            // The top folder stands for all that is in it.
            for found in
                crate::pattern!(r"(?m)^it wrote ([^/\n]+?)(?:/.*)? in the project").captures_iter(&finding.message)
            {
                has_added |= self.draft.writes.entry(plugin.clone()).or_default().insert(glob(&found[1]));
            }
        }
        has_added
    }

    /// Mends the draft until it passes. Gives the last run, if one was needed.
    fn verify(&mut self, first: &Report) -> Result<Option<Report>> {
        let (mut last, mut needs_run) = (None, self.has_stubs() || !self.draft.writes.is_empty());
        for tries in 1..=MOST_TRIES {
            if !needs_run {
                break;
            }
            let manifest = self.load()?;
            let report = execute(&manifest, &manifest.hosts, SnapshotUse::Ignore, self.engine, &mut |_| ())?;
            needs_run = self.declare_writes(&report);
            if !needs_run && tries < MOST_TRIES && self.has_stubs() && is_red(&report) && !is_red(first) {
                self.draft.why_no_stubs = Some("the plugin fails its checks when they answer only 503");
                needs_run = true;
            }
            last = Some(report);
        }
        Ok(last)
    }

    fn record_snapshot(&mut self) -> Result<()> {
        let manifest = self.load()?;
        if let Some(path) =
            manifest.plugins.iter().map(|plugin| snapshots::path_of(&manifest, plugin)).find(|path| path.exists())
        {
            self.notes.push(format!("Kept {}", path.display()));
            return Ok(());
        }
        let report = execute(&manifest, &manifest.hosts, SnapshotUse::Update, self.engine, &mut |_| ())?;
        let said = report.facts.notes.into_iter().chain(report.facts.lab_errors);
        self.notes.extend(said.filter(|note| note.contains("snapshot")));
        Ok(())
    }

    fn has_stubs(&self) -> bool {
        !self.draft.dialled.is_empty() && self.draft.why_no_stubs.is_none()
    }

    /// Read back from its text, so that what is tried is what will be written. It does not lie in the plugin's folder
    /// yet, so the sources are taken from the inferred manifest.
    fn load(&self) -> Result<Manifest> {
        let path = self.engine.scratch.path().join("lab.config.yaml");
        let stand_ins = self.inferred.plugins.iter().cloned().update(|plugin| {
            plugin.local = None;
            plugin.declared.source.kind = crate::manifest::SourceKind::Directory;
        });
        std::fs::write(
            &path,
            text::render(&self.draft, &Manifest { plugins: stand_ins.collect(), ..Manifest::default() })?,
        )?;
        let mut manifest = Manifest::load(&path, &|_| true)?;
        for (plugin, inferred) in manifest.plugins.iter_mut().zip(&self.inferred.plugins) {
            let writes = plugin.declared.expected_writes.take();
            *plugin = inferred.clone();
            plugin.declared.expected_writes = writes;
        }
        Ok(Manifest { folder: self.inferred.folder.clone(), ..manifest })
    }

    fn conclude(mut self, last: &Report) -> Result<Start> {
        for plugin in &self.inferred.plugins {
            self.draft.declarations.insert(plugin.name().to_owned(), declarations::answering(last, plugin.name()));
        }
        if is_red(last) {
            let causes = last
                .facts
                .lab_errors
                .iter()
                .chain(last.failures.iter().map(|failure| &failure.result.id))
                .unique()
                .join(", ");
            self.notes.push(format!("The plugin does not pass yet, and `lab-ci run` shows why: {causes}"));
        }
        Ok(Start { manifest: text::render(&self.draft, self.inferred)?, notes: self.notes })
    }
}
