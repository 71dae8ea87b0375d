//! Turns verdicts into the report's results: one finding for each cause, then the ignore list, advisory hosts and `--strict`.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Row;
use crate::build::Built;
use crate::checks::authored::STALE_IGNORE;
use crate::checks::{Family, Issue, Judged, Judgement, Severity};
use crate::manifest::{Ignore, Manifest};
use crate::report::{
    CheckResult, Excerpt, Finding, HostInfo, IgnoreRecord, Location, SkipKind, Status, Suite, SuiteMeta,
};
use crate::text::shell_word;

const MOST_ISSUES_SHOWN: usize = 6;
const MOST_DECLARATIONS: usize = 50;

pub struct Policy<'a> {
    pub manifest: &'a Manifest,
    pub built: &'a BTreeMap<String, Built>,
    pub hosts: &'a [HostInfo],
    pub strict: bool,
    /// Only a run of everything can tell that an ignore is stale.
    pub is_whole: bool,
    /// The command line that selects the same plugins.
    pub command: &'a str,
    /// The argument of `--against`.
    pub against: Option<&'a str>,
    pub started_at: Timestamp,
    /// Set if old versions were tested too.
    pub earlier: Option<&'a EarlierFindings>,
    /// Gives the place of a plugin's issue in its sources. The flag is set for an issue of packaging.
    pub locate: &'a dyn Fn(&str, &Issue, bool) -> FindingSource,
}

/// What the old versions were found to do.
#[derive(Default)]
pub struct EarlierFindings {
    /// The plugins whose old version was tested.
    pub plugins: HashSet<String>,
    /// By host, plugin and cause.
    issues: HashSet<(Option<String>, Option<String>, String)>,
}

fn cause_in_any_version(row: &Row, issue: &Issue) -> (Option<String>, Option<String>, String) {
    // A line may have moved, and a measure may differ.
    let first_line = issue.key.lines().next().unwrap_or_default();
    let cause = format!("{} {}", row.id, crate::causes::display::normalised(first_line));
    (row.host.as_ref().map(ToString::to_string), issue.plugin.clone().or(row.plugin.clone()), cause)
}

impl EarlierFindings {
    pub fn new(plugins: HashSet<String>, rows: &[Row]) -> EarlierFindings {
        let issues =
            rows.iter().flat_map(|row| row.outcome.issues().iter().map(move |issue| cause_in_any_version(row, issue)));
        EarlierFindings { plugins, issues: issues.collect() }
    }

    fn is_new(&self, row: &Row, issues: &[&&Issue]) -> Option<bool> {
        let causes = issues.iter().map(|issue| cause_in_any_version(row, issue)).collect_vec();
        let was_tested =
            causes.iter().all(|(_, plugin, _)| plugin.as_ref().is_some_and(|plugin| self.plugins.contains(plugin)));
        let is_comparable =
            was_tested && !matches!(row.about.family, Family::Changes | Family::Manifest | Family::Online);
        is_comparable.then(|| causes.iter().any(|cause| !self.issues.contains(cause)))
    }
}

#[derive(Default)]
pub struct FindingSource {
    pub location: Option<Location>,
    pub excerpt: Option<Excerpt>,
}

struct Tally<'a> {
    policy: &'a Policy<'a>,
    ignores: Vec<IgnoreRecord>,
    /// By host, plugin and cause: the result that reports it.
    reported: HashMap<(Option<String>, Option<String>, String), String>,
}

impl Policy<'_> {
    pub fn apply(&self, rows: Vec<Row>) -> (Vec<Suite>, Vec<IgnoreRecord>) {
        let record = |it: &Ignore| IgnoreRecord {
            check: it.check.clone(),
            plugin: it.plugin.clone(),
            reason: it.reason.clone(),
            matched: 0,
        };
        let mut tally = Tally {
            policy: self,
            ignores: self.manifest.ignore.iter().map(record).collect(),
            reported: HashMap::new(),
        };
        let mut suites = IndexMap::new();
        rows.into_iter().for_each(|row| self.add(&mut suites, &row, tally.results(&row)));
        for (index, ignore) in
            tally.ignores.clone().into_iter().enumerate().filter(|(_, it)| it.matched == 0 && self.is_whole)
        {
            let outcome = Issue::warn(format!("the ignore entry for {} matched no finding", ignore.check)).into();
            let location = self
                .manifest
                .origin
                .as_ref()
                .map(|it| Location { file: it.path.display().to_string(), line: it.ignore_lines[index] });
            let row = Row { location, plugin: ignore.plugin, ..Row::new(Judged { about: &STALE_IGNORE, outcome }, "") };
            self.add(&mut suites, &row, tally.results(&row));
        }
        suites.values_mut().for_each(drop_repeats);
        (suites.into_values().collect(), tally.ignores)
    }

    fn add(&self, suites: &mut IndexMap<String, Suite>, row: &Row, results: Vec<CheckResult>) {
        let at = |ms: u64| self.started_at + SignedDuration::from_millis(ms as i64);
        let (start, end) = row.trial.as_ref().map_or((0, 0), |it| (it.start_ms, it.start_ms + it.duration_ms));
        let config = row.config.clone().filter(|_| row.about.family.is_per_config());
        let suite = suites.entry(row.suite.clone()).or_insert_with(|| Suite {
            suite: row.suite.clone(),
            meta: SuiteMeta { tier: row.about.family.tier().to_owned(), config },
            started_at: at(start),
            finished_at: at(end),
            counts: Default::default(),
            results: Vec::new(),
        });
        (suite.started_at, suite.finished_at) = (suite.started_at.min(at(start)), suite.finished_at.max(at(end)));
        suite.results.extend(results);
    }

    fn reproduce(&self, row: &Row) -> String {
        let host = row.host.as_ref().map(|host| format!(" --opencode {host}"));
        let config = row.config.as_ref().filter(|_| self.manifest.origin.is_some() || self.manifest.plugins.len() > 1);
        let config = config.map(|name| format!(" --config {}", shell_word(name)));
        let suite = row.selector.as_ref().map(|name| format!(" --suite {}", shell_word(name)));
        let online = (row.about.family == Family::Online).then(|| " --online".to_owned());
        let against = self
            .against
            .filter(|_| row.about.family == Family::Changes)
            .map(|old| format!(" --against {}", shell_word(old)));
        [Some(self.command.to_owned()), against, host, config, suite, online].into_iter().flatten().collect()
    }
}

/// Several configurations feed one suite. A result that says nothing new about its check is left out.
fn drop_repeats(suite: &mut Suite) {
    let key = |it: &CheckResult| (it.id.clone(), it.plugin.clone(), it.host.clone());
    let mut covered: HashSet<_> = suite.results.iter().filter(|it| it.finding.is_some()).map(key).collect();
    suite.results.retain(|it| {
        it.finding.is_some() || it.check == crate::checks::authored::EXTENSION.id || covered.insert(key(it))
    });
}

impl Tally<'_> {
    fn results(&mut self, row: &Row) -> Vec<CheckResult> {
        let base = CheckResult {
            id: row.id.clone(),
            check: row.about.id.to_owned(),
            tier: row.about.family.tier().to_owned(),
            status: Status::Pass,
            // Most checks share their trial with others, and take no time of their own.
            duration_ms: row.duration_ms.unwrap_or(0),
            error: None,
            detail: row.detail.clone(),
            notes: None,
            plugin: row.plugin.clone(),
            host: row.host.as_ref().map(ToString::to_string),
            skip_kind: None,
            finding: None,
        };
        match &row.outcome {
            Judgement::Pass(evidence) => vec![CheckResult {
                detail: row.detail.clone().or(Some(evidence.as_str().into()).filter(|_| !evidence.is_empty())),
                ..base
            }],
            Judgement::Skip(kind, reason) => vec![skipped(base, *kind, reason.clone())],
            Judgement::Found(issues) => {
                let by_plugin = issues.iter().into_group_map_by(|it| it.plugin.clone().or(row.plugin.clone()));
                let sorted = by_plugin.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
                sorted
                    .map(|(plugin, issues)| self.finding(row, CheckResult { plugin, ..base.clone() }, issues))
                    .collect()
            }
            Judgement::Blocked | Judgement::Absent => {
                vec![skipped(base, SkipKind::Lab, "the check was not reached".to_owned())]
            }
        }
    }

    fn finding(&mut self, row: &Row, base: CheckResult, issues: Vec<&Issue>) -> CheckResult {
        let policy = self.policy;
        let cause = |issue: &Issue| {
            (
                base.host.clone(),
                base.plugin.clone(),
                format!("{:?} {} {}", issue.severity, issue.key, row.location.as_ref().map_or(0, |it| it.line)),
            )
        };
        let new = issues
            .iter()
            .filter(|it| !self.reported.contains_key(&cause(it)))
            .sorted_by_key(|it| std::cmp::Reverse(it.severity))
            .collect_vec();
        let Some(worst) = new.first() else {
            let reason = format!("the same cause as {}", self.reported[&cause(issues[0])]);
            return skipped(base, SkipKind::Blocked, reason);
        };
        let more = (new.len() > MOST_ISSUES_SHOWN).then(|| format!("and {} more", new.len() - MOST_ISSUES_SHOWN));
        let message = crate::text::clip(
            &new.iter().take(MOST_ISSUES_SHOWN).map(|it| it.message.clone()).chain(more).join("\n"),
            4000,
        );
        let is_advisory = policy.hosts.iter().any(|it| it.advisory && Some(&it.version) == base.host.as_ref());
        let build_log = base
            .plugin
            .as_ref()
            .filter(|name| row.host.is_none() && policy.built.get(*name).is_some_and(|it| !it.log.is_empty()));
        let place = match (&row.location, &base.plugin) {
            (None, Some(plugin)) => (policy.locate)(plugin, worst, row.host.is_none()),
            (location, _) => FindingSource { location: location.clone(), excerpt: None },
        };
        let finding = Finding {
            message: message.clone(),
            remedy: worst.remedy.unwrap_or(row.about.remedy).to_owned(),
            reproduce: policy.reproduce(row),
            location: place.location,
            excerpt: place.excerpt,
            screen: worst.screen.clone(),
            transcript: worst.transcript.to_vec(),
            scenario: worst.scenario.clone(),
            declarations: new.iter().filter_map(|issue| issue.declaration.clone()).take(MOST_DECLARATIONS).collect(),
            log: row.trial.as_ref().map(|it| it.log.clone()).or(build_log.map(|name| build_log_path(name))),
            is_new: policy.earlier.and_then(|earlier| earlier.is_new(row, &new)),
            advisory: is_advisory && worst.severity == Severity::Fail,
        };
        if let Some(index) = row.ignore_entry(&policy.manifest.ignore, worst) {
            let ignore = &mut self.ignores[index];
            ignore.matched += 1;
            return skipped(
                CheckResult { finding: Some(finding), ..base },
                SkipKind::Ignored,
                format!("ignored: {}", ignore.reason),
            );
        }
        self.reported.extend(new.iter().map(|it| (cause(it), format!("{}:{}", row.suite, row.id))));
        let fails = !is_advisory && (worst.severity == Severity::Fail || policy.strict);
        CheckResult {
            status: if fails { Status::Fail } else { Status::Pass },
            error: fails.then_some(message),
            finding: Some(finding),
            ..base
        }
    }
}

impl Row {
    /// The place in the manifest's `ignore` list of the first entry that covers this issue of the row.
    fn ignore_entry(&self, entries: &[Ignore], issue: &Issue) -> Option<usize> {
        let plugin = issue.plugin.as_ref().or(self.plugin.as_ref());
        entries.iter().position(|entry| {
            (entry.check == self.about.id || entry.check == self.id)
                && (entry.plugin.is_none() || entry.plugin.as_ref() == plugin)
        })
    }

    pub fn heeded_issues(&self, entries: &[Ignore]) -> impl Iterator<Item = &Issue> {
        self.outcome.issues().iter().filter(move |issue| self.ignore_entry(entries, issue).is_none())
    }
}

pub fn build_log_path(plugin: &str) -> String {
    format!("logs/build-{plugin}.log")
}

fn skipped(base: CheckResult, kind: SkipKind, reason: String) -> CheckResult {
    CheckResult { status: Status::Skipped, skip_kind: Some(kind), notes: Some(reason), ..base }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignore_entry_covers_only_the_plugin_that_it_names() {
        let of = |plugin: &str| Issue { plugin: Some(plugin.to_owned()), ..Issue::fail(plugin) };
        let outcome = Judgement::Found(vec![of("one"), of("two"), Issue::fail("the row's own")]);
        let row = Row::new(Judged { about: &STALE_IGNORE, outcome }, "").of(Some("one"));
        let heeded = |plugin: Option<&str>| {
            let (check, plugin) = (STALE_IGNORE.id.to_owned(), plugin.map(str::to_owned));
            let entries = [Ignore { check, plugin, reason: "known".to_owned() }];
            row.heeded_issues(&entries).map(|issue| issue.message.clone()).collect_vec()
        };
        assert_eq!(heeded(Some("one")), ["two"]);
        assert_eq!(heeded(Some("two")), ["one", "the row's own"]);
        assert!(heeded(None).is_empty());
    }
}
