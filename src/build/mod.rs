//! Makes what a trial installs: the plugin's tarball, its dependencies and the host. Whatever needs the network or
//! runs the author's code happens in a build sandbox.

mod build_sandbox;
mod dependencies;
mod install;
mod libc;
mod local;
mod manager;
mod network;
mod node;
mod node_supply;
mod pack;
pub mod packaging;
pub mod refusals;
mod registry;
mod tools;
mod unwritten;
pub mod workshops;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::Result;

use crate::bad_input;
use crate::cache::{Cache, Entry};
use crate::exit::BadInput;
use crate::manifest::{Plugin, Source};
use crate::protocol::rig::Seconds;
use crate::sandbox::Sandboxes;
use crate::stage::provenance::{self, Provenance};
use crate::stage::tarball::Tarball;
use crate::stage::{self, Staged};
use packaging::{Breakage, Packaging, PackagingStep};

pub struct Builder<'a> {
    pub sandboxes: Sandboxes,
    pub cache: &'a Cache,
    pub deadline: Seconds,
    pub sdk_version: Option<String>,
    /// Builds and dependencies cached before this time are made again.
    pub fresh_since: SystemTime,
    /// The manifest, under `--watch`. A change to it alone builds nothing again, unless a tarball holds it.
    pub edited: Option<PathBuf>,
    /// Set under `--watch`.
    pub workshops: Option<&'a workshops::Workshops>,
    /// What the report should mention.
    pub notes: Mutex<Vec<String>>,
}

/// A source that has been read, before any sandbox starts.
pub enum Input {
    Folder(Box<Staged>),
    Tarball(Box<Tarball>),
    Npm(String),
}

pub struct Built {
    pub packaging: Packaging,
    pub provenance: Provenance,
    pub source_digest: String,
    pub staged_digest: String,
    /// An archive of `node_modules` without the package's own files. Unset when it has no dependencies.
    pub dependencies: Option<Entry>,
    pub log: String,
}

impl Input {
    /// `excluded` are the lab's own folders.
    pub fn read(plugin: &Plugin, allow_remote: bool, excluded: &[PathBuf]) -> Result<Input> {
        Ok(match &plugin.source {
            Source::Missing(problem) => bad_input!("{problem}"),
            Source::Folder(folder) => Input::Folder(Box::new(match &plugin.local {
                Some(file) => stage::local::stage(plugin.name(), file, excluded)?,
                None => stage::stage(folder, &plugin.declared, excluded)?,
            })),
            Source::Tarball(path) => Input::Tarball(Box::new(read_given(path, &path.display().to_string())?)),
            Source::Npm(reference) if allow_remote || plugin.declared.source.allow_remote => {
                Input::Npm(reference.clone())
            }
            Source::Npm(reference) => {
                bad_input!("npm:{reference} would be downloaded; allow that with --allow-remote or `allowRemote`")
            }
        })
    }
}

fn read_given(path: &std::path::Path, name: &str) -> Result<Tarball> {
    Ok(Tarball::read(path).map_err(|error| BadInput(format!("{name} is not a usable package: {error:#}")))?)
}

impl Builder<'_> {
    /// A fault of the plugin's is in the result; an error is the lab's or the caller's.
    pub fn build(&self, plugin: &Plugin, input: &Input, excluded: &[PathBuf]) -> Result<Built> {
        let (mut built, siblings) = match input {
            Input::Folder(staged) => self.build_folder(plugin, staged, excluded)?,
            Input::Tarball(tarball) => (Built::given(plugin, *tarball.clone()), Vec::new()),
            Input::Npm(reference) => (Built::given(plugin, self.download(reference)?), Vec::new()),
        };
        built.provenance.commit = built.provenance.commit.or(plugin.declared.source.commit.clone());
        if let Some(tarball) = built.packaging.installable() {
            match breakage(self.install(tarball, &siblings))? {
                Ok(dependencies) => built.dependencies = dependencies,
                Err(broken) => built.fail(broken),
            }
        }
        Ok(built)
    }

    pub fn download(&self, reference: &str) -> Result<Tarball> {
        read_given(&self.published(reference)?.path, reference)
    }

    fn build_folder(&self, plugin: &Plugin, staged: &Staged, excluded: &[PathBuf]) -> Result<(Built, Vec<Tarball>)> {
        for link in &staged.tree.escaping_links {
            self.note(format!("{}: the link {link} leads out of the source and was not staged.", plugin.name()));
        }
        for (path, what) in &staged.tree.withheld {
            self.note(format!("{}: {path} is {what} and was not staged.", plugin.name()));
        }
        for name in dependencies::trimmed(&staged.tree).iter().flat_map(|trimmed| &trimmed.names) {
            self.note(format!(
                "{}: the development dependency {name} lies outside the source, and was not installed.",
                plugin.name()
            ));
        }
        let mut built = Built {
            packaging: Packaging::new(plugin, staged.plugin.package.clone()),
            provenance: provenance::of_folder(&staged.tree.root, excluded),
            source_digest: crate::digest::of_value(&staged.tree.source_digests()),
            staged_digest: crate::digest::of_value(&staged.tree.staged_digests()),
            dependencies: None,
            log: String::new(),
        };
        let mut siblings = Vec::new();
        let packed = match &plugin.local {
            Some(file) => self.pack_local(staged, file),
            None => self.pack(staged, &plugin.declared),
        };
        match breakage(packed)? {
            Err(broken) => built.fail(broken),
            Ok(packed) => {
                built.log = packed.record.log;
                built.packaging.publish_script_failure = packed.record.publish_script_failure;
                for choice in [packed.record.lockfile_choice, packed.record.node_choice].into_iter().flatten() {
                    self.note(format!("{}: {choice}.", plugin.name()));
                }
                let is_packed = |path: &String| packed.tarball.files.contains_key(path);
                built.packaging.stale_files =
                    packed.record.unwritten.map(|files| files.into_iter().filter(is_packed).collect());
                let withheld = |path: String| {
                    let what =
                        staged.tree.withheld.get(std::path::Path::new(&staged.plugin.folder).join(&path).to_str()?)?;
                    Some((path, *what))
                };
                built.packaging.leaks = packed.record.published_placeholders.into_iter().filter_map(withheld).collect();
                // These were staged and packed without their logins, but the author's own pack would have them.
                let lost_login = |path: &String| {
                    let staged_path = std::path::Path::new(&staged.plugin.folder).join(path);
                    Some((path.clone(), staged.tree.lost_login(&staged_path.to_string_lossy())?))
                };
                built.packaging.leaks.extend(packed.tarball.files.keys().filter_map(lost_login));
                built.packaging.accept(packed.tarball);
                siblings = packed.siblings;
            }
        }
        Ok((built, siblings))
    }

    fn note(&self, note: String) {
        self.notes.lock().unwrap().push(note);
    }
}

impl Built {
    /// In place of an old version that cannot be had.
    pub fn absent(plugin: &Plugin, cause: String) -> Built {
        let (source_digest, staged_digest, log, provenance, dependencies) = Default::default();
        let packaging = Packaging::new(plugin, Default::default());
        let mut built = Built { packaging, provenance, source_digest, staged_digest, dependencies, log };
        built.fail(Breakage { step: PackagingStep::Build, log: String::new(), cause, reason: None });
        built
    }

    fn given(plugin: &Plugin, tarball: Tarball) -> Built {
        let digest = crate::digest::of_value(&tarball.files);
        let mut packaging = Packaging::new(plugin, tarball.package.clone());
        packaging.accept(tarball);
        let (source_digest, staged_digest) = (digest.clone(), digest);
        Built {
            packaging,
            provenance: Provenance::default(),
            source_digest,
            staged_digest,
            dependencies: None,
            log: String::new(),
        }
    }

    fn fail(&mut self, broken: Breakage) {
        self.log += &broken.log;
        self.packaging.breakage = Some(broken);
    }
}

/// Tells the plugin's own failure from the lab's.
fn breakage<T>(result: Result<T>) -> Result<Result<T, Breakage>> {
    result.map(Ok).or_else(|error| error.downcast().map(Err))
}

fn broken(step: PackagingStep, cause: String) -> anyhow::Error {
    Breakage { step, log: cause.clone(), cause, reason: None }.into()
}
