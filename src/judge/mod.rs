//! Decides which trials a verdict rests on. It is a pure function of the trials done so far: it gives the
//! verdicts that they settle, and asks for the trials that it still lacks.

mod assess;
mod authored;
mod configs;
mod inventory;
mod layouts;
pub mod results;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::checks::package::Subject;
use crate::checks::{About, Judged, Outcome, blocker};
use crate::host::HostVersion;
use crate::plan::selection::{Family, Selection, Unit};
use crate::plan::{Planned, Planner};
use crate::protocol::observation::Observation;
use crate::report::{Inventory, Location};
use assess::Assessment;

pub struct Finished {
    pub planned: Planned,
    pub seen: Observation,
    pub start_ms: u64,
    pub duration_ms: u64,
    /// Relative to the run's folder.
    pub log: String,
}

/// A check's outcome with its place in the report.
pub struct Row<'a> {
    pub about: &'static About,
    pub outcome: Outcome,
    pub id: String,
    pub suite: String,
    pub config: Option<&'a str>,
    pub plugin: Option<String>,
    pub host: Option<&'a HostVersion>,
    pub trial: Option<&'a Finished>,
    /// The `--suite` that shows it again, where the configuration alone does not.
    pub selector: Option<String>,
    pub location: Option<Location>,
    /// As an extension module reported them.
    pub detail: Option<serde_json::Value>,
    pub duration_ms: Option<u64>,
}

#[derive(Default)]
pub struct Verdicts<'a> {
    pub rows: Vec<Row<'a>>,
    pub inventory: Vec<Inventory>,
    pub notes: Vec<String>,
    /// Hosts on which the lab could not do its job, and why.
    pub lab_errors: Vec<(&'a HostVersion, String)>,
    /// Most urgent first. The verdicts are whole only when this is empty.
    pub wanted: IndexMap<String, Planned>,
}

pub struct Judge<'a> {
    planner: &'a Planner<'a>,
    selection: &'a Selection<'a>,
    isolate: bool,
    /// Why `--online` cannot run, if it cannot.
    no_provider: Option<&'a str>,
    done: &'a HashMap<String, Finished>,
    verdicts: RefCell<Verdicts<'a>>,
    /// Trials that will probably be needed, for a sandbox that would otherwise idle.
    likely: RefCell<IndexMap<String, Planned>>,
    assessed: RefCell<HashMap<String, Option<Rc<Assessment<'a>>>>>,
}

impl<'a> Row<'a> {
    pub fn new(judged: Judged, config: &'a str) -> Row<'a> {
        let family = Family::of_check(judged.about.id);
        Row {
            id: judged.about.id.to_owned(),
            suite: family.map_or("manifest/ignore".to_owned(), |it| it.suite(config)),
            config: Some(config).filter(|it| !it.is_empty()),
            about: judged.about,
            outcome: judged.outcome,
            plugin: None,
            host: None,
            trial: None,
            selector: None,
            location: None,
            detail: None,
            duration_ms: None,
        }
    }

    /// For the families that have the plugin's name in their ids.
    fn of_package(judged: Judged, plugin: &str) -> Row<'a> {
        let id = judged.about.id.replacen('.', &format!(".{plugin}."), 1);
        Row { id, plugin: Some(plugin.to_owned()), ..Row::new(judged, "") }
    }
}

impl<'a> Judge<'a> {
    pub fn new(
        planner: &'a Planner<'a>,
        selection: &'a Selection<'a>,
        done: &'a HashMap<String, Finished>,
        isolate: bool,
        no_provider: Option<&'a str>,
    ) -> Judge<'a> {
        let (verdicts, likely, assessed) = Default::default();
        Judge { planner, selection, isolate, no_provider, done, verdicts, likely, assessed }
    }

    /// `differences` are, by plugin, the installed files that are not as in its tarball.
    pub fn judge(
        self,
        work: &'a [(HostVersion, Vec<Unit<'a>>)],
        differences: &dyn Fn(&str) -> Vec<String>,
    ) -> Verdicts<'a> {
        for (name, built) in self.planner.built {
            let judged = Subject { packaging: &built.packaging, differences: &differences(name) }.judge();
            judged.into_iter().for_each(|it| self.record(Row::of_package(it, name)));
        }
        for (host, units) in work {
            for unit in units {
                match *unit {
                    Unit::Config(config) => self.config(host, config),
                    Unit::Install => self.install(host),
                    Unit::Scenario(scenario) => self.scenario(host, scenario),
                    Unit::Module(module) => self.module(host, module),
                    Unit::Online(config) => self.online(host, config),
                    Unit::Layouts(..) => None,
                };
            }
            self.layouts(host, units);
        }
        let mut verdicts = self.verdicts.into_inner();
        if !verdicts.wanted.is_empty() {
            // Longest first, so that no long trial is left to run alone at the end.
            let mut likely = self.likely.into_inner();
            for trials in [&mut verdicts.wanted, &mut likely] {
                trials.sort_by_cached_key(|_, it| std::cmp::Reverse(it.effort()));
            }
            verdicts.wanted.extend(likely);
        }
        verdicts
    }

    /// The trial if it is done; otherwise it is asked for.
    fn need(&self, planned: Planned) -> Option<&'a Finished> {
        let finished = self.done.get(&planned.key);
        if finished.is_none() {
            self.verdicts.borrow_mut().wanted.entry(planned.key.clone()).or_insert(planned);
        }
        finished
    }

    fn foresee(&self, planned: Planned) {
        if !self.done.contains_key(&planned.key) {
            self.likely.borrow_mut().insert(planned.key.clone(), planned);
        }
    }

    /// A failure is reported even from a suite that was not selected: it is why the selected ones were skipped.
    fn record(&self, row: Row<'a>) {
        let is_selected = Family::of_check(row.about.id).is_none_or(|family| self.selection.families.contains(&family));
        let fails = row.outcome.issues().iter().any(|it| it.severity == crate::checks::Severity::Fail);
        if (is_selected || fails) && !matches!(row.outcome, Outcome::Absent) {
            self.verdicts.borrow_mut().rows.push(row);
        }
    }

    fn lab_error(&self, host: &'a HostVersion, cause: String) {
        self.verdicts.borrow_mut().lab_errors.push((host, cause));
    }

    /// The skip for whatever needs a plugin that could not be packaged.
    fn unpackaged(&self, plugin: &str) -> Outcome {
        let judged = Subject { packaging: &self.planner.built[plugin].packaging, differences: &[] }.judge();
        blocker(&judged.into_iter().filter(|it| it.about.id != "package.no-secrets").collect::<Vec<_>>())
    }
}
