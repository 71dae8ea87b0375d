//! Options that several commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::bad_input;
use crate::cache::Cache;
use crate::checks::registry;
use crate::host::DEFAULT_HOST;
use crate::manifest::{self, HostRequest, Manifest, Overrides};
use crate::run::Engine;
use crate::sandbox::{Choice, Scratch};
use crate::settings::Settings;
use crate::text::shell_word;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "What to test")]
pub struct Target {
    /// A folder, a .tgz, or npm:NAME@VERSION [default: ./lab.config.*, else the package in this folder]
    #[arg(value_name = "PLUGIN", conflicts_with_all = ["examples", "manifest", "profile"])]
    plugins: Vec<String>,
    /// The bundled manifest and its two plugins
    #[arg(long, conflicts_with_all = ["manifest", "profile"])]
    examples: bool,
    /// A manifest in JSON or YAML [env: LAB_MANIFEST_FILE]
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    manifest: Option<PathBuf>,
    /// The manifest of ./profiles/NAME, or a bundled one [env: PROFILE]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Clone, clap::Args)]
pub struct Hosts {
    /// Exact versions, ranges or `latest`; add `:advisory` to one whose failures only warn
    /// [default: OPENCODE_VERSION, else the manifest's, else 2.2.5 and 1.19.5 as the plugin has a form for them]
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
    allow_remote: bool,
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

impl Target {
    /// Bundled manifests are written under `scratch`.
    pub fn load(&self, scratch: &Scratch) -> Result<Manifest> {
        if !self.plugins.is_empty() {
            return manifest::infer(&self.plugins, &self.overrides);
        }
        match self.manifest_path(scratch.path())? {
            Some(path) if self.overrides.any() => {
                bad_input!("--name, --type and --entry go with a PLUGIN, not with {}", path.display())
            }
            Some(path) => Manifest::load(&path, &|id| registry::find(id).is_some()),
            None => manifest::infer_here(&self.overrides),
        }
    }

    fn manifest_path(&self, scratch: &Path) -> Result<Option<PathBuf>> {
        let settings = Settings::default();
        let (file, profile) = match (&self.manifest, &self.profile) {
            _ if self.examples => return manifest::examples(scratch).map(Some),
            (None, None) => (settings.get("LAB_MANIFEST_FILE").map(PathBuf::from), settings.get("PROFILE")),
            (file, profile) => (file.clone(), profile.clone()),
        };
        Ok(match (file, profile) {
            (Some(file), _) => Some(file),
            (None, Some(name)) => Some(manifest::profile(&name, scratch)?),
            (None, None) => manifest::manifest_in(Path::new(""))?,
        })
    }

    /// `lab-ci run` with these options.
    pub fn command(&self, machinery: &Machinery) -> String {
        let Overrides { name, kind, entry } = &self.overrides;
        let manifest = self.manifest.as_ref().map(|it| it.display().to_string());
        let valued = [
            ("manifest", &manifest),
            ("profile", &self.profile),
            ("name", name),
            ("type", &kind.map(|it| it.name())),
            ("entry", entry),
        ];
        let mut words = vec!["lab-ci run".to_owned()];
        words.extend(self.plugins.iter().map(|it| shell_word(it)));
        words.extend(
            valued.into_iter().filter_map(|(flag, value)| Some(format!("--{flag} {}", shell_word(value.as_ref()?)))),
        );
        words.extend(
            [("--examples", self.examples), ("--allow-remote", machinery.allow_remote)]
                .into_iter()
                .filter(|it| it.1)
                .map(|it| it.0.to_owned()),
        );
        words.join(" ")
    }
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
        let variable = Settings::default().get("OPENCODE_VERSION").map(|it| it.split(',').map(str::to_owned).collect());
        let written = Some(self.opencode.clone()).filter(|it| !it.is_empty()).or(variable);
        let parse = |written: &String| {
            let version = written.trim().trim_end_matches(":advisory").to_owned();
            if let Some(problem) = manifest::host_problem(&version) {
                bad_input!("{problem}");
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
            spares: None,
        })
    }
}
