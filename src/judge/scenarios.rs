//! Judges scenarios. Only the untouched tarball passes or fails one. Its probed copy runs it too, for coverage and for
//! what only probes can see.

use std::rc::Rc;

use itertools::Itertools;

use super::authored::unless_not_started;
use super::confirm::{Confirmed, Inquiry};
use super::{Finished, Judge, Row, Settled, Verdicts};
use crate::checks::authored::{self, IDLE, SCENARIO};
use crate::checks::{
    HOST_SURVIVES, Issue, Judged, Judgement, Member, Occasion, Results, Severity, Study, View, terminal,
};
use crate::host::HostVersion;
use crate::manifest::{Config, Scenario};
use crate::plan::selection::Unit;
use crate::plan::{Planned, Setup};
use crate::protocol::screen::Screen;
use crate::report::{Location, Picture, SkipKind};
use crate::trace::Trace;
use crate::trace::motive::Depth;

impl Judge<'_> {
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
        let config = self.planner.manifest.config(&scenario.config).expect("names were validated");
        let setup = self.planner.setup(host, config, self.selection.depth());
        let only = config.members.iter().exactly_one().ok().map(|(name, _)| name.as_str());
        let row =
            |judged| Row { selector: Some(scenario.name.clone()), ..Row::new(judged, &config.name).on(host).of(only) };
        let own_row =
            |outcome| Row { id: format!("scenario.{}", scenario.name), ..row(Judged { about: &SCENARIO, outcome }) };
        if let Some(outcome) = self.scenario_skip(host, scenario) {
            return Ok(vec![own_row(outcome)].into());
        }
        let confirmed = self.try_scenario(&setup, scenario)?;
        let (own, in_passing): (Vec<_>, Vec<_>) =
            confirmed.judged.iter().partition(|judged| judged.about.id == SCENARIO.id);
        let Some(own) = own.first() else {
            return Ok(unless_not_started(own_row(Judgement::Blocked), &confirmed.trial));
        };
        let trial = confirmed.trial_of(own);
        if trial.seen.steps().any(|step| step.is_unloaded)
            && let Some((blocker, mut verdicts)) = self.why_unloaded(&setup, config, scenario)?
        {
            verdicts.rows.push(own_row(blocker).seen_in(trial));
            return Ok(verdicts);
        }

        let location =
            authored::scenario(&scenario.steps, &trial.seen).1.and_then(|step| self.step_location(scenario, step));
        let mut verdicts = Verdicts::from(vec![
            Row { location, duration_ms: Some(trial.duration_ms), ..own_row(own.outcome.clone()) }.seen_in(trial),
        ]);
        verdicts
            .rows
            .extend(in_passing.into_iter().map(|judged| row(judged.clone()).seen_in(confirmed.trial_of(judged))));
        let idle =
            authored::idle_expectations(&trial.seen).map(|(outcome, step)| self.idle_row(scenario, outcome, step));
        verdicts.rows.extend(idle.map(|row| row.of(only).seen_in(trial)));
        for (index, screen) in
            trial.seen.steps().enumerate().filter_map(|(index, step)| Some((index, step.screen.clone()?)))
        {
            let screen = Screen { title: format!("scenario {}, step {}", scenario.name, index + 1), ..screen };
            verdicts.pictures.push(Picture {
                plugin: only.unwrap_or(&config.name).to_owned(),
                host: host.to_string(),
                screen,
            });
        }
        let probed = self.need(self.planner.scenario(&setup, scenario, !self.isolate, true))?;
        if !own.fails() && authored::scenario(&scenario.steps, &probed.seen).1.is_some() {
            verdicts.notes.push(format!(
                "scenario {} on {host}: only the probed copy failed it, so coverage may be short",
                scenario.name
            ));
        }
        Ok(verdicts)
    }

    fn try_scenario(&self, setup: &Setup, scenario: &Scenario) -> Settled<Confirmed> {
        let planned = |tuned, probed| self.planner.scenario(setup, scenario, tuned, probed);
        let tuned = !self.isolate && !scenario.needs.stock_host;
        let probed = planned(!self.isolate, true);
        let checks = |trial: &Finished, _: &Trace| {
            let own =
                Results::from(Judged { about: &SCENARIO, outcome: authored::scenario(&scenario.steps, &trial.seen).0 });
            let known = || self.found_by_exercise(setup, &scenario.config);
            let place = format!("in the scenario {}", scenario.name);
            let in_passing = self.beside_steps(setup, scenario, (trial, &probed), &place, &known)?;
            // Its own failure tells of a host that ended under a step.
            let has_failed = own.issues().next().is_some();
            Ok(own.and(in_passing.without(|id| has_failed && id == HOST_SURVIVES.id)))
        };
        self.confirm(&Inquiry {
            first_pass: vec![planned(tuned, false), probed.clone()],
            replays: &|_| vec![planned(false, false)],
            checks: &checks,
            ..Inquiry::PLAIN
        })
    }

    /// What the checks of any use find in a trial of the scenario. `probed` is the one that can see inside the plugin.
    pub(super) fn beside_steps(
        &self,
        setup: &Setup,
        scenario: &Scenario,
        (trial, probed): (&Finished, &Planned),
        place: &str,
        known: &dyn Fn() -> Settled<Vec<Issue>>,
    ) -> Settled<Results> {
        if setup.plugins.is_empty() || trial.seen.steps().any(|step| step.is_unloaded) {
            return Ok(Results::default());
        }
        let study = if trial.is_untouched() { self.done.get(&probed.key).map(Rc::as_ref) } else { Some(trial) };
        // What the probes see does not say whose it is.
        let study = study.filter(|_| setup.plugins.len() == 1).map_or(Study::NotPlanned, |it| Study::Seen(&it.seen));
        let members = setup.plugins.iter().map(|entry| Member { study, ..self.member(entry) }).collect_vec();
        let no_control = Trace::default();
        let view = View {
            occasion: Occasion::Scenario,
            depth: Depth::Full,
            expectations: scenario.steps.iter().flat_map(|step| &step.expect).collect(),
            ..self.view(setup, &members, trial, &no_control)
        };
        let controls = [
            (true, self.planner.control(setup, !self.isolate)),
            (!trial.planned.trial.tuned, self.planner.rehearsal(setup, scenario)),
        ];
        let controls = controls.into_iter().filter_map(|(applies, control)| applies.then_some(control));
        self.judge_away(&view, place, controls, known)
    }

    /// A plugin that cannot load at all has its one finding elsewhere. Gives the scenario's skip, and that finding.
    fn why_unloaded(
        &self,
        setup: &Setup,
        config: &Config,
        scenario: &Scenario,
    ) -> Settled<Option<(Judgement, Verdicts)>> {
        let group = self.group(setup)?;
        if let Some(blocker @ Judgement::Skip(SkipKind::Blocked, _)) = group.blocker(false) {
            return Ok(Some((blocker, self.failures_of(&group, config))));
        }
        if !scenario.needs.terminal {
            return Ok(None);
        }
        let mut rows = self.terminal(setup.host, config)?.rows;
        rows.retain(|row| {
            row.about.id == terminal::LOADS.id
                && row.outcome.issues().iter().any(|issue| issue.severity == Severity::Fail)
        });
        Ok((!rows.is_empty()).then(|| (Judgement::blocked_by(terminal::LOADS.id), rows.into())))
    }
}
