//! The parts of a `package.json` that the lab reads. It never writes an author's.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::exit::BadInput;
use crate::protocol::shapes::OneOrMany;

pub type Ranges = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PackageJson {
    pub name: String,
    pub version: String,
    pub private: Value,
    pub license: Value,
    pub main: Value,
    pub bin: Value,
    pub exports: Value,
    pub imports: Value,
    #[serde(rename = "oc-themes", skip_serializing_if = "Value::is_null")]
    pub themes: Value,
    #[serde(rename = "type")]
    pub module_type: Value,
    /// Values are loose because people keep comments here.
    pub scripts: BTreeMap<String, Value>,
    pub dependencies: Ranges,
    pub dev_dependencies: Ranges,
    pub optional_dependencies: Ranges,
    pub peer_dependencies: Ranges,
    pub peer_dependencies_meta: Value,
    pub bundle_dependencies: Value,
    pub bundled_dependencies: Value,
    pub package_manager: Option<String>,
    pub engines: Value,
    /// Loose, so that a mistake here does not make the whole file unreadable.
    pub dev_engines: Value,
    pub workspaces: Option<Workspaces>,
    pub os: Value,
    pub cpu: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Workspaces {
    Globs(Vec<String>),
    Table {
        #[serde(default)]
        packages: Vec<String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DevEngines {
    pub runtime: OneOrMany<Engine>,
    pub package_manager: OneOrMany<Engine>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Engine {
    pub name: String,
    pub version: Option<String>,
    on_fail: Option<String>,
}

impl Engine {
    pub fn is_binding(&self) -> bool {
        !matches!(self.on_fail.as_deref(), Some("warn" | "ignore"))
    }
}

impl PackageJson {
    pub fn parse(bytes: &[u8]) -> serde_json::Result<PackageJson> {
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
    }

    pub fn in_folder(folder: &Path) -> Result<PackageJson> {
        let path = folder.join("package.json");
        let parsed = std::fs::read(&path).and_then(|bytes| Ok(PackageJson::parse(&bytes)?));
        Ok(parsed.map_err(|error| BadInput(format!("cannot read {}: {error}", path.display())))?)
    }

    /// Its `bin`: by name, each program's file.
    pub fn programs(&self) -> BTreeMap<String, String> {
        let file = |written: &Value| Some(written.as_str()?.trim_start_matches("./").to_owned());
        match self.bin.as_object() {
            Some(all) => all.iter().filter_map(|(name, written)| Some((name.clone(), file(written)?))).collect(),
            None => self.name.rsplit('/').next().map(str::to_owned).zip(file(&self.bin)).into_iter().collect(),
        }
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.scripts.get(name)?.as_str()
    }

    /// Whether publishing runs a script that could write the package's files.
    pub fn has_build(&self) -> bool {
        ["build", "prepublishOnly", "prepack", "prepare"].iter().any(|name| self.script(name).is_some())
    }

    pub fn has_pack_script(&self) -> bool {
        ["prepack", "prepare", "postpack"].iter().any(|name| self.script(name).is_some())
    }

    /// The range that `engines` gives.
    pub fn engine(&self, name: &str) -> Option<&str> {
        self.engines.get(name)?.as_str()
    }

    pub fn dev_engines(&self) -> DevEngines {
        DevEngines::deserialize(&self.dev_engines).unwrap_or_default()
    }

    /// The name and version in `packageManager`.
    pub fn pinned_manager(&self) -> Option<(&str, &str)> {
        let found = crate::pattern!(r"^(npm|bun|pnpm|yarn)@(\d[\w.-]*)").captures(self.package_manager.as_deref()?)?;
        let (_, [name, version]) = found.extract();
        Some((name, version))
    }

    pub fn is_private(&self) -> bool {
        self.private == true || self.private == "true"
    }

    pub fn bundles_dependencies(&self) -> bool {
        let bundles = |it: &Value| *it == true || it.as_array().is_some_and(|names| !names.is_empty());
        bundles(&self.bundle_dependencies) || bundles(&self.bundled_dependencies)
    }

    /// What an installer of the published package resolves.
    pub fn runtime_dependencies(&self) -> impl Iterator<Item = (&String, &String)> {
        self.dependencies.iter().chain(&self.optional_dependencies).chain(&self.peer_dependencies)
    }

    pub fn all_dependencies(&self) -> impl Iterator<Item = (&String, &String)> {
        self.runtime_dependencies().chain(&self.dev_dependencies)
    }
}
