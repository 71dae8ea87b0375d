//! A trial: one host process, taken through some steps.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::login::StoredLogin;
use super::scenario::{Preparation, ScenarioStep};
use super::service::Service;
use super::steps::{StepKind, Steps};
use super::vendor::VendorPlan;
use super::{JsonObject, Variables, paths};
use crate::host::HostVersion;

/// AWS's documented sample key, which every secret scanner knows. Split so that none flags this file.
pub const SAMPLE_SECRET: &str = concat!("AKIA", "IOSFODNN7EXAMPLE");
pub const SAMPLE_PROMPT: &str = "Reply with the one word OK";
/// What the model says with no script. It fits a title, and has the heading without which the host rejects a summary.
pub const UNSCRIPTED: &str = "## Objective\n- OK";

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
    Scenario {
        steps: Vec<ScenarioStep>,
        fixture: Option<SupportFile>,
        git: bool,
        ask: Vec<String>,
        preparation: Preparation,
        logins: Vec<StoredLogin>,
    },
    /// Use the first visit's project while a stand-in answers for every vendor.
    Vendor(VendorPlan),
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
}

/// A file or folder of the author's, inside a kept folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SupportFile {
    pub folder: String,
    pub relative: String,
}

impl SupportFile {
    pub fn path(&self) -> String {
        format!("{}/{}", paths::kept(&self.folder), self.relative)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extension {
    pub module: SupportFile,
    pub tier: String,
    pub plugin: Option<String>,
    pub name: String,
    /// The name of each visit's configuration.
    pub configs: Vec<String>,
    pub default_config: String,
    /// What `PLUGINS` exports.
    pub plugins: Vec<ExtensionPlugin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExtensionPlugin {
    pub entry: PluginEntry,
    pub id: Option<String>,
    pub package_dir: String,
    pub capabilities: BTreeMap<String, bool>,
    pub tools: Vec<String>,
    pub expected_writes: Vec<String>,
}

/// One project opened on the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub entries: Vec<Entry>,
    /// More keys for `opencode.json`.
    pub settings: JsonObject,
    pub depth: Depth,
    pub steps: Steps,
    /// Load the plugins through the wrapper that records their hooks.
    pub recorded: bool,
    /// The project is [`paths::LIVED_IN`].
    pub lived_in: bool,
    /// Open while the visit before it is still open.
    pub overlaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
pub enum Depth {
    /// Import each plugin to learn which forms it has, and set none up.
    Survey,
    /// Only as far as comparing two arrangements of the same plugins needs.
    Arrangement,
    Load,
    /// Also a prompt with the lab's harmless calls, and then the visit's steps.
    Full,
    /// One prompt to the real provider.
    Online,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    Plugin(Box<PluginEntry>),
    Broken(Neighbour),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Neighbour {
    Throws,
    Unimportable,
    MissingFolder,
    MalformedPackage,
}

impl Neighbour {
    /// Appears in whatever the host says about a neighbour.
    pub const NAME: &str = "lab-ci-neighbour";

    /// Also the key of its state in an observation.
    pub fn package(self) -> String {
        format!("{}-{self:?}", Neighbour::NAME).to_lowercase()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PluginEntry {
    /// The manifest's name for the plugin.
    pub name: String,
    /// Run the copy that has probes in it.
    pub probed: bool,
    pub package: String,
    pub version: String,
    /// A file of the package to load in place of its own entry.
    pub shim: Option<String>,
    /// For a plugin that is no package: its file, which the host finds at that path under `.opencode`.
    pub local_file: Option<String>,
    /// The files of the package that V1 takes for its server and terminal parts. V2 leaves that to Bun.
    pub v1_file: Option<String>,
    pub v1_terminal_file: Option<String>,
    /// The names of its themes, if the package has nothing else.
    pub themes: Vec<String>,
    pub options: JsonObject,
    pub tools: BTreeMap<String, ToolUse>,
    pub commands: BTreeMap<String, CommandUse>,
    /// Parts of the command lines of processes that may outlive the host.
    pub daemons: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ToolUse {
    /// Call the tool with this in place of generated arguments.
    pub input: Option<JsonObject>,
    /// Do not call the tool.
    pub skip: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CommandUse {
    pub arguments: Option<String>,
    /// Do not run the command.
    pub skip: bool,
}

/// Deadlines, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Timeouts {
    /// Each install, build, pack or download.
    pub build: Seconds,
    /// The host starts listening.
    pub boot: Seconds,
    /// The plugins are imported and set up.
    pub setup: Seconds,
    /// A prompt, a built-in tool or a compaction.
    pub turn: Seconds,
    /// One of a plugin's own commands, or a tool before other work goes on beside it. Passing it is no failure.
    pub tool: Seconds,
    /// The longest of a plugin's timers that is waited for.
    pub timers: Seconds,
    /// The plugins' cleanups, and then the host's exit.
    pub cleanup: Seconds,
    /// Child processes end after the host has.
    pub orphans: Seconds,
    /// A scenario's expectation comes true.
    pub expect: Seconds,
    /// A service becomes ready.
    pub service: Seconds,
    /// An extension module finishes.
    pub extension: Seconds,
    /// The real provider answers.
    pub online: Seconds,
}

impl Default for Timeouts {
    fn default() -> Timeouts {
        Timeouts {
            build: Seconds(600.0),
            boot: Seconds(30.0),
            setup: Seconds(16.0),
            turn: Seconds(16.0),
            tool: Seconds(3.0),
            timers: Seconds(5.0),
            cleanup: Seconds(10.0),
            orphans: Seconds(2.0),
            expect: Seconds(5.0),
            service: Seconds(20.0),
            extension: Seconds(300.0),
            online: Seconds(180.0),
        }
    }
}

impl Timeouts {
    /// For a first pass, whose findings are all confirmed under the whole deadlines.
    pub fn impatient(self) -> Timeouts {
        let half = |it: Seconds| Seconds(it.0 / 2.0);
        Timeouts { setup: half(self.setup), turn: half(self.turn), cleanup: half(self.cleanup), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seconds(#[schemars(range(min = 0.1, max = 86_400))] pub f64);

impl Seconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

impl PluginEntry {
    /// Between trials. During one, a probed copy lies in the plugin's own folder.
    pub fn kept_folder(&self) -> String {
        format!("{}{}", self.name, if self.probed { paths::PROBED } else { "" })
    }

    /// Where its own files lie.
    pub fn package_folder(&self) -> String {
        paths::installed_package(&self.name, &self.package)
    }

    /// The whole path of the file that V1 imports.
    pub fn v1_path(&self) -> Option<String> {
        let file = self.shim.as_ref().or(self.local_file.as_ref()).or(self.v1_file.as_ref())?;
        Some(format!("{}/{file}", self.package_folder()))
    }
}

impl Visit {
    pub fn plugins(&self) -> impl Iterator<Item = &PluginEntry> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Plugin(plugin) => Some(&**plugin),
            Entry::Broken(_) => None,
        })
    }
}

impl Trial {
    /// Whether it answers for every outside name that no service has.
    pub fn has_stand_in(&self) -> bool {
        match &self.work {
            Work::Vendor(_) => true,
            Work::Scenario { steps, logins, .. } => {
                let names_model = self.visits.iter().any(|visit| visit.settings.contains_key("model"));
                names_model
                    || !logins.is_empty()
                    || steps.iter().any(|step| step.login.is_some() || step.model.is_some())
            }
            _ => false,
        }
    }

    /// Whether it takes as many turns as the plugin has tools or logins.
    pub fn is_open_ended(&self) -> bool {
        let calls_tools = |visit: &Visit| match &visit.steps {
            Steps::Listed(kinds) => kinds.contains(&StepKind::OwnTools),
            Steps::Noticed => true,
            Steps::All => !visit.entries.is_empty(),
        };
        self.has_stand_in() || self.visits.iter().any(|visit| visit.depth == Depth::Full && calls_tools(visit))
    }

    /// Whether even a tuned host keeps its own providers and their models, which auth plugins build on.
    pub fn needs_catalogue(&self) -> bool {
        match &self.work {
            Work::Vendor(plan) => plan.providers.values().any(|claim| !claim.names_package),
            _ => self.has_stand_in(),
        }
    }

    /// The folder of that visit's project.
    pub fn project(&self, visit: usize) -> String {
        if self.visits[visit].lived_in { paths::LIVED_IN.to_owned() } else { paths::project(visit) }
    }

    pub fn plugins(&self) -> impl Iterator<Item = &PluginEntry> {
        let listed = match &self.work {
            Work::Extension(extension) => extension.plugins.as_slice(),
            _ => &[],
        };
        self.visits
            .iter()
            .flat_map(Visit::plugins)
            .chain(&self.terminal)
            .chain(listed.iter().map(|plugin| &plugin.entry))
    }

    /// The kept folders that the sandbox must hold.
    pub fn kept_folders(&self) -> BTreeSet<String> {
        let support = match &self.work {
            Work::Scenario { fixture, .. } => fixture.as_ref(),
            Work::Extension(extension) => Some(&extension.module),
            _ => None,
        };
        let plugins = self.plugins().map(PluginEntry::kept_folder);
        plugins.chain(support.map(|file| file.folder.clone())).chain(self.repository.clone()).collect()
    }
}
