//! Reads, validates or infers a manifest. The rest of the lab sees only [`Manifest`].

mod bundled;
mod document;
mod expand;
mod file;
pub mod given;
mod idle;
mod infer;
mod local;
pub mod login;
mod monorepo;
pub mod needs;
mod problems;
pub mod scenario;
mod shape;
mod steps;
mod validate;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use bundled::{examples, manifest_in, may_mean_a_profile, profile};
pub use document::{Document, child, json_line, read_saved};
pub use file::{Allow, HostRequest, Ignore, PluginFile, SourceKind, json_schema};
pub use infer::{Overrides, holds_something_to_test, infer};
pub use local::LocalFile;
pub use monorepo::plugin_below;
pub use problems::{Invalid, suggestion};
pub use workspace::Workspace;

use crate::host::{Generation, HostVersion};
use crate::protocol::rig::Preparation;
use crate::protocol::rig::Timeouts;
use crate::protocol::service::Service;
use crate::protocol::{JsonObject, Variables};
use login::StoredLogin;
use scenario::ScenarioStep;

pub const FILE_NAMES: [&str; 4] = ["lab.config.json", "lab.config.jsonc", "lab.config.yaml", "lab.config.yml"];

#[derive(Debug, Default)]
pub struct Manifest {
    pub name: String,
    /// Unset when the manifest was inferred.
    pub origin: Option<Origin>,
    pub folder: PathBuf,
    pub hosts: Vec<HostRequest>,
    pub sdk_version: Option<String>,
    pub default_config: String,
    pub plugins: Vec<Plugin>,
    pub configs: Vec<Config>,
    pub modules: Vec<Module>,
    pub env: Variables,
    pub timeouts: Timeouts,
    pub ignore: Vec<Ignore>,
    pub services: Vec<Service>,
    pub scenarios: Vec<Scenario>,
    pub warnings: Vec<String>,
    /// By plugin: a manifest that describes it and was not used.
    pub passed_over: BTreeMap<String, PathBuf>,
}

#[derive(Debug)]
pub struct Origin {
    pub path: PathBuf,
    pub digest: String,
    /// The line of each entry of `ignore`.
    pub ignore_lines: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Plugin {
    pub source: Source,
    pub declared: PluginFile,
    /// Set for a plugin that is one file. Its source is then the folder that is staged with it.
    pub local: Option<LocalFile>,
}

#[derive(Clone, Debug)]
pub enum Source {
    Folder(PathBuf),
    Tarball(PathBuf),
    Npm(String),
    /// The path does not exist; this says how to mend that. Fatal only when the plugin is needed.
    Missing(String),
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub name: String,
    pub description: String,
    /// In load order, each with its options.
    pub members: Vec<(String, JsonObject)>,
    pub settings: Settings,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    v2: JsonObject,
    v1: JsonObject,
}

/// An extension module.
#[derive(Debug)]
pub struct Module {
    pub name: String,
    pub plugin: Option<String>,
    pub path: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub config: String,
    pub generation: Option<Generation>,
    pub preparation: Preparation,
    pub fixture: Option<PathBuf>,
    pub git: bool,
    pub ask: Vec<String>,
    pub logins: Vec<StoredLogin>,
    pub env: Variables,
    pub settings: Settings,
    pub steps: Vec<ScenarioStep>,
    pub needs: needs::Needs,
    /// Its steps are those of a test in code.
    pub is_in_code: bool,
    /// The manifest's line for each step.
    pub step_lines: Vec<u32>,
}

impl Manifest {
    /// `known_check` tells whether an id may stand in the `ignore` list.
    pub fn load(path: &Path, known_check: &dyn Fn(&str) -> bool) -> Result<Manifest> {
        let document = document::Document::read(path)?;
        let mut problems = problems::Problems::new(&document);
        let file = shape::Shape::new(json_schema()).conform(&document, &mut problems);
        let manifest = file.map(|file| validate::validate(file, &document, known_check, &mut problems));
        problems.into_result(manifest)
    }

    pub fn plugin(&self, name: &str) -> &Plugin {
        self.plugins.iter().find(|plugin| plugin.name() == name).expect("names were validated")
    }

    pub fn config(&self, name: &str) -> Option<&Config> {
        self.configs.iter().find(|config| config.name == name)
    }
}

impl Plugin {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// Where a file of the tarball would lie, relative to a [`Source::Folder`].
    pub fn source_path<'a>(&self, packed: &'a str) -> Option<&'a str> {
        self.local.as_ref().map_or(Some(packed), |file| file.staged_path(packed))
    }

    fn of_file(file: LocalFile, mut declared: PluginFile) -> Plugin {
        declared.source.kind = SourceKind::Local;
        Plugin { source: Source::Folder(file.root.clone()), declared, local: Some(file) }
    }
}

impl Settings {
    pub fn on(&self, host: &HostVersion) -> &JsonObject {
        match host.generation() {
            Generation::V1 => &self.v1,
            Generation::V2 => &self.v2,
        }
    }
}

/// The first of the configurations with the most plugins.
pub fn widest<'a>(configs: impl IntoIterator<Item = &'a Config>) -> Option<&'a Config> {
    configs.into_iter().min_by_key(|config| std::cmp::Reverse(config.members.len()))
}

/// Why `version` cannot name a host, if it cannot.
pub fn host_problem(version: &str) -> Option<String> {
    match HostVersion::exact(version) {
        Some(host) if !host.is_supported() => {
            Some(format!("OpenCode {host} is not one that the lab drives, which are 1.18 and later 1.x, and 2.x"))
        }
        Some(_) => None,
        None if version == "latest" => None,
        None if crate::pattern!(r"^[\d~^<>=*]").is_match(version) && nodejs_semver::Range::parse(version).is_ok() => {
            None
        }
        None => Some(format!("`{version}` is not a version, a range or `latest`")),
    }
}
