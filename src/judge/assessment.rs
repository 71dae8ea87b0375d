//! The verdict on one set of plugins under the server.

use std::collections::HashMap;
use std::rc::Rc;

use super::Finished;
use super::confirm::Confirmed;
use crate::checks::{Issue, Judged, SERVER_BOOT, Study};
use crate::protocol::inside::Gave;
use crate::trace::visit::VisitSeen;

pub struct Assessment {
    pub judged: Vec<Judged>,
    /// The trial of the untouched tarball that the verdict rests on.
    pub trial: Rc<Finished>,
    pub control: Rc<Finished>,
    /// The trial of the probed copy, where there was one.
    pub study: Option<Rc<Finished>>,
    /// The trial of the probed copy beside a stand-in for its vendor, where there was one.
    pub vendor: Option<Rc<Finished>>,
    /// By check: the trial whose log tells of it, where that is another.
    pub(super) shown_in: HashMap<&'static str, Rc<Finished>>,
    /// Why the lab could not make it.
    pub lab_error: Option<String>,
}

impl Assessment {
    pub(super) fn new(
        Confirmed { judged, trial, control, shown_in, lab_error }: Confirmed,
        study: Option<Rc<Finished>>,
    ) -> Assessment {
        let control = control.expect("the exercise has a control");
        let Some(cause) = &lab_error else {
            return Assessment { judged, trial, control, study, vendor: None, shown_in, lab_error };
        };
        let judged = vec![Judged { about: SERVER_BOOT, outcome: Issue::fail(cause).into() }];
        Assessment { judged, trial: control.clone(), control, study: None, vendor: None, shown_in, lab_error }
    }

    pub fn trial_of(&self, judged: &Judged) -> &Rc<Finished> {
        self.shown_in.get(judged.about.id).unwrap_or(&self.trial)
    }

    pub fn visit(&self) -> Option<&VisitSeen> {
        self.trial.seen.visits.first()
    }

    pub fn is_active(&self, plugin: &str) -> bool {
        // From outside, a plugin whose first export failed looks like one whose last did.
        let has_no_hooks = |study: &Rc<Finished>| study.seen.inside.export_that_gave(Gave::Hooks).is_none();
        let has_error = self.visit().and_then(|visit| visit.states.get(plugin)?.error()).is_some();
        is_active(&self.trial, plugin) && !(has_error && self.study.as_ref().is_some_and(has_no_hooks))
    }

    pub fn leaves_host_usable(&self) -> bool {
        self.lab_error.is_none() && leaves_host_usable(&self.trial)
    }

    pub fn issues(&self) -> impl Iterator<Item = &Issue> {
        self.judged.iter().flat_map(|it| it.outcome.issues())
    }

    pub fn study_of(&self, plugin: &str) -> Study<'_> {
        study_of(self.study.as_deref(), plugin)
    }
}

pub(super) fn is_active(trial: &Finished, plugin: &str) -> bool {
    trial.seen.visits.first().is_some_and(|visit| visit.is_open() && visit.is_active(plugin))
}

/// Whether another plugin on the same host could still be judged.
pub(super) fn leaves_host_usable(trial: &Finished) -> bool {
    let is_usable =
        |visit: &VisitSeen| visit.is_open() && visit.markers_loaded && (visit.prompt.is_none() || visit.is_answered());
    trial.seen.shutdown().is_some_and(|shutdown| shutdown.exit.is_done())
        && trial.seen.visits.first().is_some_and(is_usable)
}

pub(super) fn study_of<'f>(study: Option<&'f Finished>, plugin: &str) -> Study<'f> {
    match study {
        None => Study::NotPlanned,
        Some(study) if is_active(study, plugin) => Study::Seen(&study.seen),
        Some(study) => Study::NotLoaded(&study.seen),
    }
}
