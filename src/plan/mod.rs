//! From a manifest and a selection to trials.

pub mod layouts;
mod orders;
pub mod replays;
mod search;
pub mod selection;
mod surfaces;
pub mod vendor;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::build::Built;
use crate::host::{Generation, HostVersion};
use crate::manifest::{Config, Manifest, Module, Scenario};
use crate::programs::trial::ScenarioPlan;
use crate::programs::trial::Steps;
use crate::programs::trial::{Trial, Visit, Work};
use crate::protocol::inside::Forms;
use crate::protocol::rig::{Entry, Extension, ExtensionPlugin, PluginEntry, SupportFile};
use crate::protocol::{JsonObject, paths};
use crate::stage::entry::{self, EntryPoint};
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;

#[derive(Clone)]
pub struct Planned {
    /// Equal for identical trials, which run once.
    pub key: String,
    /// What it tests. That is the same with and without probes or tuning, and for any build of the plugins.
    name: String,
    pub label: String,
    pub trial: Trial,
}

impl Planned {
    /// The same trial, to be run once more. `number` counts from 2.
    pub fn again(&self, number: usize) -> Planned {
        let key = crate::digest::of_value(&(&self.key, number));
        Planned { key, label: format!("{}, try {number}", self.label), ..self.clone() }
    }

    pub fn subject(&self) -> String {
        format!("{} on {}", self.name, self.trial.host)
    }

    /// Roughly how long it takes, in units of opening one project.
    pub fn effort(&self) -> usize {
        let of_visit = |visit: &Visit| match &visit.steps {
            _ if visit.depth <= Depth::Load => 1,
            Steps::Listed(steps) => 2 + steps.len(),
            Steps::Noticed | Steps::All => 20,
        };
        let of_terminal = if self.trial.terminal.is_empty() { 0 } else { 15 };
        let of_search = if matches!(self.trial.work, Work::Search(_)) { 30 } else { 0 };
        (self.trial.visits.iter().map(of_visit).sum::<usize>() + of_terminal + of_search)
            * if self.trial.tuned { 1 } else { 3 }
    }

    /// Whether it goes the same way in every run, so that an earlier run's trace serves.
    pub fn is_control(&self) -> bool {
        self.is_all_in_its_key() && self.trial.plugins().next().is_none()
    }

    /// The same for a trial of old versions. A third replay is made anew, to meet the load that the new version meets.
    pub fn is_of_the_past(&self) -> bool {
        self.is_all_in_its_key()
            && self.trial.plugins().all(|plugin| plugin.is_old)
            && self.trial.replay().is_none_or(|replay| replay.seed < 3)
    }

    /// The author's own files are no part of a trial's key.
    fn is_all_in_its_key(&self) -> bool {
        !matches!(self.trial.work, Work::Scenario(_) | Work::Extension(_))
            && self.trial.repository.is_none()
            && self.trial.visits.iter().all(|visit| visit.depth != Depth::Online)
    }
}

pub struct Planner<'a> {
    pub manifest: &'a Manifest,
    pub built: &'a BTreeMap<String, Built>,
    /// Where each module, fixture and the manifest's own folder lie in the sandbox.
    pub support: &'a BTreeMap<PathBuf, SupportFile>,
    /// By plugin, when the lab has picked the hosts. A plugin meets only those that it has a form for.
    pub forms: &'a BTreeMap<String, Forms>,
    /// `built` holds the versions that the plugins are compared with.
    pub is_old: bool,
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

    /// With no step after the first prompt.
    fn visit(&self, depth: Depth) -> Visit {
        let (entries, settings) = (self.entries(), self.settings.clone());
        Visit { entries, settings, depth, steps: Steps::only([]), recorded: false, lived_in: false, overlaps: false }
    }

    fn lived_in(&self, overlaps: bool) -> Visit {
        Visit { lived_in: true, overlaps, ..self.visit(Depth::Full) }
    }

    fn probed(&self) -> Self {
        self.with(self.plugins.iter().map(|plugin| PluginEntry { probed: true, ..plugin.clone() }).collect())
    }

    fn name(&self) -> String {
        match self.plugins.len() {
            0 => "control".to_owned(),
            1..=3 => self
                .plugins
                .iter()
                .map(|plugin| format!("{}{}", if plugin.is_old { "old " } else { "" }, plugin.name))
                .join(" + "),
            count => format!("{count} plugins"),
        }
    }
}

impl<'a> Planner<'a> {
    /// `None` for a plugin that could not be packaged, or that has no server part.
    pub fn entry(&self, name: &str, options: &JsonObject) -> Option<PluginEntry> {
        self.installed(name, options).filter(|_| !self.is_terminal_only(name))
    }

    fn installed(&self, name: &str, options: &JsonObject) -> Option<PluginEntry> {
        let packaging = &self.built.get(name)?.packaging;
        let tarball = packaging.installable()?;
        let (package, declared) = (&tarball.package, &packaging.declared);
        let theme_name = |file: &String| Some(Path::new(file).file_stem()?.to_string_lossy().into_owned());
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
            probed: false,
            is_old: self.is_old,
            local_file: if let EntryPoint::Local(file) = packaging.entry()? { Some(file) } else { None },
            package: package.name.clone(),
            version: if twins == 0 { package.version.clone() } else { format!("{}-{twins}", package.version) },
            shim: if let EntryPoint::Shimmed { file, .. } = packaging.entry()? { Some(file) } else { None },
            v1_file: entry::v1_entry(tarball),
            v1_terminal_file: entry::v1_terminal_entry(tarball),
            themes: entry::only_themes(tarball).iter().filter_map(theme_name).collect(),
            options: options.clone(),
            tools: declared.tools.clone(),
            commands: declared.commands.clone(),
            daemons: declared.daemons.clone(),
        })
    }

    pub fn has_form(&self, plugin: &str, host: &HostVersion) -> bool {
        self.forms.get(plugin).is_none_or(|forms| if host.generation() == Generation::V1 { forms.v1 } else { forms.v2 })
    }

    /// Without the members that could not be packaged, or that have no form for this host.
    pub fn setup(&self, host: &'a HostVersion, config: &'a Config, depth: Depth) -> Setup<'a> {
        let members = config.members.iter().filter(|(name, _)| self.has_form(name, host));
        let plugins = members.filter_map(|(name, options)| self.entry(name, options)).collect();
        Setup { host, plugins, settings: config.settings.on(host), depth }
    }

    fn trial(&self, setup: &Setup, tuned: bool, visits: Vec<Visit>) -> Trial {
        let manifest = self.manifest;
        let needs_repository = !setup.plugins.is_empty() && manifest.services.iter().any(|it| it.command.is_some());
        Trial {
            host: setup.host.clone(),
            tuned,
            stalls: false,
            timeouts: if tuned { manifest.timeouts.impatient() } else { manifest.timeouts },
            env: manifest.env.clone(),
            services: manifest.services.clone(),
            markers: manifest.plugins.iter().flat_map(|it| it.declared.markers()).cloned().collect(),
            repository: self.support.get(&manifest.folder).filter(|_| needs_repository).map(|it| it.folder.clone()),
            visits,
            terminal: Vec::new(),
            work: Work::Visits,
        }
    }

    /// The untouched plugins in one project, with the steps that several plugins share.
    pub fn main(&self, setup: &Setup, tuned: bool) -> Planned {
        self.untouched(setup, Steps::only([StepKind::OwnTools, StepKind::Commands, StepKind::Compaction]), tuned)
    }

    pub fn untouched(&self, setup: &Setup, steps: Steps, tuned: bool) -> Planned {
        planned(setup.name(), self.trial(setup, tuned, vec![Visit { steps, ..setup.visit(setup.depth) }]))
    }

    /// The probed copy, through every step that it could notice.
    pub fn study(&self, setup: &Setup, tuned: bool) -> Planned {
        let visit = Visit { steps: Steps::Noticed, recorded: true, ..setup.probed().visit(setup.depth) };
        one_of_a_pair(setup.name(), true, self.trial(setup, tuned, vec![visit]))
    }

    pub fn control(&self, setup: &Setup, tuned: bool) -> Planned {
        self.control_for(setup, &Steps::All, tuned)
    }

    /// One that stands beside a trial of these steps. There are only two, so that plugins share them.
    pub fn control_for(&self, setup: &Setup, steps: &Steps, tuned: bool) -> Planned {
        let setup = setup.with(Vec::new());
        let needs_none = matches!(steps, Steps::Listed(kinds) if kinds.iter().all(StepKind::is_idle_without_a_plugin));
        let steps = if needs_none { Steps::only([]) } else { Steps::All };
        let mut visits = vec![Visit { steps, ..setup.visit(setup.depth) }];
        visits.extend((setup.depth == Depth::Full).then(|| setup.lived_in(true)));
        planned(setup.name(), self.trial(&setup, tuned, visits))
    }

    /// The untouched plugin, prompted in a tidy project and then in the lived-in one while the first is still open.
    pub fn two_projects(&self, setup: &Setup, tuned: bool) -> Planned {
        let visits = vec![setup.visit(Depth::Full), setup.lived_in(true)];
        planned(format!("{} in two projects", setup.name()), self.trial(setup, tuned, visits))
    }

    pub fn lived_in(&self, setup: &Setup) -> Planned {
        planned(
            format!("{} in a lived-in project", setup.name()),
            self.trial(setup, false, vec![setup.lived_in(false)]),
        )
    }

    pub fn stalled(&self, setup: &Setup, tuned: bool) -> Planned {
        let trial = self.trial(setup, tuned, vec![setup.visit(Depth::Arrangement)]);
        planned(
            format!("{} with stalled connections", setup.name()),
            Trial { stalls: true, timeouts: self.manifest.timeouts, ..trial },
        )
    }

    /// Imports one plugin to learn its forms. That is the same whatever the manifest adds to a host.
    pub fn survey(&self, host: &HostVersion, plugin: PluginEntry) -> Planned {
        let settings = JsonObject::new();
        let setup = Setup { host, plugins: vec![plugin], settings: &settings, depth: Depth::Survey };
        let trial = self.trial(&setup, true, vec![Visit { recorded: true, ..setup.visit(Depth::Survey) }]);
        let trial = Trial { services: Vec::new(), repository: None, timeouts: self.manifest.timeouts, ..trial };
        planned(format!("forms of {}", setup.name()), trial)
    }

    /// Loads each list of entries in turn on one host.
    pub fn arrangements(&self, setup: &Setup, label: &str, lists: Vec<Vec<Entry>>, tuned: bool) -> Planned {
        let visits = lists.into_iter().map(|entries| Visit { entries, ..setup.visit(Depth::Arrangement) }).collect();
        planned(format!("{} {label}", setup.name()), self.trial(setup, tuned, visits))
    }

    /// A probed run counts towards coverage. A step that is cut short fails, so even a tuned one has the whole deadlines.
    pub fn scenario(&self, setup: &Setup, scenario: &Scenario, tuned: bool, probed: bool) -> Planned {
        let visit = if probed { setup.probed().visit(Depth::Load) } else { setup.visit(Depth::Load) };
        let visit = Visit { settings: scenario.settings.on(setup.host).clone(), recorded: probed, ..visit };
        let projects = scenario.needs.project + 1;
        let fixture = scenario.fixture.as_ref().map(|path| self.support[path].clone());
        let work = Work::Scenario(ScenarioPlan {
            steps: scenario.steps.clone(),
            needs: scenario.needs,
            fixture,
            git: scenario.git,
            ask: scenario.ask.clone(),
            preparation: scenario.preparation.clone(),
            logins: scenario.logins.clone(),
            is_rehearsal: false,
            is_in_code: scenario.is_in_code,
        });
        let mut trial =
            Trial { work, timeouts: self.manifest.timeouts, ..self.trial(setup, tuned, vec![visit; projects]) };
        trial.env.extend(scenario.env.clone());
        if let Some(config) = self.manifest.config(&scenario.config).filter(|_| scenario.needs.terminal) {
            let entries = self.terminal_entries(setup.host, config).into_iter();
            trial.terminal = entries.map(|entry| PluginEntry { probed, ..entry }).collect();
        }
        one_of_a_pair(format!("scenario {}", scenario.name), probed, trial)
    }

    /// The scenario's steps with no plugin, on a stock host.
    pub fn rehearsal(&self, setup: &Setup, scenario: &Scenario) -> Planned {
        let mut trial =
            Trial { terminal: Vec::new(), ..self.scenario(&setup.with(Vec::new()), scenario, false, false).trial };
        if let Work::Scenario(plan) = &mut trial.work {
            plan.is_rehearsal = true;
        }
        planned(format!("scenario {} with no plugin", scenario.name), trial)
    }

    pub fn module(&self, host: &'a HostVersion, module: &Module, tier: &str) -> Planned {
        let describe = |(name, built): (&String, &Built)| {
            let declared = &built.packaging.declared;
            let entry = self.entry(name, &declared.options).filter(|_| self.has_form(name, host))?;
            Some(ExtensionPlugin {
                id: declared.id.clone(),
                package_dir: paths::installed_package(name, &entry.package),
                capabilities: declared.capabilities.by_name(),
                tools: declared.expect_tools.clone(),
                expected_writes: declared.expected_writes.clone().unwrap_or_default(),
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

fn planned(name: String, trial: Trial) -> Planned {
    one_of_a_pair(name, false, trial)
}

/// For what is tried both with and without probes, so that its label must say which.
fn one_of_a_pair(name: String, is_probed: bool, trial: Trial) -> Planned {
    let probes = if is_probed { " with probes" } else { "" };
    let tuning = if trial.tuned || matches!(trial.work, Work::Extension(_)) { "" } else { ", untuned" };
    Planned { key: crate::digest::of_value(&trial), label: format!("{name}{probes}{tuning}"), name, trial }
}
