//! The page's section on how much of each plugin was tested, down to the lines of its source.

use std::collections::HashSet;

use maud::{Markup, html};

use super::text::{code, prose};
use crate::report::reach::{MINIFIED, Reach};
use crate::report::{Coverage, Facts, FileCoverage, Share, wording};
use crate::text::{clip, one_line, printable};

const LISTED_FUNCTIONS: usize = 10;
/// Of one line. A minified file is a single line, which nobody can read.
const LINE_BYTES: usize = 400;

pub fn section(facts: &Facts) -> Markup {
    let plugins = Reach::of_each_plugin(facts);
    html! {
        @if !plugins.is_empty() { h2 #coverage { "How much was tested" } }
        @for (number, reach) in plugins.iter().enumerate() { article {
            h3 { (one_line(reach.plugin)) }
            dl {
                dt { "Functions" } dd { (gauge(reach.functions())) }
                dt { "Lines" } dd { @if reach.is_minified() { (MINIFIED) } @else { (gauge(reach.lines())) } }
                @if !reach.never_ran.is_empty() {
                    dt { "Not exercised" } dd { @for gap in &reach.never_ran { (code(&gap.label())) " " } }
                }
                @for unprobed in reach.unprobed() {
                    dt { "Not probed" } dd { (code(&unprobed.file)) " is in no figure: " (prose(&unprobed.reason)) }
                }
            }
            @if let Some(coverage) = reach.coverage {
                (largest_missed(coverage, number))
                @if coverage.obstacles().next().is_some() {
                    h4 { "What stood in the way" }
                    ul { @for obstacle in coverage.obstacles().take(LISTED_FUNCTIONS) { li { (prose(&obstacle)) } } }
                }
                (sources(coverage, number))
            }
        } }
    }
}

fn gauge(share: Share) -> Markup {
    html! {
        @if let Some(percent) = share.percent() { span.gauge { span style={ "width:" (percent.min(100)) "%" } {} } }
        (wording::share(share))
    }
}

/// Made of numbers only, so that no text of a plugin's reaches an attribute.
fn anchor(plugin: usize, file: usize, line: u32) -> String {
    format!("source-{plugin}-{file}-{line}")
}

fn largest_missed(coverage: &Coverage, plugin: usize) -> Markup {
    let missed = coverage.largest_missed();
    html! {
        @if !missed.is_empty() {
            h4 { "The largest functions that never ran" }
            div.scroll { table {
                tr { th { "Function" } th { "Place" } th { "Lines" } }
                @for (index, function) in missed.iter().take(LISTED_FUNCTIONS) {
                    @let file = &coverage.files[*index];
                    @let place = one_line(&format!("{}:{}", file.path, function.line));
                    tr {
                        td { (code(function.shown_name())) }
                        td {
                            @if file.source.is_some() {
                                a href={ "#" (anchor(plugin, *index, function.line)) } { (place) }
                            } @else { (place) }
                        }
                        td { (function.line_count()) }
                    }
                }
            } }
        }
    }
}

fn sources(coverage: &Coverage, plugin: usize) -> Markup {
    html! {
        @if !coverage.files.is_empty() {
            h4 { "Source" }
            p.quiet { "✓ ran · ✗ never ran · ~ ran, and starts a function that never did" }
        }
        @for (index, file) in coverage.files.iter().enumerate() { details {
            summary {
                (one_line(&file.path))
                span.quiet {
                    " · functions " (fraction(file.function_share())) " · lines "
                    @if file.is_minified { (MINIFIED) } @else { (fraction(file.line_share())) }
                }
            }
            @if let Some(source) = &file.source { (listing(file, source, |line| anchor(plugin, index, line))) }
            @else { p.quiet { "The report does not hold this file's text." } }
        } }
    }
}

fn fraction(share: Share) -> String {
    format!("{} of {}", share.ran, share.total)
}

fn listing(file: &FileCoverage, source: &str, anchor: impl Fn(u32) -> String) -> Markup {
    let starts = |ran| file.functions.iter().filter(move |function| function.ran == ran).map(|function| function.line);
    let missed_starts: HashSet<u32> = starts(false).collect();
    let missed: HashSet<u32> = file.lines_missed.iter().copied().collect();
    let ran: HashSet<u32> = file.lines_ran.iter().copied().chain(starts(true)).collect();
    let class = |line: u32| match (ran.contains(&line), missed_starts.contains(&line) || missed.contains(&line)) {
        (true, true) => Some("partly"),
        (true, false) => Some("ran"),
        (false, true) => Some("missed"),
        (false, false) => None,
    };
    html! {
        pre.source { @for (line, text) in (1..).zip(source.lines()) {
            span class=[class(line)] id=[missed_starts.contains(&line).then(|| anchor(line))] {
                (clip(&printable(text), LINE_BYTES))
            }
        } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples;

    #[test]
    fn each_line_is_marked_and_a_missed_function_links_to_its_line() {
        let mut facts = Facts { coverage: vec![samples::coverage(&["save", "load"])], ..Facts::default() };
        facts.coverage[0].files[0].functions[1].ran = false;
        let page = section(&facts).into_string();
        for expected in [
            r#"<span class="ran">const save"#,
            r#"<span class="partly" id="source-0-0-2">const load"#,
            r#"<span class="missed" id="source-0-0-3">const wipe"#,
            r##"<a href="#source-0-0-3">src/index.js:3</a>"##,
        ] {
            assert!(page.contains(expected), "{expected} is not in {page}");
        }
    }
}
