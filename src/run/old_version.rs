//! From the argument of `--against` to the source of each plugin's old version.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Engine;
use crate::build::Input;
use crate::manifest::{self, LocalFile, Manifest, Overrides, Plugin, Source};
use crate::stage::{commit, provenance};
use crate::{bad_input, pattern};

pub struct OldSource {
    pub plugin: Plugin,
    /// The error says why there is none. The new version is still tested.
    pub input: Result<Input, String>,
    /// Those of its commit, which are not copied.
    pub submodules: Vec<String>,
}

enum Named {
    Published,
    Npm(String),
    OnDisk(PathBuf),
    Commit(String),
}

/// An error is the caller's.
pub fn read(
    against: &str,
    manifest: &Manifest,
    inputs: &[(&Plugin, Input)],
    engine: &Engine,
) -> Result<Vec<OldSource>> {
    let named = match against.strip_prefix("npm:") {
        Some(_) => Named::Npm(against.to_owned()),
        None if against == "published" => Named::Published,
        None => Path::new(against).canonicalize().map_or(Named::Commit(against.to_owned()), Named::OnDisk),
    };
    let is_known = |(_, input): &(&Plugin, Input)| matches!(input, Input::Folder(staged) if commit::resolve(&staged.tree.root, against).is_some());
    match &named {
        Named::Published | Named::Npm(_) if !engine.allow_remote => {
            bad_input!("--against {against} would be downloaded; allow that with --allow-remote")
        }
        Named::Npm(reference) => drop(manifest::infer(std::slice::from_ref(reference), &Overrides::default())?),
        // A whole hash is no slip of the pen, but a commit that this clone lacks.
        Named::Commit(_) if !inputs.iter().any(is_known) && !pattern!("^[0-9a-f]{40,64}$").is_match(against) => {
            bad_input!("--against {against} is no folder or file, and no ref of the plugin's git repository")
        }
        _ => {}
    }
    let excluded = [engine.cache.root().to_owned()];
    let old_source = |(plugin, input): &(&Plugin, Input)| {
        let mut finder = Finder { manifest, plugin, input, is_alone: inputs.len() == 1, submodules: Vec::new() };
        let read = finder.find(&named, engine.scratch.path()).and_then(|old| {
            let input = Input::read(&old, engine.allow_remote, &excluded)?;
            ensure!(finder.is_alone || package_name(&input) == package_name(finder.input), "that is another package");
            Ok((old, input))
        });
        match read {
            Ok((plugin, input)) => OldSource { plugin, input: Ok(input), submodules: finder.submodules },
            Err(error) => {
                OldSource { plugin: (*plugin).clone(), input: Err(format!("{error:#}")), submodules: Vec::new() }
            }
        }
    };
    Ok(inputs.iter().map(old_source).collect())
}

fn package_name(input: &Input) -> &str {
    match input {
        Input::Folder(staged) => &staged.plugin.package.name,
        Input::Tarball(tarball) => &tarball.package.name,
        Input::Npm(reference) => {
            reference.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(reference)
        }
    }
}

struct Finder<'a> {
    manifest: &'a Manifest,
    plugin: &'a Plugin,
    input: &'a Input,
    is_alone: bool,
    submodules: Vec<String>,
}

impl Finder<'_> {
    fn find(&mut self, named: &Named, scratch: &Path) -> Result<Plugin> {
        match (named, &self.plugin.source, self.input) {
            (Named::Published, ..) => self.inferred(&format!("npm:{}@latest", package_name(self.input))),
            (Named::Npm(reference), ..) => self.inferred(reference),
            (Named::Commit(reference), Source::Folder(folder), Input::Folder(staged)) => {
                let root = &staged.tree.root;
                let commit =
                    commit::resolve(root, reference).context("the plugin's repository does not have that commit")?;
                let copy = tempfile::tempdir_in(scratch)?.keep().join(root.file_name().unwrap_or("old".as_ref()));
                self.submodules = commit::copy_out(root, &commit, &copy)?;
                // A file in `.opencode` may import the project's dependencies.
                if self.plugin.local.as_ref().is_some_and(LocalFile::is_in_settings_folder)
                    && let Some(package) =
                        provenance::git(root, &["cat-file", "blob", &format!("{commit}:../package.json")])
                {
                    std::fs::write(copy.with_file_name("package.json"), package)?;
                }
                self.in_folder(&copy.join(folder.strip_prefix(root)?))
            }
            (Named::Commit(_), ..) => bail!("it is not built from a folder, so it has no commits"),
            (Named::OnDisk(path), ..) if !path.is_dir() => self.inferred(&path.to_string_lossy()),
            // It may be another checkout of all that the manifest describes, or the plugin's own folder in one.
            (Named::OnDisk(path), Source::Folder(folder), _) => {
                let beside =
                    folder.strip_prefix(self.manifest.folder.canonicalize()?).map(|relative| path.join(relative));
                let in_checkout = beside.ok().filter(|beside| beside.is_dir() && beside != folder || !self.is_alone);
                self.in_folder(&in_checkout.unwrap_or(path.clone()))
            }
            (Named::OnDisk(path), ..) => self.inferred(&path.to_string_lossy()),
        }
    }

    fn in_folder(&self, folder: &Path) -> Result<Plugin> {
        let folder = folder.canonicalize().context("the plugin's folder is not in it")?;
        match &self.plugin.local {
            Some(file) => self.inferred(&folder.join(&file.relative).to_string_lossy()),
            // The manifest says how it is built.
            None if self.manifest.origin.is_some() => {
                Ok(Plugin { source: Source::Folder(folder), ..self.plugin.clone() })
            }
            None => self.inferred(&folder.to_string_lossy()),
        }
    }

    /// With all that the manifest says of the plugin's use.
    fn inferred(&self, argument: &str) -> Result<Plugin> {
        let overrides = Overrides { name: Some(self.plugin.name().to_owned()), ..Overrides::default() };
        let found = manifest::infer(&[argument.to_owned()], &overrides)?.plugins.remove(0);
        let mut declared = self.plugin.declared.clone();
        let entry = declared.build.entry.take();
        (declared.source, declared.build) = (found.declared.source.clone(), found.declared.build.clone());
        declared.build.entry = entry;
        Ok(Plugin { declared, ..found })
    }
}
