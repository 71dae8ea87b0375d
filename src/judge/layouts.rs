//! Judges load orders and broken neighbours: many on one tuned host, and any that differs again on its own.

use itertools::Itertools;

use super::configs::Group;
use super::{Finished, Judge, Row};
use crate::checks::layout::{self, Comparison};
use crate::checks::{About, Judged, NO_COLLISIONS, Outcome};
use crate::host::HostVersion;
use crate::plan::layouts::{Arrangement, Layout, layouts};
use crate::plan::selection::{Family, Unit};
use crate::plan::{Planned, Setup};
use crate::protocol::observation::VisitSeen;
use crate::protocol::trial::Neighbour;

/// Enough to pay for a host's start, and few enough to spread over the sandboxes.
const LAYOUTS_PER_HOST: usize = 10;

fn about(arrangement: &Arrangement) -> &'static About {
    match arrangement {
        Arrangement::Order(_) => &layout::ORDER,
        Arrangement::Duplicate => &layout::DUPLICATE_ENTRY,
        Arrangement::Beside { neighbour: Neighbour::Throws, first: true } => &layout::BROKEN_FIRST,
        Arrangement::Beside { neighbour: Neighbour::Throws, first: false } => &layout::BROKEN_LAST,
        Arrangement::Beside { neighbour: Neighbour::Unimportable, first: true } => &layout::UNIMPORTABLE_FIRST,
        Arrangement::Beside { neighbour: Neighbour::Unimportable, first: false } => &layout::UNIMPORTABLE_LAST,
        Arrangement::Beside { neighbour: Neighbour::MissingFolder, .. } => &layout::MISSING_FOLDER,
        Arrangement::Beside { neighbour: Neighbour::MalformedPackage, .. } => &layout::MALFORMED_PACKAGE,
    }
}

fn all_layouts(setup: &Setup, families: &[Family]) -> Vec<Layout> {
    families.iter().flat_map(|family| layouts(setup, *family)).collect()
}

impl<'a> Judge<'a> {
    pub(super) fn layouts(&self, host: &'a HostVersion, units: &[Unit<'a>]) -> Option<()> {
        let (families, configs): (Vec<_>, Vec<_>) = units
            .iter()
            .filter_map(|it| if let Unit::Layouts(family, config) = *it { Some((family, config)) } else { None })
            .unzip();
        let config = *configs.first()?;
        let row = |about: &'static About, outcome| Row {
            host: Some(host),
            selector: Family::of_check(about.id).map(|it| it.name().to_owned()),
            ..Row::new(Judged { about, outcome }, &config.name)
        };
        let skip_all = |outcome: Outcome| {
            layout::ALL
                .into_iter()
                .filter(|it| Family::of_check(it.id).is_some_and(|family| families.contains(&family)))
                .for_each(|it| self.record(row(it, outcome.clone())));
        };
        let whole = self.planner.setup(host, config, self.selection.depth());
        if whole.plugins.is_empty() {
            skip_all(
                config
                    .members
                    .first()
                    .map_or(Outcome::not_applicable("the configuration has no plugin"), |(name, _)| {
                        self.unpackaged(name)
                    }),
            );
            return None;
        }
        let Some(group) = self.group(&whole) else {
            self.batches(&whole, &all_layouts(&whole, &families))
                .into_iter()
                .filter(|_| !self.isolate)
                .for_each(|it| self.foresee(it));
            return None;
        };
        self.record_failures(&group, config);
        if let Some(blocker) = group.blocker(true) {
            skip_all(blocker);
            return None;
        }
        let reference = group.reference()?;
        let collides = reference.judged.iter().any(|it| it.about.id == NO_COLLISIONS.id && it.fails());
        let all = all_layouts(&group.setup, &families);
        let batches = if self.isolate {
            Vec::new()
        } else {
            self.batches(&group.setup, &all).into_iter().map(|it| self.need(it)).collect()
        };
        let (configured, mut position) = (group.setup.entries(), 0);
        for layout in &all {
            let is_order = matches!(layout.arrangement, Arrangement::Order(_));
            let judged = if layout.entries == configured {
                let single = Outcome::not_applicable("one plugin has only one order");
                Some((
                    if configured.len() > 1 { Outcome::pass("this is the configured order") } else { single },
                    reference.trial,
                ))
            } else {
                let batch = batches
                    .get(position / LAYOUTS_PER_HOST)
                    .map(|trial| trial.map(|it| (it, position % LAYOUTS_PER_HOST)));
                position += 1;
                if collides && is_order {
                    Some((Outcome::blocked_by(NO_COLLISIONS.id), reference.trial))
                } else {
                    self.layout(&group, layout, reference.visit()?, batch)
                }
            };
            let Some((outcome, trial)) = judged else { continue };
            let only = group.members.iter().exactly_one().ok().map(|it| it.entry.name.clone());
            let mut row = Row { trial: Some(trial), plugin: only, ..row(about(&layout.arrangement), outcome) };
            if let Arrangement::Order(names) = &layout.arrangement {
                row.id = format!(
                    "{}.{}",
                    row.id,
                    names.iter().map(|it| it.replace(|it: char| !it.is_alphanumeric(), "")).join("_")
                );
            }
            self.record(row);
        }
        Some(())
    }

    fn batches(&self, setup: &Setup, all: &[Layout]) -> Vec<Planned> {
        let configured = setup.entries();
        let others = all.iter().map(|it| it.entries.clone()).filter(|it| *it != configured).collect_vec();
        others
            .chunks(LAYOUTS_PER_HOST)
            .map(|lists| self.planner.arrangements(setup, "rearranged", lists.to_vec(), true))
            .collect()
    }

    /// `batch` is unset under `--isolate`, and `Some(None)` until its trial is done.
    fn layout(
        &self,
        group: &Group<'a>,
        layout: &Layout,
        reference: &VisitSeen,
        batch: Option<Option<(&'a Finished, usize)>>,
    ) -> Option<(Outcome, &'a Finished)> {
        let description = layout.arrangement.describe();
        let compare = |reference, trial: &'a Finished, visit_index| {
            let neighbour_fails = matches!(
                layout.arrangement,
                Arrangement::Beside { neighbour: Neighbour::Throws | Neighbour::Unimportable, .. }
            );
            let comparison = Comparison {
                arrangement: &description,
                members: &group.members,
                reference,
                seen: &trial.seen,
                visit_index,
                neighbour_fails,
            };
            (comparison.run(), trial)
        };
        if let Some(batch) = batch {
            let (trial, index) = batch?;
            if let passed @ (Outcome::Pass(_), _) = compare(reference, trial, index) {
                return Some(passed);
            }
        }
        let alone =
            |label: &str, entries| self.need(self.planner.arrangements(&group.setup, label, vec![entries], false));
        let trial = alone(&description, layout.entries.clone());
        let is_untuned = group.reference().is_some_and(|it| !it.trial.planned.trial.tuned);
        let reference = if is_untuned {
            reference
        } else {
            alone("as configured", group.setup.entries())?.seen.visits.first().unwrap_or(reference)
        };
        if let Some(cause) = &trial?.seen.not_started {
            self.lab_error(group.setup.host, cause.clone());
            return Some((Outcome::Skip(crate::report::SkipKind::Lab, cause.clone()), trial?));
        }
        Some(compare(reference, trial?, 0))
    }
}
