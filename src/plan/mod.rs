//! From a manifest and a selection to trials.

pub mod layouts;
mod orders;
pub mod selection;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;

use crate::build::Built;
use crate::host::HostVersion;
use crate::manifest::{Config, Manifest, Module, Scenario};
use crate::protocol::trial::{Depth, Entry, Extension, ExtensionPlugin, PluginEntry, SupportFile, Trial, Visit, Work};
use crate::protocol::{JsonObject, paths};
use crate::stage::entry::EntryPoint;

#[derive(Clone)]
pub struct Planned {
    /// Equal for identical trials, which run once.
    pub key: String,
    pub label: String,
    pub trial: Trial,
}

impl Planned {
    /// Roughly how long it takes, in units of opening one project.
    pub fn effort(&self) -> usize {
        let of_visit = |visit: &Visit| if visit.depth <= Depth::Load { 1 } else { 3 };
        self.trial.visits.iter().map(of_visit).sum::<usize>() * if self.trial.tuned { 1 } else { 3 }
    }
}

pub struct Planner<'a> {
    pub manifest: &'a Manifest,
    pub built: &'a BTreeMap<String, Built>,
    /// Where each module, fixture and the manifest's own folder lie in the sandbox.
    pub support: &'a BTreeMap<PathBuf, SupportFile>,
}

/// Plugins in load order on one host.
#[derive(Clone)]
pub struct Setup<'a> {
    pub host: &'a HostVersion,
    pub plugins: Vec<PluginEntry>,
    pub settings: &'a JsonObject,
    pub depth: Depth,
}

impl Setup<'_> {
    pub fn with(&self, plugins: Vec<PluginEntry>) -> Self {
        Setup { plugins, ..self.clone() }
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.plugins.iter().cloned().map(Box::new).map(Entry::Plugin).collect()
    }

    fn visit(&self, depth: Depth) -> Visit {
        Visit { entries: self.entries(), settings: self.settings.clone(), depth, recorded: false, overlaps: false }
    }

    fn name(&self) -> String {
        match self.plugins.len() {
            0 => "control".to_owned(),
            1..=3 => self.plugins.iter().map(|it| &it.name).join(" + "),
            count => format!("{count} plugins"),
        }
    }

    /// Whether its trial also opens a second project and records hooks.
    pub fn is_studied(&self) -> bool {
        self.plugins.len() == 1 && self.depth == Depth::Full
    }
}

impl<'a> Planner<'a> {
    /// `None` for a plugin that could not be packaged.
    pub fn entry(&self, name: &str, options: &JsonObject) -> Option<PluginEntry> {
        let packaging = &self.built.get(name)?.packaging;
        let (package, declared) = (&packaging.installable()?.package, &packaging.declared);
        // The host's cache is keyed by name and version, which two sources may share.
        let same_spec = |it: &&Built| {
            it.packaging
                .tarball
                .as_ref()
                .is_some_and(|it| (&it.package.name, &it.package.version) == (&package.name, &package.version))
        };
        let twins =
            self.built.iter().take_while(|(other, _)| *other != name).map(|(_, it)| it).filter(same_spec).count();
        Some(PluginEntry {
            name: name.to_owned(),
            package: package.name.clone(),
            version: if twins == 0 { package.version.clone() } else { format!("{}-{twins}", package.version) },
            shim: if let EntryPoint::Shimmed { file, .. } = packaging.entry()? { Some(file) } else { None },
            options: options.clone(),

            tools: declared.tools.clone(),
            commands: declared.commands.clone(),
            daemons: declared.daemons.clone(),
        })
    }

    /// Without the members that could not be packaged.
    pub fn setup(&self, host: &'a HostVersion, config: &'a Config, depth: Depth) -> Setup<'a> {
        let plugins = config.members.iter().filter_map(|(name, options)| self.entry(name, options)).collect();
        Setup { host, plugins, settings: config.settings.on(host), depth }
    }

    fn trial(&self, setup: &Setup, tuned: bool, visits: Vec<Visit>) -> Trial {
        let manifest = self.manifest;
        let needs_repository = !setup.plugins.is_empty() && manifest.services.iter().any(|it| it.command.is_some());
        Trial {
            host: setup.host.clone(),
            tuned,
            timeouts: if tuned { manifest.timeouts.impatient() } else { manifest.timeouts },
            env: manifest.env.clone(),
            services: manifest.services.clone(),
            markers: manifest.plugins.iter().flat_map(|it| it.declared.markers()).cloned().collect(),
            repository: self.support.get(&manifest.folder).filter(|_| needs_repository).map(|it| it.folder.clone()),
            visits,
            work: Work::Visits,
        }
    }

    /// Tuned, a plugin's trial also has the second project and the recording, which untuned are trials of their own.
    pub fn main(&self, setup: &Setup, tuned: bool) -> Planned {
        let second = (tuned && setup.is_studied()).then(|| Visit {
            recorded: true,
            overlaps: true,
            ..setup.visit(Depth::Hooks)
        });
        planned(setup.name(), self.trial(setup, tuned, [setup.visit(setup.depth)].into_iter().chain(second).collect()))
    }

    pub fn control(&self, setup: &Setup, tuned: bool) -> Planned {
        self.main(&setup.with(Vec::new()), tuned)
    }

    pub fn second_project(&self, setup: &Setup) -> Planned {
        let visits = vec![setup.visit(Depth::Load), Visit { overlaps: true, ..setup.visit(Depth::Hooks) }];
        planned(format!("{} in two projects", setup.name()), self.trial(setup, false, visits))
    }

    pub fn recording(&self, setup: &Setup) -> Planned {
        planned(
            format!("{} recorded", setup.name()),
            self.trial(setup, false, vec![Visit { recorded: true, ..setup.visit(Depth::Hooks) }]),
        )
    }

    /// Loads each list of entries in turn on one host.
    pub fn arrangements(&self, setup: &Setup, label: &str, lists: Vec<Vec<Entry>>, tuned: bool) -> Planned {
        let visits = lists.into_iter().map(|entries| Visit { entries, ..setup.visit(Depth::Arrangement) }).collect();
        planned(format!("{} {label}", setup.name()), self.trial(setup, tuned, visits))
    }

    pub fn scenario(&self, setup: &Setup, scenario: &Scenario, tuned: bool) -> Planned {
        let visit = Visit { settings: scenario.settings.on(setup.host).clone(), ..setup.visit(Depth::Load) };
        let fixture = scenario.fixture.as_ref().map(|path| self.support[path].clone());
        let work =
            Work::Scenario { steps: scenario.steps.clone(), fixture, git: scenario.git, ask: scenario.ask.clone() };
        let mut trial = Trial { work, ..self.trial(setup, tuned, vec![visit]) };
        trial.env.extend(scenario.env.clone());
        planned(format!("scenario {}", scenario.name), trial)
    }

    pub fn module(&self, host: &'a HostVersion, module: &Module, tier: &str) -> Planned {
        let describe = |(name, built): (&String, &Built)| {
            let declared = &built.packaging.declared;
            let entry = self.entry(name, &declared.options)?;
            Some(ExtensionPlugin {
                id: declared.id.clone(),
                package_dir: paths::installed_package(name, &entry.package),
                capabilities: declared.capabilities.by_name(),
                tools: declared.expect_tools.clone(),
                expected_writes: declared.expected_writes.clone(),
                entry,
            })
        };
        let configs = &self.manifest.configs;
        let extension = Extension {
            module: self.support[&module.path].clone(),
            tier: tier.to_owned(),
            plugin: module.plugin.clone(),
            name: module.name.clone(),
            configs: configs.iter().map(|it| it.name.clone()).collect(),
            default_config: self.manifest.default_config.clone(),
            plugins: self.built.iter().filter_map(describe).collect(),
        };
        let all = self
            .setup(host, &configs[0], Depth::Load)
            .with(extension.plugins.iter().map(|it| it.entry.clone()).collect());
        let visits = configs.iter().map(|config| self.setup(host, config, Depth::Load).visit(Depth::Load)).collect();
        // The module starts its own hosts, so there is no second, untuned pass to confirm in.
        planned(
            format!("module {}", module.name),
            Trial { work: Work::Extension(extension), ..self.trial(&all, false, visits) },
        )
    }
}

fn planned(label: String, trial: Trial) -> Planned {
    let label =
        if trial.tuned || matches!(trial.work, Work::Extension(_)) { label } else { format!("{label}, untuned") };
    Planned { key: crate::digest::of_value(&trial), label, trial }
}
