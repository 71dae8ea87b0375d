//! `lab-ci gate`

use std::path::PathBuf;

use anyhow::Result;

use crate::evidence::gate::{self, Requirements};
use crate::exit::Exit;
use crate::text;
use crate::{github, say};

/// Exit 0 only if a tarball is, byte for byte, one that a green and complete run tested
#[derive(clap::Args)]
pub struct Args {
    /// The output folder of the run, or its bundle
    #[arg(long, value_name = "DIR", default_value = "reports")]
    out: PathBuf,
    /// The tarball that is about to be published
    #[arg(long, value_name = "FILE")]
    tarball: PathBuf,
    /// Require that the plugin came from a git checkout with no uncommitted change
    #[arg(long)]
    require_clean: bool,
    /// Require that the commit was tagged before the run: vVERSION, VERSION or PACKAGE@VERSION
    #[arg(long)]
    require_tag: bool,
    /// Require that these versions of OpenCode were tested, and were not advisory
    #[arg(long, value_name = "V[,V...]", value_delimiter = ',')]
    require_opencode: Vec<String>,
    /// Require that at least this percentage of the plugin's functions ran
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_coverage: Option<f64>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(percent),
        _ => Err("it must be a number from 0 to 100"),
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let hosts = args.require_opencode.iter().map(|it| it.trim().to_owned()).collect();
    let required = Requirements {
        clean: args.require_clean,
        tag: args.require_tag,
        hosts,
        min_coverage: args.min_coverage,
        folder: Some(PathBuf::from(".")),
    };
    let decision = gate::decide(&args.out, &args.tarball, &required);
    let _guard = github::guard_output();
    for note in &decision.notes {
        say!("{}", text::one_line(note));
    }
    for refusal in &decision.refusals {
        say!("refused: {}", text::one_line(refusal));
    }
    let is_open = decision.refusals.is_empty();
    say!("{} {} be released.", args.tarball.display(), if is_open { "may" } else { "must not" });
    Ok(if is_open { Exit::Passed } else { Exit::Failed })
}
