//! `lab-ci build`

use anyhow::Result;
use itertools::Itertools;

use super::options::{Hosts, Machinery};
use super::target::Target;
use crate::checks::package::Subject;
use crate::exit::Exit;
use crate::run::progress::Progress;
use crate::run::supplier::{SandboxSupplier, Sources};
use crate::sandbox::Purpose;
use crate::say;

/// Fetch OpenCode and build the plugins, so that a run needs no network
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    machinery: Machinery,
}

pub fn run(args: Args) -> Result<Exit> {
    let (engine, _guard) = (args.machinery.engine()?, crate::github::guard_output());
    let manifest = args.target.load(&engine.scratch)?;
    let hosts = args.hosts.requests(&manifest)?;
    let sources = Sources::read(&manifest, &manifest.plugins.iter().collect_vec(), &engine)?;
    let builder = engine.builder(&manifest)?;
    for request in &hosts {
        let host = builder.resolve_host(&request.version)?;
        builder.sandboxes.prepare(Purpose::Trials { programs: &builder.programs(&host)? })?;
        say!("OpenCode {host} is ready");
    }
    let (supplier, mut exit) = (SandboxSupplier::new(&sources, &builder, None), Exit::Passed);
    for (name, built) in supplier.build(engine.jobs_in(&builder.sandboxes), &Progress::new())? {
        let judged = Subject { packaging: &built.packaging, differences: &[] }.judge();
        for (check, issue) in judged.iter().flat_map(|it| it.outcome.issues().iter().map(move |issue| (it, issue))) {
            say!("{}[{}] {name}: {}", if check.fails() { "error" } else { "warning" }, check.about.id, issue.message);
        }
        match &built.packaging.tarball {
            Some(tarball) if !judged.iter().any(|it| it.fails()) => {
                say!("{name}: {} {}", tarball.file_name(), tarball.sha256)
            }
            _ => exit = Exit::Failed,
        }
    }
    Ok(exit)
}
