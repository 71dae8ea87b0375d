//! Turns verdicts into the report's results: one finding for each cause, then the ignore list, advisory hosts and `--strict`.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Row;
use crate::build::Built;
use crate::checks::authored::STALE_IGNORE;
use crate::checks::{Family, Issue, Judged, Judgement, Severity};
use crate::manifest::Manifest;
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
    pub started_at: Timestamp,
    /// Gives the place of a plugin's issue in its sources. The flag is set for an issue of packaging.
    pub locate: &'a dyn Fn(&str, &Issue, bool) -> FindingSource,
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
        let record = |it: &crate::manifest::Ignore| IgnoreRecord {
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
        [Some(self.command.to_owned()), host, config, suite, online].into_iter().flatten().collect()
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
            declarations: new.iter().filter_map(|issue| issue.declaration.clone()).take(MOST_DECLARATIONS).collect(),
            log: row.trial.as_ref().map(|it| it.log.clone()).or(build_log.map(|name| build_log_path(name))),
            advisory: is_advisory && worst.severity == Severity::Fail,
        };
        let covers = |it: &&mut IgnoreRecord| {
            (it.check == base.check || it.check == base.id) && (it.plugin.is_none() || it.plugin == base.plugin)
        };
        if let Some(ignore) = self.ignores.iter_mut().find(covers) {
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

pub fn build_log_path(plugin: &str) -> String {
    format!("logs/build-{plugin}.log")
}

fn skipped(base: CheckResult, kind: SkipKind, reason: String) -> CheckResult {
    CheckResult { status: Status::Skipped, skip_kind: Some(kind), notes: Some(reason), ..base }
}
