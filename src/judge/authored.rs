//! Judges scenarios, extension modules and the online prompt.

use itertools::Itertools;

use super::{Finished, Judge, Row};
use crate::checks::authored::{self, EXTENSION, SCENARIO};
use crate::checks::{Issue, Judged, Outcome, causes, online};
use crate::host::HostVersion;
use crate::manifest::{Config, Module, Scenario};
use crate::plan::Setup;
use crate::protocol::observation::{ExtensionResult, ExtensionStatus};
use crate::protocol::trial::Depth;
use crate::report::{Location, SkipKind};

impl<'a> Judge<'a> {
    fn unpackaged_member(&self, setup: &Setup, config: &Config) -> Option<Outcome> {
        config
            .members
            .iter()
            .find(|(name, _)| setup.plugins.iter().all(|it| it.name != *name))
            .map(|(name, _)| self.unpackaged(name))
    }

    /// The skip for a trial that the lab could not set up.
    fn not_started(&self, trial: &'a Finished) -> Option<Outcome> {
        let cause = trial.seen.not_started.clone()?;
        self.lab_error(&trial.planned.trial.host, cause.clone());
        Some(Outcome::Skip(SkipKind::Lab, cause))
    }

    pub(super) fn scenario(&self, host: &'a HostVersion, scenario: &'a Scenario) -> Option<()> {
        let manifest = self.planner.manifest;
        let config = manifest.config(&scenario.config)?;
        let setup = self.planner.setup(host, config, self.selection.depth());
        let row = |outcome| Row {
            id: format!("scenario.{}", scenario.name),
            host: Some(host),
            plugin: config.members.iter().exactly_one().ok().map(|(name, _)| name.clone()),
            selector: Some(scenario.name.clone()),
            ..Row::new(Judged { about: &SCENARIO, outcome }, &config.name)
        };
        if let Some(outcome) = self.unpackaged_member(&setup, config) {
            self.record(row(outcome));
            return None;
        }
        let run = |tuned| {
            self.need(self.planner.scenario(&setup, scenario, tuned))
                .map(|it| (it, authored::scenario(&scenario.steps, &it.seen)))
        };
        let (trial, (mut outcome, step)) = match run(!self.isolate)? {
            passed @ (_, (Outcome::Pass(_), _)) => passed,
            _ => run(false)?,
        };
        if trial.seen.visits.is_empty() && step == Some(0) {
            // A plugin that cannot load at all has its one finding elsewhere.
            let group = self.group(&setup)?;
            if let Some(blocker @ Outcome::Skip(SkipKind::Blocked, _)) = group.blocker(false) {
                self.record_failures(&group, config);
                outcome = blocker;
            }
        }
        let place = |(origin, step): (&crate::manifest::Origin, usize)| Location {
            file: origin.path.display().to_string(),
            line: scenario.step_lines[step],
        };
        self.record(Row {
            trial: Some(trial),
            location: manifest.origin.as_ref().zip(step).map(place),
            ..row(self.not_started(trial).unwrap_or(outcome))
        });
        Some(())
    }

    pub(super) fn module(&self, host: &'a HostVersion, module: &'a Module) -> Option<()> {
        let row = |outcome| Row {
            suite: format!("extensions/{}", module.name),
            host: Some(host),
            plugin: module.plugin.clone(),
            selector: Some(module.name.clone()),
            ..Row::new(Judged { about: &EXTENSION, outcome }, "")
        };
        let mut needed =
            self.planner.built.iter().filter(|(name, _)| module.plugin.as_ref().is_none_or(|it| it == *name));
        if let Some((name, _)) = needed.find(|(_, built)| built.packaging.installable().is_none()) {
            self.record(row(self.unpackaged(name)));
            return None;
        }
        let trial = self.need(self.planner.module(host, module, &self.selection.filters.tier.name()))?;
        let failed = |cause: &str| {
            self.record(Row {
                trial: Some(trial),
                ..row(self.not_started(trial).unwrap_or(Issue::fail(causes::brief(cause)).into()))
            })
        };
        match &trial.seen.extension {
            None => failed("the sandbox stopped while the module ran"),
            Some(Err(cause)) => failed(cause),
            Some(Ok(suite)) => {
                for result in &suite.results {
                    let (detail, duration_ms) = (result.detail.clone(), result.duration_ms.map(|it| it as u64));
                    let named = |it: &str| crate::text::clip(it, 200);
                    self.record(Row {
                        suite: named(&suite.suite),
                        id: named(&result.id),
                        trial: Some(trial),
                        detail,
                        duration_ms,
                        ..row(outcome_of(result))
                    });
                }
            }
        }
        Some(())
    }

    pub(super) fn online(&self, host: &'a HostVersion, config: &'a Config) -> Option<()> {
        let setup = self.planner.setup(host, config, Depth::Online);
        let row = |judged| Row { host: Some(host), ..Row::new(judged, &config.name) };
        let skip_all = |outcome: Outcome| {
            online::ALL.into_iter().for_each(|about| self.record(row(Judged { about, outcome: outcome.clone() })))
        };
        if let Some(outcome) = self
            .no_provider
            .map(|it| Outcome::Skip(SkipKind::Lab, it.to_owned()))
            .or(self.unpackaged_member(&setup, config))
        {
            skip_all(outcome);
            return None;
        }
        let (members, trial) = (self.members(&setup), self.need(self.planner.main(&setup, false))?);
        let judged = online::judge(&self.view(&setup, &members, trial, trial));
        // Requests cost money, so the control runs only when there is something to tell apart.
        if !judged[0].outcome.issues().is_empty() {
            let control = self.need(self.planner.control(&setup, false))?;
            if let [issue] = online::judge(&self.view(&setup, &[], control, control))[0].outcome.issues() {
                let cause = format!("the provider does not answer with no plugin either: {}", issue.message);
                self.lab_error(host, cause.clone());
                skip_all(Outcome::Skip(SkipKind::Lab, cause));
                return None;
            }
        }
        judged.into_iter().for_each(|it| self.record(Row { trial: Some(trial), ..row(it) }));
        Some(())
    }
}

fn outcome_of(result: &ExtensionResult) -> Outcome {
    match result.status {
        ExtensionStatus::Pass => Outcome::pass(""),
        ExtensionStatus::Skipped => {
            Outcome::not_applicable(result.notes.as_deref().unwrap_or("the module gave no reason"))
        }
        ExtensionStatus::Fail => {
            let error = result.error.as_deref().unwrap_or("the module gave no error");
            Issue { key: format!("{} {error}", result.id), ..Issue::fail(causes::brief(error)) }.into()
        }
    }
}
