//! One run, from a manifest to a published report.

mod announcer;
mod changes;
pub mod client;
mod comparing;
mod engine;
mod facts;
mod gaps;
pub mod hosts;
pub mod lane;
mod old_version;
mod package_places;
pub mod progress;
mod provider;
mod remote;
mod reuse;
mod schedule;
pub mod snapshots;
mod sources;
mod spares;
pub mod supplier;
mod watching;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use crate::behaviour::snapshot::Snapshot;
use crate::build::{Builder, Built};
use crate::evidence::{OutDir, Published, RunDir};
use crate::exit::BadInput;
use crate::host::{Generation, HostVersion};
use crate::judge::changes::Baselines;
use crate::judge::results::{EarlierFindings, FindingSource, Policy};
use crate::judge::{Finished, Judge, Row, Searching, Verdicts};
use crate::manifest::{HostRequest, Manifest};
use crate::plan::Planner;
use crate::plan::selection::{Selection, Tier, Unit};
use crate::report::{Facts, HostInfo, Report, Shard, Span, Verdict};
use crate::stage::entry::EntryPoint;
use crate::trace::Trace;
use crate::trace::motive::Depth;
use crate::{bad_input, interrupt};
use announcer::Announcer;
pub use comparing::Comparing;
pub use engine::Engine;
use progress::Progress;
use provider::Provider;
use schedule::Lanes;
use supplier::{SandboxSupplier, Sources};
pub use watching::Watching;

pub struct Run<'a> {
    pub manifest: &'a Manifest,
    pub selection: &'a Selection<'a>,
    /// With none, the lab picks them.
    pub hosts: &'a [HostRequest],
    pub engine: &'a Engine,
    pub strict: bool,
    pub isolate: bool,
    /// How long to search, in place of the usual number of turns.
    pub explore_seconds: Option<u64>,
    pub shard: Option<Shard>,
    pub comparing: Comparing,
    pub out: PathBuf,
    /// The command line that selects the same plugins.
    pub command: String,
}

type Host = (HostVersion, HostInfo);

/// The run's own phases, one after another.
struct Stopwatch {
    started: Instant,
    phases: Vec<Span>,
}

impl Stopwatch {
    fn lap(&mut self, name: &str) {
        let start_ms = self.phases.last().map_or(0, |it| it.start_ms + it.duration_ms);
        self.phases.push(Span {
            name: name.to_owned(),
            start_ms,
            duration_ms: self.started.elapsed().as_millis() as u64 - start_ms,
            ok: true,
        });
    }
}

impl Run<'_> {
    /// An error means that no report was written: bad input, an interrupt, or a folder that cannot be written.
    pub fn execute(&self, progress: &Progress) -> Result<(Report, Published)> {
        self.execute_observed(progress, &mut |_| ())
    }

    /// Also shows `observe` each trial, once all have run.
    pub fn execute_observed(
        &self,
        progress: &Progress,
        observe: &mut dyn FnMut(&Finished),
    ) -> Result<(Report, Published)> {
        let (started_at, mut watch) = (Timestamp::now(), Stopwatch { started: Instant::now(), phases: Vec::new() });
        let out = std::path::absolute(&self.out)?;
        let out = out.canonicalize().unwrap_or(out);
        if self
            .manifest
            .plugins
            .iter()
            .any(|it| matches!(&it.source, crate::manifest::Source::Folder(folder) if *folder == out))
        {
            bad_input!("--out is a plugin's own folder; give the reports a folder of their own");
        }
        let mut sources = Sources::read(self.manifest, &self.selection.plugins, self.engine)?;
        let snapshots = self.read_baselines(&mut sources)?;
        let provider = self.selection.filters.online.then(Provider::from_settings).transpose()?;
        watch.lap("stage");

        let out = OutDir::open(&out)?;
        let run_dir = out.begin_run()?;
        let mut facts =
            Facts { started_at, environment: facts::environment(self, run_dir.id(), started_at), ..Facts::default() };
        let outcome =
            self.test((&sources, &snapshots), provider.as_ref(), &run_dir, &mut facts, &mut watch, (progress, observe));
        interrupt::check()?;
        match outcome {
            Err(error) if error.is::<BadInput>() => return Err(error),
            Err(error) => facts.lab_errors.push(crate::text::mask_credentials(&format!("{error:#}"))),
            Ok(()) => {}
        }
        (facts.phases, facts.finished_at) = (watch.phases, Timestamp::now());
        let report = Report::new(facts);
        let published = out.publish(run_dir, &report)?;
        Ok((report, published))
    }

    fn test(
        &self,
        (sources, snapshots): (&Sources, &BTreeMap<String, Snapshot>),
        provider: Option<&Result<Provider, String>>,
        run_dir: &RunDir,
        facts: &mut Facts,
        watch: &mut Stopwatch,
        (progress, observe): (&Progress, &mut dyn FnMut(&Finished)),
    ) -> Result<()> {
        let builder = self.engine.builder(self.manifest)?;
        let (sandbox, jobs) = (builder.sandboxes.name(), self.engine.jobs_in(&builder.sandboxes));
        if let Some(service) = self.manifest.services.iter().find(|it| it.image.is_some() && sandbox != "docker") {
            anyhow::bail!("service {} is a container image, which needs the Docker sandbox", service.name);
        }
        let named = self.resolve_hosts(&builder)?;
        describe_hosts(&named, facts);
        let watching = self.engine.watching.as_ref();
        let picked_before = watching.and_then(Watching::picked);
        let first_host = match named.first() {
            None => {
                Some(picked_before.as_ref().map_or(HostVersion::default_of(Generation::V2), |it| it.hosts[0].clone()))
            }
            Some(_) => self.work(&named).into_iter().find(|(_, units)| !units.is_empty()).map(|(host, _)| host),
        };
        let announce = |hosts: &[Host]| {
            progress.say(&format!("OpenCode {} in the {sandbox} sandbox", hosts.iter().map(|it| &it.0).join(", ")));
        };
        if !named.is_empty() {
            announce(&named);
        }
        watch.lap("sandbox");

        let supplier = SandboxSupplier::new(sources, &builder, provider.and_then(|it| it.as_ref().ok()))
            .with_spares(watching.map(|watching| &watching.spares));
        let fresh_since = if self.isolate { SystemTime::now() } else { builder.fresh_since };
        std::thread::scope(|scope| {
            // They fetch the host and start while the plugins build.
            let mut lanes = Lanes::start(scope, &supplier, jobs, first_host.as_ref(), fresh_since);
            let building_old = scope.spawn(|| supplier.build_old(progress));
            let built = supplier.build(jobs, progress)?;
            facts::keep_artifacts(built, run_dir.path())?;
            let planner = Planner {
                manifest: self.manifest,
                built,
                support: &sources.support,
                forms: &BTreeMap::new(),
                is_old: false,
            };
            let pick = || hosts::pick(&planner, &supplier);
            let picked = named.is_empty().then(|| picked_before.map_or_else(pick, Ok)).transpose()?;
            lanes.priorities = watching.map(|watching| watching.priorities(&supplier));
            let mut hosts = named.clone();
            if let Some(picked) = &picked {
                let describe = |host: &HostVersion| HostInfo {
                    version: host.to_string(),
                    requested: host.to_string(),
                    advisory: false,
                };
                hosts = picked.hosts.iter().map(|host| (host.clone(), describe(host))).collect();
                describe_hosts(&hosts, facts);
                announce(&hosts);
            }
            let built_old = building_old.join().expect("a build does not panic");
            watch.lap("build");

            let planner = Planner { forms: picked.as_ref().map_or(planner.forms, |picked| &picked.forms), ..planner };
            let no_provider = provider.and_then(|it| it.as_ref().err()).map(String::as_str);
            let old = Some(Planner { built: built_old, is_old: true, ..planner }).filter(|_| !built_old.is_empty());
            let old_picked =
                old.as_ref().filter(|_| picked.is_some()).map(|old| hosts::pick(old, &supplier)).transpose()?;
            let old =
                old.map(|old| Planner { forms: old_picked.as_ref().map_or(old.forms, |picked| &picked.forms), ..old });
            let updates_snapshots = self.comparing.snapshots == snapshots::SnapshotUse::Update;
            let baselines = Baselines { old: old.as_ref(), snapshots: snapshots.clone(), updates_snapshots };
            let leads = |build: &str, study: &Trace| supplier.leads(build, study);
            let searching = Searching { leads: &leads, seconds: self.explore_seconds };
            let judge = Judge::new(&planner, self.selection, self.isolate, no_provider).searching(searching);
            let (mut judge, work) = (judge.strict(self.strict).comparing(baselines), self.work(&hosts));
            let mut announcer = Announcer::new(self.policy(built, facts), progress);
            let mut settle =
                |judge: &mut Judge, work: &[(HostVersion, Vec<Unit>)], announce: &mut dyn FnMut(Vec<Row>)| {
                    lanes.run(judge, work, watch.started, run_dir.path(), progress, announce)
                };
            let outcome = settle(&mut judge, &work, &mut |found| announcer.announce(found));
            let mut verdicts =
                judge.verdicts(&work, &|name| supplier.installed(name).map(|it| it.differences).unwrap_or_default());
            let earlier = old.as_ref().filter(|_| outcome.is_ok()).and_then(|old| {
                self.earlier_findings((old, searching), &work, &verdicts.rows, &mut |judge, work| {
                    settle(judge, work, &mut drop)
                })
            });
            drop(lanes);
            if let Some(watching) = watching {
                watching.remember(&supplier, &verdicts.rows, judge.done().collect_vec().into_iter());
                if picked.is_some() && built.values().all(|built| built.packaging.installable().is_some()) {
                    watching.note_picked(pick()?);
                }
            }
            watch.lap("trials");

            facts::describe_work(facts, self, &supplier, built, &judge);
            facts.v1_only = planner.forms.iter().filter(|(_, forms)| !forms.v2).map(|(name, _)| name.clone()).collect();
            facts.notes.extend(picked.as_ref().map(|picked| picked.reason.clone()));
            if self.selection.depth() == Depth::Full {
                facts.coverage = built.keys().filter_map(|name| supplier.coverage(name, judge.done())).collect();
            }
            self.describe_changes(&mut verdicts, &supplier, (built_old, snapshots), facts);
            let recorded = (std::mem::take(&mut verdicts.recordings), std::mem::take(&mut verdicts.unrecorded));
            self.apply(verdicts, outcome.is_ok(), (&supplier, earlier.as_ref()), built, facts);
            for finished in judge.done() {
                facts.inventory.iter_mut().for_each(|inventory| gaps::close_with_scenario(inventory, finished));
                observe(finished);
            }
            outcome?;
            self.update_snapshots(snapshots, recorded, facts)?;
            self.require_something_tested(facts, built, &judge)
        })
    }

    fn work(&self, hosts: &[Host]) -> Vec<(HostVersion, Vec<Unit<'_>>)> {
        hosts
            .iter()
            .enumerate()
            .map(|(index, (host, _))| (host.clone(), self.selection.share(index, self.shard)))
            .collect()
    }

    /// For a part of the verdicts, with no places.
    fn policy<'p>(&'p self, built: &'p BTreeMap<String, Built>, facts: &'p Facts) -> Policy<'p> {
        Policy {
            manifest: self.manifest,
            built,
            hosts: &facts.environment.hosts,
            strict: self.strict,
            is_whole: false,
            command: &self.command,
            against: self.comparing.against.as_deref(),
            started_at: facts.started_at,
            earlier: None,
            locate: &|_, _, _| FindingSource::default(),
        }
    }

    fn apply(
        &self,
        verdicts: Verdicts,
        all_trials_ran: bool,
        (supplier, earlier): (&SandboxSupplier, Option<&EarlierFindings>),
        built: &BTreeMap<String, Built>,
        facts: &mut Facts,
    ) {
        let hosts = &facts.environment.hosts;
        let is_advisory = |host: &HostVersion| hosts.iter().any(|it| it.advisory && it.version == host.to_string());
        let blocking = verdicts.lab_errors.into_iter().filter(|(host, _)| !is_advisory(host));
        facts.lab_errors.extend(blocking.map(|(_, cause)| cause).unique());
        let is_whole = self.is_unfiltered()
            && facts.environment.requested.omitted_hosts.is_empty()
            && all_trials_ran
            && facts.lab_errors.is_empty();
        let policy = Policy {
            is_whole,
            earlier,
            locate: &|plugin, issue, is_of_packaging| supplier.locate(plugin, issue, is_of_packaging),
            ..self.policy(built, facts)
        };
        (facts.suites, facts.ignores) = policy.apply(verdicts.rows);
        (facts.inventory, facts.pictures) = (verdicts.inventory, verdicts.pictures);
        facts.notes.extend(verdicts.notes);
    }

    fn resolve_hosts(&self, builder: &Builder) -> Result<Vec<Host>> {
        let resolved: Vec<_> = self
            .hosts
            .iter()
            .map(|request| Ok((builder.resolve_host(&request.version)?, request)))
            .collect::<Result<_>>()?;
        let hosts = resolved.iter().map(|(host, _)| host.clone()).unique().collect_vec();
        let describe = |host: &HostVersion| {
            // A host that is asked for twice is advisory only if both requests say so.
            let (_, request) = resolved
                .iter()
                .filter(|(it, _)| it == host)
                .min_by_key(|(_, request)| request.advisory)
                .expect("it was resolved");
            HostInfo { version: host.to_string(), requested: request.version.clone(), advisory: request.advisory }
        };
        Ok(hosts.iter().map(|host| (host.clone(), describe(host))).collect())
    }

    fn is_unfiltered(&self) -> bool {
        let filters = self.selection.filters;
        matches!(filters.tier, Tier::All | Tier::Validate)
            && filters.suite.is_none()
            && self.selection.config.is_none()
            && self.shard.is_none()
    }

    /// Passes of the control and of packaging alone must not make a run green.
    fn require_something_tested(&self, facts: &Facts, built: &BTreeMap<String, Built>, judge: &Judge) -> Result<()> {
        if facts.verdict() == Verdict::Fail || !facts.lab_errors.is_empty() || self.selection.units.is_empty() {
            return Ok(());
        }
        for (name, host) in judge.never_answered() {
            let is_advisory = facts.environment.hosts.iter().any(|it| it.advisory && it.version == host.to_string());
            anyhow::ensure!(is_advisory, "{name} was not tested: no prompt was answered with it on OpenCode {host}");
        }
        if facts.verdict() != Verdict::Pass {
            return Ok(());
        }
        for (name, built) in built {
            anyhow::ensure!(
                built.packaging.installable().is_some(),
                "{name} was not tested: it has no server or terminal part that can be installed"
            );
            let was_loaded = facts.trials.iter().any(|trial| trial.plugins.contains(name));
            anyhow::ensure!(
                was_loaded || self.shard.is_some() || !matches!(built.packaging.entry(), Some(EntryPoint::Terminal(_))),
                "{name} was not tested: it has only a terminal part, which takes the suite `terminal` and a configuration that lists it"
            );
        }
        let has_met_a_plugin = facts.trials.iter().any(|it| !it.plugins.is_empty());
        anyhow::ensure!(
            has_met_a_plugin || built.is_empty() || self.shard.is_some(),
            "no plugin was tested: the selected suites load none"
        );
        Ok(())
    }
}

fn describe_hosts(hosts: &[Host], facts: &mut Facts) {
    facts.environment.hosts = hosts.iter().map(|(_, described)| described.clone()).collect();
    facts.environment.opencode_version = hosts.first().map(|(host, _)| host.to_string()).unwrap_or_default();
}
