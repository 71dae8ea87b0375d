//! The rules between a manifest's fields, and its paths: from the written form to [`Manifest`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::document::{Document, child};
use super::file::{ConfigFile, HostsFile, ManifestFile, PluginFile, ScenarioFile};
use super::local::{self, LocalFile};
use super::needs::Needs;
use super::problems::Problems;
use super::scenario::ScenarioStep;
use super::{Config, HostRequest, Manifest, Module, Origin, Plugin, Scenario, Settings, Source, SourceKind};
use super::{expand, host_problem, idle, steps, widest};
use crate::generation::Generation;
use crate::protocol::rig::Preparation;
use crate::protocol::shapes::{Scalar, TextOr};
use crate::protocol::{JsonObject, Variables, paths};

struct Validator<'a, 'd> {
    document: &'a Document,
    problems: &'a mut Problems<'d>,
    manifest: Manifest,
}

pub fn validate(
    file: ManifestFile,
    document: &Document,
    known_check: &dyn Fn(&str) -> bool,
    problems: &mut Problems,
) -> Manifest {
    let plugin_names: Vec<&str> = file.plugins.iter().map(|it| it.name.as_str()).collect();
    let config_names: Vec<&str> = file.configs.iter().map(|it| it.name.as_str()).collect();
    problems.require_unique("plugins", &plugin_names);
    problems.require_unique("configs", &config_names);
    problems.require_unique("scenarios", &file.scenarios.iter().map(|it| it.name.as_str()).collect_vec());
    problems.require_unique("globalSuites", &file.global_suites.iter().map(|it| it.name.as_str()).collect_vec());
    if let Some(name) = &file.default_config {
        problems.require_known("/defaultConfig", "configuration", name, &config_names);
    }
    for (index, ignore) in file.ignore.iter().enumerate() {
        if !known_check(&ignore.check) {
            let message = format!("unknown check `{}`; `lab-ci explain` lists them", ignore.check);
            problems.add(format!("/ignore/{index}/check"), message);
        }
        if let Some(name) = &ignore.plugin {
            problems.require_known(format!("/ignore/{index}/plugin"), "plugin", name, &plugin_names);
        }
    }
    steps::validate_services(&file.services, problems);

    let manifest = Manifest {
        name: file.name.unwrap_or_else(|| "lab".to_owned()),
        origin: Some(Origin {
            path: document.path.clone(),
            digest: document.digest.clone(),
            ignore_lines: (0..file.ignore.len()).map(|index| document.line(&format!("/ignore/{index}"))).collect(),
        }),
        folder: document.path.parent().map(Path::to_owned).unwrap_or_default(),
        sdk_version: file.opencode.sdk_version.clone(),
        default_config: file.default_config.or(config_names.first().map(ToString::to_string)).unwrap_or_default(),
        env: variables(&file.env),
        timeouts: file.timeouts,
        ignore: file.ignore,
        services: file.services,
        ..Manifest::default()
    };
    let mut validator = Validator { document, problems, manifest };
    validator.hosts(file.opencode);
    for (index, suite) in file.global_suites.into_iter().enumerate() {
        let path = validator.existing(format!("/globalSuites/{index}/module"), &suite.module);
        validator.manifest.modules.extend(path.map(|path| Module { name: suite.name, plugin: None, path }));
    }
    file.plugins.iter().enumerate().for_each(|(index, it)| validator.plugin(format!("/plugins/{index}"), it));
    file.configs
        .iter()
        .enumerate()
        .for_each(|(index, it)| validator.config(format!("/configs/{index}"), it, &plugin_names));
    file.scenarios
        .into_iter()
        .enumerate()
        .for_each(|(index, it)| validator.scenario(format!("/scenarios/{index}"), it, &config_names));
    validator.manifest
}

pub fn with_only(manifest: Manifest, scenario: ScenarioFile, document: &Document, problems: &mut Problems) -> Manifest {
    let config_names = manifest.configs.iter().map(|config| config.name.clone()).collect_vec();
    let manifest = Manifest { scenarios: Vec::new(), modules: Vec::new(), ..manifest };
    let mut validator = Validator { document, problems, manifest };
    validator.scenario(String::new(), scenario, &config_names.iter().map(String::as_str).collect_vec());
    // Those would be lines of the manifest.
    validator.manifest.scenarios.iter_mut().for_each(|scenario| scenario.step_lines.clear());
    validator.manifest
}

/// `at` is their list.
pub fn steps(
    at: &str,
    steps: &[ScenarioStep],
    generation: Option<Generation>,
    preparation: &Preparation,
    Manifest { services, .. }: &Manifest,
    document: &Document,
    problems: &mut Problems,
) {
    steps::validate_steps(at, steps, &services.iter().map(|service| service.name.as_str()).collect_vec(), problems);
    let written = document.value.pointer(at).unwrap_or_default();
    idle::Steps { at: at.to_owned(), written, steps, generation, services }.refuse_idle(problems);
    steps::validate_expected_programs(at, preparation, steps, problems);
}

fn variables(written: &BTreeMap<String, Scalar>) -> Variables {
    written.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect()
}

fn overlaid(base: &JsonObject, over: &JsonObject) -> JsonObject {
    base.clone().into_iter().chain(over.clone()).collect()
}

impl Validator<'_, '_> {
    fn hosts(&mut self, hosts: HostsFile) {
        if hosts.version.is_some() && !hosts.versions.is_empty() {
            self.problems.add("/opencode/versions", "give `version` or `versions`, not both");
        }
        let one = hosts.version.map(|version| ("/opencode/version".to_owned(), TextOr::Text(version)));
        let many =
            hosts.versions.into_iter().enumerate().map(|(index, it)| (format!("/opencode/versions/{index}"), it));
        for (pointer, written) in one.into_iter().chain(many) {
            let request = match written {
                TextOr::Text(version) => HostRequest { version, advisory: false },
                TextOr::Full(request) => request,
            };
            if let Some(problem) = host_problem(&request.version) {
                self.problems.add(pointer, problem);
            }
            self.manifest.hosts.push(request);
        }
    }

    fn resolve(&mut self, pointer: &str, written: &str) -> Option<PathBuf> {
        let expanded = expand::expand(written, &|name| std::env::var(name).ok());
        let path = self.manifest.folder.join(expanded.map_err(|problem| self.problems.add(pointer, problem)).ok()?);
        Some(path.canonicalize().unwrap_or(path))
    }

    fn existing(&mut self, pointer: String, written: &str) -> Option<PathBuf> {
        let path = self.resolve(&pointer, written)?;
        if !path.exists() {
            self.problems.add(pointer, format!("{} does not exist", path.display()));
        }
        path.exists().then_some(path)
    }

    fn plugin(&mut self, at: String, declared: &PluginFile) {
        let name = &declared.name;
        if declared.capabilities.tools == Some(false) && !declared.expect_tools.is_empty() {
            self.problems.add(format!("{at}/expectTools"), "`expectTools` contradicts `capabilities.tools: false`");
        }
        if declared.capabilities.network {
            self.manifest.warnings.push(format!("{name} declares `network`, but trials are offline"));
        }
        for (index, written) in declared.tests.iter().enumerate() {
            let path = self.existing(format!("{at}/tests/{index}"), written);
            let module = |path| Module { name: format!("plugin:{name}"), plugin: Some(name.clone()), path };
            self.manifest.modules.extend(path.map(module));
        }
        let source = self.source(&at, declared).unwrap_or(Source::Missing(String::new()));
        let plugin = match self.local_file(&at, declared, &source) {
            Some(file) => Plugin::of_file(file, declared.clone()),
            None => Plugin { source, declared: declared.clone(), local: None },
        };
        self.manifest.plugins.push(plugin);
    }

    /// The plugin's file, if the source is one or is a project that holds it.
    fn local_file(&mut self, at: &str, declared: &PluginFile, source: &Source) -> Option<LocalFile> {
        let Source::Folder(path) = source else { return None };
        let files = if path.is_file() { vec![path.clone()] } else { local::files_in(path) };
        let is_package = files.is_empty() || path.join("package.json").exists();
        if is_package && declared.source.kind != SourceKind::Local {
            return None;
        }
        let build = &declared.build;
        if build.install.is_some() || build.command.is_some() || build.entry.is_some() {
            self.problems.add(format!("{at}/build"), "a plugin that is one file has no build");
        }
        let named = files.iter().find(|file| files.len() == 1 || super::infer::name_of_file(file) == declared.name);
        let file = match named {
            Some(file) => LocalFile::at(file),
            None => Err(format!("{} has no plugin file named {}; give the file's path", path.display(), declared.name)),
        };
        file.map_err(|problem| self.problems.add(format!("{at}/source/path"), problem)).ok()
    }

    fn source(&mut self, at: &str, plugin: &PluginFile) -> Option<Source> {
        let (name, source) = (&plugin.name, &plugin.source);
        let (key, written) = match source.kind {
            SourceKind::Npm => ("ref", &source.reference),
            _ => ("path", &source.path),
        };
        let pointer = format!("{at}/source/{key}");
        let Some(written) = written else {
            self.problems.add(pointer, format!("a source of type `{}` needs `{key}`", source.kind.name()));
            return None;
        };
        if source.kind == SourceKind::Npm {
            if !source.allow_remote {
                self.manifest.warnings.push(format!("{name} is an npm source without `allowRemote`"));
            }
            let reference = super::infer::npm_reference(written);
            return reference.map_err(|problem| self.problems.add(pointer, problem)).ok();
        }
        let path = self.resolve(&pointer, written)?;
        if !path.exists() {
            let remedy = expand::variable(written).map(|variable| format!("; set {variable} to its location"));
            let (file, line) = (self.document.path.display(), self.document.line(&pointer));
            let problem = format!(
                "{file}:{line}: the source of {name}, {}, does not exist{}",
                path.display(),
                remedy.unwrap_or_default()
            );
            self.manifest.warnings.push(problem.clone());
            return Some(Source::Missing(problem));
        }
        Some(if source.kind == SourceKind::Tarball { Source::Tarball(path) } else { Source::Folder(path) })
    }

    fn config(&mut self, at: String, config: &ConfigFile, plugin_names: &[&str]) {
        for (index, name) in config.plugins.iter().enumerate() {
            self.problems.require_known(format!("{at}/plugins/{index}"), "plugin", name, plugin_names);
        }
        for name in config.options.keys() {
            self.problems.require_known(child(&format!("{at}/options"), name), "plugin", name, plugin_names);
        }
        for name in config.plugins.iter().duplicates() {
            self.manifest.warnings.push(format!("configuration {} lists {name} twice; it is loaded once", config.name));
        }
        let template = config.template.as_ref().and_then(|written| self.template(format!("{at}/template"), written));
        let settings = overlaid(&template.unwrap_or_default(), &config.settings);
        let member = |name: &String| {
            let plugin = self.manifest.plugins.iter().find(|plugin| plugin.name() == name)?;
            Some((
                name.clone(),
                overlaid(&plugin.declared.options, config.options.get(name).unwrap_or(&JsonObject::new())),
            ))
        };
        self.manifest.configs.push(Config {
            name: config.name.clone(),
            description: config.description.clone().unwrap_or_default(),
            members: config.plugins.iter().unique().filter_map(member).collect(),
            settings: Settings { v1: config.settings_v1.clone().unwrap_or_else(|| settings.clone()), v2: settings },
        });
    }

    fn template(&mut self, pointer: String, written: &str) -> Option<JsonObject> {
        let path = self.existing(pointer.clone(), written)?;
        let object = Document::read(&path).and_then(|template| {
            Ok(serde_json::from_str(
                &template.value.to_string().replace("__REPORTS__", &format!("{}/reports", paths::TMP)),
            )?)
        });
        object.map_err(|error| self.problems.add(pointer, format!("bad template: {error:#}"))).ok()
    }

    fn scenario(&mut self, at: String, scenario: ScenarioFile, config_names: &[&str]) {
        let preparation = Preparation {
            home: scenario.home,
            files: scenario.files,
            programs: scenario.programs,
            models: scenario.models,
        };
        let list = format!("{at}/steps");
        steps(&list, &scenario.steps, scenario.generation, &preparation, &self.manifest, self.document, self.problems);
        if !scenario.steps.is_empty() && scenario.steps.iter().all(|step| step.expect.is_none()) {
            self.problems.add(list, "this scenario expects nothing: add `expect` to a step");
        }
        steps::validate_preparation(&at, &preparation, self.problems);
        steps::validate_logins(&format!("{at}/logins"), &scenario.logins, self.problems);
        if let Some(name) = &scenario.config {
            self.problems.require_known(format!("{at}/config"), "configuration", name, config_names);
        }
        let fixture = scenario.fixture.and_then(|written| self.existing(format!("{at}/fixture"), &written));
        if fixture.as_ref().is_some_and(|path| !path.is_dir()) {
            self.problems.add(format!("{at}/fixture"), "`fixture` must be a folder");
        }
        let manifest = &self.manifest;
        let default = manifest.config(&manifest.default_config).filter(|config| !config.members.is_empty());
        let named = scenario.config.and_then(|name| manifest.config(&name));
        let Some(config) = named.or(default).or(widest(&manifest.configs)) else { return };
        let settings = Settings {
            v1: overlaid(&config.settings.v1, scenario.settings_v1.as_ref().unwrap_or(&scenario.settings)),
            v2: overlaid(&config.settings.v2, &scenario.settings),
        };
        let needs = Needs::of(&scenario.steps, &preparation.models);
        self.manifest.scenarios.push(Scenario {
            needs: Needs { vendor: needs.vendor || !scenario.logins.is_empty(), ..needs },
            is_in_code: false,
            name: scenario.name,
            config: config.name.clone(),
            generation: scenario.generation,
            preparation,
            fixture,
            git: scenario.git,
            ask: scenario.ask,
            logins: scenario.logins,
            env: variables(&scenario.env),
            settings,
            step_lines: (0..scenario.steps.len())
                .map(|index| self.document.line(&format!("{at}/steps/{index}")))
                .collect(),
            steps: scenario.steps,
        });
    }
}
