//! Joins the facts of a run's shards. Shards that are missing or do not belong together become lab errors.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::overview::Grade;
use super::{
    Change, CheckResult, Comparison, Counts, Coverage, Environment, Facts, Finding, IgnoreRecord, Requested, Status,
    Suite, SuiteMeta, Verdict,
};

pub fn merge(mut shards: Vec<Facts>) -> Facts {
    shards.sort_by_key(index);
    let Some(first) = shards.first() else {
        return Facts { lab_errors: vec!["there is no shard to merge".to_owned()], ..Facts::default() };
    };
    let union = |list: fn(&Facts) -> &Vec<String>| shards.iter().flat_map(list).unique().cloned().collect_vec();
    let started_at = shards.iter().map(|it| it.started_at).min().unwrap_or_default();
    let mut merged = Facts {
        environment: environment(first, &shards),
        started_at,
        finished_at: shards.iter().map(|it| it.finished_at).max().unwrap_or_default(),
        lab_errors: [gaps(&shards), mismatches(first, &shards), union(|it| &it.lab_errors)].concat(),
        changes: Change::merged(shards.iter().flat_map(|shard| &shard.changes)),
        comparisons: Comparison::merged(shards.iter().flat_map(|shard| &shard.comparisons)),
        host_differences: shards.iter().flat_map(|shard| shard.host_differences.clone()).collect(),
        security_warnings: union(|it| &it.security_warnings),
        limitations: union(|it| &it.limitations),
        notes: union(|it| &it.notes),
        v1_only: union(|facts| &facts.v1_only),
        ignores: ignores(first, &shards),
        suites: suites(&shards),
        inventory: (shards.iter().flat_map(|it| &it.inventory))
            // Where shards repeat an entry, the one that exercised the most is kept.
            .sorted_by_key(|it| std::cmp::Reverse(it.hooks.iter().filter(|hook| hook.fired).count()))
            .unique_by(|it| (&it.plugin, &it.host))
            .sorted_by_key(|it| (&it.plugin, &it.host))
            .cloned()
            .collect(),
        coverage: Coverage::merged(shards.iter().flat_map(|shard| &shard.coverage)),
        pictures: (shards.iter().flat_map(|it| &it.pictures))
            .unique_by(|it| (&it.plugin, &it.host, &it.screen.title))
            .cloned()
            .collect(),
        phases: Vec::new(),
        trials: Vec::new(),
    };
    for shard in &shards {
        let offset = u64::try_from(shard.started_at.duration_since(started_at).as_millis()).unwrap_or(0);
        merged.phases.extend(shard.phases.iter().cloned().update(|phase| {
            phase.name = format!("{} (shard {})", phase.name, index(shard));
            phase.start_ms += offset;
        }));
        merged.trials.extend(shard.trials.iter().cloned().update(|trial| trial.start_ms += offset));
    }
    merged.lab_errors.extend(nothing_tested(&merged));
    merged.suites.extend(stale_ignores(&merged));
    merged
}

/// Counted from 1, and 0 for a report that is no shard.
pub fn index(facts: &Facts) -> usize {
    facts.environment.requested.shard.map_or(0, |it| it.index)
}

fn gaps(shards: &[Facts]) -> Vec<String> {
    let counts = shards.iter().map(|it| it.environment.requested.shard.map(|it| it.count));
    let Ok(Some(count)) = { counts }.all_equal_value() else {
        return vec!["the reports are not shards of one run: each needs `--shard I/N` with the same N".to_owned()];
    };
    let found = shards.iter().map(index).counts();
    (1..=count)
        .filter_map(|index| match found.get(&index) {
            None => Some(format!("shard {index} of {count} is missing")),
            Some(1) => None,
            Some(_) => Some(format!("shard {index} of {count} is there more than once")),
        })
        .collect()
}

fn mismatches(first: &Facts, shards: &[Facts]) -> Vec<String> {
    let aspects = |facts: &Facts| {
        let Environment { lab_version, hosts, manifest, requested, plugins, .. } = &facts.environment;
        let sources = plugins.values().map(|it| (&it.name, &it.commit, it.dirty, &it.artifact.source_digest));
        let tarballs = plugins.values().map(|it| it.artifact.packed.as_ref().map(|packed| &packed.sha256));
        [
            ("version of lab-ci", format!("{lab_version:?}")),
            ("hosts", format!("{hosts:?}")),
            ("manifest", format!("{:?}", (&manifest.digest, &manifest.configs))),
            ("options", format!("{:?}", Requested { shard: None, ..requested.clone() })),
            ("plugin sources", format!("{:?}", sources.collect_vec())),
            ("packed tarballs (is the build reproducible?)", format!("{:?}", tarballs.collect_vec())),
        ]
    };
    let differences = |shard| {
        let pairs = aspects(shard).into_iter().zip(aspects(first)).filter(|(its, firsts)| its != firsts);
        pairs.map(move |((name, _), _)| format!("shards {} and {} differ in their {name}", index(first), index(shard)))
    };
    shards.iter().flat_map(differences).collect()
}

fn environment(first: &Facts, shards: &[Facts]) -> Environment {
    let mut environment = first.environment.clone();
    environment.requested.shard = None;
    for (name, plugin) in &mut environment.plugins {
        // Not every shard installs every plugin, and one damaged install must not hide behind an intact one.
        let copies = shards.iter().filter_map(|it| it.environment.plugins.get(name));
        let installs = copies.filter_map(|it| it.artifact.installed.as_ref());
        let packed = plugin.artifact.packed.as_ref().map(|it| &it.files_digest);
        let worst = installs.min_by_key(|it| it.differences.is_empty() && Some(&it.files_digest) == packed);
        plugin.artifact.installed = worst.cloned();
    }
    environment
}

fn ignores(first: &Facts, shards: &[Facts]) -> Vec<IgnoreRecord> {
    let matched =
        |position| shards.iter().filter_map(|it| it.ignores.get(position)).map(|it: &IgnoreRecord| it.matched).sum();
    first
        .ignores
        .iter()
        .enumerate()
        .map(|(position, it)| IgnoreRecord { matched: matched(position), ..it.clone() })
        .collect()
}

/// A check that several shards made, as packaging is, counts once: as the shard that found the worst has it.
fn suites(shards: &[Facts]) -> Vec<Suite> {
    let key = |suite: &str, it: &CheckResult| (suite.to_owned(), it.id.clone(), it.plugin.clone(), it.host.clone());
    let mut owners = HashMap::new();
    for (position, shard) in shards.iter().enumerate() {
        for (suite, result) in shard.results() {
            let claim = (Grade::of(result), position);
            owners.entry(key(suite, result)).and_modify(|owner| *owner = claim.min(*owner)).or_insert(claim);
        }
    }
    let mut suites = IndexMap::new();
    for (position, shard) in shards.iter().enumerate() {
        for suite in &shard.suites {
            let joined = suites.entry(&suite.suite).or_insert_with(|| Suite { results: Vec::new(), ..suite.clone() });
            joined.started_at = joined.started_at.min(suite.started_at);
            joined.finished_at = joined.finished_at.max(suite.finished_at);
            joined
                .results
                .extend(suite.results.iter().filter(|it| owners[&key(&suite.suite, it)].1 == position).cloned());
        }
    }
    suites.into_values().collect()
}

/// One shard may pass on packaging alone, but all of them together may not.
fn nothing_tested(merged: &Facts) -> Option<String> {
    let has_evidence =
        merged.results().any(|(_, it)| it.status == Status::Pass && it.host.is_some() && it.plugin.is_some());
    (merged.environment.requested.is_unfiltered() && merged.verdict() == Verdict::Pass && !has_evidence)
        .then(|| "no shard tested a plugin in a host".to_owned())
}

/// Only the whole run can tell that an entry matches nothing.
fn stale_ignores(merged: &Facts) -> Option<Suite> {
    const ID: &str = "manifest.stale-ignore";
    let strict = merged.environment.requested.strict;
    let result = |ignore: &IgnoreRecord| {
        let message = format!("the ignore entry for {} matched no finding", ignore.check);
        CheckResult {
            id: ID.to_owned(),
            check: ID.to_owned(),
            tier: "validate".to_owned(),
            status: if strict { Status::Fail } else { Status::Pass },
            duration_ms: 0,
            error: strict.then(|| message.clone()),
            detail: None,
            notes: None,
            plugin: ignore.plugin.clone(),
            host: None,
            skip_kind: None,
            finding: Some(Finding {
                is_new: None,
                message,
                remedy: "Remove the entry from the manifest.".to_owned(),
                reproduce: "lab-ci run".to_owned(),
                location: None,
                excerpt: None,
                screen: None,
                transcript: Vec::new(),
                scenario: None,
                declarations: Vec::new(),
                log: None,
                advisory: false,
            }),
        }
    };
    let results = merged.ignores.iter().filter(|it| it.matched == 0).map(result).collect_vec();
    let is_whole = merged.lab_errors.is_empty() && merged.environment.requested.is_unfiltered();
    (is_whole && !results.is_empty()).then(|| Suite {
        suite: "manifest/ignore".to_owned(),
        meta: SuiteMeta { tier: "validate".to_owned(), config: None },
        started_at: merged.finished_at,
        finished_at: merged.finished_at,
        counts: Counts::default(),
        results,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples::{self, failed, passed};
    use crate::report::{Artifact, Report, Shard};

    fn shard(index: usize) -> Facts {
        let mut facts = samples::facts(vec![passed(&format!("runtime.{index}"))]);
        facts.suites.push(samples::suite("package-inspection/artifacts", vec![passed("package.notes.pack")]));
        facts.environment.requested.shard = Some(Shard { index, count: 2 });
        facts
    }

    fn packaging_only(index: usize) -> Facts {
        let mut facts = shard(index);
        facts.suites.remove(0);
        facts.suites[0].results[0].host = None;
        facts
    }

    fn with_second(edit: impl FnOnce(&mut Facts)) -> Report {
        let mut second = shard(2);
        edit(&mut second);
        Report::new(merge(vec![second, shard(1)]))
    }

    fn artifact(facts: &mut Facts) -> &mut Artifact {
        &mut facts.environment.plugins.get_mut("notes").unwrap().artifact
    }

    #[test]
    fn what_every_shard_repeats_counts_once() {
        let report = with_second(|_| {});
        let ids = report.facts.results().map(|(_, it)| it.id.as_str()).collect_vec();
        assert_eq!(ids, ["runtime.1", "runtime.2", "package.notes.pack"]);
        assert_eq!((report.verdict, report.facts.inventory.len()), (Verdict::Pass, 1));
        assert_eq!(report.facts.environment.requested.shard, None);
    }

    #[test]
    fn what_only_one_shard_found_is_kept() {
        assert_eq!(with_second(|it| it.suites[1].results[0] = failed("package.notes.pack", "")).verdict, Verdict::Fail);
        let mut damaged = with_second(|it| artifact(it).installed.as_mut().unwrap().differences.push("a.js".into()));
        assert_eq!(artifact(&mut damaged.facts).installed.as_ref().unwrap().differences, ["a.js"]);
        assert!(artifact(&mut with_second(|it| artifact(it).installed = None).facts).installed.is_some());
    }

    #[test]
    fn code_has_run_if_any_shard_ran_it() {
        let covering = |index, coverage| Facts { coverage: vec![coverage], ..shard(index) };
        let (first, mut second) = (samples::coverage(&["save"]), samples::coverage(&["load"]));
        second.files.push(crate::report::FileCoverage { path: "src/lazy.js".into(), ..first.files[0].clone() });
        let merged = merge(vec![covering(1, first), covering(2, second)]).coverage;
        assert_eq!(merged[0].files[0], samples::coverage(&["save", "load"]).files[0]);
        assert_eq!((merged.len(), merged[0].functions.ran, merged[0].functions.total), (1, 3, 6));
    }

    #[test]
    fn shards_that_do_not_make_one_run_are_an_error() {
        let cases = [
            (Report::new(merge(vec![])), "no shard"),
            (Report::new(merge(vec![shard(1)])), "shard 2 of 2 is missing"),
            (Report::new(merge(vec![shard(1), shard(2), shard(2)])), "more than once"),
            (Report::new(merge(vec![packaging_only(1), packaging_only(2)])), "no shard tested a plugin"),
            (with_second(|it| it.environment.requested.shard = None), "not shards of one run"),
            (with_second(|it| it.environment.requested.shard = Some(Shard { index: 2, count: 3 })), "the same N"),
            (with_second(|it| it.environment.requested.tier = "smoke".into()), "their options"),
            (with_second(|it| it.environment.hosts[0].version = "2.3.0".into()), "their hosts"),
            (with_second(|it| it.environment.manifest.digest = Some("x".into())), "their manifest"),
            (with_second(|it| artifact(it).source_digest.clear()), "their plugin sources"),
            (with_second(|it| artifact(it).packed.as_mut().unwrap().sha256.clear()), "their packed tarballs"),
            (with_second(|it| it.lab_errors.push("no engine".into())), "no engine"),
        ];
        for (report, expected) in cases {
            assert_eq!(report.verdict, Verdict::Error);
            assert!(report.facts.lab_errors.concat().contains(expected), "{expected}: {:?}", report.facts.lab_errors);
        }
    }

    #[test]
    fn an_ignore_is_stale_only_if_no_shard_used_it() {
        let ignoring = |index, matched, strict| {
            let entry =
                |check: &str, matched| IgnoreRecord { check: check.into(), plugin: None, reason: "r".into(), matched };
            let mut facts = Facts { ignores: vec![entry("used", matched), entry("unused", 0)], ..shard(index) };
            facts.environment.requested.strict = strict;
            facts
        };
        let report = Report::new(merge(vec![ignoring(1, 0, false), ignoring(2, 1, false)]));
        let [warning] = &report.warnings[..] else { panic!("{:?}", report.warnings) };
        assert!(warning.result.id == "manifest.stale-ignore" && warning.message.contains("unused"));
        assert_eq!(merge(vec![ignoring(1, 0, true), ignoring(2, 1, true)]).verdict(), Verdict::Fail);
    }
}
