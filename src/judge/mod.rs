//! Decides which trials a verdict rests on. Given the trials done so far, each unit of a run gives either its rows or
//! the trials that it still needs. Nothing here runs anything or reads the disk.

mod across_hosts;
mod assess;
mod assessment;
mod authored;
pub mod changes;
mod configs;
mod confirm;
pub mod control;
mod first_look;
mod in_passing;
mod installer;
mod inventory;
mod invocations;
mod layouts;
mod moments;
mod recordings;
pub mod results;
mod scenarios;
mod search;
mod second_project;
mod surfaces;
mod terminal;
mod tests_in_code;
mod transcript;
mod tries;
mod vendor;
mod verdicts;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::checks::package::Subject;
use crate::checks::{Issue, Judgement, Severity, blocker};
use crate::host::HostVersion;
use crate::plan::selection::{Selection, Unit};
use crate::plan::{Planned, Planner};
use assessment::Assessment;
use changes::Baselines;
pub use search::Searching;
pub use verdicts::{Finished, MissingTrials, Row, Verdicts};

/// The answer of a unit, or of a part of one.
type Settled<T> = Result<T, MissingTrials>;

pub struct Judge<'a> {
    planner: &'a Planner<'a>,
    selection: &'a Selection<'a>,
    isolate: bool,
    /// What is otherwise only listed is a finding.
    strict: bool,
    /// Of what is found in passing, given its check's id. The rest is not worth a confirmation.
    matters: fn(&str, &Issue) -> bool,
    /// Why `--online` cannot run, if it cannot.
    no_provider: Option<&'a str>,
    done: HashMap<String, Rc<Finished>>,
    /// Several units rest on one assessment, and each is asked again after every trial.
    assessed: RefCell<HashMap<String, Rc<Assessment>>>,
    transcripts: moments::Transcripts,
    baselines: Baselines<'a>,
    behaviours: recordings::Behaviours,
    /// Unset if there is to be no search.
    searching: Option<Searching<'a>>,
    searches: search::Searches,
}

pub struct Standing {
    /// Most urgent first, and empty once every verdict is settled.
    pub wanted: IndexMap<String, Planned>,
    /// Trials for which an idle sandbox may as well start a host, the likeliest first.
    pub possible: Vec<Planned>,
    /// The rows with issues, of the units that need no more trials.
    pub found: Vec<Row>,
}

impl<'a> Judge<'a> {
    pub fn new(
        planner: &'a Planner<'a>,
        selection: &'a Selection<'a>,
        isolate: bool,
        no_provider: Option<&'a str>,
    ) -> Judge<'a> {
        let (done, assessed, transcripts, baselines, behaviours, searching, searches) = Default::default();
        Judge {
            planner,
            selection,
            isolate,
            strict: false,
            matters: |_, _| true,
            no_provider,
            done,
            assessed,
            transcripts,
            baselines,
            behaviours,
            searching,
            searches,
        }
    }

    pub fn strict(self, strict: bool) -> Judge<'a> {
        Judge { strict, ..self }
    }

    pub fn comparing(self, baselines: Baselines<'a>) -> Judge<'a> {
        Judge { baselines, ..self }
    }

    pub fn searching(self, searching: Searching<'a>) -> Judge<'a> {
        Judge { searching: Some(searching), ..self }
    }

    pub fn accept(&mut self, finished: Finished) {
        self.done.insert(finished.planned.key.clone(), Rc::new(finished));
    }

    pub fn done(&self) -> impl Iterator<Item = &Finished> {
        self.done.values().map(Rc::as_ref)
    }

    pub fn standing(&self, work: &[(HostVersion, Vec<Unit>)]) -> Standing {
        let (settled, needs): (Vec<Verdicts>, Vec<MissingTrials>) = self.answers(work).into_iter().partition_result();
        let needs = needs.into_iter().fold(MissingTrials::default(), MissingTrials::and);
        // Longest first, so that no long trial is left to run alone at the end.
        let longest_first =
            |trials: Vec<Planned>| trials.into_iter().sorted_by_key(|it| std::cmp::Reverse(it.effort()));
        let all = longest_first(needs.required).chain(longest_first(needs.likely));
        let rows = settled.into_iter().flat_map(|verdicts| verdicts.rows);
        Standing {
            // Most plugins are searched, and few need a replay.
            possible: needs
                .possible
                .into_iter()
                .sorted_by_key(|it| !it.trial.tuned)
                .unique_by(|it| it.trial.tuned)
                .collect(),
            wanted: all.filter(|it| !self.done.contains_key(&it.key)).map(|it| (it.key.clone(), it)).collect(),
            found: rows.filter(|row| !row.outcome.issues().is_empty() && self.is_reported(row)).collect(),
        }
    }

    /// A failure is reported even from a suite that was not selected: it is why the selected ones were skipped.
    fn is_reported(&self, row: &Row) -> bool {
        let fails = row.outcome.issues().iter().any(|issue| issue.severity == Severity::Fail);
        (fails || row.selector.is_some() || self.selection.families.contains(&row.about.family))
            && !matches!(row.outcome, Judgement::Absent)
    }

    /// Those that the trials done so far settle. `differences` are, by plugin, the installed files that are not as in its
    /// tarball.
    pub fn verdicts(&self, work: &[(HostVersion, Vec<Unit>)], differences: &dyn Fn(&str) -> Vec<String>) -> Verdicts {
        let mut all = Verdicts::default();
        for (name, built) in self.planner.built {
            let judged = Subject { packaging: &built.packaging, differences: &differences(name) }.judge();
            all.rows.extend(judged.into_iter().map(|it| Row::of_package(it, name)));
        }
        self.answers(work).into_iter().flatten().for_each(|verdicts| all.absorb(verdicts));
        all.rows.retain(|row| self.is_reported(row));
        all
    }

    /// The plugins that were prompted on a host, and with which it never answered.
    pub fn never_answered(&self) -> Vec<(&str, &HostVersion)> {
        let mut answered = BTreeMap::new();
        for finished in self.done().filter(|finished| finished.planned.trial.replay().is_none()) {
            let trial = &finished.planned.trial;
            for prompt in finished.seen.visits.iter().filter_map(|visit| visit.prompt.as_ref()) {
                for plugin in trial.plugins() {
                    let entry =
                        answered.entry((plugin.name.as_str(), trial.host.to_string())).or_insert((&trial.host, false));
                    entry.1 |= prompt.ending.is_done();
                }
            }
        }
        answered
            .into_iter()
            .filter(|(_, (_, is_answered))| !is_answered)
            .map(|((plugin, _), (host, _))| (plugin, host))
            .collect()
    }

    fn answers(&self, work: &[(HostVersion, Vec<Unit>)]) -> Vec<Settled<Verdicts>> {
        let mut answers = Vec::new();
        for (host, units) in work {
            answers.extend(units.iter().map(|unit| match *unit {
                Unit::Config(config) => self.on_every_surface(host, config),
                Unit::Install => self.install(host),
                Unit::Scenario(scenario) => self.scenario(host, scenario),
                Unit::Module(module) => self.module(host, module),
                Unit::Online(config) => self.online(host, config),
                // They share their hosts, so they are judged together below.
                Unit::Layouts(..) => Ok(Verdicts::default()),
            }));
            answers.push(self.layouts(host, units));
        }
        answers.push(self.across_hosts(work));
        answers.push(Ok(self.scenarios_without_a_host(work)));
        answers
    }

    fn need(&self, planned: Planned) -> Settled<Rc<Finished>> {
        self.done
            .get(&planned.key)
            .cloned()
            .ok_or(MissingTrials { required: vec![planned], ..MissingTrials::default() })
    }

    /// The skip for whatever needs a plugin that this host is not given.
    fn left_out(&self, plugin: &str, host: &HostVersion) -> Judgement {
        if !self.planner.has_form(plugin, host) {
            return Judgement::not_applicable(&format!("{plugin} has no form for OpenCode {host}"));
        }
        let packaging = &self.planner.built[plugin].packaging;
        if self.planner.is_terminal_only(plugin) && packaging.installable().is_some() {
            return Judgement::not_applicable(&format!("{plugin} has only a terminal part"));
        }
        let judged = Subject { packaging, differences: &[] }.judge();
        blocker(&judged.into_iter().filter(|it| it.about.id != "package.no-secrets").collect_vec())
    }
}
