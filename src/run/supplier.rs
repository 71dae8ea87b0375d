//! What the sandboxes of one run are given: the author's sources, the built plugins and the hosts.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::Engine;
use super::old_version::OldSource;
use super::progress::Progress;
use super::provider::Provider;
use super::spares::Spares;
use crate::build::{Builder, Built, Input};
use crate::digest::{self, FileDigests};
use crate::host::HostVersion;
use crate::manifest::{Manifest, Plugin};
use crate::probes::ProbedCopy;
use crate::protocol::message::{Reply, Request};
use crate::protocol::paths;
use crate::protocol::rig::SupportFile;
use crate::report::Installed;
use crate::sandbox::{Link, Purpose};
use crate::stage::Staged;
use crate::stage::tarball::Tarball;
use crate::stage::tree::Tree;

/// All that is read from the caller's disk, before any sandbox starts.
pub struct Sources<'a> {
    pub inputs: Vec<(&'a Plugin, Input)>,
    /// Empty unless the plugins are compared with old versions.
    pub old: Vec<OldSource>,
    pub support: BTreeMap<PathBuf, SupportFile>,
    /// By kept folder.
    trees: BTreeMap<String, Tree>,
    excluded: Vec<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn read(manifest: &Manifest, plugins: &[&'a Plugin], engine: &Engine) -> Result<Sources<'a>> {
        let excluded = vec![engine.cache.root().to_owned()];
        let read = |plugin: &&'a Plugin| Ok((*plugin, Input::read(plugin, engine.allow_remote, &excluded)?));
        let inputs = plugins.iter().map(read).collect::<Result<_>>()?;
        let mut sources =
            Sources { inputs, old: Vec::new(), support: BTreeMap::new(), trees: BTreeMap::new(), excluded };
        let folder = manifest.folder.canonicalize()?;
        if manifest.services.iter().any(|it| it.command.is_some()) {
            let staged = sources.stage_support(&folder, &folder)?;
            sources.support.insert(manifest.folder.clone(), staged);
        }
        // A module may import its neighbours, so all that is around it comes too.
        let modules = manifest.modules.iter().map(|it| {
            (&it.path, if it.path.starts_with(&folder) { &folder } else { it.path.parent().unwrap_or(&it.path) })
        });
        for (path, root) in
            modules.chain(manifest.scenarios.iter().flat_map(|it| &it.fixture).map(|it| (it, it.as_path())))
        {
            let staged = sources.stage_support(path, root)?;
            sources.support.insert(path.clone(), staged);
        }
        Ok(sources)
    }

    fn stage_support(&mut self, path: &Path, root: &Path) -> Result<SupportFile> {
        // No plugin's name starts like this.
        let folder = format!("_support-{}", &digest::of_value(&root.to_string_lossy())[..8]);
        if !self.trees.contains_key(&folder) {
            self.trees.insert(folder.clone(), Tree::scan(root, &self.excluded)?);
        }
        Ok(SupportFile { folder, relative: path.strip_prefix(root)?.to_string_lossy().into_owned() })
    }
}

pub struct SandboxSupplier<'a> {
    sources: &'a Sources<'a>,
    pub builder: &'a Builder<'a>,
    pub provider: Option<&'a Provider>,
    spares: Option<&'a Spares>,
    built: OnceLock<BTreeMap<String, Built>>,
    built_old: OnceLock<BTreeMap<String, Built>>,
    /// By plugin: its files as a sandbox read them back.
    read_back: Mutex<HashMap<String, FileDigests>>,
    /// By the name of a build, made when a trial first needs it. The error says why the plugin runs as it is.
    probed: BTreeMap<String, OnceLock<Result<ProbedCopy, String>>>,
    /// Of the first sandbox that opened: Node's version, and the image's name and id.
    pub first_opened: OnceLock<(String, (String, String))>,
}

impl<'a> SandboxSupplier<'a> {
    pub fn new(
        sources: &'a Sources<'a>,
        builder: &'a Builder<'a>,
        provider: Option<&'a Provider>,
    ) -> SandboxSupplier<'a> {
        SandboxSupplier {
            sources,
            builder,
            provider,
            spares: None,
            built: OnceLock::new(),
            built_old: OnceLock::new(),
            read_back: Mutex::default(),
            probed: (sources.inputs.iter())
                .flat_map(|(plugin, _)| {
                    ["", paths::OLD].map(|suffix| (format!("{}{suffix}", plugin.name()), OnceLock::new()))
                })
                .collect(),
            first_opened: OnceLock::new(),
        }
    }

    pub(super) fn with_spares(self, spares: Option<&'a Spares>) -> SandboxSupplier<'a> {
        SandboxSupplier { spares, ..self }
    }

    pub fn build(&self, jobs: usize, progress: &Progress) -> Result<&BTreeMap<String, Built>> {
        let queue = Mutex::new(self.sources.inputs.iter());
        let worker = || -> Result<Vec<(String, Built)>> {
            let build = |(plugin, input): &(&Plugin, Input)| {
                let task = progress.begin(format!("build {}", plugin.name()));
                let built = self.builder.build(plugin, input, &self.sources.excluded)?;
                task.end();
                Ok((plugin.name().to_owned(), built))
            };
            std::iter::from_fn(|| queue.lock().unwrap().next()).map(build).collect()
        };
        let built: Result<BTreeMap<_, _>> = std::thread::scope(|scope| {
            let workers = (0..jobs).map(|_| scope.spawn(worker)).collect_vec();
            workers.into_iter().map(|it| it.join().expect("a build does not panic")).flatten_ok().collect()
        });
        built.map(|built| self.built.get_or_init(|| built))
    }

    /// One that cannot be built has the cause in its place.
    pub(super) fn build_old(&self, progress: &Progress) -> &BTreeMap<String, Built> {
        let build = |OldSource { plugin, input, .. }: &OldSource| {
            let built = input.as_ref().map_err(String::clone).and_then(|input| {
                let task = progress.begin(format!("build old {}", plugin.name()));
                let built = self.builder.build(plugin, input, &self.sources.excluded);
                task.end();
                built.map_err(|error| format!("{error:#}"))
            });
            (plugin.name().to_owned(), built.unwrap_or_else(|cause| Built::absent(plugin, cause)))
        };
        self.built_old.get_or_init(|| self.sources.old.iter().map(build).collect())
    }

    /// By plugin, in a sentence.
    pub(super) fn lacking_in_old(&self) -> impl Iterator<Item = (String, String)> {
        let lacking = self.sources.old.iter().filter(|old| !old.submodules.is_empty());
        lacking.map(|old| {
            (
                old.plugin.name().to_owned(),
                format!("the old version was built without its submodules: {}", old.submodules.join(", ")),
            )
        })
    }

    /// `name` is that of a plugin, or of its old version.
    fn built_as(&self, name: &str) -> Option<&Built> {
        name.strip_suffix(paths::OLD)
            .map_or_else(|| self.built.get()?.get(name), |plugin| self.built_old.get()?.get(plugin))
    }

    pub(super) fn probed_copy(&self, name: &str) -> Option<&ProbedCopy> {
        let tarball = self.tarball(name)?;
        let make = || ProbedCopy::obtain(self.builder.cache, tarball).map_err(|error| format!("{error:#}"));
        self.probed.get(name)?.get_or_init(make).as_ref().ok()
    }

    pub fn open(&self, host: &HostVersion) -> Result<Link> {
        let (programs, sandboxes) = (self.builder.programs(host)?, &self.builder.sandboxes);
        let purpose = Purpose::Trials { programs: &programs };
        let image = sandboxes.prepare(purpose)?;
        let spare = self.spares.and_then(|spares| spares.take(&sandboxes.kind_of(&programs)));
        let link = spare.map_or_else(|| sandboxes.open(purpose), Ok)?;
        self.first_opened.get_or_init(|| (link.node_version.clone(), image));
        Ok(link)
    }

    /// Takes back a sandbox in which no trial is running.
    pub fn release(&self, host: &HostVersion, link: Link) {
        if let Some(spares) = self.spares
            && let Ok(programs) = self.builder.programs(host)
        {
            spares.keep(self.builder.sandboxes.kind_of(&programs), link);
        }
    }

    /// Sends a kept folder: an installed plugin, or support files.
    pub fn send(&self, link: &mut Link, folder: &str) -> Result<()> {
        let mut read_back = None;
        if let Some(tree) = self.sources.trees.get(folder) {
            link.unpack(&paths::kept(folder), |stream| tree.write_tar(stream))?;
        } else {
            let name = folder.trim_end_matches(paths::PROBED);
            let built = self.built_as(name).context("the plugin was not built")?;
            let tarball = built.packaging.tarball.as_ref().context("the plugin was not packed")?;
            if let Some(dependencies) = &built.dependencies {
                link.unpack_file(&paths::kept(folder), &dependencies.path)?;
            }
            let package = paths::installed_package(folder, &tarball.package.name);
            link.unpack(&package, |stream| tarball.write_tar(stream))?;
            if name == folder {
                read_back = Some(package).filter(|_| !self.read_back.lock().unwrap().contains_key(folder));
            } else if let Some(copy) = self.probed_copy(name) {
                link.unpack_file(&paths::kept(folder), &copy.archive)?;
            }
        }
        if let Reply::Sealed(files) =
            link.ask(&Request::Seal { folder: folder.to_owned(), read_back: read_back.clone() })?
            && read_back.is_some()
        {
            self.read_back.lock().unwrap().insert(folder.to_owned(), files);
        }
        Ok(())
    }

    pub(super) fn tarball(&self, plugin: &str) -> Option<&Tarball> {
        self.built_as(plugin)?.packaging.tarball.as_ref()
    }

    /// Of the tarball and of its dependencies.
    pub(super) fn digests(&self, plugin: &str) -> Option<(&str, Option<&str>)> {
        let dependencies = self.built_as(plugin)?.dependencies.as_ref();
        Some((&self.tarball(plugin)?.sha256, dependencies.map(|entry| entry.sha256.as_str())))
    }

    /// For a plugin that was built from a folder.
    pub(super) fn staged(&self, plugin: &str) -> Option<(&Plugin, &Staged)> {
        let old = self.sources.old.iter().filter_map(|old| Some((&old.plugin, old.input.as_ref().ok()?, paths::OLD)));
        let mut all = self.sources.inputs.iter().map(|(declared, input)| (*declared, input, "")).chain(old);
        match all.find(|(declared, _, suffix)| plugin.strip_suffix(suffix) == Some(declared.name()))? {
            (declared, Input::Folder(staged), _) => Some((declared, staged)),
            _ => None,
        }
    }

    pub(super) fn probed_if_made(&self, plugin: &str) -> Option<&Result<ProbedCopy, String>> {
        self.probed.get(plugin)?.get()
    }

    /// The plugin as it lay in a sandbox, against its tarball.
    pub fn installed(&self, plugin: &str) -> Option<Installed> {
        let tarball = self.tarball(plugin)?;
        let mut files = self.read_back.lock().unwrap().get(plugin)?.clone();
        // npm nests there the dependencies that it cannot hoist.
        files.retain(|path, _| !path.starts_with("node_modules/") || tarball.files.contains_key(path));
        let differences = files
            .keys()
            .chain(tarball.files.keys())
            .unique()
            .filter(|path| files.get(*path) != tarball.files.get(*path))
            .cloned()
            .collect_vec();
        let version = if differences.iter().any(|it| it == "package.json") {
            String::new()
        } else {
            tarball.package.version.clone()
        };
        Some(Installed { version, files_digest: digest::of_value(&files), differences })
    }
}
