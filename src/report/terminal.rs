//! The end of a run on a terminal: each finding as a compiler would show it, then the grid and the verdict.

use std::path::Path;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use super::overview::{self, Grade};
use super::reach::Reach;
use super::{Change, CheckResult, Excerpt, Facts, Finding, Report, TranscriptLine};
use crate::text::{clip, one_line, printable};

const TRANSCRIPT_LINES: usize = 6;
const OBSTACLES: usize = 3;
const BOLD: Style = Style::new().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();

fn colour(outcome: Grade) -> Style {
    match outcome {
        Grade::Failed => AnsiColor::Red.on_default().bold(),
        Grade::Warned => AnsiColor::Yellow.on_default().bold(),
        Grade::Passed => AnsiColor::Green.on_default().bold(),
        Grade::Untested => Style::new().dimmed(),
    }
}

/// With colour codes, which the caller's stream may strip. Paths are shown relative to `here`.
pub fn render(report: &Report, run_dir: &Path, here: &Path) -> String {
    let shown = |path: &Path| one_line(&path.strip_prefix(here).unwrap_or(path).display().to_string());
    let lab_errors = &report.facts.lab_errors;
    let with_findings =
        report.facts.results().map(|(_, it)| it).filter_map(|it| Some((it, it.failure().or(it.warning())?)));
    // Failures last, where the eye is.
    let findings = with_findings
        .filter(|(_, it)| !lab_errors.contains(&it.message))
        .sorted_by_key(|(it, _)| it.failure().is_some())
        .collect_vec();
    let mut parts = vec![changes(&report.facts, &findings)];
    parts.extend(
        findings.iter().map(|(result, it)| finding(result, it, TRANSCRIPT_LINES, &|path| shown(&run_dir.join(path)))),
    );
    let red = colour(Grade::Failed);
    parts.extend(
        lab_errors.iter().map(|cause| format!("{red}error{red:#}: {}", printable(cause).replace('\n', "\n  "))),
    );
    let skips = overview::notable_skips(report)
        .into_iter()
        .filter(|_| lab_errors.is_empty())
        .map(|(what, why)| format!("skipped {what}: {why}"));
    let notes = report.facts.notes.iter().map(|it| format!("note: {it}"));
    parts.push(skips.chain(notes).map(|it| one_line(&it)).join("\n"));
    parts.extend(overview::listings(report).iter().map(listing));
    parts.push(grid(report));
    parts.push(reach(report));
    let style = colour(Grade::of_run(report));
    parts.push(format!(
        "{style}{}{style:#}: {}\nReport: {}",
        overview::headline(report),
        overview::tally(report),
        shown(&run_dir.join("report.html"))
    ));
    format!("\n{}\n", parts.iter().filter(|it| !it.is_empty()).join("\n\n"))
}

/// Of behaviour, and then the differences between hosts. A diff that one of `findings` quotes is left to it.
pub fn changes(facts: &Facts, findings: &[(&CheckResult, &Finding)]) -> String {
    let remarks = facts.comparison_remarks().iter().map(|remark| one_line(remark)).join("\n");
    let between_hosts = facts.host_differences.iter().map(|difference| change("hosts", difference, findings));
    let parts = facts.changes.iter().map(|each| change("change", each, findings)).chain([remarks]).chain(between_hosts);
    parts.filter(|part| !part.is_empty()).join("\n\n")
}

fn change(label: &str, change: &Change, findings: &[(&CheckResult, &Finding)]) -> String {
    let is_quoted = |diff: &[String]| {
        let mut of_plugin = findings.iter().filter(|(result, _)| result.plugin.as_ref() == Some(&change.plugin));
        of_plugin.any(|(_, finding)| diff.iter().all(|line| finding.message.contains(line)))
    };
    let heading = AnsiColor::Cyan.on_default().bold();
    let mut lines = vec![format!("{heading}{label}{heading:#} {BOLD}{}{BOLD:#}", one_line(&change.subject()))];
    lines.extend(change.edits.iter().map(|edit| format!(" {MARGIN}-->{MARGIN:#} {}", one_line(&edit.label()))));
    for sign in change.signs() {
        lines.push(format!("  {MARGIN}|{MARGIN:#} {}", one_line(&sign.sentence())));
        let diff = if is_quoted(&sign.diff) { &[][..] } else { &sign.diff };
        for line in diff.iter().map(|line| printable(line).replace('\n', " ")) {
            let colour = if line.starts_with('-') { AnsiColor::Red } else { AnsiColor::Green }.on_default();
            lines.push(format!("  {MARGIN}|{MARGIN:#}   {colour}{line}{colour:#}"));
        }
    }
    lines.extend(change.rest().map(|rest| format!("  {MARGIN}={MARGIN:#} {rest}")));
    lines.join("\n")
}

fn listing(listing: &overview::Listing) -> String {
    let line =
        |(label, entries): &(&str, Vec<&str>)| format!("\n  {label}: {}", clip(&one_line(&entries.join("; ")), 400));
    format!("{BOLD}listed{BOLD:#} {}{}", one_line(listing.plugin), listing.lines.iter().map(line).join(""))
}

/// Without the reasons, which the written reports give.
fn reach(report: &Report) -> String {
    let plugins = Reach::of_each_plugin(&report.facts);
    let mut lines = Vec::new();
    for reach in &plugins {
        // The verdict's line has the figures of a single plugin.
        if plugins.len() > 1 && reach.coverage.is_some() {
            lines.push(reach.figures());
        }
        lines.extend(reach.never_ran_line());
        lines.extend(reach.unprobed_line());
        lines.extend(reach.coverage.iter().flat_map(|coverage| coverage.obstacles()).take(OBSTACLES));
    }
    lines.iter().map(|line| clip(&one_line(line), 400)).join("\n")
}

/// `shown` gives a path as the reader would write it.
pub fn finding(
    result: &CheckResult,
    finding: &Finding,
    transcript_lines: usize,
    shown: &dyn Fn(&str) -> String,
) -> String {
    let (style, level) = (colour(Grade::of(result)), if result.failure().is_some() { "error" } else { "warning" });
    let host =
        result.host.as_ref().map(|it| format!("on OpenCode {it}{}", if finding.advisory { " (advisory)" } else { "" }));
    let subject = one_line(
        &result.plugin.iter().cloned().chain(host).chain(finding.age().map(|age| format!("({age})"))).join(" "),
    );
    let mut lines = vec![format!("{style}{level}[{}]{style:#} {BOLD}{subject}{BOLD:#}", one_line(&result.id))];
    lines.extend(finding.location.iter().map(|it| format!(" {MARGIN}-->{MARGIN:#} {}:{}", shown(&it.file), it.line)));
    if let Some(excerpt) = finding.excerpt.as_ref().filter(|_| finding.location.is_none()) {
        lines.push(format!(" {MARGIN}-->{MARGIN:#} {}:{} in the package", one_line(&excerpt.path), excerpt.line));
    }
    lines.extend(printable(&finding.message).lines().map(|line| format!("  {MARGIN}|{MARGIN:#} {line}")));
    lines.extend(finding.excerpt.iter().flat_map(|excerpt| source_lines(excerpt, style)));
    if let Some(screen) = &finding.screen {
        lines.push(format!("  {MARGIN}={MARGIN:#} {BOLD}screen{BOLD:#}: {}", one_line(&screen.title)));
        lines.extend(super::screens::brief_text(screen).lines().map(|row| format!("  {MARGIN}|{MARGIN:#} {row}")));
    }
    if !finding.transcript.is_empty() {
        // One action may go on long after the error that the finding quotes.
        let is_quoted =
            |line: &TranscriptLine| line.error.as_ref().is_some_and(|error| finding.message.contains(error));
        let end = finding.transcript.iter().rposition(is_quoted).map_or(finding.transcript.len(), |index| index + 1);
        let (earlier, last) = finding.transcript[..end].split_at(end.saturating_sub(transcript_lines));
        let rest = if earlier.is_empty() {
            String::new()
        } else {
            format!(" (the report has the {} lines before these)", earlier.len())
        };
        lines.push(format!("  {MARGIN}={MARGIN:#} {BOLD}transcript{BOLD:#}{rest}:"));
        lines.extend(
            last.iter().map(|line| format!("  {MARGIN}|{MARGIN:#} {:<6} {}", line.actor.name(), one_line(&line.text))),
        );
    }
    if let Some(scenario) = &finding.scenario {
        lines.push(format!("  {MARGIN}={MARGIN:#} {BOLD}as a test{BOLD:#}, for the manifest:"));
        // With no margin, so that it can be copied.
        lines.extend(printable(scenario).lines().map(|line| format!("    {line}")));
    }
    let notes = [
        ("help", Some(finding.remedy.clone())),
        ("again", Some(finding.reproduce.clone()).filter(|command| !command.is_empty())),
        ("log", finding.log.as_deref().map(shown)),
    ];
    lines.extend(notes.into_iter().filter_map(|(label, text)| {
        Some(format!("  {MARGIN}={MARGIN:#} {BOLD}{label}{BOLD:#}: {}", one_line(&text?)))
    }));
    lines.join("\n")
}

fn source_lines(excerpt: &Excerpt, style: Style) -> Vec<String> {
    let mut shown = vec![format!("  {MARGIN}|{MARGIN:#}")];
    for row in excerpt.rows() {
        let style = if row.is_pointer { style } else { Style::new() };
        shown.push(format!("  {MARGIN}| {} |{MARGIN:#} {style}{}{style:#}", row.number, row.text));
    }
    shown
}

fn grid(report: &Report) -> String {
    let grid = overview::grid(report);
    let names = grid.rows.iter().map(|row| one_line(row.plugin.unwrap_or(overview::SHARED_ROW))).collect_vec();
    let width = names.iter().map(|it| it.chars().count()).max().unwrap_or(0);
    let head = grid.hosts.iter().map(|host| format!("  {:<16}", host.unwrap_or(overview::PACKAGE_COLUMN))).join("");
    let rows = grid.rows.iter().zip(&names).map(|(row, name)| {
        let cells = row.cells.iter().map(|cell| format!("  {0}{1:<16}{0:#}", colour(cell.outcome), cell.label()));
        format!("{name:<width$}{}", { cells }.join(""))
    });
    if names.is_empty() {
        String::new()
    } else {
        [format!("{BOLD}{:<width$}{}{BOLD:#}", "", head.trim_end())].into_iter().chain(rows).join("\n")
    }
}
