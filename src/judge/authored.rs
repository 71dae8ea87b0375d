//! Judges scenarios, extension modules and the online prompt.

use std::rc::Rc;

use itertools::Itertools;

use super::scenario_tries::Tried;
use super::{Finished, Judge, Row, Settled, Verdicts};
use crate::causes::display;
use crate::checks::authored::{self, EXTENSION, IDLE, SCENARIO};
use crate::checks::{Issue, Judged, Judgement, Severity, online, terminal};
use crate::host::HostVersion;
use crate::manifest::{Config, Module, Scenario};
use crate::plan::Setup;
use crate::plan::selection::Unit;
use crate::protocol::observation::{ExtensionResult, ExtensionStatus};
use crate::protocol::scenario::ScenarioStep;
use crate::protocol::screen::Screen;
use crate::protocol::trial::Depth;
use crate::report::{Location, Picture, SkipKind};

/// `row` as it stands, or as a skip if the lab could not set its trial up.
fn unless_not_started(row: Row, trial: &Rc<Finished>) -> Verdicts {
    let row = row.seen_in(trial);
    let Some(cause) = trial.seen.not_started.clone() else { return vec![row].into() };
    let lab_errors = vec![(trial.planned.trial.host.clone(), cause.clone())];
    Verdicts { lab_errors, ..vec![Row { outcome: Judgement::Skip(SkipKind::Lab, cause), ..row }].into() }
}

impl Judge<'_> {
    fn left_out_member(&self, setup: &Setup, config: &Config) -> Option<Judgement> {
        let terminal = self.planner.terminal_entries(setup.host, config);
        let given = || setup.plugins.iter().chain(&terminal);
        let absent = config.members.iter().find(|(name, _)| given().all(|it| it.name != *name));
        absent.map(|(name, _)| self.left_out(name, setup.host))
    }

    fn scenario_skip(&self, host: &HostVersion, scenario: &Scenario) -> Option<Judgement> {
        if let Some(generation) = scenario.generation.filter(|generation| *generation != host.generation()) {
            return Some(Judgement::not_applicable(&format!("the scenario is for {generation:?} only")));
        }
        let config = self.planner.manifest.config(&scenario.config).expect("names were validated");
        self.left_out_member(&self.planner.setup(host, config, self.selection.depth()), config)
    }

    fn step_location(&self, scenario: &Scenario, step: usize) -> Option<Location> {
        let origin = self.planner.manifest.origin.as_ref()?;
        Some(Location { file: origin.path.display().to_string(), line: *scenario.step_lines.get(step)? })
    }

    fn idle_row(&self, scenario: &Scenario, outcome: Judgement, step: usize) -> Row {
        Row {
            selector: Some(scenario.name.clone()),
            location: self.step_location(scenario, step),
            ..Row::new(Judged { about: &IDLE, outcome }, &scenario.config)
        }
    }

    /// A warning for each scenario that every host skips. It goes with the first host's share, so one shard has it.
    pub(super) fn scenarios_without_a_host(&self, work: &[(HostVersion, Vec<Unit>)]) -> Verdicts {
        let warning = |unit: &Unit| {
            let Unit::Scenario(scenario) = unit else { return None };
            let reason = |(host, _): &(HostVersion, _)| match self.scenario_skip(host, scenario)? {
                Judgement::Skip(SkipKind::NotApplicable, reason) => Some(reason),
                _ => None,
            };
            let reasons = work.iter().map(reason).collect::<Option<Vec<_>>>()?.into_iter().unique().join("; ");
            // Then `--opencode` has left its host out of this run, which the report and the gate say.
            let named = self.planner.manifest.hosts.iter().filter_map(|request| HostVersion::exact(&request.version));
            let is_left_out = named.into_iter().any(|host| self.scenario_skip(&host, scenario).is_none());
            let issue = Issue::warn(format!("the scenario {} ran on no host: {reasons}", scenario.name));
            (!is_left_out).then(|| self.idle_row(scenario, issue.into(), 0))
        };
        work.iter().take(1).flat_map(|(_, units)| units).filter_map(warning).collect_vec().into()
    }

    pub(super) fn scenario(&self, host: &HostVersion, scenario: &Scenario) -> Settled<Verdicts> {
        let manifest = self.planner.manifest;
        let config = manifest.config(&scenario.config).expect("names were validated");
        let setup = self.planner.setup(host, config, self.selection.depth());
        let only = config.members.iter().exactly_one().ok().map(|(name, _)| name.as_str());
        let row = |outcome| Row {
            id: format!("scenario.{}", scenario.name),
            selector: Some(scenario.name.clone()),
            ..Row::new(Judged { about: &SCENARIO, outcome }, &config.name).on(host).of(only)
        };
        if let Some(outcome) = self.scenario_skip(host, scenario) {
            return Ok(vec![row(outcome)].into());
        }
        let Tried { mut outcome, step, trial, fails_with_probes } = self.try_scenario(&setup, scenario)?;
        let mut verdicts = Verdicts::default();
        verdicts.notes.extend((fails_with_probes && matches!(outcome, Judgement::Pass(_))).then(|| {
            format!("scenario {} on {host}: only the probed copy failed it, so coverage may be short", scenario.name)
        }));
        if trial.seen.visits.is_empty() && step == Some(0) {
            // A plugin that cannot load at all has its one finding elsewhere.
            let group = self.group(&setup)?;
            if let Some(blocker @ Judgement::Skip(SkipKind::Blocked, _)) = group.blocker(false) {
                (outcome, verdicts) = (blocker, self.failures_of(&group, config));
            } else if scenario.steps.iter().any(ScenarioStep::needs_terminal) {
                verdicts.rows = self.terminal(host, config)?.rows;
                verdicts.rows.retain(|row| {
                    row.about.id == terminal::LOADS.id
                        && row.outcome.issues().iter().any(|it| it.severity == Severity::Fail)
                });
                if !verdicts.rows.is_empty() {
                    outcome = Judgement::blocked_by(terminal::LOADS.id);
                }
            }
        }
        for (index, screen) in
            trial.seen.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.screen.clone()?)))
        {
            let screen = Screen { title: format!("scenario {}, step {}", scenario.name, index + 1), ..screen };
            verdicts.pictures.push(Picture {
                plugin: only.unwrap_or(&config.name).to_owned(),
                host: host.to_string(),
                screen,
            });
        }
        let location = step.and_then(|step| self.step_location(scenario, step));
        verdicts
            .absorb(unless_not_started(Row { location, duration_ms: Some(trial.duration_ms), ..row(outcome) }, &trial));
        let idle =
            authored::idle_expectations(&trial.seen).map(|(outcome, step)| self.idle_row(scenario, outcome, step));
        verdicts.rows.extend(idle.map(|row| row.of(only).seen_in(&trial)));
        Ok(verdicts)
    }

    pub(super) fn module(&self, host: &HostVersion, module: &Module) -> Settled<Verdicts> {
        let row = |outcome| Row {
            suite: format!("extensions/{}", module.name),
            selector: Some(module.name.clone()),
            ..Row::new(Judged { about: &EXTENSION, outcome }, "").on(host).of(module.plugin.as_deref())
        };
        let mut needed =
            self.planner.built.iter().filter(|(name, _)| module.plugin.as_ref().is_none_or(|it| it == *name));
        if let Some((name, _)) =
            needed.find(|(name, built)| built.packaging.installable().is_none() || !self.planner.has_form(name, host))
        {
            return Ok(vec![row(self.left_out(name, host))].into());
        }
        let trial = self.need(self.planner.module(host, module, &self.selection.filters.tier.name()))?;
        let suite = match &trial.seen.extension {
            Some(Ok(suite)) => suite,
            Some(Err(cause)) => return Ok(unless_not_started(row(Issue::fail(display::brief(cause)).into()), &trial)),
            None => return Ok(unless_not_started(row(Issue::fail("the module was not run").into()), &trial)),
        };
        let of_result = |result: &ExtensionResult| Row {
            suite: crate::text::clip(&suite.suite, 200),
            id: crate::text::clip(&result.id, 200),
            detail: result.detail.clone(),
            duration_ms: result.duration_ms.map(|ms| ms as u64),
            ..row(outcome_of(result)).seen_in(&trial)
        };
        Ok(suite.results.iter().map(of_result).collect_vec().into())
    }

    pub(super) fn online(&self, host: &HostVersion, config: &Config) -> Settled<Verdicts> {
        let setup = self.planner.setup(host, config, Depth::Online);
        let row = |judged| Row::new(judged, &config.name).on(host);
        let skip_all =
            |outcome: Judgement| Vec::from(online::ALL.map(|about| row(Judged { about, outcome: outcome.clone() })));
        let no_provider = self.no_provider.map(|reason| Judgement::Skip(SkipKind::Lab, reason.to_owned()));
        if let Some(outcome) = no_provider.or(self.left_out_member(&setup, config)) {
            return Ok(skip_all(outcome).into());
        }
        let members = setup.plugins.iter().map(|entry| self.member(entry)).collect_vec();
        let trial = self.need(self.planner.main(&setup, false))?;
        let judged = online::judge(&self.view(&setup, &members, &trial, &trial));
        // Requests cost money, so the control runs only when there is something to tell apart.
        if !judged[0].outcome.issues().is_empty() {
            let control = self.need(self.planner.main(&setup.with(Vec::new()), false))?;
            if let [issue] = online::judge(&self.view(&setup, &[], &control, &control))[0].outcome.issues() {
                let cause = format!("the provider does not answer with no plugin either: {}", issue.message);
                let lab_errors = vec![(host.clone(), cause.clone())];
                return Ok(Verdicts { lab_errors, ..skip_all(Judgement::Skip(SkipKind::Lab, cause)).into() });
            }
        }
        Ok(Vec::from(judged.map(|judged| row(judged).seen_in(&trial))).into())
    }
}

fn outcome_of(result: &ExtensionResult) -> Judgement {
    match result.status {
        ExtensionStatus::Pass => Judgement::pass(""),
        ExtensionStatus::Skipped => {
            Judgement::not_applicable(result.notes.as_deref().unwrap_or("the module gave no reason"))
        }
        ExtensionStatus::Fail => {
            let error = result.error.as_deref().unwrap_or("the module gave no error");
            Issue { key: format!("{} {error}", result.id), ..Issue::fail(display::brief(error)) }.into()
        }
    }
}
