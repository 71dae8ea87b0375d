//! Options that several commands share.

use std::path::PathBuf;

use anyhow::Result;

use crate::bad_input;
use crate::cache::Cache;
use crate::host::DEFAULT_HOST;
use crate::manifest::{self, HostRequest, Manifest};
use crate::run::Engine;
use crate::sandbox::{Choice, Scratch};
use crate::settings::Settings;

#[derive(Clone, clap::Args)]
pub struct Hosts {
    /// Exact versions, ranges or `latest`; add `:advisory` to one whose failures only warn
    /// [default: OPENCODE_VERSION, else the manifest's, else 2.2.5, 1.19.5 or both, whichever the plugin is written for]
    #[arg(long, value_name = "V[,V...]", value_delimiter = ',')]
    opencode: Vec<String>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "How to run")]
pub struct Machinery {
    /// Where plugin code runs
    #[arg(long, value_enum, default_value_t)]
    pub sandbox: Choice,
    /// Sandboxes at a time [default: from 2 to 8 by the cores of the engine or machine; fewer if memory is short]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// Allow downloading npm: sources
    #[arg(long)]
    pub allow_remote: bool,
    /// Install and build again, whatever is cached
    #[arg(long)]
    refresh: bool,
}

#[derive(Clone, clap::Args)]
pub struct Out {
    /// The folder of the reports
    #[arg(long, value_name = "DIR", default_value = "reports")]
    pub out: PathBuf,
}

impl Hosts {
    /// Those that are named, or the default.
    pub fn requests(&self, manifest: &Manifest) -> Result<Vec<HostRequest>> {
        let named = self.named(manifest)?;
        Ok(if named.is_empty() {
            vec![HostRequest { version: DEFAULT_HOST.to_owned(), advisory: false }]
        } else {
            named
        })
    }

    /// By the flag, the variable or the manifest.
    pub fn named(&self, manifest: &Manifest) -> Result<Vec<HostRequest>> {
        let variable = || {
            let versions = Settings::default().get_aloud("OPENCODE_VERSION")?;
            Some(versions.split(',').map(str::to_owned).collect())
        };
        let written = Some(self.opencode.clone()).filter(|versions| !versions.is_empty()).or_else(variable);
        let origin = if self.opencode.is_empty() { "the variable OPENCODE_VERSION" } else { "--opencode" };
        let parse = |written: &String| {
            let version = written.trim().trim_end_matches(":advisory").to_owned();
            if let Some(problem) = manifest::host_problem(&version) {
                bad_input!("{origin}: {problem}");
            }
            let advisory =
                written.trim() != version || manifest.hosts.iter().any(|it| it.advisory && it.version == version);
            Ok(HostRequest { version, advisory })
        };
        match written {
            None => Ok(manifest.hosts.clone()),
            Some(written) => written.iter().map(parse).collect(),
        }
    }
}

impl Machinery {
    pub fn engine(&self) -> Result<Engine> {
        let cache = Cache::open()?;
        Ok(Engine {
            scratch: Scratch::create(&cache)?,
            cache,
            sandbox: self.sandbox,
            jobs: self.jobs.map(usize::from),
            allow_remote: self.allow_remote,
            refresh: self.refresh,
            watching: None,
        })
    }
}
