//! What every rendering shows first: the headline, the plugin-by-host grid and the findings.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{CheckResult, Counts, Finding, Inventory, Report, SkipKind, Status, Verdict, reach, wording};

/// The verdict in a few words. It holds no untrusted text.
pub fn headline(report: &Report) -> String {
    let verdict = match report.verdict {
        Verdict::Pass if report.summary.warnings > 0 => {
            format!("Passed with {}", wording::counted(report.summary.warnings, "warning"))
        }
        Verdict::Pass => "Passed".to_owned(),
        Verdict::Fail => format!("Failed {}", wording::counted(report.summary.counts.fail, "check")),
        Verdict::Error if report.facts.lab_errors.is_empty() => "Nothing was tested".to_owned(),
        Verdict::Error => "The lab could not finish".to_owned(),
    };
    let verdict = match (report.facts.v1_only.len(), report.facts.environment.plugins.len()) {
        (0, _) => verdict,
        (some, all) if some < all => format!("{verdict}, with {some} of {all} plugins for OpenCode 1.x only"),
        _ => format!("{verdict}, for OpenCode 1.x only"),
    };
    match report.facts.environment.requested.shard {
        Some(shard) => format!("{verdict} (shard {} of {})", shard.index, shard.count),
        None => verdict,
    }
}

pub fn tally(report: &Report) -> String {
    let Counts { pass, fail, skipped } = report.summary.counts;
    let (duration, reach) = (wording::duration(report.duration_ms), reach::brief(&report.facts));
    let changes = match report.facts.changes.len() {
        0 => String::new(),
        count => format!("{} of behaviour; ", wording::counted(count, "change")),
    };
    format!("{changes}{pass} passed, {fail} failed, {skipped} skipped in {duration}; {reach}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Failed,
    Warned,
    Passed,
    Untested,
}

impl Grade {
    pub fn of(result: &CheckResult) -> Grade {
        match result.status {
            Status::Fail => Grade::Failed,
            Status::Pass if result.finding.is_some() => Grade::Warned,
            Status::Pass => Grade::Passed,
            Status::Skipped => Grade::Untested,
        }
    }

    pub fn of_run(report: &Report) -> Grade {
        match report.verdict {
            Verdict::Fail | Verdict::Error => Grade::Failed,
            Verdict::Pass if report.summary.warnings > 0 => Grade::Warned,
            Verdict::Pass => Grade::Passed,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Grade::Failed => "failed",
            Grade::Warned => "warned",
            Grade::Passed => "passed",
            Grade::Untested => "skipped",
        }
    }
}

pub struct Grid<'a> {
    /// `None` is the column of results that hold for every host.
    pub hosts: Vec<Option<&'a str>>,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    /// `None` is the row of results about no single plugin.
    pub plugin: Option<&'a str>,
    pub cells: Vec<Cell>,
}

/// The worst outcome among some results, and how many have it.
pub struct Cell {
    pub outcome: Grade,
    pub count: usize,
}

impl Cell {
    pub fn label(&self) -> String {
        if self.count == 0 { "no checks".to_owned() } else { format!("{} {}", self.count, self.outcome.word()) }
    }
}

pub const SHARED_ROW: &str = "Host and combinations";
pub const PACKAGE_COLUMN: &str = "Package";

pub fn grid(report: &Report) -> Grid<'_> {
    let environment = &report.facts.environment;
    let results = || report.facts.results().map(|(_, result)| result);
    let outcomes = results().map(|it| ((it.plugin.as_deref(), it.host.as_deref()), Grade::of(it))).into_group_map();
    let hosts: Vec<_> = (environment.hosts.iter().map(|it| Some(it.version.as_str())))
        .chain(results().map(|it| it.host.as_deref()))
        .unique()
        .sorted_by_key(Option::is_some)
        .collect();
    let cell = |plugin, host| {
        let outcomes = outcomes.get(&(plugin, host)).map_or(&[][..], Vec::as_slice);
        let outcome = outcomes.iter().copied().min().unwrap_or(Grade::Untested);
        Cell { outcome, count: outcomes.iter().filter(|it| **it == outcome).count() }
    };
    let rows = (environment.plugins.keys().map(|it| Some(it.as_str())))
        .chain(results().map(|it| it.plugin.as_deref()))
        .unique()
        .sorted_by_key(Option::is_none)
        .map(|plugin| Row { plugin, cells: hosts.iter().map(|host| cell(plugin, *host)).collect() })
        .collect();
    Grid { hosts, rows }
}

pub fn is_advisory(report: &Report, host: &str) -> bool {
    report.facts.environment.hosts.iter().any(|it| it.advisory && it.version == host)
}

/// One finding, however many hosts and suites showed it.
pub struct Problem<'a> {
    pub outcome: Grade,
    pub result: &'a CheckResult,
    pub finding: &'a Finding,
    pub hosts: Vec<&'a str>,
    pub suites: Vec<&'a str>,
}

/// Failures first, then warnings.
pub fn problems(report: &Report) -> Vec<Problem<'_>> {
    let mut problems = IndexMap::new();
    for (suite, result) in report.facts.results() {
        let Some(finding) = result.failure().or(result.warning()) else { continue };
        let outcome = Grade::of(result);
        let problem = problems
            .entry((outcome.word(), &result.id, &result.plugin, &finding.message))
            .or_insert(Problem { outcome, result, finding, hosts: Vec::new(), suites: Vec::new() });
        problem.hosts.extend(result.host.as_deref().filter(|host| !problem.hosts.contains(host)));
        problem.suites.extend(Some(suite).filter(|suite| !problem.suites.contains(suite)));
    }
    problems.into_values().sorted_by_key(|it| it.outcome).collect()
}

/// The skips that a reader must know of: ignored findings, and checks that the lab could not make.
pub fn notable_skips(report: &Report) -> Vec<(&str, &str)> {
    (report.facts.results())
        .filter(|(_, it)| matches!(it.skip_kind, Some(SkipKind::Lab | SkipKind::Ignored)))
        .map(|(_, it)| (it.id.as_str(), it.notes.as_deref().unwrap_or_default()))
        .unique()
        .collect()
}

/// What one plugin does that its maintainer should recognise, and that is no finding.
pub struct Listing<'a> {
    pub plugin: &'a str,
    /// Each a label and its entries, which are untrusted text.
    pub lines: Vec<(&'static str, Vec<&'a str>)>,
}

/// Over all hosts. A plugin with nothing to list is left out.
pub fn listings(report: &Report) -> Vec<Listing<'_>> {
    let inventories = &report.facts.inventory;
    let listing = |plugin| {
        let all = |entries: fn(&Inventory) -> &Vec<String>| {
            let own = inventories.iter().filter(move |inventory| inventory.plugin == plugin);
            own.flat_map(entries).map(String::as_str).unique()
        };
        let mut lines = vec![
            ("calls", all(|inventory| &inventory.hosts).collect_vec()),
            ("keeps state in", all(|inventory| &inventory.keeps_state_in).collect()),
            ("went without the program", all(|inventory| &inventory.missing_programs).collect()),
            ("sets for shell commands", all(|inventory| &inventory.shell_variables).collect()),
            (
                "showed the error",
                all(|inventory| &inventory.toasts).filter_map(|toast| toast.strip_prefix("error: ")).collect(),
            ),
        ];
        lines.retain(|(_, entries)| !entries.is_empty());
        (!lines.is_empty()).then_some(Listing { plugin, lines })
    };
    inventories.iter().map(|inventory| inventory.plugin.as_str()).unique().filter_map(listing).collect()
}

/// What a plugin registered, by kind. Kinds with no entry are left out.
pub fn registered(inventory: &Inventory) -> Vec<(&'static str, Vec<&str>)> {
    fn names(list: &[String]) -> Vec<&str> {
        list.iter().map(String::as_str).collect()
    }
    let tools = |code_mode| inventory.tools.iter().filter(move |it| it.code_mode == code_mode).map(|it| it.id.as_str());
    let hooks = |fired| inventory.hooks.iter().filter(move |it| it.fired == fired).map(|it| it.name.as_str());
    let mut kinds = vec![
        ("Plugin id", inventory.id.as_deref().into_iter().collect()),
        ("Tools", tools(false).collect()),
        ("Code-mode tools", tools(true).collect()),
        ("Commands", names(&inventory.commands)),
        ("Agents", names(&inventory.agents)),
        ("Skills", names(&inventory.skills)),
        ("MCP servers", names(&inventory.mcp_servers)),
        ("Providers", names(&inventory.providers)),
        ("Auth methods", names(&inventory.auth_methods)),
        ("Hooks that fired", hooks(true).collect()),
        ("Hooks that did not fire", hooks(false).collect()),
        ("Toasts shown", names(&inventory.toasts)),
        ("Hosts called", names(&inventory.hosts)),
        ("State files", names(&inventory.state)),
        ("In V2, use", names(&inventory.in_v2)),
    ];
    if let Some(terminal) = &inventory.terminal {
        kinds.extend([
            ("Terminal slots", names(&terminal.slots)),
            ("Terminal routes", names(&terminal.routes)),
            ("Terminal commands", names(&terminal.commands)),
            ("Keys", names(&terminal.keys)),
        ]);
    }
    kinds.retain(|(_, entries): &(_, Vec<_>)| !entries.is_empty());
    kinds
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples;

    #[test]
    fn a_host_without_results_is_not_shown_as_passed() {
        let mut facts = samples::facts(vec![samples::passed("runtime.a"), samples::failed("runtime.b", "boom")]);
        facts.environment.hosts.push(samples::host("2.1.2"));
        let report = Report::new(facts);
        let labels: Vec<_> = grid(&report).rows[0].cells.iter().map(Cell::label).collect();
        assert_eq!(labels, ["1 failed", "no checks"]);
    }

    #[test]
    fn one_cause_on_two_hosts_is_one_problem_and_precedes_warnings() {
        let failure = samples::failed("runtime.b", "boom");
        let elsewhere = CheckResult { host: Some("2.1.2".into()), ..failure.clone() };
        let report = samples::report(vec![samples::warned("runtime.a", "hm"), failure, elsewhere]);
        let seen: Vec<_> = problems(&report).into_iter().map(|it| (it.outcome, it.hosts)).collect();
        assert_eq!(seen, [(Grade::Failed, vec!["2.2.5", "2.1.2"]), (Grade::Warned, vec!["2.2.5"])]);
    }
}
