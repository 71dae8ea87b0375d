//! Looks until a step's expectations are met, or their time is up.

use std::time::Duration;

use super::runner::{Acted, Runner};
use crate::checks::expectation::{self, Happened, Scene, receipts, unmet};
use crate::manifest::scenario::ScenarioStep;
use crate::programs::conversation::{Conversation, Mark, response};
use crate::protocol::action::{Action, PermissionAnswer};
use crate::protocol::ending::Ending;

use crate::protocol::terminal::TerminalAction;

use crate::trace::note::{StepSeen, Unmet};

/// With no sights, and no host to look at.
pub fn scene<'s>(lab: &'s Conversation, since: Mark, happened: &'s Happened) -> Scene<'s> {
    let (log, is_cut) = &lab.recent_log;
    Scene {
        generation: lab.rig.host.generation(),
        events: lab.events_since(since).collect(),
        requests: lab.requests_since(since).collect(),
        log: log.text(),
        is_log_whole: log.is_whole() && !is_cut,
        sights: Vec::new(),
        has_host: false,
        session: None,
        happened,
    }
}

impl Runner<'_, '_> {
    pub fn check(&mut self, step: &ScenarioStep, outcome: &Acted<Happened>, since: Mark) -> StepSeen {
        self.lab.project = step.project_index();
        let nothing = Happened::default();
        let (mut all_unmet, happened) = match outcome {
            Ok(happened) => (self.await_expectations(step, happened, since), happened),
            Err(actual) => (vec![unmet("the step to run", actual)], &nothing),
        };

        all_unmet.extend(
            self.interface_unmet().filter(|trouble| all_unmet.iter().all(|known| known.actual != trouble.actual)),
        );
        let is_met = all_unmet.is_empty();
        let is_pictured = self.interface.is_some() && (step.expects_screen() || !is_met);
        let picture = is_pictured.then(|| self.lab.try_to(Action::Terminal(TerminalAction::Picture(step.label()))));
        let screen = picture.and_then(|picture| response!(picture, Screen).ok());
        let receipts = receipts::masked(scene(self.lab, since, happened).receipts());
        all_unmet.splice(0..0, receipts::unrouted(&receipts).filter(|_| !is_met));
        let idle = self.idle_in(step, &happened.tools);
        StepSeen { unmet: all_unmet, is_unloaded: false, idle, receipts, tools: happened.succeeded.clone(), screen }
    }

    fn await_expectations(&mut self, step: &ScenarioStep, happened: &Happened, since: Mark) -> Vec<Unmet> {
        let expect = step.expect.clone().unwrap_or_default();
        let (has_host, session) =
            (self.open_projects.contains(&step.project_index()), self.session_of(step).map(|session| session.number));
        let looks = expectation::looks(&expect, has_host, session);
        let state_unmet = |lab: &mut Conversation| {
            lab.catch_up();
            let sights = looks
                .iter()
                .map(|look| (look.clone(), lab.glance(look.clone()).map_err(|attempt| attempt.ending)))
                .collect();
            Scene { sights, has_host, session, ..scene(lab, since, happened) }.state_unmet(&expect)
        };
        let error_is_fine = step.answer == Some(PermissionAnswer::Reject) || happened.was_aborted;
        let mut all = scene(self.lab, since, happened).outcome_unmet(&expect, error_is_fine);
        // There is no point in waiting once the step's own outcome is wrong.
        let (deadline, mut latest) =
            (if all.is_empty() { self.lab.rig.timeouts.expect.duration() } else { Duration::ZERO }, Vec::new());
        let mut is_met = |lab: &mut Conversation| {
            latest = state_unmet(lab);
            latest.is_empty()
        };
        if self.lab.poll(deadline, &mut is_met) && step.hold_ms > 0 {
            self.lab.poll(Duration::from_millis(step.hold_ms), |lab| !is_met(lab));
        }
        all.extend(latest);
        all.extend(
            self.lab.trace.crash.is_some().then(|| unmet("the host to keep running", self.describe(&Ending::Cut))),
        );
        all
    }
}
