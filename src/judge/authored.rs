//! Judges extension modules and the online prompt.

use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge, Row, Settled, Verdicts};
use crate::causes::display;
use crate::checks::authored::EXTENSION;
use crate::checks::{Family, Issue, Judged, Judgement, online, registry};
use crate::host::HostVersion;
use crate::manifest::{Config, Module};
use crate::plan::Setup;
use crate::protocol::look::{ExtensionResult, ExtensionStatus, Response};
use crate::report::SkipKind;
use crate::trace::motive::Depth;

/// `row` as it stands, or as a skip if the lab could not set its trial up.
pub(super) fn unless_not_started(row: Row, trial: &Rc<Finished>) -> Verdicts {
    let row = row.seen_in(trial);
    let Some(cause) = trial.seen.not_started().cloned() else { return vec![row].into() };
    let lab_errors = vec![(trial.planned.trial.host.clone(), cause.clone())];
    Verdicts { lab_errors, ..vec![Row { outcome: Judgement::Skip(SkipKind::Lab, cause), ..row }].into() }
}

impl Judge<'_> {
    pub(super) fn left_out_member(&self, setup: &Setup, config: &Config) -> Option<Judgement> {
        let terminal = self.planner.terminal_entries(setup.host, config);
        let given = || setup.plugins.iter().chain(&terminal);
        let absent = config.members.iter().find(|(name, _)| given().all(|it| it.name != *name));
        absent.map(|(name, _)| self.left_out(name, setup.host))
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
        let suite = match trial.seen.invocation().map(|taken| &taken.response) {
            Some(Response::Module(Ok(suite))) => suite,
            Some(Response::Module(Err(cause))) => {
                return Ok(unless_not_started(row(Issue::fail(display::brief(cause)).into()), &trial));
            }
            _ => return Ok(unless_not_started(row(Issue::fail("the module was not run").into()), &trial)),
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
        let skip_all = |outcome: Judgement| {
            registry::all()
                .filter(|about| about.family == Family::Online)
                .map(|about| row(Judged { about, outcome: outcome.clone() }))
                .collect_vec()
        };
        let no_provider = self.no_provider.map(|reason| Judgement::Skip(SkipKind::Lab, reason.to_owned()));
        if let Some(outcome) = no_provider.or(self.left_out_member(&setup, config)) {
            return Ok(skip_all(outcome).into());
        }
        let members = setup.plugins.iter().map(|entry| self.member(entry)).collect_vec();
        let trial = self.need(self.planner.main(&setup, false))?;
        let judged = online::judge(&self.view(&setup, &members, &trial, &trial.seen));
        // Requests cost money, so the control runs only when there is something to tell apart.
        if !judged[0].outcome.issues().is_empty() {
            let control = self.need(self.planner.main(&setup.with(Vec::new()), false))?;
            if let [issue] = online::judge(&self.view(&setup, &[], &control, &control.seen))[0].outcome.issues() {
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
