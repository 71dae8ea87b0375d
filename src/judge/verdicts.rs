//! What the judge takes and gives.

use std::rc::Rc;

use super::changes::Compared;
use crate::behaviour::snapshot::Recording;
use crate::checks::{About, Judged, Judgement};
use crate::host::HostVersion;
use crate::plan::Planned;
use crate::report::{Change, Inventory, Location, Picture};
use crate::trace::Trace;

pub struct Finished {
    pub planned: Planned,
    pub seen: Trace,
    pub start_ms: u64,
    pub duration_ms: u64,
    /// Relative to the run's folder.
    pub log: String,
}

impl Finished {
    pub(super) fn is_untouched(&self) -> bool {
        self.planned.trial.plugins().all(|plugin| !plugin.probed)
    }
}

/// The trials that a unit lacks.
#[derive(Default)]
pub struct MissingTrials {
    pub required: Vec<Planned>,
    /// Those that will probably be needed next, for a sandbox that would otherwise idle.
    pub likely: Vec<Planned>,
    /// Those whose host may be needed next: the search, or the replay that a finding would call for.
    pub possible: Vec<Planned>,
}

/// A check's outcome with its place in the report.
pub struct Row {
    pub about: &'static About,
    pub outcome: Judgement,
    pub id: String,
    pub suite: String,
    pub config: Option<String>,
    pub plugin: Option<String>,
    pub host: Option<HostVersion>,
    pub trial: Option<Rc<Finished>>,
    /// The `--suite` that shows it again, where the configuration alone does not.
    pub selector: Option<String>,
    pub location: Option<Location>,
    /// It is left out if another configuration has the same row from the same trial.
    pub may_repeat: bool,
    /// As an extension module reported them.
    pub detail: Option<serde_json::Value>,
    pub duration_ms: Option<u64>,
}

#[derive(Default)]
pub struct Verdicts {
    pub rows: Vec<Row>,
    pub inventory: Vec<Inventory>,
    pub pictures: Vec<Picture>,
    pub notes: Vec<String>,
    /// Hosts on which the lab could not do its job, and why.
    pub lab_errors: Vec<(HostVersion, String)>,
    pub compared: Vec<Compared>,
    /// By plugin: why some of it was not compared with its old version.
    pub uncompared: Vec<(String, String)>,
    pub across_generations: Vec<Change>,
    /// By plugin: what its new snapshot holds, and why it cannot have one.
    pub recordings: Vec<(String, Recording)>,
    pub unrecorded: Vec<(String, String)>,
}

impl MissingTrials {
    pub fn and(mut self, other: MissingTrials) -> MissingTrials {
        self.required.extend(other.required);
        self.likely.extend(other.likely);
        self.and_possible(other.possible)
    }

    pub fn and_possible(mut self, possible: impl IntoIterator<Item = Planned>) -> MissingTrials {
        self.possible.extend(possible);
        self
    }

    pub fn and_likely(mut self, likely: impl IntoIterator<Item = Planned>) -> MissingTrials {
        self.likely.extend(likely);
        self
    }

    pub fn of_both<A, B>(
        one: Result<A, MissingTrials>,
        other: Result<B, MissingTrials>,
    ) -> Result<(A, B), MissingTrials> {
        match (one, other) {
            (Err(ours), Err(theirs)) => Err(ours.and(theirs)),
            (one, other) => Ok((one?, other?)),
        }
    }

    /// Every answer, or all that any of them needs.
    pub fn of_all<T>(answers: impl IntoIterator<Item = Result<T, MissingTrials>>) -> Result<Vec<T>, MissingTrials> {
        let (settled, missing): (Vec<T>, Vec<MissingTrials>) =
            itertools::Itertools::partition_result(answers.into_iter());
        missing.into_iter().reduce(MissingTrials::and).map_or(Ok(settled), Err)
    }
}

impl Row {
    pub fn new(judged: Judged, config: &str) -> Row {
        Row {
            id: judged.about.id.to_owned(),
            suite: judged.about.family.suite(config),
            config: Some(config.to_owned()).filter(|name| !name.is_empty()),
            about: judged.about,
            outcome: judged.outcome,
            plugin: None,
            host: None,
            trial: None,
            selector: None,
            location: None,
            may_repeat: false,
            detail: None,
            duration_ms: None,
        }
    }

    /// For the families that have the plugin's name in their ids.
    pub(super) fn of_package(judged: Judged, plugin: &str) -> Row {
        let id = judged.about.id.replacen('.', &format!(".{plugin}."), 1);
        Row { id, plugin: Some(plugin.to_owned()), ..Row::new(judged, "") }
    }

    pub(super) fn on(self, host: &HostVersion) -> Row {
        Row { host: Some(host.clone()), ..self }
    }

    pub(super) fn of(self, plugin: Option<&str>) -> Row {
        Row { plugin: plugin.map(str::to_owned), ..self }
    }

    pub(super) fn seen_in(self, trial: &Rc<Finished>) -> Row {
        Row { trial: Some(trial.clone()), ..self.on(&trial.planned.trial.host) }
    }

    fn is_the_same_as(&self, other: &Row) -> bool {
        let same_trial =
            self.trial.as_ref().zip(other.trial.as_ref()).is_some_and(|(ours, theirs)| Rc::ptr_eq(ours, theirs));
        same_trial && (&self.id, &self.plugin) == (&other.id, &other.plugin)
    }
}

impl Verdicts {
    pub(super) fn absorb(&mut self, other: Verdicts) {
        for row in other.rows {
            if !row.may_repeat || !self.rows.iter().any(|known| known.is_the_same_as(&row)) {
                self.rows.push(row);
            }
        }
        self.notes.extend(other.notes.into_iter().filter(|note| !self.notes.contains(note)).collect::<Vec<_>>());
        self.lab_errors.extend(other.lab_errors);
        self.compared.extend(other.compared);
        self.uncompared.extend(other.uncompared);
        self.across_generations.extend(other.across_generations);
        self.recordings.extend(other.recordings);
        self.unrecorded.extend(other.unrecorded);
        for picture in other.pictures {
            if !self.pictures.iter().any(|known| known.is_of_the_same(&picture)) {
                self.pictures.push(picture);
            }
        }
        for inventory in other.inventory {
            if !self.inventory.iter().any(|it| (&it.plugin, &it.host) == (&inventory.plugin, &inventory.host)) {
                self.inventory.push(inventory);
            }
        }
    }
}

impl From<Vec<Row>> for Verdicts {
    fn from(rows: Vec<Row>) -> Verdicts {
        Verdicts { rows, ..Verdicts::default() }
    }
}

impl FromIterator<Verdicts> for Verdicts {
    fn from_iter<All: IntoIterator<Item = Verdicts>>(each: All) -> Verdicts {
        let mut all = Verdicts::default();
        each.into_iter().for_each(|verdicts| all.absorb(verdicts));
        all
    }
}
