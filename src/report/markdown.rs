//! The report as Markdown: `test-report.md`, the job summary and the pull request comment.

use itertools::Itertools;

use super::diff::{Diff, ResultChange};
use super::overview::{self, Grade, Problem};
use super::quote::{block, code, diff_block, prose};
use super::reach::Reach;
use super::{Change, Inventory, Report, Suite, TrialRecord, wording};
use crate::text;

const MESSAGE_BYTES: usize = 3000;
const LOG_BYTES: usize = 6000;
const LIST_ENTRIES: usize = 30;
const CUT_NOTICE: &str = "_Some parts are left out to fit. The bundle's `report.html` has them._\n";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub baseline: Option<&'a Report>,
    /// Whether to fold in every check and the end of each log.
    pub details: bool,
    pub max_bytes: usize,
}

impl Options<'_> {
    pub const COMPLETE: Options<'static> = Options { baseline: None, details: true, max_bytes: usize::MAX };
}

/// Parts come in order of importance, and only whole ones are left out, so the result is always well formed.
pub fn render(report: &Report, options: Options) -> String {
    let facts = &report.facts;
    let mut parts = vec![heading(report)];
    parts.extend(facts.lab_errors.iter().map(|it| block(&text::clip(it, MESSAGE_BYTES))));
    parts.extend(facts.changes.iter().take(LIST_ENTRIES).map(|each| change("Changed behaviour", each)));
    parts.extend(facts.comparison_remarks().iter().map(|remark| prose(remark)));
    parts.push(grid(report));
    parts.extend(options.baseline.map(|baseline| changes(&Diff::between(baseline, report))));
    parts.extend(overview::problems(report).iter().map(problem));
    parts.extend(facts.host_differences.iter().map(|each| change("Between hosts", each)));
    parts.extend(overview::listings(report).iter().map(listing));
    parts.extend(coverage(report));
    parts.extend(overview::problems(report).iter().filter_map(screen));
    parts.push(skips(report));
    parts.extend(facts.inventory.iter().map(inventory));
    if options.details {
        parts.push(notes(report));
        parts.extend(facts.suites.iter().map(suite));
        parts.extend(facts.trials.iter().filter(|it| !it.log_tail.trim().is_empty()).map(log));
    }
    fit(parts, options.max_bytes)
}

fn fit(parts: Vec<String>, max_bytes: usize) -> String {
    let mut page = String::new();
    let mut was_cut = false;
    for part in parts.iter().filter(|it| !it.is_empty()) {
        if page.len() + part.len() + 2 + CUT_NOTICE.len() <= max_bytes {
            page.extend([part, "\n\n"]);
        } else {
            was_cut = true;
        }
    }
    if was_cut && CUT_NOTICE.len() <= max_bytes { page + CUT_NOTICE } else { page }
}

fn icon(outcome: Grade) -> &'static str {
    match outcome {
        Grade::Failed => "❌",
        Grade::Warned => "⚠️",
        Grade::Passed => "✅",
        Grade::Untested => "➖",
    }
}

fn heading(report: &Report) -> String {
    let environment = &report.facts.environment;
    let requested = &environment.requested;
    let scope =
        [("tier", Some(&requested.tier)), ("config", requested.config.as_ref()), ("suite", requested.suite.as_ref())]
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", code(value?))))
            .join(", ");
    format!(
        "## {} lab-ci: {}\n\n{} · {scope} · sandbox {}",
        icon(Grade::of_run(report)),
        overview::headline(report),
        overview::tally(report),
        code(&environment.sandbox),
    )
}

fn grid(report: &Report) -> String {
    let grid = overview::grid(report);
    if grid.rows.is_empty() || grid.hosts.is_empty() {
        return String::new();
    }
    let column = |host: &Option<&str>| match host {
        Some(host) if overview::is_advisory(report, host) => format!("OpenCode {} (advisory)", code(host)),
        Some(host) => format!("OpenCode {}", code(host)),
        None => overview::PACKAGE_COLUMN.to_owned(),
    };
    let rows = grid.rows.iter().map(|row| {
        let cells = row.cells.iter().map(|cell| format!("{} {}", icon(cell.outcome), cell.label())).join(" | ");
        format!("| {} | {cells} |", row.plugin.map_or(overview::SHARED_ROW.to_owned(), code))
    });
    let columns = grid.hosts.iter().map(column).join(" | ");
    format!("| Plugin | {columns} |\n|{}\n{}", "---|".repeat(grid.hosts.len() + 1), { rows }.join("\n"))
}

fn subject(id: &str, plugin: Option<&str>, hosts: &[&str]) -> String {
    let plugin = plugin.map(|it| format!(" in {}", code(it))).unwrap_or_default();
    let hosts = if hosts.is_empty() { String::new() } else { format!(" on {}", codes(hosts)) };
    format!("{}{plugin}{hosts}", code(id))
}

fn problem(problem: &Problem) -> String {
    let Problem { outcome, result, finding, hosts, suites } = problem;
    let advisory = if finding.advisory { " (advisory)" } else { "" };
    let age = finding.age().map(|age| format!(" ({age})")).unwrap_or_default();
    let mut places = vec![format!("Suite {}", codes(suites))];
    places.extend(finding.location.iter().map(|it| code(&text::tail(&format!("{}:{}", it.file, it.line), 200))));
    places.extend(finding.log.iter().map(|it| format!("log {}", code(it))));
    let excerpt = finding.excerpt.iter().map(|excerpt| excerpt.plain_text()).chain(finding.scenario.clone());
    let mut evidence =
        [finding.message.clone()].into_iter().chain(excerpt).map(|part| block(&text::clip(&part, MESSAGE_BYTES)));
    format!(
        "### {} {}{advisory}{age}\n\n{}\n\n**Remedy:** {}\n\n{} · to reproduce:\n\n{}",
        icon(*outcome),
        subject(&result.id, result.plugin.as_deref(), hosts),
        evidence.join("\n\n"),
        prose(&finding.remedy),
        places.join(" · "),
        block(&text::clip(&finding.reproduce, MESSAGE_BYTES)),
    )
}

fn change(title: &str, change: &Change) -> String {
    let subject = format!("{} on {}, against {}", code(&change.plugin), codes(&change.hosts), code(&change.against));
    let mut parts = vec![format!("### {title}: {subject}")];
    for sign in change.signs() {
        parts.push(prose(&sign.sentence()));
        parts.extend((!sign.diff.is_empty()).then(|| diff_block(&sign.diff.join("\n"))));
    }
    let edits = change.edits.iter().map(|edit| edit.label()).collect_vec();
    let edits = (!edits.is_empty()).then(|| format!("Edited code that ran: {}.", codes(&edits)));
    parts.push(change.rest().into_iter().chain(edits).join(" "));
    parts.join("\n\n").trim_end().to_owned()
}

fn listing(listing: &overview::Listing) -> String {
    let lines = listing.lines.iter().map(|(label, entries)| format!("It {label} {}", codes(entries)));
    format!("### What {} does\n\n{}", code(listing.plugin), bullets(lines))
}

fn screen(Problem { result, finding, hosts, .. }: &Problem) -> Option<String> {
    let title = format!("The screen at {}", subject(&result.id, result.plugin.as_deref(), hosts));
    Some(folded(&title, &block(&super::screens::brief_text(finding.screen.as_ref()?))))
}

fn changes(diff: &Diff) -> String {
    if diff.is_empty() {
        return "**No change from the baseline.**".to_owned();
    }
    let line = |ResultChange { result, .. }: &ResultChange| {
        subject(&result.id, result.plugin.as_deref(), result.host.as_deref().as_slice())
    };
    let mut parts = vec!["### Compared with the baseline".to_owned()];
    parts.extend(diff.groups().map(|(title, it)| format!("**{title}**\n\n{}", bullets(it.iter().map(line).unique()))));
    let registrations = diff.inventory.iter().flat_map(|change| {
        [("added", &change.added), ("removed", &change.removed)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(verb, names)| format!("{} on {} {verb} {}", code(&change.plugin), code(&change.host), codes(names)))
    });
    if !diff.inventory.is_empty() {
        parts.push(format!("**Inventory**\n\n{}", bullets(registrations)));
    }
    if !diff.coverage.is_empty() {
        let changes = diff.coverage.iter().map(|change| format!("{}: {}", code(&change.plugin), change.figures()));
        parts.push(format!("**Coverage**\n\n{}", bullets(changes)));
    }
    parts.join("\n\n")
}

/// One part for each plugin.
fn coverage(report: &Report) -> Vec<String> {
    let of_plugin = |reach: &Reach| {
        let mut lines = vec![format!("Coverage: {}", reach.shares())];
        if !reach.never_ran.is_empty() {
            let labels = reach.never_ran.iter().map(|gap| gap.label()).collect_vec();
            lines.push(format!("Not exercised: {}", codes(&labels)));
        }
        for unprobed in reach.unprobed() {
            lines.push(format!(
                "Not probed, and so in no figure: {} ({})",
                code(&unprobed.file),
                prose(&unprobed.reason)
            ));
        }
        format!("### How much of {} was tested\n\n{}", code(reach.plugin), bullets(lines))
    };
    Reach::of_each_plugin(&report.facts).iter().map(of_plugin).collect()
}

fn skips(report: &Report) -> String {
    let skips = overview::notable_skips(report);
    if skips.is_empty() {
        return String::new();
    }
    let lines = skips.iter().map(|(id, reason)| format!("{}: {}", code(id), prose(reason)));
    format!("### Ignored, or not checked on this machine\n\n{}", bullets(lines))
}

fn inventory(inventory: &Inventory) -> String {
    let mut lines: Vec<_> =
        overview::registered(inventory).iter().map(|(kind, names)| format!("{kind}: {}", codes(names))).collect();
    lines.push(format!(
        "Loaded in {}; {} installed",
        wording::duration(inventory.load_ms),
        wording::size(inventory.installed_bytes)
    ));
    if let Some(bytes) = inventory.added_request_bytes {
        lines.push(format!("Adds to each request to the model: {}", wording::added_text(bytes)));
    }
    lines.extend(inventory.not_exercised.iter().map(|it| format!("Not exercised: {}", prose(it))));
    folded(&format!("What {} registered on {}", code(&inventory.plugin), code(&inventory.host)), &bullets(lines))
}

fn notes(report: &Report) -> String {
    let facts = &report.facts;
    let notes = facts.security_warnings.iter().chain(&facts.notes).chain(&facts.limitations).map(|it| prose(it));
    let list = bullets(notes);
    if list.is_empty() { list } else { folded("Notes and limits", &list) }
}

fn suite(suite: &Suite) -> String {
    let mut rows = suite.results.iter().map(|result| {
        let outcome = Grade::of(result);
        let [plugin, host] = [&result.plugin, &result.host].map(|it| code(it.as_deref().unwrap_or_default()));
        let reason = prose(result.notes.as_deref().unwrap_or_default());
        format!("| {} {} | {} | {plugin} | {host} | {reason} |", icon(outcome), outcome.word(), code(&result.id))
    });
    let table = format!("| Result | Check | Plugin | Host | Note |\n|---|---|---|---|---|\n{}", rows.join("\n"));
    folded(&format!("{} of {}", wording::counted(suite.results.len(), "check"), code(&suite.suite)), &table)
}

fn log(trial: &TrialRecord) -> String {
    let title = format!("Log of {} on {}", code(&trial.label), code(&trial.host));
    folded(&title, &block(&text::tail(&trial.log_tail, LOG_BYTES)))
}

/// Markdown is not parsed on the line of a `<summary>`, so the title's code spans are turned into HTML here.
fn folded(title: &str, body: &str) -> String {
    let title = maud::html! {
        @for (index, piece) in title.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    };
    format!("<details><summary>{}</summary>\n\n{body}\n\n</details>", title.into_string())
}

fn codes(names: &[impl AsRef<str>]) -> String {
    capped(names.iter().map(|it| code(it.as_ref()))).join(", ")
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    capped(lines).iter().map(|line| format!("- {line}")).join("\n")
}

fn capped(entries: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut entries = entries.into_iter().fuse();
    let mut shown: Vec<_> = entries.by_ref().take(LIST_ENTRIES).collect();
    shown.extend(Some(entries.count()).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more")));
    shown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;
    use crate::report::Unprobed;
    use crate::report::samples::{self, failed, hostile_text, passed, seeded, warned};
    use crate::trace::gap::{Gap, GapKind};

    #[test]
    fn a_failing_report_with_a_baseline() {
        let mut baseline = samples::report(vec![passed("runtime.cleanup")]);
        baseline.facts.coverage.push(samples::coverage(&["save", "load"]));
        let mut report = samples::report(vec![
            passed("runtime.server-boot"),
            warned("runtime.stdout", "printed: notes are ready"),
            failed("runtime.cleanup", "Error: handle already closed\n    at close (index.js:7)"),
        ]);
        report.facts.coverage.push(samples::coverage(&["save"]));
        report.facts.coverage[0].unprobed.push(Unprobed { file: "odd.js".into(), reason: "it is not UTF-8".into() });
        report.facts.inventory[0].gaps.push(Gap::new(GapKind::Hook, "session.retry", "it never fired"));
        report.facts.inventory[0].added_request_bytes = Some(1500);
        insta::assert_snapshot!(render(&report, Options { baseline: Some(&baseline), ..Options::COMPLETE }));
    }

    #[test]
    fn a_flood_is_cut_and_the_verdict_stays() {
        let flood = "漢".repeat(2000);
        let report = samples::report((0..100).map(|index| failed(&format!("check.{index}"), &flood)).collect());
        let page = render(&report, Options { max_bytes: 20_000, ..Options::COMPLETE });
        assert!(page.len() <= 20_000);
        assert!(page.starts_with("## ❌ lab-ci: Failed 100 checks") && page.contains("`check.0`"));
        assert!(page.ends_with(CUT_NOTICE));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

        #[test]
        fn no_field_can_add_markup_or_a_mention(text in hostile_text()) {
            let baseline = samples::report(vec![failed("a", "x")]);
            let page = render(&samples::saying(&text), Options { baseline: Some(&baseline), ..Options::COMPLETE });
            let own_html = regex::Regex::new(
                r"^(<details><summary>([^<@]|<code>[^<]*</code>)*</summary>|</details>)\n?$"
            ).unwrap();
            let mut in_block = false;
            for event in Parser::new_ext(&page, pulldown_cmark::Options::ENABLE_TABLES) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => in_block = true,
                    Event::End(TagEnd::CodeBlock) => in_block = false,
                    Event::Text(text) => prop_assert!(in_block || !text.contains(['@', '#', '<']), "{text}"),
                    Event::Html(html) => prop_assert!(own_html.is_match(&html), "{html}"),
                    Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => prop_assert!(false),
                    _ => {}
                }
            }
        }
    }
}
