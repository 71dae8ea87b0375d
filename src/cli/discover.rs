//! `lab-ci discover`

use anyhow::Result;
use itertools::Itertools;

use super::options::Hosts;
use super::target::Target;
use crate::cache::Cache;
use crate::exit::Exit;
use crate::manifest::Source;
use crate::sandbox::Scratch;
use crate::say;

/// List the versions of OpenCode, sources, configurations and scenarios that a run would cover
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosts: Hosts,
}

pub fn run(args: Args) -> Result<Exit> {
    let manifest = args.target.load(&*Scratch::create(&Cache::open()?)?)?;
    let hosts = args.hosts.requests(&manifest)?;
    say!(
        "Hosts: {}",
        hosts.iter().map(|it| format!("{}{}", it.version, if it.advisory { " (advisory)" } else { "" })).join(", ")
    );
    say!("Plugins");
    for plugin in &manifest.plugins {
        let place = match &plugin.source {
            Source::Folder(path) | Source::Tarball(path) => path.display().to_string(),
            Source::Npm(text) | Source::Missing(text) => text.clone(),
        };
        say!("  {} ({}): {place}", plugin.name(), plugin.declared.source.kind.name());
    }
    say!("Configurations");
    for config in &manifest.configs {
        let members = config.members.iter().map(|(name, _)| name).join(", ");
        let mark = if config.name == manifest.default_config { " (default)" } else { "" };
        say!("{}", format!("  {}{mark}: [{}] {}", config.name, members, config.description).trim_end());
    }
    for scenario in &manifest.scenarios {
        say!(
            "Scenario {} on {}: {}",
            scenario.name,
            scenario.config,
            scenario.steps.iter().map(|it| it.label()).join(", ")
        );
    }
    for module in &manifest.modules {
        say!("Module {}: {}", module.name, module.path.display());
    }
    Ok(Exit::Passed)
}
