//! What came of packaging one plugin, as plain data for the checks.

use std::collections::BTreeMap;
use std::fmt;

use super::refusals::Reason;
use crate::manifest::{LocalFile, Plugin, PluginFile};
use crate::package_json::PackageJson;
use crate::pattern;
use crate::stage::entry::{self, EntryPoint};
use crate::stage::secrets::Secret;
use crate::stage::tarball::Tarball;

#[derive(Debug)]
pub struct Packaging {
    pub declared: PluginFile,
    pub source_package: PackageJson,
    /// In the tarball, for a plugin that is one file.
    local_file: Option<String>,
    pub breakage: Option<Breakage>,
    pub publish_script_failure: Option<String>,
    pub tarball: Option<Tarball>,
    /// Files that publishing would disclose, with what each holds.
    pub leaks: BTreeMap<String, Secret>,
    /// Packed files that git ignores and the build did not write. Unset outside a git checkout.
    pub stale_files: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackagingStep {
    Install,
    Build,
    Pack,
    /// Installing the tarball as the host would.
    HostInstall,
}

/// A step that failed through the plugin's own fault.
#[derive(Debug)]
pub struct Breakage {
    pub step: PackagingStep,
    pub cause: String,
    pub log: String,
    /// Why an install failed, where the package manager's words say.
    pub reason: Option<Reason>,
}

/// A part of `package.json` that keeps users from installing the package.
pub struct MetadataProblem {
    pub field: Field,
    pub message: String,
}

pub enum Field {
    Name,
    Version,
    Dependency(String),
}

impl fmt::Display for Breakage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Breakage {}

impl Packaging {
    pub fn new(plugin: &Plugin, source_package: PackageJson) -> Packaging {
        let declared = plugin.declared.clone();
        Packaging {
            declared,
            source_package,
            local_file: plugin.local.as_ref().map(LocalFile::entry),
            breakage: None,
            publish_script_failure: None,
            tarball: None,
            leaks: BTreeMap::new(),
            stale_files: None,
        }
    }

    pub fn accept(&mut self, tarball: Tarball) {
        self.leaks.extend(tarball.secrets.clone());
        self.tarball = Some(tarball);
    }

    pub fn entry(&self) -> Option<EntryPoint> {
        let tarball = self.tarball.as_ref()?;
        Some(match self.local_file.clone() {
            Some(file) if tarball.files.contains_key(&file) => EntryPoint::Local(file),
            Some(file) => EntryPoint::Missing(vec![file]),
            None => entry::resolve(tarball, &self.declared),
        })
    }

    /// Whether the plugin is a file of a project's, whose tarball is the lab's own making.
    pub fn is_local(&self) -> bool {
        self.local_file.is_some()
    }

    /// Why no user could install the packed `package.json`.
    pub fn metadata_problems(&self) -> Vec<MetadataProblem> {
        let Some(Tarball { package, .. }) = &self.tarball else { return Vec::new() };
        let mut problems = Vec::new();
        let mut add = |field, message| problems.push(MetadataProblem { field, message });
        if !pattern!(r"^(@[A-Za-z0-9][\w.~-]*/)?[A-Za-z0-9][\w.~-]*$").is_match(&package.name) {
            add(Field::Name, format!("`name` is \"{}\", which npm does not accept", package.name));
        }
        if !pattern!(r"^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$").is_match(&package.version) {
            add(Field::Version, format!("`version` is \"{}\", which is not a version", package.version));
        }
        for (name, range) in package.runtime_dependencies() {
            if pattern!(r"^(workspace:|catalog:|link:|portal:|patch:|file:(\.\./|/))").is_match(range) {
                add(
                    Field::Dependency(name.clone()),
                    format!("the dependency \"{name}\": \"{range}\" means nothing outside the author's repository"),
                );
            }
        }
        problems
    }

    /// The tarball, if there is any point in loading it.
    pub fn installable(&self) -> Option<&Tarball> {
        let is_sound = self.breakage.is_none() && self.metadata_problems().is_empty();
        self.tarball.as_ref().filter(|_| is_sound && !matches!(self.entry(), Some(EntryPoint::Missing(_))))
    }
}
