//! Makes a manifest from plugins named on the command line.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::local::{self, LocalFile};
use super::{Config, Manifest, Plugin, PluginFile, Source, SourceKind};
use crate::exit::BadInput;
use crate::package_json::PackageJson;
use crate::{bad_input, pattern};

/// What the command line says in place of what would be inferred.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Overrides {
    /// Name the plugin in reports [default: its package's name]
    #[arg(long)]
    pub name: Option<String>,
    /// The kind of source: a directory is built, a package is taken as it is, and local means plugin files
    /// [default: inferred]
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<SourceKind>,
    /// Load this file in place of the package's own entry
    #[arg(long, value_name = "FILE")]
    pub entry: Option<String>,
}

impl Overrides {
    pub fn any(&self) -> bool {
        self.name.is_some() || self.kind.is_some() || self.entry.is_some()
    }
}

/// A package or plugin files.
pub fn holds_something_to_test(folder: &Path) -> bool {
    folder.join("package.json").exists() || !local::files_in(folder).is_empty()
}

pub fn infer(arguments: &[String], overrides: &Overrides) -> Result<Manifest> {
    if arguments.len() > 1 && overrides.any() {
        bad_input!("--name, --type and --entry apply to one plugin, and {} were given", arguments.len());
    }
    let mut plugins: Vec<Plugin> = Vec::new();
    let mut warnings = Vec::new();
    let found: Vec<_> =
        arguments.iter().map(|it| infer_plugins(it, overrides, &mut warnings)).collect::<Result<_>>()?;
    for mut plugin in found.into_iter().flatten() {
        let base = plugin.declared.name.clone();
        let taken = |name: &str| ["baseline", "all"].contains(&name) || plugins.iter().any(|it| it.name() == name);
        let mut names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}-{number}")));
        plugin.declared.name = names.find(|name| !taken(name)).expect("the numbers do not end");
        plugins.push(plugin);
    }
    let config = |name: &str, members: &[Plugin]| Config {
        name: name.to_owned(),
        members: members.iter().map(|plugin| (plugin.name().to_owned(), Default::default())).collect(),
        ..Config::default()
    };
    let mut configs = vec![config("baseline", &[])];
    if plugins.len() > 1 {
        configs.extend(plugins.chunks(1).map(|one| config(one[0].name(), one)));
    }
    let default_config = if plugins.len() > 1 { "all" } else { "plugin" }.to_owned();
    configs.push(config(&default_config, &plugins));
    Ok(Manifest {
        name: "lab".to_owned(),
        folder: std::env::current_dir()?,
        default_config,
        plugins,
        configs,
        warnings,
        ..Manifest::default()
    })
}

fn infer_plugins(argument: &str, overrides: &Overrides, warnings: &mut Vec<String>) -> Result<Vec<Plugin>> {
    let files = plugin_files(argument, overrides, warnings);
    if files.is_empty() {
        return Ok(vec![infer_package(argument, overrides)?]);
    }
    if overrides.entry.is_some() {
        bad_input!("--entry goes with a package; name the plugin's file in place of {argument}");
    }
    if files.len() > 1 && overrides.name.is_some() {
        bad_input!("--name applies to one plugin, and {argument} holds {}", files.len());
    }
    let plugin = |file: &PathBuf| {
        let declared = PluginFile { name: chosen_name(&name_of_file(file), overrides)?, ..PluginFile::default() };
        Ok(Plugin::of_file(LocalFile::at(file).map_err(BadInput)?, declared))
    };
    files.iter().map(plugin).collect()
}

/// Empty when the argument stands for a package.
fn plugin_files(argument: &str, overrides: &Overrides, warnings: &mut Vec<String>) -> Vec<PathBuf> {
    let Ok(path) = Path::new(argument).canonicalize() else { return Vec::new() };
    if overrides.kind.is_some_and(|kind| kind != SourceKind::Local) {
        return Vec::new();
    }
    if path.is_file() {
        let is_code = pattern!(r"\.[cm]?[jt]sx?$").is_match(argument);
        return if is_code { vec![argument.into()] } else { Vec::new() };
    }
    let files = local::files_in(&path);
    if files.is_empty() {
        return files;
    }
    if overrides.kind.is_none() && path.join("package.json").exists() {
        if overrides.entry.is_some() || local::may_be_plugin_package(&path) {
            warnings.push(format!(
                "The package in {argument} was tested, and not its .opencode/plugins; `--type local` tests those."
            ));
            return Vec::new();
        }
        if !path.ends_with(".opencode") {
            warnings.push(format!("The package in {argument} is no plugin, so its .opencode/plugins were tested."));
        }
    }
    let untested =
        |folder: PathBuf| format!("{} is a folder, which V2 loads too; it was not tested.", folder.display());
    warnings.extend(local::subfolders_in(&path).into_iter().map(untested));
    files
}

pub(super) fn name_of_file(file: &Path) -> String {
    report_name(&file.file_stem().unwrap_or_default().to_string_lossy())
}

fn chosen_name(inferred: &str, overrides: &Overrides) -> Result<String> {
    let Some(name) = &overrides.name else { return Ok(report_name(inferred)) };
    if report_name(name) != *name {
        bad_input!("--name takes lower-case letters, digits, `.`, `_` and `-`, such as `{}`", report_name(name));
    }
    Ok(name.clone())
}

fn infer_package(argument: &str, overrides: &Overrides) -> Result<Plugin> {
    let reference = argument.strip_prefix("npm:").or((overrides.kind == Some(SourceKind::Npm)).then_some(argument));
    let (source, kind, name) = match reference {
        Some(reference) => {
            let name = reference.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty());
            (npm_reference(reference).map_err(BadInput)?, SourceKind::Npm, name.unwrap_or(reference).to_owned())
        }
        None => source_on_disk(Path::new(argument))?,
    };
    let is_folder = |kind| matches!(kind, SourceKind::Directory | SourceKind::Package);
    let chosen = overrides.kind.unwrap_or(kind);
    if chosen != kind && !(is_folder(chosen) && is_folder(kind)) {
        bad_input!("{argument} is not a source of type `{}`", chosen.name());
    }
    let mut declared = PluginFile { name: chosen_name(&name, overrides)?, ..PluginFile::default() };
    declared.source.kind = chosen;
    declared.build.root_entry = chosen != SourceKind::Directory;
    declared.build.entry = overrides.entry.clone();
    Ok(Plugin { source, declared, local: None })
}

fn source_on_disk(written: &Path) -> Result<(Source, SourceKind, String)> {
    let path =
        written.canonicalize().map_err(|error| BadInput(format!("cannot read {}: {error}", written.display())))?;
    let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if path.is_file() {
        let name = pattern!(r"(-\d+\.\d+\.\d+.*)?\.(tgz|tar\.gz)$").replace(&file_name, "").into_owned();
        return Ok((Source::Tarball(path), SourceKind::Tarball, name));
    }
    let package = PackageJson::in_folder(&path)?;
    let kind = if package.has_build() { SourceKind::Directory } else { SourceKind::Package };
    Ok((Source::Folder(path), kind, if package.name.is_empty() { file_name } else { package.name }))
}

/// Only a registry name: a URL or a git or file reference would fetch or run something else.
pub(super) fn npm_reference(reference: &str) -> Result<Source, String> {
    if pattern!(r"^(@[a-z0-9][\w.~-]*/)?[A-Za-z0-9][\w.~-]*(@[\w^~<>=*][\w.+^~<>=*| -]*)?$").is_match(reference) {
        Ok(Source::Npm(reference.to_owned()))
    } else {
        Err(format!("`{reference}` is not an npm reference of the form NAME@VERSION"))
    }
}

fn report_name(package: &str) -> String {
    let name = pattern!(r"[^a-z0-9._-]+").replace_all(&package.to_lowercase(), "-").into_owned();
    match name.trim_matches(['-', '.', '_']) {
        "" => "plugin".to_owned(),
        name => name.chars().take(100).collect(),
    }
}
