//! What changed between two reports.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::{CheckResult, Inventory, Report, ResultRef, Share, Status, wording};

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub regressed: Vec<ResultChange>,
    pub fixed: Vec<ResultChange>,
    pub still_failing: Vec<ResultChange>,
    /// Failed before and is now skipped or absent, which is no evidence of a fix.
    pub no_longer_checked: Vec<ResultChange>,
    pub new_warnings: Vec<ResultChange>,
    pub inventory: Vec<InventoryChange>,
    pub coverage: Vec<CoverageChange>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct ResultChange {
    #[serde(flatten)]
    pub result: ResultRef,
    pub message: String,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct InventoryChange {
    pub plugin: String,
    pub host: String,
    /// Such as `tool note_save`.
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct CoverageChange {
    pub plugin: String,
    pub functions: ShareChange,
    pub lines: ShareChange,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct ShareChange {
    pub old: Share,
    pub new: Share,
}

impl CoverageChange {
    /// It holds no untrusted text.
    pub fn figures(&self) -> String {
        let step = |change: &ShareChange| format!("{} → {}", wording::share(change.old), wording::share(change.new));
        format!("functions {}, lines {}", step(&self.functions), step(&self.lines))
    }
}

impl Diff {
    pub fn between(old: &Report, new: &Report) -> Diff {
        let key = |suite, result: &CheckResult, host: Option<&str>| {
            (suite, result.id.clone(), result.plugin.clone(), host.map(str::to_owned))
        };
        let before = old.facts.results().map(|(suite, it)| (key(suite, it, it.host.as_deref()), it)).into_group_map();
        let mut diff = Diff::default();
        let mut compared = BTreeSet::new();
        for (suite, result) in new.facts.results().filter(|(_, it)| it.status != Status::Skipped) {
            let key = key(suite, result, result.host.as_deref().map(|host| counterpart(host, old, new)));
            let earlier = before.get(&key).map_or(&[][..], Vec::as_slice);
            let warned_before = earlier.iter().any(|it| it.warning().is_some());
            match (earlier.iter().find(|it| is_failure(it)), is_failure(result)) {
                (None, true) => diff.regressed.push(change(suite, result, result)),
                (Some(_), true) => diff.still_failing.push(change(suite, result, result)),
                (Some(failure), false) => diff.fixed.push(change(suite, result, failure)),
                (None, false) => {}
            }
            if result.warning().is_some() && !is_failure(result) && !warned_before {
                diff.new_warnings.push(change(suite, result, result));
            }
            compared.insert(key);
        }
        diff.no_longer_checked = (old.facts.results())
            .filter(|(suite, it)| is_failure(it) && !compared.contains(&key(suite, it, it.host.as_deref())))
            .map(|(suite, it)| change(suite, it, it))
            .collect();
        diff.inventory = inventory_changes(old, new);
        diff.coverage = coverage_changes(old, new);
        diff
    }

    /// The lists of results that are not empty, each with its title.
    pub fn groups(&self) -> impl Iterator<Item = (&'static str, &[ResultChange])> {
        [
            ("Regressed", self.regressed.as_slice()),
            ("Fixed", &self.fixed),
            ("Still failing", &self.still_failing),
            ("Failed before, not checked now", &self.no_longer_checked),
            ("New warnings", &self.new_warnings),
        ]
        .into_iter()
        .filter(|(_, changes)| !changes.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        *self == Diff::default()
    }
}

/// A failure on an advisory host counts: watching for those is what a nightly comparison is for.
fn is_failure(result: &CheckResult) -> bool {
    result.status == Status::Fail || result.warning().is_some_and(|it| it.advisory)
}

fn change(suite: &str, result: &CheckResult, explained_by: &CheckResult) -> ResultChange {
    let CheckResult { id, plugin, host, .. } = result.clone();
    let message = explained_by.finding.as_ref().map(|it| it.message.clone()).unwrap_or_default();
    ResultChange { result: ResultRef { suite: suite.to_owned(), id, plugin, host }, message }
}

/// The old host to compare with: the same version, else one of the same major version, best the one that it replaced.
fn counterpart<'a>(host: &'a str, old: &'a Report, new: &Report) -> &'a str {
    let has = |report: &Report, version: &str| report.facts.environment.hosts.iter().any(|it| it.version == version);
    (old.facts.environment.hosts.iter().map(|it| it.version.as_str()))
        .filter(|version| version.split('.').next() == host.split('.').next())
        .max_by_key(|version| (*version == host, !has(new, version)))
        .unwrap_or(host)
}

/// A part of a run reaches less than the whole, so only runs of the same scope are compared.
fn coverage_changes(old: &Report, new: &Report) -> Vec<CoverageChange> {
    let [was, now] = [old, new].map(|report| {
        let requested = &report.facts.environment.requested;
        (requested.is_full_tier(), &requested.config, &requested.suite, requested.shard)
    });
    if was != now {
        return Vec::new();
    }
    let mut changes = Vec::new();
    for now in &new.facts.coverage {
        let Some(was) = old.facts.coverage.iter().find(|was| was.plugin == now.plugin) else { continue };
        if (was.functions, was.lines) != (now.functions, now.lines) {
            changes.push(CoverageChange {
                plugin: now.plugin.clone(),
                functions: ShareChange { old: was.functions, new: now.functions },
                lines: ShareChange { old: was.lines, new: now.lines },
            });
        }
    }
    changes
}

/// What a run did not look at has not changed.
fn inventory_changes(old: &Report, new: &Report) -> Vec<InventoryChange> {
    let change = |of: &Inventory, earlier: BTreeSet<String>, current: BTreeSet<String>| {
        (earlier != current).then(|| InventoryChange {
            plugin: of.plugin.clone(),
            host: of.host.clone(),
            added: current.difference(&earlier).cloned().collect(),
            removed: earlier.difference(&current).cloned().collect(),
        })
    };
    let present = new.facts.inventory.iter().filter_map(|now| {
        let host = counterpart(&now.host, old, new);
        match old.facts.inventory.iter().find(|it| it.plugin == now.plugin && it.host == host) {
            Some(was) => {
                let with_hooks = records_hooks(old, was) && records_hooks(new, now);
                change(now, entries(was, with_hooks), entries(now, with_hooks))
            }
            None if lacks(old, &now.plugin) => change(now, BTreeSet::new(), entries(now, true)),
            None => None,
        }
    });
    let vanished = old.facts.inventory.iter().filter(|was| lacks(new, &was.plugin));
    present.chain(vanished.filter_map(|was| change(was, entries(was, true), BTreeSet::new()))).collect()
}

/// Whether the plugin is not in the manifest or did not load, as opposed to not having been selected.
fn lacks(report: &Report, plugin: &str) -> bool {
    let facts = &report.facts;
    let is_declared = facts.environment.manifest.plugins.iter().any(|it| it == plugin);
    let is_broken = facts.results().any(|(_, it)| {
        it.plugin.as_deref() == Some(plugin)
            && is_failure(it)
            && !["scenario", "extension"].iter().any(|own| it.check.starts_with(own))
    });
    facts.inventory.iter().all(|it| it.plugin != plugin) && (is_broken || !is_declared)
}

/// Tiers that send no prompt record none.
fn records_hooks(report: &Report, inventory: &Inventory) -> bool {
    !inventory.hooks.is_empty()
        || report.facts.environment.requested.is_full_tier() && report.facts.environment.requested.suite.is_none()
}

fn entries(inventory: &Inventory, with_hooks: bool) -> BTreeSet<String> {
    let lists = [
        ("command", &inventory.commands),
        ("agent", &inventory.agents),
        ("skill", &inventory.skills),
        ("MCP server", &inventory.mcp_servers),
        ("provider", &inventory.providers),
        ("auth method", &inventory.auth_methods),
    ];
    (lists.into_iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, name))))
        .chain(inventory.id.iter().map(|id| ("id", id)))
        .chain(inventory.tools.iter().map(|it| (if it.code_mode { "code-mode tool" } else { "tool" }, &it.id)))
        .chain(inventory.hooks.iter().filter(|_| with_hooks).map(|it| ("hook", &it.name)))
        .map(|(kind, name)| format!("{kind} {name}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::SkipKind;
    use crate::report::samples::{self, failed, passed, skipped, warned};

    fn titles(diff: &Diff) -> Vec<(&str, Vec<&str>)> {
        diff.groups()
            .map(|(title, changes)| (title, changes.iter().map(|it| it.result.id.as_str()).collect()))
            .collect()
    }

    #[test]
    fn sorts_each_kind_of_change() {
        let old = [passed("a"), failed("b", "x"), failed("c", "x"), failed("d", "x"), failed("e", "x"), passed("f")];
        let new = [failed("a", "x"), passed("b"), failed("c", "y"), skipped("d", SkipKind::Blocked), warned("f", "x")];
        let diff = Diff::between(&samples::report(old.into()), &samples::report(new.into()));
        let expected = [
            ("Regressed", vec!["a"]),
            ("Fixed", vec!["b"]),
            ("Still failing", vec!["c"]),
            ("Failed before, not checked now", vec!["d", "e"]),
            ("New warnings", vec!["f"]),
        ];
        assert_eq!(titles(&diff), expected);
    }

    #[test]
    fn a_new_host_is_compared_with_the_one_that_it_replaced() {
        let on = |host: &str| {
            let mut facts = samples::facts(vec![CheckResult { host: Some(host.into()), ..failed("a", "x") }]);
            facts.environment.hosts = vec![samples::host(host)];
            facts.inventory.clear();
            Report::new(facts)
        };
        assert_eq!(titles(&Diff::between(&on("2.1.2"), &on("2.2.5"))), [("Still failing", vec!["a"])]);
        assert_eq!(Diff::between(&on("1.19.5"), &on("2.2.5")).regressed.len(), 1);
    }

    #[test]
    fn an_advisory_failure_is_a_regression() {
        let mut advisory = warned("a", "x");
        advisory.finding.as_mut().unwrap().advisory = true;
        let diff = Diff::between(&samples::report(vec![passed("a")]), &samples::report(vec![advisory]));
        assert_eq!(titles(&diff), [("Regressed", vec!["a"])]);
    }

    #[test]
    fn a_partial_run_loses_nothing_that_it_did_not_look_at() {
        let mut whole = samples::report(vec![passed("a")]);
        whole.facts.environment.manifest.plugins = vec!["notes".into()];
        let mut smoke = whole.clone();
        smoke.facts.environment.requested.tier = "smoke".into();
        whole.facts.inventory[0].hooks = vec![crate::report::HookEntry { name: "session.prompt".into(), fired: true }];
        let mut scenarios = smoke.clone();
        scenarios.facts.inventory.clear();
        for partial in [&smoke, &scenarios] {
            assert!(Diff::between(&whole, partial).is_empty() && Diff::between(partial, &whole).is_empty());
        }
    }

    #[test]
    fn coverage_is_compared_between_runs_of_one_scope() {
        let covering = |ran: &[&str]| {
            let mut report = samples::report(vec![passed("a")]);
            report.facts.coverage.push(samples::coverage(ran));
            report
        };
        let (old, mut new) = (covering(&["save", "load"]), covering(&["save"]));
        assert!(Diff::between(&old, &old).is_empty());
        let figures = Diff::between(&old, &new).coverage[0].figures();
        assert!(figures.starts_with("functions 66% (2 of 3) → 33% (1 of 3), lines"), "{figures}");
        new.facts.environment.requested.suite = Some("runtime".into());
        assert!(Diff::between(&old, &new).is_empty());
    }

    #[test]
    fn lists_inventory_changes() {
        let old = samples::report(vec![passed("a")]);
        let mut new = old.clone();
        assert!(Diff::between(&old, &new).is_empty());
        new.facts.inventory[0].tools[0].id = "note_add".into();
        let change = &Diff::between(&old, &new).inventory[0];
        assert_eq!(
            (change.added.join(","), change.removed.join(",")),
            ("tool note_add".into(), "tool note_save".into())
        );
        new.facts.inventory.clear();
        assert!(Diff::between(&old, &new).inventory[0].removed.contains(&"tool note_save".to_owned()));
    }
}
