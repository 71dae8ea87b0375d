//! `lab-ci run`

use std::path::PathBuf;

use anyhow::Result;

use super::options::{Hosts, Machinery, Out};
use super::target::Target;
use super::watch;
use crate::exit::Exit;
use crate::plan::selection::{Filters, Selection};
use crate::report::{Report, Shard, terminal};
use crate::run::progress::Progress;
use crate::run::snapshots::SnapshotUse;
use crate::run::{Comparing, Engine, Run};
use crate::{console, github, session};

/// Build, pack and test plugins in the real OpenCode
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    filters: Filters,
    /// Say what the plugin does differently from OLD: a git ref, a folder, a .tgz, npm:NAME@VERSION, or `published`
    #[arg(long, value_name = "OLD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    against: Option<String>,
    /// Write what the plugin does to its snapshot, which later runs must then agree with
    #[arg(long, conflicts_with = "shard")]
    update: bool,
    /// Search for inputs for this long, such as 90s or 20m, for each plugin and version of OpenCode
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds)]
    explore: Option<u64>,
    /// Replay a session that a user has exported from OpenCode, in place of every other test
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tier", "update", "shard"])]
    import: Option<PathBuf>,
    /// Run part I of N; `lab-ci merge` joins the parts
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    machinery: Machinery,
    /// Start a new OpenCode with its default settings for every part of the run, which is slower
    #[arg(long)]
    isolate: bool,
    /// Let warnings fail
    #[arg(long)]
    strict: bool,
    /// Run again whenever a source or the manifest changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    out: Out,
    /// An earlier test-report.json to compare with in the job summary
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

fn parse_seconds(text: &str) -> Result<u64, String> {
    let seconds = text.parse::<jiff::SignedDuration>().ok().and_then(|span| u64::try_from(span.as_secs()).ok());
    seconds
        .filter(|seconds| (1..=3600).contains(seconds))
        .ok_or_else(|| "expected a time from 1s to 1h, such as 20m".to_owned())
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let shard = text
        .split_once('/')
        .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }));
    shard
        .filter(|it| (1..=it.count).contains(&it.index) && it.count <= 256)
        .ok_or_else(|| "expected I/N with 1 <= I <= N <= 256, such as 2/4".to_owned())
}

pub fn run(args: Args) -> Result<Exit> {
    let engine = args.machinery.engine()?;
    if args.watch { watch::repeat(&args.target, engine, &|engine| once(&args, engine)) } else { once(&args, &engine) }
}

fn once(args: &Args, engine: &Engine) -> Result<Exit> {
    let (mut manifest, mut filters) = (args.target.load(&engine.scratch)?, args.filters.clone());
    let mut command = args.target.command(&args.machinery);
    if let Some(file) = &args.import {
        let session::Imported { scenario, name, remarks } = session::import(file)?;
        (manifest, filters.suite) = (manifest.with_only(scenario)?, Some(name));
        manifest.warnings.extend(remarks);
        command += &format!(" --import {}", crate::text::shell_word(&file.to_string_lossy()));
    }
    let baseline = args.baseline.as_deref().map(Report::load).transpose()?;
    let run = Run {
        manifest: &manifest,
        selection: &Selection::new(&manifest, &filters)?,
        hosts: &args.hosts.named(&manifest)?,
        engine,
        strict: args.strict,
        isolate: args.isolate,
        explore_seconds: args.explore,
        shard: args.shard,
        comparing: Comparing {
            against: args.against.clone(),
            snapshots: if args.update { SnapshotUse::Update } else { SnapshotUse::Compare },
        },
        out: args.out.out.clone(),
        command,
    };
    let guard = github::guard_output();
    let (report, published) = run.execute(&Progress::new())?;
    console::print(&terminal::render(&report, &published.bundle, &std::env::current_dir()?));
    drop(guard);
    github::publish(&report, &published, baseline.as_ref())?;
    Ok(report.verdict.into())
}
