//! Asks for a plugin's search, and shrinks each crash in it to a scenario that a stock host confirms.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::confirm::Inquiry;
use super::invocations::{Case, Evidence};
use super::{Finished, Judge, MissingTrials, Settled};
use crate::behaviour::script::{Part, Script};
use crate::checks::search::hook_keys;
use crate::checks::search::no_crashes::{self, Crash};
use crate::checks::{Issue, Judged, Judgement};
use crate::plan::{Planned, Planner, Setup};
use crate::programs::search::furnishing::{Given, Realism};
use crate::programs::search::planning::{Leads, Subject};
use crate::programs::search::trail::Trail;
use crate::programs::search::{SearchPlan, learnt};
use crate::programs::{installer, scripting};
use crate::protocol::rig::PluginEntry;
use crate::report::SkipKind;
use crate::trace::Trace;

const MOST_CRASHES: usize = 4;
const MOST_SHRINKING_TRIALS: usize = 16;

#[derive(Clone, Copy)]
pub struct Searching<'a> {
    /// Of a build, by its study.
    pub leads: &'a dyn Fn(&str, &Trace) -> Leads,
    /// In place of the usual number of turns.
    pub seconds: Option<u64>,
}

/// What follows from a study.
#[derive(Default)]
pub(super) struct Planning {
    /// `None` if there is to be no search.
    leads: Option<Leads>,
    plain: Option<Planned>,
    /// The trial that shows which keys the plugin reads, if it reads any.
    lesson: Option<Planned>,
    /// Once that is done: the search with settings, if there are any to give.
    furnished: OnceCell<Option<(Planned, Vec<Given>)>>,
}

/// By the key of that study. The judge is asked again after every trial.
pub(super) type Searches = RefCell<HashMap<String, Rc<Planning>>>;

fn subject<'s>(planner: &'s Planner, setup: &'s Setup, study: &'s Trace, leads: &'s Leads) -> Subject<'s> {
    let entry = &setup.plugins[0];
    let tarball = planner.built[&entry.name].packaging.tarball.as_ref();
    Subject {
        entry,
        study,
        readme: tarball.map_or("", |tarball| &tarball.readme),
        commands_of_bin: tarball.map(|it| installer::documented(&it.package, &it.readme)).unwrap_or_default(),
        leads,
    }
}

impl Judge<'_> {
    /// `setup` has one plugin, of that planner's.
    fn searches_of(&self, planner: &Planner, setup: &Setup) -> Settled<Rc<Planning>> {
        let (entry, tuned) = (&setup.plugins[0], !self.isolate);
        let study = self.need(planner.study(setup, tuned))?;
        let Some(searching) = self.searching.filter(|_| super::assessment::is_active(&study, &entry.name)) else {
            return Ok(Rc::default());
        };
        if let Some(known) = self.searches.borrow().get(&study.planned.key) {
            return Ok(known.clone());
        }
        let (earlier, seconds) =
            if entry.is_old { Default::default() } else { (self.earlier_searches(setup)?, searching.seconds) };
        let leads = (searching.leads)(&entry.build_name(), &study.seen);
        let subject = subject(planner, setup, &study.seen, &leads);
        let plain = subject.plan(&earlier, seconds).map(|plan| planner.search(setup, plan, &Trail::of(&[]), tuned));
        let teaching = learnt::teaching(&self.givens(&subject), &study.seen, &subject.leads.samples);
        let lesson = teaching.filter(|_| subject.leads.has_functions_left).map(|givens| {
            let givens = Trail::of(&givens);
            planner.search(setup, subject.furnished_plan(&givens), &givens, tuned)
        });
        let planning = Rc::new(Planning { leads: Some(leads), plain, lesson, furnished: OnceCell::new() });
        self.searches.borrow_mut().insert(study.planned.key.clone(), planning.clone());
        Ok(planning)
    }

    /// While the study runs: a trial that needs the same host as most searches do.
    pub(super) fn possible_search(&self, setup: &Setup) -> Option<Planned> {
        let is_studied = self.done.contains_key(&self.planner.study(setup, true).key);
        (!self.isolate && !is_studied).then(|| self.planner.search(setup, SearchPlan::default(), &Trail::of(&[]), true))
    }

    fn givens(&self, subject: &Subject) -> Vec<Given> {
        subject.givens().into_iter().filter(|given| !self.planner.manifest.env.contains_key(&given.name)).collect()
    }

    fn furnished_search(&self, setup: &Setup, planning: &Planning) -> Settled<Option<(Rc<Finished>, Vec<Given>)>> {
        let lesson = planning.lesson.clone().map(|lesson| self.need(lesson)).transpose()?;
        let plan = || {
            let study = &self.early_study(setup)?.seen;
            let subject = subject(self.planner, setup, study, planning.leads.as_ref()?);
            let givens = self.givens(&subject);
            let givens = lesson.map(|lesson| learnt::taught(&givens, &lesson.seen, study)).unwrap_or(givens);
            let all = Trail::of(&givens);
            (!givens.is_empty())
                .then(|| (self.planner.search(setup, subject.furnished_plan(&all), &all, !self.isolate), givens))
        };
        planning
            .furnished
            .get_or_init(plan)
            .clone()
            .map(|(planned, givens)| Ok((self.need(planned)?, givens)))
            .transpose()
    }

    /// What the plugin's snapshot holds, and what the search of its old version keeps.
    fn earlier_searches(&self, setup: &Setup) -> Settled<Vec<Script>> {
        let PluginEntry { name, options, .. } = &setup.plugins[0];
        let recordings = self.baselines.snapshots.get(name).into_iter().flat_map(|snapshot| &snapshot.0);
        let recorded =
            recordings.filter(|recording| recording.script.part == Part::Search && recording.host == *setup.host);
        let mut scripts = recorded.map(|recording| recording.script.clone()).collect_vec();
        if let Some(old) =
            self.baselines.old.filter(|old| old.has_form(name, setup.host) && !self.is_unchanged(old, name))
            && let Some(entry) = old.entry(name, options)
        {
            scripts.extend(self.kept_by_search(old, &setup.with(vec![entry]), true)?);
        }
        Ok(scripts)
    }

    pub(super) fn kept_by_search(
        &self,
        planner: &Planner,
        setup: &Setup,
        failing_commands: bool,
    ) -> Settled<Option<Script>> {
        let search = self.searches_of(planner, setup)?.plain.clone().map(|planned| self.need(planned)).transpose()?;
        let study = self.need(planner.study(setup, !self.isolate))?;
        let script = search.map(|search| scripting::steady_part_of_search(&search.seen, &study.seen, failing_commands));
        Ok(script.filter(|script| script.actions.iter().any(|action| action.turn().is_some())))
    }

    pub(super) fn search(&self, case: &Case) -> Settled<Vec<Evidence>> {
        let planning = self.searches_of(self.planner, &case.setup)?;
        let plain = planning.plain.clone().map(|planned| Ok((self.need(planned)?, Vec::new())));
        let searches =
            MissingTrials::of_all(plain.into_iter().chain(self.furnished_search(&case.setup, &planning).transpose()))?;
        let Some((first, _)) = searches.first() else {
            return Ok(vec![(
                &no_crashes::ABOUT,
                Judgement::not_applicable("its code suggests no further input"),
                None,
            )]);
        };
        if let Some(cause) = searches.iter().find_map(|(search, _)| search.seen.not_started()) {
            return Ok(vec![(&no_crashes::ABOUT, Judgement::Skip(SkipKind::Lab, cause.clone()), Some(first.clone()))]);
        }
        let crashes = searches.iter().flat_map(|(search, givens)| {
            no_crashes::crashes(&search.seen)
                .into_iter()
                .map(move |crash| (Trail::to(&search.seen, crash.action, crash.call, givens), crash))
        });
        let is_new = |crash: &Crash| case.assessment.issues().all(|known| known.key != crash.fault.key());
        let crashes =
            crashes.filter(|(_, crash)| is_new(crash)).unique_by(|(_, crash)| crash.fault.key()).take(MOST_CRASHES);
        let confirmed = MissingTrials::of_all(crashes.map(|(trail, crash)| self.confirm_crash(case, trail, &crash)))?;
        let (issues, shown_in): (Vec<Issue>, Vec<Rc<Finished>>) = confirmed.into_iter().flatten().unzip();
        let turns =
            searches.iter().flat_map(|(search, _)| search.seen.taken()).filter(|taken| taken.action.turn().is_some());
        let crash_free = Judgement::unless(issues, format!("{} turns", turns.count()));
        Ok(vec![
            (&no_crashes::ABOUT, crash_free, Some(shown_in.first().unwrap_or(first).clone())),
            (
                &hook_keys::ABOUT,
                hook_keys::judge(case.of_server(), &first.seen, &case.served.view),
                Some(first.clone()),
            ),
        ])
    }

    fn confirm_crash(&self, case: &Case, trail: Trail, crash: &Crash) -> Settled<Option<(Issue, Rc<Finished>)>> {
        let planned = |trail: &Trail, tuned| self.planner.trail(&case.setup, trail, tuned);
        let Some(trail) = shrink(&trail, &|trail| Ok(crash.shows_in(&self.need(planned(trail, !self.isolate))?.seen)))?
        else {
            return Ok(None);
        };
        let is_the_plugins = match trail.realism() {
            Realism::Real => true,
            Realism::WellFormed => crash.fault.cause.is_certain(),
            Realism::Guessed => crash.is_beyond_any_input(),
        };
        if !is_the_plugins {
            return Ok(None);
        }
        let name = format!("found-{}", &crate::digest::of_value(&crash.fault.key())[..6]);
        let issue = Issue {
            scenario: Some(trail.as_yaml(&name, crash.gist())),
            ..crash.issue(&trail.circumstances(), &case.served.view)
        };
        let confirmed = self.confirm(&Inquiry {
            first_pass: vec![planned(&trail, !self.isolate)],
            replays: &|_| vec![planned(&trail, false)],
            checks: &|trial, _| {
                let outcome = Judgement::unless(crash.shows_in(&trial.seen).then(|| issue.clone()), "");
                Ok(Judged { about: &no_crashes::ABOUT, outcome }.into())
            },
            shares_host: true,
            ..Inquiry::PLAIN
        })?;
        let issue = confirmed.judged.iter().flat_map(|judged| judged.outcome.issues()).next();
        Ok(issue.map(|issue| (issue.clone(), confirmed.trial.clone())))
    }
}

/// Leaves out ever smaller parts, for as long as what is left `shows` it. `None` if not even the whole does.
fn shrink(whole: &Trail, shows: &dyn Fn(&Trail) -> Settled<bool>) -> Settled<Option<Trail>> {
    let trials = Cell::new(0);
    let shows = |trail: &Trail| {
        trials.set(trials.get() + 1);
        Ok::<_, MissingTrials>(trials.get() <= MOST_SHRINKING_TRIALS && shows(trail)?)
    };
    let mut guesses = whole.guesses().into_iter();
    let mut least = loop {
        let Some(guess) = guesses.next() else { return Ok(None) };
        if shows(&guess)? {
            break guess;
        }
    };
    let mut size = least.0.len() / 2;
    while size > 0 {
        let mut start = 0;
        while start < least.0.len() && least.0.len() > size {
            let shorter = Trail([&least.0[..start], &least.0[(start + size).min(least.0.len())..]].concat());
            if shows(&shorter)? { least = shorter } else { start += size }
        }
        size /= 2;
    }
    Ok(Some(least))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::scenario::ScenarioStep;
    use crate::programs::search::trail::Piece;

    #[test]
    fn only_the_steps_that_matter_are_left() {
        let step = |number: usize| {
            Piece::Step(Box::new(ScenarioStep { prompt: Some(number.to_string()), ..Default::default() }))
        };
        let (whole, needed) = (Trail((0..8).map(step).collect()), [step(2), step(7)]);
        let least = shrink(&whole, &|trail| Ok(needed.iter().all(|piece| trail.0.contains(piece)))).ok();
        assert_eq!(least, Some(Some(Trail(needed.into()))));
        assert_eq!(shrink(&whole, &|_| Ok(false)).ok(), Some(None));
    }
}
