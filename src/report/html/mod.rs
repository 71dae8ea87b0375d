//! The report as one self-contained page. It has no script, and its policy forbids scripts and requests.

mod coverage;
mod text;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::text::{code, prose};
use super::overview::{self, Grade, Problem};
use super::{Change, Inventory, Report, Span, Suite, TrialRecord};
use super::{screens, wording};
use crate::text::{one_line, printable};

const LEGEND: [(&str, &str); 5] = [
    ("host", "boot, shutdown"),
    ("lifecycle", "setup, cleanup"),
    ("tool", "tool call"),
    ("turn", "prompt, other"),
    ("broken", "failed"),
];

pub fn render(report: &Report) -> String {
    let facts = &report.facts;
    let problems = overview::problems(report);
    let skips = overview::notable_skips(report);
    let longest_trial = facts.trials.iter().map(|it| extent(&it.timeline).max(it.duration_ms)).max().unwrap_or(0);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "lab-ci: " (overview::headline(report)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                (header(report))
                @for error in &facts.lab_errors { article.failed { pre { (printable(error)) } } }
                @if !facts.comparisons.is_empty() { h2 { "Changes of behaviour" } }
                @for each in &facts.changes { (change(each)) }
                @for remark in facts.comparison_remarks() { p { (prose(&remark)) } }
                (grid(report))
                @if !problems.is_empty() { h2 { "Findings" } }
                @for it in &problems { (problem(it)) }
                @if !facts.host_differences.is_empty() { h2 { "Between hosts" } }
                @for each in &facts.host_differences { (change(each)) }
                @for listing in overview::listings(report) {
                    h2 { "What " (one_line(listing.plugin)) " does" }
                    ul { @for (label, entries) in listing.lines {
                        li { "It " (label) @for entry in entries { " " (code(entry)) } }
                    } }
                }
                @if !skips.is_empty() {
                    h2 { "Ignored, or not checked on this machine" }
                    ul { @for (id, reason) in skips { li { (code(id)) ": " (prose(reason)) } } }
                }
                (screens::gallery(&facts.pictures))
                (coverage::section(facts))
                @if !facts.inventory.is_empty() { h2 { "What each plugin registered" } }
                @for it in &facts.inventory { (inventory(it)) }
                @if !facts.trials.is_empty() {
                    h2 { "Trials" }
                    p.quiet {
                        "Each row is one host process; open it for its steps and the end of its log." br;
                        @for (kind, meaning) in LEGEND { span.key.(kind) {} (meaning) }
                    }
                }
                @for it in &facts.trials { (trial(it, longest_trial)) }
                h2 { "All checks" }
                @for it in &facts.suites { (suite(it)) }
                (about(report))
            }
        }
    };
    page.into_string()
}

fn badge(outcome: Grade, label: &str) -> Markup {
    html! { span.badge.(outcome.word()) { (label) } }
}

fn header(report: &Report) -> Markup {
    let requested = &report.facts.environment.requested;
    html! {
        header.(Grade::of_run(report).word()) {
            p.quiet { "lab-ci · " (one_line(&report.facts.environment.manifest.name)) }
            h1 { (overview::headline(report)) }
            p {
                (overview::tally(report)) " · tier " (code(&requested.tier))
                @if let Some(config) = &requested.config { " · config " (code(config)) }
                @if let Some(suite) = &requested.suite { " · suite " (code(suite)) }
            }
        }
    }
}

fn grid(report: &Report) -> Markup {
    let grid = overview::grid(report);
    html! {
        div.scroll { table #grid {
            tr {
                th { "Plugin" }
                @for host in &grid.hosts { th {
                    @if let Some(host) = host {
                        "OpenCode " (one_line(host))
                        @if overview::is_advisory(report, host) { " (advisory)" }
                    } @else { (overview::PACKAGE_COLUMN) }
                } }
            }
            @for row in &grid.rows { tr {
                td { (one_line(row.plugin.unwrap_or(overview::SHARED_ROW))) }
                @for cell in &row.cells { td { (badge(cell.outcome, &cell.label())) } }
            } }
        } }
    }
}

fn change(change: &Change) -> Markup {
    html! {
        article {
            h3 { (one_line(&change.subject())) }
            @for sign in [&change.first].into_iter().chain(&change.also) {
                p { (prose(&sign.sentence())) }
                @if !sign.diff.is_empty() { pre { (printable(&sign.diff.join("\n"))) } }
            }
            @if !change.edits.is_empty() {
                p.quiet { "Edited code that ran:" @for edit in &change.edits { " " (code(&edit.label())) } }
            }
        }
    }
}

fn transcript(lines: &[super::TranscriptLine]) -> Markup {
    html! {
        details.transcript {
            summary { "Transcript" }
            ol { @for line in lines { li {
                b { (line.actor.name()) } " "
                @match &line.detail {
                    Some(detail) => details { summary { (one_line(&line.text)) } pre { (printable(detail)) } },
                    None => span { (one_line(&line.text)) },
                }
            } } }
        }
    }
}

fn problem(Problem { outcome, result, finding, hosts, suites }: &Problem) -> Markup {
    html! {
        article.(outcome.word()) {
            h3 {
                (badge(*outcome, if finding.advisory { "advisory" } else { outcome.word() })) " " (one_line(&result.id))
                span.quiet {
                    @if let Some(plugin) = &result.plugin { " in " (one_line(plugin)) }
                    @if !hosts.is_empty() { " on " (one_line(&hosts.join(", "))) }
                    @if let Some(age) = finding.age() { " (" (age) ")" }
                }
            }
            pre { (printable(&finding.message)) }
            @if let Some(excerpt) = &finding.excerpt { pre.excerpt {
                span.quiet { (one_line(&excerpt.path)) ":" (excerpt.line) }
                @for row in excerpt.rows() {
                    "\n" span.quiet { (row.number) " | " }
                    @if row.is_pointer { b { (row.text) } } @else { (row.text) }
                }
            } }
            @if let Some(screen) = &finding.screen { (screens::figure(screen)) }
            @if !finding.transcript.is_empty() { (transcript(&finding.transcript)) }
            dl {
                dt { "Remedy" } dd { (prose(&finding.remedy)) }
                @if let Some(at) = &finding.location { dt { "Source" } dd { (code(&format!("{}:{}", at.file, at.line))) } }
                dt { "Reproduce" } dd { (code(&finding.reproduce)) }
                @if let Some(scenario) = &finding.scenario { dt { "As a test" } dd { pre { (printable(scenario)) } } }
                dt { "Suite" } dd { (one_line(&suites.join(", "))) }
                @if let Some(log) = &finding.log { dt { "Log" } dd { (code(log)) } }
            }
        }
    }
}

fn inventory(inventory: &Inventory) -> Markup {
    html! {
        article {
            h3 { (one_line(&inventory.plugin)) span.quiet { " on " (one_line(&inventory.host)) } }
            dl {
                @for (kind, names) in overview::registered(inventory) {
                    dt { (kind) } dd { @for name in names { (code(name)) " " } }
                }
                dt { "Load time" } dd { (wording::duration(inventory.load_ms)) }
                @if let Some(bytes) = inventory.added_request_bytes {
                    dt { "Adds to each request" } dd { (wording::added_text(bytes)) }
                }
                dt { "Installed size" } dd { (wording::size(inventory.installed_bytes)) }
                @for it in &inventory.not_exercised { dt { "Not exercised" } dd { (prose(it)) } }
            }
        }
    }
}

fn trial(trial: &TrialRecord, scale_ms: u64) -> Markup {
    html! {
        details.trial {
            summary { span.lane {
                span { (one_line(&trial.label)) span.quiet { " on " (one_line(&trial.host)) } }
                span.track { @for span in &trial.timeline { (bar(span, scale_ms)) } }
                span.time { (wording::duration(trial.duration_ms)) }
            } }
            (lanes(&trial.timeline, scale_ms))
            p.quiet {
                "Plugins: " @if trial.plugins.is_empty() { "none" } @else { (one_line(&trial.plugins.join(", "))) }
                @if !trial.tuned { " · untuned host" }
                " · log " (code(&trial.log))
            }
            @if !trial.log_tail.trim().is_empty() { pre { (printable(&trial.log_tail)) } }
        }
    }
}

fn extent(spans: &[Span]) -> u64 {
    spans.iter().map(|it| it.start_ms.saturating_add(it.duration_ms)).max().unwrap_or(0)
}

fn lanes(spans: &[Span], scale_ms: u64) -> Markup {
    html! {
        @for span in spans {
            div.lane.step {
                span { (one_line(&span.name)) @if !span.ok { " " (badge(Grade::Failed, "failed")) } }
                span.track { (bar(span, scale_ms)) }
                span.time { (wording::duration(span.duration_ms)) }
            }
        }
    }
}

fn bar(span: &Span, scale_ms: u64) -> Markup {
    let percent = |milliseconds: u64| 100.0 * milliseconds as f64 / scale_ms.max(1) as f64;
    let kind = match span.name.split(' ').next() {
        _ if !span.ok => "broken",
        Some("boot" | "shutdown") => "host",
        Some("setup" | "cleanup") => "lifecycle",
        Some("tool") => "tool",
        _ => "turn",
    };
    let place = format!("left:{:.2}%;width:{:.2}%", percent(span.start_ms), percent(span.duration_ms));
    html! { span.bar.(kind) style=(place) title={ (one_line(&span.name)) ": " (wording::duration(span.duration_ms)) } {} }
}

fn suite(suite: &Suite) -> Markup {
    let worst = suite.results.iter().map(Grade::of).min().unwrap_or(Grade::Untested);
    html! {
        details {
            summary {
                (badge(worst, worst.word())) " " (one_line(&suite.suite))
                span.quiet { " · " (wording::counted(suite.results.len(), "check")) }
            }
            div.scroll { table {
                tr { th { "Result" } th { "Check" } th { "Plugin" } th { "Host" } th { "Note" } }
                @for result in &suite.results { tr {
                    td { (badge(Grade::of(result), Grade::of(result).word())) }
                    td { (code(&result.id)) }
                    @for it in [&result.plugin, &result.host] { td { (one_line(it.as_deref().unwrap_or_default())) } }
                    td.quiet { (prose(result.notes.as_deref().unwrap_or_default())) }
                } }
            } }
        }
    }
}

fn about(report: &Report) -> Markup {
    let facts = &report.facts;
    let environment = &facts.environment;
    let rows = [
        ("Run", &environment.run_id),
        ("lab-ci", &environment.lab_version),
        ("Sandbox", &environment.sandbox),
        ("Image", &environment.image),
        ("Platform", &environment.platform),
        ("Node", &environment.node_version),
    ];
    html! {
        h2 { "This run" }
        (lanes(&facts.phases, extent(&facts.phases)))
        dl { @for (name, value) in rows { @if !value.is_empty() { dt { (name) } dd { (one_line(value)) } } } }
        ul.quiet { @for it in facts.security_warnings.iter().chain(&facts.notes).chain(&facts.limitations) { li { (prose(it)) } } }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::samples::{self, hostile_text, seeded};

    /// Every tag and attribute, less the values that may quote a plugin and the `code` that backticks ask for.
    fn skeleton(text: &str) -> Vec<String> {
        let mut report = samples::saying(text);
        // Each line of a source is an element of its own.
        report.facts.coverage[0].files[0].source = Some(text.replace('\n', ""));
        let page = render(&report).replace("<code>", "").replace("</code>", "");
        let title = regex::Regex::new(r#" title="[^"<>]*""#).unwrap();
        let page = title.replace_all(&page, "");
        page.split('<').map(|it| it.split('>').next().unwrap_or_default().to_owned()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

        #[test]
        fn no_field_can_add_an_element_or_attribute(text in hostile_text()) {
            prop_assert_eq!(skeleton(&format!("x{text}")), skeleton("x"));
        }
    }
}
