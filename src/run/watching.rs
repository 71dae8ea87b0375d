//! What `--watch` keeps from one run to the next: sandboxes, and what it takes to run the likeliest trials first.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::hosts::Picked;
use super::spares::Spares;
use super::supplier::SandboxSupplier;
use crate::build::workshops::Workshops;
use crate::judge::{Finished, Row};
use crate::plan::Planned;
use crate::probes::{Index, edits};
use crate::stage::tarball::Tarball;

#[derive(Default)]
pub struct Watching {
    pub(super) spares: Spares,
    pub(super) workshops: Workshops,
    /// Taken on trust by the next run, which picks anew only once its results are out.
    picked: Mutex<Option<Picked>>,
    has_other_hosts: AtomicBool,
    previous: Mutex<Previous>,
}

/// Each trial goes by its subject.
#[derive(Default)]
struct Previous {
    failed: HashSet<String>,
    by_plugin: BTreeMap<String, Tested>,
}

struct Tested {
    tarball: Tarball,
    index: Index,
    hits: HashMap<String, BTreeSet<u32>>,
}

/// The subjects of the trials that go first.
pub struct Priorities {
    failed: HashSet<String>,
    covering: HashSet<String>,
}

impl Priorities {
    pub(super) fn is_urgent(&self, planned: &Planned) -> bool {
        self.rank(planned).0 != usize::MAX
    }

    /// The lowest goes first. Of those that matter the quickest does, and the rest keep their order.
    pub(super) fn rank(&self, planned: &Planned) -> (usize, usize) {
        // Those of the exercise are judged beside it, and it comes from the cache.
        if planned.is_control() && planned.trial.tuned {
            return (0, 0);
        }
        let place = [&self.failed, &self.covering].iter().position(|subjects| subjects.contains(&planned.subject()));
        place.map_or((usize::MAX, 0), |place| (place, planned.effort()))
    }
}

impl Watching {
    /// Whether the latest run was on hosts that the plugins no longer have a form for, or lacked one.
    pub fn has_other_hosts_now(&self) -> bool {
        self.has_other_hosts.swap(false, Ordering::Relaxed)
    }

    pub(super) fn picked(&self) -> Option<Picked> {
        self.picked.lock().unwrap().clone()
    }

    pub(super) fn note_picked(&self, picked: Picked) {
        let before = self.picked.lock().unwrap().replace(picked.clone());
        self.has_other_hosts.store(before.is_some_and(|before| before.forms != picked.forms), Ordering::Relaxed);
    }

    pub(super) fn priorities(&self, supplier: &SandboxSupplier) -> Priorities {
        let previous = self.previous.lock().unwrap();
        let mut covering = HashSet::new();
        for (plugin, Tested { tarball, index, hits }) in &previous.by_plugin {
            let Some((now, copy)) = supplier.tarball(plugin).zip(supplier.probed_copy(plugin)) else { continue };
            // Backwards, so that the edits have the points that the previous run knows.
            let all = hits.values().flatten().copied().collect();
            let edits =
                edits::between((&copy.index, &|path| now.text(path)), (index, &|path| tarball.text(path)), &all);
            let covers =
                |points: &BTreeSet<u32>| edits.iter().flat_map(|edit| &edit.points).any(|point| points.contains(point));
            covering.extend(hits.iter().filter(|(_, points)| covers(points)).map(|(subject, _)| subject.clone()));
        }
        Priorities { failed: previous.failed.clone(), covering }
    }

    pub(super) fn remember<'f>(
        &self,
        supplier: &SandboxSupplier,
        rows: &[Row],
        trials: impl Iterator<Item = &'f Finished> + Clone,
    ) {
        let troubled = rows.iter().filter(|row| !row.outcome.issues().is_empty()).flat_map(|row| &row.trial);
        let plugins: BTreeSet<_> =
            trials.clone().flat_map(|it| it.planned.trial.plugins()).map(|it| &it.name).collect();
        let tested = |plugin: &String| {
            let index = supplier.probed_if_made(plugin)?.as_ref().ok()?.index.clone();
            let mut hits: HashMap<String, BTreeSet<u32>> = HashMap::new();
            for trial in trials.clone() {
                hits.entry(trial.planned.subject()).or_default().extend(trial.seen.covered(&index.global));
            }
            Some((plugin.clone(), Tested { tarball: supplier.tarball(plugin)?.clone(), index, hits }))
        };
        // A build that failed leaves what was known before it.
        if !plugins.is_empty() {
            let (failed, by_plugin) = (
                troubled.map(|trial| trial.planned.subject()).collect(),
                plugins.into_iter().filter_map(tested).collect(),
            );
            *self.previous.lock().unwrap() = Previous { failed, by_plugin };
        }
    }
}
