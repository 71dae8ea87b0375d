//! `lab-ci bisect`

use anyhow::{Result, bail};

use super::options::{Machinery, Out};
use super::target::Target;
use crate::exit::Exit;
use crate::host::HostVersion;
use crate::manifest::HostRequest;
use crate::plan::selection::{Filters, Selection};
use crate::report::{Report, Verdict, overview};
use crate::run::Run;
use crate::run::progress::Progress;
use crate::{bad_input, github};
use crate::{say, text};

/// Find the first published OpenCode that breaks a plugin
#[derive(clap::Args)]
pub struct Args {
    /// A version on which the plugin passes
    #[arg(long, value_name = "V", value_parser = exact)]
    good: HostVersion,
    /// A later version on which it fails
    #[arg(long, value_name = "V", value_parser = exact)]
    bad: HostVersion,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    machinery: Machinery,
    /// Let warnings fail
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    out: Out,
}

fn exact(text: &str) -> Result<HostVersion, String> {
    HostVersion::exact(text)
        .filter(HostVersion::is_supported)
        .ok_or_else(|| "expected an exact version, from 1.18.0 and below 3.0.0".to_owned())
}

pub fn run(args: Args) -> Result<Exit> {
    let (mut good, mut bad) = (args.good.clone(), args.bad.clone());
    if good.number() >= bad.number() {
        bad_input!("--good must be older than --bad");
    }
    let (engine, _guard) = (args.machinery.engine()?, github::guard_output());
    let manifest = args.target.load(&engine.scratch)?;
    let selection = Selection::new(&manifest, &args.filters)?;
    let test = |host: &HostVersion| -> Result<Report> {
        let (hosts, command) =
            (&[HostRequest { version: host.to_string(), advisory: false }], args.target.command(&args.machinery));
        let run = Run {
            manifest: &manifest,
            selection: &selection,
            hosts,
            engine: &engine,
            strict: args.strict,
            isolate: false,
            explore_seconds: None,
            shard: None,
            comparing: Default::default(),
            out: args.out.out.clone(),
            command,
        };
        let (report, _) = run.execute(&Progress::new())?;
        say!("{host}: {}", overview::headline(&report));
        Ok(report)
    };
    let confirm = |host: &HostVersion, wanted: Verdict| match test(host)? {
        report if report.verdict == wanted => Ok(report),
        report if report.verdict == Verdict::Error => {
            bail!("{host} could not be tested: {}", report.facts.lab_errors.join("; "))
        }
        _ => bad_input!(
            "the plugin {} on {host}, so there is nothing to bisect",
            if wanted == Verdict::Pass { "fails" } else { "passes" }
        ),
    };
    confirm(&good, Verdict::Pass)?;
    let mut failing = confirm(&bad, Verdict::Fail)?;

    let (mut candidates, mut untestable) = (engine.builder(&manifest)?.host_versions()?, Vec::new());
    loop {
        let is_between = |it: &HostVersion| good.number() < it.number() && it.number() < bad.number();
        candidates.retain(is_between);
        untestable.retain(is_between);
        if candidates.is_empty() {
            break;
        }
        let middle = candidates.remove(candidates.len() / 2);
        let report = test(&middle)?;
        match report.verdict {
            Verdict::Pass => good = middle,
            Verdict::Fail => (bad, failing) = (middle, report),
            Verdict::Error => untestable.push(middle),
        }
    }
    say!("\nFirst bad version: {bad}\nLast good version: {good}");
    failing
        .failures
        .iter()
        .for_each(|it| say!("  {}: {}", text::one_line(&it.result.id), text::clip(&text::one_line(&it.error), 300)));
    if !untestable.is_empty() {
        bail!("the break may be in {}, which could not be tested", itertools::join(&untestable, ", "));
    }
    Ok(Exit::Passed)
}
