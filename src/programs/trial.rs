//! A trial: a program, and the rig that it runs on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::installer::InstallerPlan;
use super::replay::Replay;
pub use super::scenario::ScenarioPlan;
use super::search::{self, SearchPlan};
use super::vendor::VendorPlan;
pub use super::visits::{Steps, Visit};
use crate::behaviour::script::Part;
use crate::host::HostVersion;
use crate::protocol::Variables;
use crate::protocol::action::ScriptedCall;
use crate::protocol::rig::{Extension, Loading, Outside, PluginEntry, Preparation, ProjectLayout, Rig, Timeouts};
use crate::protocol::samples::{SAMPLE_PROMPT, SAMPLE_SECRET};
use crate::protocol::service::Service;
use crate::trace::motive::Depth;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub host: HostVersion,
    /// Whether the host runs with the settings that make it start fast.
    pub tuned: bool,
    /// Connections to the outside are accepted and never answered, instead of failing at once.
    pub stalls: bool,
    pub timeouts: Timeouts,
    pub env: Variables,
    pub services: Vec<Service>,
    /// Text to look for in the host's output, however much of it there is.
    pub markers: Vec<String>,
    /// The kept folder that holds the manifest's own folder, when a service's command needs it.
    pub repository: Option<String>,
    pub visits: Vec<Visit>,
    /// The plugins whose `./tui` entries the terminal interface loads.
    pub terminal: Vec<PluginEntry>,
    pub work: Work,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// Take each visit to its depth.
    Visits,
    /// Run these steps in the first visit's project.
    Scenario(ScenarioPlan),
    /// Use the first visit's project while a stand-in answers for every vendor.
    Vendor(VendorPlan),
    /// Follow a script in the first visit's project, on a steady rig.
    Replay(Replay),
    /// Run an author's module in Node, with the visits' plugins installed.
    Extension(Extension),
    /// Tour the terminal interface in the first visit's project.
    Terminal,
    /// Send one prompt with `opencode run`.
    RunCommand,
    /// Send the same prompt to a server, and see what is written after the turn.
    LateWrites,
    /// Send one prompt over ACP, as an editor does.
    Acp,
    /// Import this file in Node.
    InNode(String),
    /// The same, and call its hooks and these tools.
    UseInNode(String, Vec<ScriptedCall>),
    /// Look for inputs that reach more of the plugin's code, in the first visit's project.
    Search(Box<SearchPlan>),
    /// Run a package's `bin`, and open the first visit's project if that has installed the plugin.
    Installer(Box<InstallerPlan>),
}

impl Trial {
    pub fn plugins(&self) -> impl Iterator<Item = &PluginEntry> {
        self.visits.iter().flat_map(Visit::plugins).chain(&self.terminal).chain(self.unlisted())
    }

    fn unlisted(&self) -> impl Iterator<Item = &PluginEntry> {
        let module = if let Work::Extension(module) = &self.work { Some(module) } else { None };
        let upgrade = self.replay().and_then(|replay| replay.upgrade.as_ref());
        let installer = if let Work::Installer(plan) = &self.work { Some(plan) } else { None };
        let installed = installer.into_iter().flat_map(|plan| [&plan.plugin].into_iter().chain(&plan.upgrade));
        module
            .into_iter()
            .flat_map(|module| &module.plugins)
            .map(|plugin| &plugin.entry)
            .chain(upgrade)
            .chain(installed)
    }

    pub fn replay(&self) -> Option<&Replay> {
        if let Work::Replay(replay) = &self.work { Some(replay) } else { None }
    }

    pub fn scenario(&self) -> Option<&ScenarioPlan> {
        if let Work::Scenario(scenario) = &self.work { Some(scenario) } else { None }
    }

    /// The kept folders that the sandbox must hold.
    pub fn kept_folders(&self) -> BTreeSet<String> {
        let module =
            if let Work::Extension(extension) = &self.work { Some(extension.module.folder.clone()) } else { None };
        self.rig().kept_folders().into_iter().chain(module).collect()
    }

    pub fn rig(&self) -> Rig {
        let (scenario, outside) = (self.scenario(), self.outside());
        let part = self.replay().map(|replay| replay.script.part);
        let needs_terminal = self.work == Work::Terminal
            || part == Some(Part::Terminal)
            || scenario.is_some_and(|plan| plan.needs.terminal);
        let is_search = part == Some(Part::Search) || matches!(self.work, Work::Search(_));
        Rig {
            host: self.host.clone(),
            tuned: self.tuned,
            collects_garbage: !self.tuned
                || is_search
                || matches!(outside, Outside::StandIn { .. })
                || self.visits.iter().any(Visit::calls_own_tools),
            // A scenario says itself when time passes.
            hurries: self.tuned && scenario.is_none(),
            steady: self.replay().map(|replay| replay.seed),
            stays_warm: self.tuned && scenario.is_some() && !needs_terminal,
            serves: match &self.work {
                Work::Search(plan) => plan.begins_with_the_host(),
                other => matches!(other, Work::Visits | Work::Scenario(_) | Work::Vendor(_)),
            },
            outside,
            is_online: self.visits.iter().any(|visit| visit.depth == Depth::Online),
            timeouts: self.timeouts,
            env: self.env.clone().into_iter().chain(is_search.then(search::idle_shell)).collect(),
            services: self.services.clone(),
            markers: self.markers.iter().cloned().chain([SAMPLE_SECRET, SAMPLE_PROMPT].map(str::to_owned)).collect(),
            keeps_whole: matches!(self.work, Work::Scenario(_) | Work::Vendor(_)),
            repository: self.repository.clone(),
            // Scenarios and extension modules are written for a host that is started in their project.
            starts_in_project: self.work != Work::Visits && part != Some(Part::Server),
            preparation: self.preparation(),
            projects: self.visits.iter().map(|visit| self.layout(visit)).collect(),
            terminal: (needs_terminal || !self.terminal.is_empty()).then(|| self.terminal.clone()),
            unlisted: self.unlisted().cloned().collect(),
        }
    }

    fn preparation(&self) -> Preparation {
        match &self.work {
            Work::Scenario(plan) => plan.preparation.clone(),
            Work::Search(plan) => plan.preparation.clone(),
            Work::Installer(plan) => plan.preparation(self.host.generation()),
            Work::Replay(replay) => Preparation { models: replay.script.models(), ..Preparation::default() },
            _ => Preparation::default(),
        }
    }

    fn layout(&self, visit: &Visit) -> ProjectLayout {
        let scenario = self.scenario();
        ProjectLayout {
            entries: visit.entries.clone(),
            settings: visit.settings.clone(),
            loading: match (visit.depth, visit.recorded) {
                (Depth::Survey, _) => Loading::Surveyed,
                (_, true) => Loading::Recorded,
                (_, false) => Loading::Plain,
            },
            is_lived_in: visit.lived_in,
            is_exercised: visit.depth == Depth::Full,
            fixture: scenario.and_then(|plan| plan.fixture.clone()),
            git: scenario.map_or(!visit.lived_in, |plan| plan.git),
            ask: scenario.map(|plan| plan.ask.clone()).unwrap_or_default(),
        }
    }

    fn outside(&self) -> Outside {
        let names_model = self.visits.iter().any(|visit| visit.settings.contains_key("model"));
        match &self.work {
            Work::Vendor(plan) => Outside::StandIn { with_catalogue: plan.needs_catalogue() },
            Work::Replay(Replay { script, .. }) if matches!(script.part, Part::Vendor | Part::VendorWithCatalogue) => {
                Outside::StandIn { with_catalogue: script.part == Part::VendorWithCatalogue }
            }
            Work::Scenario(plan) if names_model || plan.needs.vendor => Outside::StandIn { with_catalogue: true },
            _ if self.stalls => Outside::Stalling,
            _ => Outside::Unreachable,
        }
    }
}
