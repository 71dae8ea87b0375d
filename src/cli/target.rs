//! What a command is to test: from its arguments, the variables and the folder to one manifest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::options::Machinery;
use crate::bad_input;
use crate::checks::registry;
use crate::manifest::{self, Manifest, Overrides, Source};
use crate::sandbox::Scratch;
use crate::settings::Settings;
use crate::text::shell_word;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "What to test")]
pub struct Target {
    /// A folder, a .tgz, one plugin file, or npm:NAME@VERSION; a folder named alone brings its lab.config.* [default: this folder]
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

impl Target {
    /// Bundled manifests are written under `scratch`.
    pub fn load(&self, scratch: &Scratch) -> Result<Manifest> {
        let scratch = scratch.path();
        match (&self.manifest, &self.profile) {
            _ if !self.plugins.is_empty() => self.load_plugins(&self.plugins),
            _ if self.examples => self.load_file(&manifest::examples(scratch)?),
            (Some(file), _) => self.load_file(file),
            (None, Some(name)) => self.load_file(&manifest::profile(name, scratch)?),
            (None, None) => self.load_by_variables(scratch),
        }
    }

    fn load_by_variables(&self, scratch: &Path) -> Result<Manifest> {
        let settings = Settings::default();
        if let Some(file) = settings.get("LAB_MANIFEST_FILE") {
            return self.load_file(Path::new(&file)).context("the variable LAB_MANIFEST_FILE names the manifest");
        }
        match settings.get("PROFILE") {
            None => self.load_here(),
            // Shells, build tools and deployments set a variable of this name too.
            Some(name) if !manifest::may_mean_a_profile(&name) => {
                crate::console::complain("note: the variable PROFILE names no profile of the lab's, so it is ignored");
                self.load_here()
            }
            Some(name) => {
                settings.get_aloud("PROFILE");
                self.load_file(&manifest::profile(&name, scratch).context("the variable PROFILE")?)
            }
        }
    }

    fn load_here(&self) -> Result<Manifest> {
        if let Some(file) = manifest::manifest_in(Path::new(""))? {
            return self.load_file(&file);
        }
        let here = std::env::current_dir()?;
        if !manifest::holds_something_to_test(&here) && manifest::plugin_below(Path::new("."))?.is_none() {
            bad_input!(
                "this folder has no package.json, no .opencode/plugins and no lab.config.yaml; name a plugin, or try --examples"
            )
        }
        self.load_plugins(&[".".to_owned()])
    }

    fn load_file(&self, file: &Path) -> Result<Manifest> {
        if self.overrides.any() {
            bad_input!("--name, --type and --entry go with a PLUGIN, not with {}", file.display());
        }
        read(file)
    }

    fn load_plugins(&self, arguments: &[String]) -> Result<Manifest> {
        let mut notes = Vec::new();
        let sources: Vec<_> =
            arguments.iter().map(|argument| self.source_for(argument, &mut notes)).collect::<Result<_>>()?;
        let own = match sources.as_slice() {
            [folder] if !self.overrides.any() => manifest::manifest_in(Path::new(folder))?,
            _ => None,
        };
        let mut manifest = match own {
            Some(file) => read(&file)?,
            None => with_passed_over(manifest::infer(&sources, &self.overrides)?)?,
        };
        manifest.warnings.extend(notes);
        Ok(manifest)
    }

    /// The argument itself, unless it is the root of a monorepo.
    fn source_for(&self, argument: &str, notes: &mut Vec<String>) -> Result<String> {
        let (folder, Overrides { kind, entry, .. }) = (Path::new(argument), &self.overrides);
        if !folder.is_dir() || kind.is_some() || entry.is_some() || manifest::manifest_in(folder)?.is_some() {
            return Ok(argument.to_owned());
        }
        let Some(member) = manifest::plugin_below(folder)? else { return Ok(argument.to_owned()) };
        notes.push(format!("The root of the workspace is no plugin, so {} was tested.", member.display()));
        Ok(member.to_string_lossy().into_owned())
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

fn read(file: &Path) -> Result<Manifest> {
    Manifest::load(file, &|id| registry::find(id).is_some())
}

/// Records each plugin that a manifest in its folder, or in this one, has more to say about.
fn with_passed_over(mut inferred: Manifest) -> Result<Manifest> {
    let here = manifest::manifest_in(&inferred.folder).ok().flatten().and_then(|file| Some((read(&file).ok()?, file)));
    for plugin in &inferred.plugins {
        let (Source::Folder(path) | Source::Tarball(path)) = &plugin.source else { continue };
        let is_same = |other: &manifest::Plugin| {
            matches!(&other.source, Source::Folder(other) | Source::Tarball(other) if other == path)
                && other.local == plugin.local
        };
        let listing = here.as_ref().filter(|(manifest, _)| manifest.plugins.iter().any(is_same));
        let own = if plugin.local.is_none() { manifest::manifest_in(path)? } else { None };
        if let Some(file) = own.or(listing.map(|(_, file)| file.clone())) {
            let name = plugin.name();
            inferred.warnings.push(format!("{name} was tested without {}, so the gate refuses it.", file.display()));
            inferred.passed_over.insert(name.to_owned(), file);
        }
    }
    Ok(inferred)
}
