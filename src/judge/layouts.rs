//! Judges load orders and broken neighbours: many on one tuned host, and any that differs again on its own.

use std::rc::Rc;

use itertools::Itertools;

use super::configs::Group;
use super::confirm::{Inquiry, Tried};
use super::{Finished, Judge, MissingTrials, Row, Settled, Verdicts};
use crate::checks::layout::{self, Comparison};
use crate::checks::{About, Family, Judged, Judgement, NO_COLLISIONS, registry};
use crate::host::HostVersion;
use crate::plan::layouts::{Arrangement, Layout, layouts};
use crate::plan::selection::Unit;
use crate::plan::{Planned, Setup};
use crate::protocol::rig::Entry;
use crate::report::SkipKind;
use crate::trace::Trace;
use crate::trace::visit::VisitSeen;

/// Enough to pay for a host's start, and few enough to spread over the sandboxes.
const LAYOUTS_PER_HOST: usize = 10;

fn about(arrangement: &Arrangement) -> &'static About {
    match arrangement {
        Arrangement::Order(_) => &layout::ORDER,
        Arrangement::Duplicate => &layout::DUPLICATE_ENTRY,
        Arrangement::Beside(beside) => &beside.about,
    }
}

fn all_layouts(setup: &Setup, families: &[Family]) -> Vec<Layout> {
    families.iter().flat_map(|family| layouts(setup, *family)).collect()
}

/// The plugin lists of the first pass, each once.
fn shared_lists(setup: &Setup, all: &[Layout]) -> Vec<Vec<Entry>> {
    let mut lists = vec![setup.entries()];
    for list in all.iter().map(|layout| layout.crowded(all)) {
        if !lists.contains(&list) {
            lists.push(list);
        }
    }
    lists.split_off(1)
}

impl Judge<'_> {
    pub(super) fn layouts(&self, host: &HostVersion, units: &[Unit]) -> Settled<Verdicts> {
        let selected = units.iter().filter_map(|unit| match *unit {
            Unit::Layouts(family, config) => Some((family, config)),
            _ => None,
        });
        let (families, configs): (Vec<_>, Vec<_>) = selected.unzip();
        let Some(config) = configs.first() else { return Ok(Verdicts::default()) };
        let row = |about: &'static About, outcome| Row {
            selector: Some(about.family.name().to_owned()),
            ..Row::new(Judged { about, outcome }, &config.name).on(host)
        };
        let skip_all = |outcome: Judgement| {
            let abouts = registry::all().filter(|about| families.contains(&about.family));
            abouts.map(|about| row(about, outcome.clone())).collect_vec()
        };
        let whole = self.planner.setup(host, config, self.selection.depth());
        if whole.plugins.is_empty() {
            let left_out = config.members.first().map(|(name, _)| self.left_out(name, host));
            return Ok(
                skip_all(left_out.unwrap_or(Judgement::not_applicable("the configuration has no plugin"))).into()
            );
        }
        if whole.plugins.iter().all(|plugin| plugin.local_file.is_some()) {
            return Ok(skip_all(Judgement::not_applicable(
                "a file in `.opencode` has no place in the user's plugin list",
            ))
            .into());
        }
        let group = self.group(&whole).map_err(|needs| {
            // A plugin that does not load costs no further trials.
            let is_worth_it = !self.isolate && whole.plugins.iter().all(|plugin| self.has_loaded(&plugin.name, host));
            needs.and_likely(if is_worth_it {
                self.batches(&whole, &all_layouts(&whole, &families))
            } else {
                Vec::new()
            })
        })?;
        let mut verdicts = self.failures_of(&group, config);
        let reference = group.reference().and_then(|assessment| Some((assessment, assessment.visit()?)));
        let (None, Some((reference, usual))) = (group.blocker(true), reference) else {
            verdicts.rows.extend(skip_all(group.blocker(true).unwrap_or(Judgement::Blocked)));
            return Ok(verdicts);
        };
        let collides = reference.judged.iter().any(|it| it.about.id == NO_COLLISIONS.id && it.fails());
        let (all, configured) = (all_layouts(&group.setup, &families), group.setup.entries());
        let batches = if self.isolate { Vec::new() } else { self.batches(&group.setup, &all) };
        let batches = MissingTrials::of_all(batches.into_iter().map(|batch| self.need(batch)))?;
        let outcomes = all.iter().map(|layout| {
            if layout.entries == configured {
                let single = Judgement::not_applicable("one plugin has only one order");
                return Ok((
                    if configured.len() > 1 { Judgement::pass("this is the configured order") } else { single },
                    reference.trial.clone(),
                ));
            }
            if collides && matches!(layout.arrangement, Arrangement::Order(_)) {
                return Ok((Judgement::blocked_by(NO_COLLISIONS.id), reference.trial.clone()));
            }
            let list = layout.crowded(&all);
            let place = batches.iter().find_map(|batch| {
                Some((batch, batch.planned.trial.visits.iter().position(|visit| visit.entries == list)?))
            });
            self.layout(&group, layout, usual, place)
        });
        let only = group.setup.plugins.iter().exactly_one().ok().map(|plugin| plugin.name.as_str());
        for (layout, (outcome, trial)) in all.iter().zip(MissingTrials::of_all(outcomes)?) {
            verdicts.lab_errors.extend(trial.seen.not_started().cloned().map(|cause| (host.clone(), cause)));
            let mut row = row(about(&layout.arrangement), outcome).of(only).seen_in(&trial);
            if let Arrangement::Order(names) = &layout.arrangement {
                row.id += &format!(
                    ".{}",
                    names.iter().map(|name| name.replace(|it: char| !it.is_alphanumeric(), "")).join("_")
                );
            }
            verdicts.rows.push(row);
        }
        Ok(verdicts)
    }

    fn has_loaded(&self, plugin: &str, host: &HostVersion) -> bool {
        let on_host = self.done().filter(|finished| finished.planned.trial.host == *host);
        on_host
            .flat_map(|finished| finished.seen.visits.first())
            .any(|visit| visit.is_open() && visit.is_active(plugin))
    }

    fn batches(&self, setup: &Setup, all: &[Layout]) -> Vec<Planned> {
        shared_lists(setup, all)
            .chunks(LAYOUTS_PER_HOST)
            .map(|lists| self.planner.arrangements(setup, "rearranged", lists.to_vec(), true))
            .collect()
    }

    /// `shared` is the trial that has this layout among others, and its visit there. `--isolate` has no such trial.
    fn layout(
        &self,
        group: &Group,
        layout: &Layout,
        reference: &VisitSeen,
        shared: Option<(&Rc<Finished>, usize)>,
    ) -> Settled<(Judgement, Rc<Finished>)> {
        let (description, members, about) =
            (layout.arrangement.describe(), self.members_of(group), about(&layout.arrangement));
        let failing = if let Arrangement::Beside(beside) = layout.arrangement {
            Some(beside.neighbour).filter(|neighbour| neighbour.is_a_package())
        } else {
            None
        };
        let alone = |label: &str, entries| self.planner.arrangements(&group.setup, label, vec![entries], false);
        let checks = |trial: &Finished, usual: &Trace| {
            let visit_index = shared.filter(|_| trial.planned.trial.tuned).map_or(0, |(_, index)| index);
            let reference = usual.visits.first().unwrap_or(reference);
            let comparison = Comparison {
                arrangement: &description,
                members: &members,
                reference,
                seen: &trial.seen,
                visit_index,
                failing,
            };
            Ok(Judged { about, outcome: comparison.run() }.into())
        };
        let is_a_skip = |tried: &Tried| {
            tried.results.clone().conclude().iter().any(|judged| matches!(judged.outcome, Judgement::Skip(..)))
        };
        let mut confirmed = self.confirm(&Inquiry {
            first_pass: Vec::from_iter(shared.map(|(batch, _)| batch.planned.clone())),
            replays: &|_| vec![alone(&description, layout.entries.clone())],
            control_of: &|trial| (!trial.tuned).then(|| alone("as configured", group.setup.entries())),
            checks: &checks,
            insists: &|first| first.iter().any(is_a_skip),
            shares_host: true,
        })?;
        Ok(match confirmed.judged.pop() {
            Some(judged) => (judged.outcome.clone(), confirmed.trial_of(&judged).clone()),
            None => (Judgement::Skip(SkipKind::Lab, confirmed.lab_error.unwrap_or_default()), confirmed.trial),
        })
    }
}
