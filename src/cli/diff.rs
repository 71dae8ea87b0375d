//! `lab-ci diff`

use std::path::PathBuf;

use anyhow::Result;

use super::bundles;
use super::options::Machinery;
use crate::exit::Exit;
use crate::report::diff::{Diff, ResultChange};
use crate::report::{Change, Comparison, Facts, Report, Verdict, overview, reach, terminal};
use crate::text;
use crate::{github, say};

/// Compare two reports, and what the tarballs in their bundles do; exit 1 if a check regressed
#[derive(clap::Args)]
pub struct Args {
    /// The earlier test-report.json, or a folder that holds it
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    /// Do not run the tarballs
    #[arg(long)]
    reports_only: bool,
    #[command(flatten)]
    machinery: Machinery,
}

#[derive(serde::Serialize)]
struct Whole<'a> {
    changes: &'a [Change],
    comparisons: &'a [Comparison],
    #[serde(flatten)]
    diff: &'a Diff,
}

pub fn run(args: Args) -> Result<Exit> {
    let (old, new) = (Report::load(&args.old)?, Report::load(&args.new)?);
    let diff = Diff::between(&old, &new);
    let behaviour = if args.reports_only {
        Facts::default()
    } else {
        bundles::compare([(&args.old, &old), (&args.new, &new)], &args.machinery)?
    };
    if args.json {
        let whole = Whole { changes: &behaviour.changes, comparisons: &behaviour.comparisons, diff: &diff };
        // No line of JSON starts a workflow command, but the older `##[` syntax counts anywhere.
        say!("{}", serde_json::to_string_pretty(&whole)?.replace("##[", r"##\u005b"));
    } else {
        let _guard = github::guard_output();
        for (label, report) in [("Old", &old), ("New", &new)] {
            say!("{label}: {}; {}", overview::headline(report), reach::brief(&report.facts));
        }
        if !behaviour.comparisons.is_empty() {
            crate::console::print(&format!("\n{}\n", terminal::changes(&behaviour, &[])));
        }
        if diff.is_empty() {
            say!("\n{}", if behaviour.comparisons.is_empty() { "No change." } else { "No check has another result." });
        }
        print_changes(&diff);
    }
    Ok(match new.verdict {
        // A run that did not finish cannot show that nothing regressed.
        Verdict::Error => Exit::LabError,
        _ if diff.regressed.is_empty() => Exit::Passed,
        _ => Exit::Failed,
    })
}

fn print_changes(diff: &Diff) {
    for (title, changes) in diff.groups() {
        say!("\n{title}");
        for ResultChange { result, message } in changes {
            let plugin = result.plugin.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
            let host = result.host.as_ref().map(|it| format!(" on {it}")).unwrap_or_default();
            say!("  {}", text::one_line(&format!("{}{plugin}{host} ({})", result.id, result.suite)));
            say!("    {}", text::clip(&text::one_line(message), 200));
        }
    }
    for change in &diff.coverage {
        say!("\nCoverage of {}\n  {}", text::one_line(&change.plugin), change.figures());
    }
    for change in &diff.inventory {
        say!("\n{}", text::one_line(&format!("Inventory of {} on {}", change.plugin, change.host)));
        for (sign, names) in [('+', &change.added), ('-', &change.removed)] {
            for name in names {
                say!("  {sign} {}", text::one_line(name));
            }
        }
    }
}
