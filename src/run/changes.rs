//! Turns differences into the report's changes: one for each cause, with the edits that had run by then.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::supplier::SandboxSupplier;
use crate::behaviour::EffectKind;
use crate::behaviour::compare::{Difference, Presence};
use crate::behaviour::script::Script;
use crate::judge::changes::{Against, Compared};
use crate::probes::edits::Edit;
use crate::report::{Change, Comparison, EditedPlace, Facts, Sign};

const SNAPSHOT: &str = "the snapshot";
const MOST_CHANGES: usize = 100;
const MOST_SIGNS: usize = 50;
const MOST_EDITS: usize = 3;
const MOST_UNREACHED: usize = 200;

/// Differences that share one of these have one cause.
#[derive(PartialEq)]
enum Clue<'a> {
    Words([BTreeSet<&'a str>; 2]),
    Tool(&'a str),
    /// In that action of that script one effect of this kind went and another came, as when a file is renamed.
    Replacement(&'a Script, usize, EffectKind),
    /// No other edit had run by then.
    OnlyEdit(usize),
}

/// `old` names the old version, and `gaps` say by plugin what was not compared with it.
pub fn describe(
    facts: &mut Facts,
    supplier: &SandboxSupplier,
    old: Option<&str>,
    all: &[Compared],
    gaps: &[(String, String)],
    has_snapshot: &dyn Fn(&str) -> bool,
) {
    for plugin in facts.environment.plugins.keys().cloned().collect_vec() {
        let against = |wanted: &Against| {
            all.iter().filter(|compared| compared.plugin == plugin && compared.against == *wanted).collect_vec()
        };
        let hosts_of =
            |compared: &[&Compared]| compared.iter().map(|compared| compared.host.to_string()).unique().collect();
        if let Some(old) = old {
            let compared = against(&Against::OldVersion);
            let hits: BTreeSet<u32> =
                compared.iter().flat_map(|compared| compared.first_hits.keys().copied()).collect();
            let edits = supplier.edits(&plugin, &hits);
            let place = |edit: &Edit| EditedPlace {
                file: supplier.path_in_repository(&plugin, &edit.path),
                line: edit.line,
                function: edit.function.clone(),
            };
            let unreached = edits.iter().filter(|edit| edit.points.iter().all(|point| !hits.contains(point)));
            facts.changes.extend(grouped(&compared, old, &edits, &place));
            facts.comparisons.push(Comparison {
                plugin: plugin.clone(),
                against: old.to_owned(),
                hosts: hosts_of(&compared),
                gaps: gaps
                    .iter()
                    .filter(|(name, _)| *name == plugin)
                    .map(|(_, why)| why.clone())
                    .chain(gaps_of(&compared))
                    .unique()
                    .collect(),
                unreached: unreached.map(place).take(MOST_UNREACHED).collect(),
            });
        }
        let without_edits =
            |compared: &[&Compared], label: &str| grouped(compared, label, &[], &|_| unreachable!("there are none"));
        let compared = against(&Against::Snapshot);
        let is_of_another_host =
            all.iter().any(|compared| compared.plugin == plugin && compared.against != Against::OldVersion);
        if !compared.is_empty() || has_snapshot(&plugin) && !is_of_another_host {
            let is_told = |change: &Change| {
                facts.changes.iter().any(|known| {
                    known.plugin == plugin && known.also.iter().chain([&known.first]).any(|sign| *sign == change.first)
                })
            };
            let untold = without_edits(&compared, SNAPSHOT).into_iter().filter(|change| !is_told(change)).collect_vec();
            facts.changes.extend(untold);
            let (gaps, unreached) = (gaps_of(&compared), Vec::new());
            facts.comparisons.push(Comparison {
                plugin: plugin.clone(),
                against: SNAPSHOT.to_owned(),
                hosts: hosts_of(&compared),
                gaps,
                unreached,
            });
        }
        for host in all.iter().filter_map(crate::pick!(Compared { against: Against::Host(host), .. } => host)).unique()
        {
            facts
                .host_differences
                .extend(without_edits(&against(&Against::Host(host.clone())), &format!("OpenCode {host}")));
        }
    }
}

fn gaps_of(all: &[&Compared]) -> Vec<String> {
    all.iter()
        .flat_map(|compared| compared.gaps.iter().map(|gap| format!("on OpenCode {}, {gap}", compared.host)))
        .unique()
        .collect()
}

fn grouped(all: &[&Compared], against: &str, edits: &[Edit], place: &dyn Fn(&Edit) -> EditedPlace) -> Vec<Change> {
    let mut groups: Vec<(Vec<Clue>, Change)> = Vec::new();
    for (compared, difference) in
        all.iter().flat_map(|compared| compared.differences.iter().map(move |difference| (compared, difference)))
    {
        let ran = edits_run_before(difference, compared, edits);
        let only_edit = ran.iter().exactly_one().ok().filter(|index| !edits[**index].is_wide);
        let clues = [
            Some(Clue::Words(difference.essence())),
            difference.tool().map(Clue::Tool),
            is_replaced(difference, compared).then_some(Clue::Replacement(
                &compared.script,
                difference.moment,
                difference.kind,
            )),
            only_edit.copied().map(Clue::OnlyEdit),
        ];
        let (clues, host) = (clues.into_iter().flatten().collect_vec(), compared.host.to_string());
        let sign = Sign {
            action: compared.script.occasion(difference.moment),
            summary: difference.summary(),
            diff: difference.shown(),
        };
        match groups.iter_mut().find(|(known, _)| clues.iter().any(|clue| known.contains(clue))) {
            Some((known, change)) => {
                known.extend(clues);
                change.hosts.extend(Some(host).filter(|host| !change.hosts.contains(host)));
                let is_new = sign != change.first && !change.also.contains(&sign) && change.also.len() < MOST_SIGNS;
                change.also.extend(is_new.then_some(sign));
            }
            None => {
                let (plugin, against) = (compared.plugin.clone(), against.to_owned());
                let edits = ran.iter().take(MOST_EDITS).map(|index| place(&edits[*index])).collect();
                groups
                    .push((clues, Change { plugin, hosts: vec![host], against, first: sign, also: Vec::new(), edits }));
            }
        }
    }
    groups.into_iter().map(|(_, change)| change).take(MOST_CHANGES).collect()
}

fn is_replaced(difference: &Difference, compared: &Compared) -> bool {
    let alike =
        compared.differences.iter().filter(|other| (other.moment, other.kind) == (difference.moment, difference.kind));
    alike.map(|other| other.presence).eq([Presence::Gone, Presence::New])
}

/// Their indexes, the latest to have run first.
fn edits_run_before(difference: &Difference, compared: &Compared, edits: &[Edit]) -> Vec<usize> {
    let first_run = |edit: &Edit| edit.points.iter().filter_map(|point| compared.first_hits.get(point)).min().copied();
    let ran = edits.iter().enumerate().filter_map(|(index, edit)| Some((first_run(edit)?, index)));
    let by_then = ran.filter(|(moment, _)| *moment <= difference.moment);
    by_then.sorted_by_key(|(moment, _)| std::cmp::Reverse(*moment)).map(|(_, index)| index).collect()
}
