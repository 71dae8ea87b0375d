//! Serves the tests in code of one process, one after another. They share the build, and the host if it stays clean.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::Value;

use super::lane::{Lane, Switch};
use super::progress::Progress;
use super::supplier::{SandboxSupplier, Sources};
use super::{Engine, hosts, reuse};
use crate::build::Built;
use crate::checks::Issue;
use crate::checks::authored::described;
use crate::host::HostVersion;
use crate::judge::results::Policy;
use crate::judge::{Finished, Judge, Row};
use crate::manifest::Scenario;
use crate::manifest::given::Test;
use crate::manifest::scenario::ScenarioStep;
use crate::plan::selection::{Filters, Selection};
use crate::plan::{Planned, Planner, Setup};
use crate::programs::client::{Answer, Request, Sight};
use crate::programs::trial::ScenarioPlan;
use crate::programs::{self, Live};
use crate::report::{Finding, terminal};
use crate::trace::Trace;
use crate::trace::motive::Depth;
use crate::{probes, text};

pub trait Client {
    /// `None` once the test's process has gone.
    fn next(&mut self) -> Option<Request>;
    fn answer(&mut self, answer: Answer);
    /// Reads the manifest anew, and names the host if anything does.
    fn test(&self, opening: Value) -> Result<Test>;
}

struct Bench<'a> {
    supplier: &'a SandboxSupplier<'a>,
    sources: &'a Sources<'a>,
    built: &'a BTreeMap<String, Built>,
    /// For controls and confirmations, so that the tests keep their host.
    spare_lane: Lane<'a>,
}

/// One test, from its opening on.
struct Underway<'u> {
    test: &'u Test,
    planner: &'u Planner<'u>,
    setup: Setup<'u>,
    live: Planned,
    /// With the steps so far.
    scenario: Scenario,
    /// The findings that a step has been rejected with.
    told: Vec<Issue>,
}

/// The first test says what is built, so a client gives tests of other plugins or fixtures to another process.
pub fn serve(engine: &Engine, client: &mut dyn Client) -> Result<()> {
    let Some(Request::Open(opening)) = client.next() else { return Ok(()) };
    let Test { manifest, .. } = &client.test(opening.clone())?;
    let config = manifest.config(&manifest.scenarios[0].config).expect("names were validated");
    let plugins = config.members.iter().map(|(name, _)| manifest.plugin(name)).collect_vec();
    let (sources, builder) = (Sources::read(manifest, &plugins, engine)?, engine.builder(manifest)?);
    let (supplier, switches) = (SandboxSupplier::new(&sources, &builder, None), <[Switch; 2]>::default());
    let built = supplier.build(engine.jobs_in(&builder.sandboxes), &Progress::new())?;
    let [mut lane, spare_lane] = switches.each_ref().map(|switch| Lane::new(&supplier, switch));
    let mut bench = Bench { supplier: &supplier, sources: &sources, built, spare_lane };
    let mut request = Some(Request::Open(opening));
    while let Some(Request::Open(opening)) = request {
        let ended = client.test(opening).and_then(|test| bench.run(&test, &mut lane, client));
        client.answer(answer_of(ended.map(|()| Sight::Text(None))));
        request = client.next();
    }
    Ok(())
}

pub fn answer_of(outcome: Result<Sight>) -> Answer {
    let plain = |error: anyhow::Error| probes::without_probes(&text::printable(&format!("{error:#}")));
    outcome.map_or_else(|error| Answer::Failed(text::mask_credentials(&plain(error))), Answer::Given)
}

impl Bench<'_> {
    /// The result answers the latest request: the opening if that fails, and else the closing.
    fn run(&mut self, test: &Test, lane: &mut Lane, client: &mut dyn Client) -> Result<()> {
        let (manifest, scenario, support) = (&test.manifest, test.scenario().clone(), &self.sources.support);
        let planner = &Planner { manifest, built: self.built, support, forms: &BTreeMap::new(), is_old: false };
        let host = self.host_of(test, planner)?;
        let config = manifest.config(&scenario.config).expect("names were validated");
        let (setup, is_quick) = (planner.setup(&host, config, Depth::Full), !scenario.needs.stock_host);
        let live = planner.scenario(&setup, &scenario, is_quick, is_quick);
        let (trial, rig) = (live.trial.clone(), live.trial.rig());
        let plan = trial.scenario().expect("it was planned as one");
        let mut underway = Underway { test, planner, setup, live, scenario, told: Vec::new() };

        let taken = |scenario: &Scenario| ScenarioPlan { steps: scenario.steps.clone(), ..plan.clone() };
        let mut failure = None;
        let seen = lane.converse(&trial, |conversation, password| {
            let Some(mut live) = Live::begin(plan, conversation) else { return Some(plan.clone()) };
            failure = live.failure_to_load().cloned();
            if failure.is_some() {
                return Some(plan.clone());
            }
            client.answer(Answer::Given(Sight::Text(Some(host.to_string()))));
            loop {
                let outcome = match client.next() {
                    Some(Request::Step(written)) => test.step(written).and_then(|step| {
                        self.take(step, &mut live, &mut underway, &|live, scenario| {
                            programs::seal(&live.story(), &rig, Some(&taken(scenario)), password)
                        })
                    }),
                    Some(Request::Look(question)) => live.answer(question).map_err(anyhow::Error::msg),
                    _ => break,
                };
                client.answer(answer_of(outcome));
            }
            live.finish();
            Some(taken(&underway.scenario))
        });
        let seen = seen.inspect_err(|_| drop(lane.close()))?;
        if let Some(cause) = seen.not_started().cloned().or(failure) {
            bail!("{cause}");
        }
        // A test that expects a step to be rejected may have caught a finding with it.
        let again = underway.told.iter().map(|issue| format!("An earlier step was rejected because {}", issue.message));
        let again = again.collect_vec();
        fail_with(self.findings(&mut underway, seen)?.into_iter().chain(again).collect())
    }

    /// Fails if there is nothing to test.
    fn host_of(&self, test: &Test, planner: &Planner) -> Result<HostVersion> {
        anyhow::ensure!(!self.built.is_empty(), "the configuration {} has no plugin", test.scenario().config);
        if self.built.values().any(|built| built.packaging.installable().is_none()) {
            let filters = Filters::default();
            let selection = Selection::new(&test.manifest, &filters)?;
            let rows = Judge::new(planner, &selection, false, None).verdicts(&[], &|_| Vec::new()).rows;
            bail!("the plugin cannot be installed\n{}", self.shown(test, rows).join("\n\n"));
        }
        match &test.opencode {
            Some(version) => self.supplier.builder.resolve_host(version),
            None => Ok(hosts::pick(planner, self.supplier)?.hosts.remove(0)),
        }
    }

    fn take(
        &mut self,
        step: ScenarioStep,
        live: &mut Live,
        underway: &mut Underway,
        trace_of: &dyn Fn(&Live, &Scenario) -> Trace,
    ) -> Result<Sight> {
        let (unmet, happened) = live.take(&step);
        let turn = live.turn(happened);
        let mut troubles =
            Vec::from_iter((!unmet.is_empty()).then(|| format!("{}:\n{}", step.label(), described(&unmet))));
        // A replay would only wait for it in vain.
        let expect = step.expect.clone().filter(|_| unmet.is_empty());
        underway.scenario.steps.push(ScenarioStep { expect, ..step });
        // Here and not only at the end, since the test's own assertion may stop it before that.
        if live.has_met_an_error() {
            let seen = trace_of(live, &underway.scenario);
            troubles.extend(self.findings(underway, seen)?);
        }
        fail_with(troubles).map(|()| Sight::Turn(Box::new(turn)))
    }

    /// Those that are news to the test.
    fn findings(&mut self, underway: &mut Underway, seen: Trace) -> Result<Vec<String>> {
        let Underway { test, planner, setup, live, scenario, told } = underway;
        let filters = Filters::default();
        let selection = Selection::new(&test.manifest, &filters)?;
        let judge = Judge::new(planner, &selection, false, None);
        let mut judge = if test.strict { judge } else { judge.of_crashes() };
        let finished = |planned, seen| Finished { planned, seen, start_ms: 0, duration_ms: 0, log: String::new() };
        judge.accept(finished(live.clone(), seen));
        let verdicts = loop {
            let planned = match judge.test(setup, scenario, live, told) {
                Ok(verdicts) => break verdicts,
                Err(missing) => missing.required.into_iter().next().context("the judge asked for no trial")?,
            };
            let seen =
                reuse::observe(&mut self.spare_lane, self.supplier, &planned, self.supplier.builder.fresh_since)?;
            judge.accept(finished(planned, seen));
        };
        if let Some((_, cause)) = verdicts.lab_errors.first() {
            bail!("the lab could not confirm a finding: {cause}");
        }
        told.extend(verdicts.rows.iter().flat_map(|row| row.heeded_issues(&test.manifest.ignore)).cloned());
        Ok(self.shown(test, verdicts.rows))
    }

    /// The findings that the manifest does not ignore, each as a run shows it.
    fn shown(&self, test: &Test, rows: Vec<Row>) -> Vec<String> {
        let policy = Policy {
            manifest: &test.manifest,
            built: self.built,
            hosts: &[],
            strict: true,
            is_whole: false,
            command: "",
            against: None,
            started_at: jiff::Timestamp::now(),
            earlier: None,
            locate: &|plugin, issue, is_of_packaging| self.supplier.locate(plugin, issue, is_of_packaging),
        };
        let results = policy.apply(rows).0.into_iter().flat_map(|suite| suite.results);
        let show = |result: crate::report::CheckResult| {
            let finding = Finding { reproduce: String::new(), log: None, ..result.failure()?.clone() };
            Some(terminal::finding(&result, &finding, usize::MAX, &str::to_owned))
        };
        results.filter_map(show).collect()
    }
}

fn fail_with(troubles: Vec<String>) -> Result<()> {
    anyhow::ensure!(troubles.is_empty(), "{}", troubles.join("\n\n"));
    Ok(())
}
