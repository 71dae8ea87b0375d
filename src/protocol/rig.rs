//! A rig: all that a host finds around it when a program begins.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::service::Service;
use super::{JsonObject, Variables, paths};
use crate::host::HostVersion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rig {
    pub host: HostVersion,
    /// Whether the host runs with the settings that make it start fast.
    pub tuned: bool,
    /// A tuned host does without, unless the program's length depends on the plugin.
    pub collects_garbage: bool,
    /// The lab moves the clock instead of sitting through a plugin's timers.
    pub hurries: bool,
    /// With this seed, the plugins' clock and random numbers are fixed, and the content of what they write and send is
    /// reported.
    pub steady: Option<u32>,
    /// The host is watched for what a program leaves in it, so that it can serve another.
    pub stays_warm: bool,
    /// Its program begins by starting a server, so one may be running already.
    pub serves: bool,
    pub outside: Outside,
    /// The model passes every request on to the real provider.
    pub is_online: bool,
    pub timeouts: Timeouts,
    pub env: Variables,
    pub services: Vec<Service>,
    /// Texts to look for in the host's output and in requests to the model, however much of those there is.
    pub markers: Vec<String>,
    /// Requests to the model and the host's events are reported with all of their text.
    pub keeps_whole: bool,
    /// The kept folder that holds the manifest's own folder, when a service's command needs it.
    pub repository: Option<String>,
    /// Otherwise the host is started in [`paths::START`].
    pub starts_in_project: bool,
    pub preparation: Preparation,
    pub projects: Vec<ProjectLayout>,
    /// The plugins whose `./tui` entries the terminal interface loads. Unset if no interface is opened.
    pub terminal: Option<Vec<PluginEntry>>,
    /// Installed, though no project lists them.
    pub unlisted: Vec<PluginEntry>,
}

/// What becomes of a connection to a place that no service stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outside {
    Unreachable,
    /// It is accepted and never answered.
    Stalling,
    /// A stand-in answers for any vendor. With the catalogue, even a tuned host keeps its own providers and their models,
    /// which auth plugins build on.
    StandIn {
        with_catalogue: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProjectLayout {
    pub entries: Vec<Entry>,
    /// More keys for `opencode.json`.
    pub settings: JsonObject,
    pub loading: Loading,
    /// It lies at [`paths::LIVED_IN`], and has settings of its user's own.
    pub is_lived_in: bool,
    /// It has the lab's MCP server, and asks before the lab's shell command.
    pub is_exercised: bool,
    /// Its files. Default: one sample.
    pub fixture: Option<SupportFile>,
    pub git: bool,
    /// The permissions that the host asks for.
    pub ask: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Loading {
    #[default]
    Plain,
    /// Through the wrapper that records a plugin's hooks.
    Recorded,
    /// Each plugin is imported to learn which forms it has, and none is set up.
    Surveyed,
}

/// What is there before the host first starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    /// By path in the home folder: a text, or a value to write as JSON.
    pub home: JsonObject,
    /// The same in each project.
    #[serde(default)]
    pub files: JsonObject,
    pub programs: BTreeMap<String, FakeProgram>,
    /// More names for the lab's model, each as `PROVIDER/MODEL`.
    #[serde(default)]
    pub models: Vec<String>,
}

/// Stands first on the `PATH`, and records each call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FakeProgram {
    /// What it prints to standard output.
    pub stdout: String,
    /// What it prints to standard error.
    pub stderr: String,
    /// Its exit status.
    pub exit: u8,
    /// Read the input to its end, and record it.
    pub reads_stdin: bool,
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

    /// The host can find it, and so must report it as failed.
    pub const fn is_a_package(self) -> bool {
        matches!(self, Neighbour::Throws | Neighbour::Unimportable)
    }

    /// Also the key of its state.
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
    /// Run the version that the plugin is compared with.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_old: bool,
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
    /// Run the command with this text in place of generated arguments.
    pub arguments: Option<String>,
    /// Do not run the command.
    pub skip: bool,
}

/// Deadlines, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Timeouts {
    /// For each install, build, pack or download.
    pub build: Seconds,
    /// For OpenCode to start listening.
    pub boot: Seconds,
    /// For the plugins to be imported and set up.
    pub setup: Seconds,
    /// For a prompt, a built-in tool, a compaction or a scenario's step.
    pub turn: Seconds,
    /// For one of a plugin's own tools or commands, before the lab goes on with other work. One that never finishes is
    /// listed as not exercised, and does not fail.
    pub tool: Seconds,
    /// The longest of a plugin's timers that the lab lets fire. A longer one is listed as not exercised.
    pub timers: Seconds,
    /// For the plugins' cleanups, and then for OpenCode to exit.
    pub cleanup: Seconds,
    /// For child processes to end after OpenCode has.
    pub orphans: Seconds,
    /// For a scenario's expectation to come true.
    pub expect: Seconds,
    /// For a service to become ready.
    pub service: Seconds,
    /// For an extension module to finish.
    pub extension: Seconds,
    /// For the real provider to answer, with `--online`.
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
    pub fn millis(self) -> u64 {
        self.duration().as_millis() as u64
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

impl PluginEntry {
    /// Between trials. During one, a probed copy or an old version lies in the plugin's own folder.
    pub fn kept_folder(&self) -> String {
        format!("{}{}", self.build_name(), if self.probed { paths::PROBED } else { "" })
    }

    /// Tells the old version from the new.
    pub fn build_name(&self) -> String {
        format!("{}{}", self.name, if self.is_old { paths::OLD } else { "" })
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

impl ProjectLayout {
    pub fn plugins(&self) -> impl Iterator<Item = &PluginEntry> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Plugin(plugin) => Some(&**plugin),
            Entry::Broken(_) => None,
        })
    }
}

impl Rig {
    pub fn has_stand_in(&self) -> bool {
        matches!(self.outside, Outside::StandIn { .. })
    }

    /// The folder of the project with that index.
    pub fn project(&self, index: usize) -> String {
        if self.projects[index].is_lived_in { paths::LIVED_IN.to_owned() } else { paths::project(index) }
    }

    pub fn start_folder(&self) -> String {
        if self.starts_in_project { self.project(0) } else { paths::START.to_owned() }
    }

    pub fn plugins(&self) -> impl Iterator<Item = &PluginEntry> {
        self.projects
            .iter()
            .flat_map(ProjectLayout::plugins)
            .chain(self.terminal.iter().flatten())
            .chain(&self.unlisted)
    }

    /// The kept folders that the sandbox must hold.
    pub fn kept_folders(&self) -> BTreeSet<String> {
        let fixtures = self.projects.iter().flat_map(|project| &project.fixture).map(|file| file.folder.clone());
        self.plugins().map(PluginEntry::kept_folder).chain(fixtures).chain(self.repository.clone()).collect()
    }

    /// Whether its host can be started before its program, or kept after it.
    pub fn can_share_host(&self) -> bool {
        self.serves && self.terminal.is_none() && self.services.iter().all(|service| service.image.is_none())
    }

    /// Whether a host that was started for this rig could serve that one. Only the projects may differ, and no plugin's
    /// files, since a host reads all else once.
    pub fn can_hand_over_to(&self, next: &Rig) -> bool {
        let plugins = |rig: &Rig| rig.plugins().map(PluginEntry::kept_folder).collect::<BTreeSet<_>>();
        self.can_share_host()
            && *self == Rig { projects: self.projects.clone(), ..next.clone() }
            && plugins(self) == plugins(next)
            && self.start_folder() == next.start_folder()
    }
}
