//! Works out a first manifest for a plugin. A default run shows what works; each tool and command is then recorded as a
//! scenario, and the manifest is run to see that it passes.

mod declarations;
mod draft;
mod expectation;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::host::{Generation, HostVersion};
use crate::judge::Finished;
use crate::manifest::{HostRequest, Manifest};
use crate::plan::selection::{Filters, Selection};

use crate::report::{Report, Status, Verdict};
use crate::run::progress::Progress;
use crate::run::{Engine, Run};
use draft::{Draft, Lessons};

/// How often an expectation is tried, and loosened by what the plugin gave instead, before its scenario is left out.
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

/// One run of the draft.
struct Tried {
    report: Report,
    /// By the index of a candidate: what it gave.
    said: BTreeMap<usize, Vec<String>>,
    /// The candidates that did not pass.
    failed: BTreeSet<usize>,
}

/// With nothing that a run would have shown.
pub fn plain(inferred: &Manifest, hosts: Vec<HostRequest>) -> Result<String> {
    text::render(&Draft { hosts, ..Draft::default() }, inferred)
}

/// With no `hosts`, the lab picks them. The error says why the plugin could not be run.
pub fn from_runs(inferred: &Manifest, hosts: &[HostRequest], engine: &Engine) -> Result<Start> {
    let mut lessons = Lessons::default();
    let first = execute(inferred, hosts, None, engine, &mut |finished| lessons.note(finished))?;
    if first.facts.inventory.is_empty() {
        let failure = first.failures.iter().map(|failure| format!("{}: {}", failure.result.id, failure.error));
        bail!("{}", first.facts.lab_errors.iter().cloned().chain(failure).next().unwrap_or("nothing loaded".into()));
    }
    let mut starter = Starter { inferred, engine, draft: Draft::default(), notes: Vec::new() };
    starter.learn(&first, &lessons, hosts);
    starter.record()?;
    let last = starter.verify(&first)?;
    starter.conclude(last.as_ref().unwrap_or(&first))
}

/// Its reports are thrown away.
fn execute(
    manifest: &Manifest,
    hosts: &[HostRequest],
    suite: Option<&str>,
    engine: &Engine,
    observe: &mut dyn FnMut(&Finished),
) -> Result<Report> {
    let filters = Filters { suite: suite.map(str::to_owned), ..Filters::default() };
    let run = Run {
        manifest,
        selection: &Selection::new(manifest, &filters)?,
        hosts,
        engine,
        strict: false,
        isolate: false,
        shard: None,
        out: engine.scratch.path().join("reports"),
        command: "lab-ci run".to_owned(),
    };
    Ok(run.execute_observed(&Progress::new(), observe)?.0)
}

/// Whether the run fails, or cannot finish, for another reason than a scenario.
fn is_red(report: &Report) -> bool {
    report.verdict == Verdict::Error || failed_checks(report).next().is_some()
}

fn failed_checks(report: &Report) -> impl Iterator<Item = &String> {
    report.failures.iter().map(|failure| &failure.result.id).filter(|id| !id.starts_with("scenario."))
}

impl Starter<'_> {
    fn learn(&mut self, first: &Report, lessons: &Lessons, named: &[HostRequest]) {
        let (draft, facts) = (&mut self.draft, &first.facts);
        draft.hosts = named.to_vec();
        if named.is_empty() {
            let picked = facts.environment.hosts.iter();
            draft.hosts = picked.map(|host| HostRequest { version: host.version.clone(), advisory: false }).collect();
            self.notes.extend(facts.notes.iter().filter(|note| note.starts_with("No host was named")).cloned());
        }
        draft.scenarios = lessons.candidates();
        draft.dialled = lessons.host_names();
        if facts.inventory.iter().any(|plugin| !plugin.providers.is_empty() || !plugin.auth_methods.is_empty()) {
            draft.why_no_stubs = Some("a stub would keep the plugin's provider from being tested");
            self.notes.push(
                "No scenario is written for a login or a provider; see \"Logins and providers\" in lab-ci's docs/scenarios.md."
                    .to_owned(),
            );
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
                has_added |= self.draft.writes.entry(plugin.clone()).or_default().insert(expectation::glob(&found[1]));
            }
        }
        has_added
    }

    /// A scenario starts from a fresh state, so it may give something else than the default run did, or fail.
    fn record(&mut self) -> Result<()> {
        let mut waiting = std::mem::take(&mut self.draft.scenarios);
        let mut recorded = Vec::new();
        while !waiting.is_empty() {
            self.draft.scenarios = std::mem::take(&mut waiting);
            let mut tried = self.run(Some("scenarios"))?;
            for (index, mut candidate) in std::mem::take(&mut self.draft.scenarios).into_iter().enumerate() {
                candidate.samples = tried.said.remove(&index).unwrap_or_default();
                if expectation::fitting(&candidate.samples).is_some() && !tried.failed.contains(&index) {
                    recorded.push(candidate);
                } else if !candidate.needs_earlier && !candidate.earlier.is_empty() {
                    waiting.push(draft::Candidate { needs_earlier: true, samples: Vec::new(), ..candidate });
                } else {
                    self.leave_out(&candidate, "it gives no steady result in a fresh project");
                }
            }
        }
        self.draft.scenarios = recorded;
        Ok(())
    }

    /// Mends the draft until it passes. Gives the last whole run, if one was needed.
    fn verify(&mut self, first: &Report) -> Result<Option<Report>> {
        let (mut last, mut needs_whole_run) = (None, self.has_stubs() || !self.draft.writes.is_empty());
        for tries in 1..=MOST_TRIES {
            if !needs_whole_run && self.draft.scenarios.is_empty() {
                break;
            }
            let tried = self.run((!needs_whole_run).then_some("scenarios"))?;
            let is_last = tries == MOST_TRIES;
            self.loosen(&tried, is_last);
            if std::mem::take(&mut needs_whole_run) {
                needs_whole_run = self.declare_writes(&tried.report);
                if !needs_whole_run && !is_last && self.has_stubs() && is_red(&tried.report) && !is_red(first) {
                    self.draft.why_no_stubs = Some("the plugin fails its checks when they answer only 503");
                    self.draft.scenarios.iter_mut().for_each(|candidate| candidate.samples.clear());
                    self.record()?;
                    needs_whole_run = true;
                }
                last = Some(tried.report);
            }
            if !needs_whole_run && tried.failed.is_empty() {
                break;
            }
        }
        Ok(last)
    }

    fn has_stubs(&self) -> bool {
        !self.draft.dialled.is_empty() && self.draft.why_no_stubs.is_none()
    }

    fn loosen(&mut self, tried: &Tried, is_last: bool) {
        for (index, mut candidate) in std::mem::take(&mut self.draft.scenarios).into_iter().enumerate() {
            let said = tried.said.get(&index).cloned().unwrap_or_default();
            if tried.failed.contains(&index) {
                candidate.samples.extend(said.iter().cloned());
                if is_last || said.is_empty() || expectation::fitting(&candidate.samples).is_none() {
                    self.leave_out(&candidate, "it does not give the same result twice");
                    continue;
                }
            }
            self.draft.scenarios.push(candidate);
        }
    }

    fn leave_out(&mut self, candidate: &draft::Candidate, reason: &str) {
        let (subject, generation) = (candidate.action.subject(), candidate.generation);
        self.notes.push(format!("The {subject} has no scenario on {generation:?}: {reason}."));
    }

    fn run(&self, suite: Option<&str>) -> Result<Tried> {
        let (manifest, written) = (self.load()?, text::scenarios(&self.draft));
        let candidate = |name: &str, generation: Generation| {
            let indexes = &written.iter().find(|written| written.name == name)?.candidates;
            indexes.iter().copied().find(|index| self.draft.scenarios[*index].generation == generation)
        };
        let mut said: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        let report =
            execute(&manifest, &manifest.hosts, suite, self.engine, &mut |Finished { planned, seen, .. }| {
                let Some(steps) = planned.trial.scenario().map(|plan| &plan.steps) else { return };
                let is_untouched = planned.trial.plugins().all(|plugin| !plugin.probed);
                for scenario in manifest.scenarios.iter().filter(|scenario| is_untouched && scenario.steps == *steps) {
                    let Some(index) = candidate(&scenario.name, planned.trial.host.generation()) else { continue };
                    let last = seen.steps().nth(steps.len() - 1);
                    said.entry(index).or_default().extend(last.and_then(|step| step.said.clone()));
                }
            })?;
        let unpassed = report.facts.results().filter(|(_, result)| result.status != Status::Pass);
        let unpassed = unpassed.filter_map(|(_, result)| {
            let host = HostVersion::exact(result.host.as_ref()?)?;
            candidate(result.id.strip_prefix("scenario.")?, host.generation())
        });
        let failed =
            unpassed.chain((0..self.draft.scenarios.len()).filter(|index| !said.contains_key(index))).collect();
        Ok(Tried { report, failed, said })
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
            let causes = last.facts.lab_errors.iter().chain(failed_checks(last)).unique().join(", ");
            self.notes.push(format!("The plugin does not pass yet, and `lab-ci run` shows why: {causes}"));
        }
        Ok(Start { manifest: text::render(&self.draft, self.inferred)?, notes: self.notes })
    }
}
