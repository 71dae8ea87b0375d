//! The manifest as it is written. `schema/lab.config.schema.json` is generated from these types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::login::StoredLogin;
use super::scenario::ScenarioStep;
use crate::protocol::JsonObject;
use crate::protocol::rig::FakeProgram;
use crate::protocol::rig::{CommandUse, Timeouts, ToolUse};
use crate::protocol::service::Service;
use crate::protocol::shapes::{Scalar, TextOr};

const NAME: &str = r"^[a-z0-9][a-z0-9._-]*$";

pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<ManifestFile>();
    schemars::transform::transform_subschemas(&mut drop_empty_defaults, &mut schema);
    schema.into()
}

/// An empty default says nothing, and some would be invalid if written out.
fn drop_empty_defaults(schema: &mut schemars::Schema) {
    if schema.get("default").is_some_and(|it| !(it.is_number() || it.is_boolean())) {
        schema.remove("default");
    }
    schemars::transform::transform_subschemas(&mut drop_empty_defaults, schema);
}

/// Which OpenCode plugins lab-ci tests, on which hosts, and what it expects of them.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "lab-ci manifest")]
pub struct ManifestFile {
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,
    #[schemars(extend("const" = 1))]
    #[serde(rename = "version")]
    pub _version: f64,
    /// Default: lab.
    pub name: Option<String>,
    #[serde(default)]
    pub opencode: HostsFile,
    /// Default: the first configuration.
    pub default_config: Option<String>,
    #[schemars(length(min = 1, max = 100))]
    pub plugins: Vec<PluginFile>,
    #[schemars(length(min = 1, max = 500))]
    pub configs: Vec<ConfigFile>,
    #[serde(default)]
    pub global_suites: Vec<GlobalSuiteFile>,
    /// Variables for the host in every trial.
    #[serde(default)]
    pub env: BTreeMap<String, Scalar>,
    #[serde(default)]
    pub timeouts: Timeouts,
    #[serde(default)]
    pub ignore: Vec<Ignore>,
    #[serde(default)]
    pub services: Vec<Service>,
    #[serde(default)]
    pub scenarios: Vec<ScenarioFile>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HostsFile {
    /// One host: an exact version, a range or `latest`. Default: 2.2.5. For several, use `versions`.
    pub version: Option<String>,
    /// Several hosts.
    pub versions: Vec<TextOr<HostRequest>>,
    /// Pins `@opencode/plugin` where a plugin depends on it.
    pub sdk_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostRequest {
    /// An exact version, a range or `latest`.
    pub version: String,
    /// Failures on this host only warn.
    #[serde(default)]
    pub advisory: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PluginFile {
    #[schemars(regex(pattern = NAME), length(max = 100))]
    pub name: String,
    /// The id that the plugin must report on V2.
    pub id: Option<String>,
    /// For readers only.
    pub package: Option<String>,
    /// For readers only.
    pub notes: Option<Value>,
    pub source: SourceFile,
    #[serde(default)]
    pub build: Build,
    #[serde(default)]
    pub install: Install,
    #[serde(default)]
    pub capabilities: Capabilities,
    #[serde(default)]
    pub options: JsonObject,
    #[serde(default)]
    pub expect_tools: Vec<String>,
    /// Files, folders or globs that the plugin may write: in the project, or starting with `~/` or `/`. Without this
    /// key, what it keeps in a folder of its own is only listed.
    pub expected_writes: Option<Vec<String>>,
    /// Extension modules.
    #[serde(default)]
    pub tests: Vec<String>,
    /// Text that the plugin prints in setup.
    pub setup_marker: Option<String>,
    /// Text that the plugin prints in cleanup.
    pub cleanup_marker: Option<String>,
    /// How to call a tool, by its id.
    #[serde(default)]
    pub tools: BTreeMap<String, ToolUse>,
    /// How to run a command, by its name.
    #[serde(default)]
    pub commands: BTreeMap<String, CommandUse>,
    /// Parts of the command lines of processes that may outlive the host.
    #[serde(default)]
    #[schemars(inner(length(min = 1)))]
    pub daemons: Vec<String>,
    #[serde(default)]
    pub allow: Allow,
}

impl PluginFile {
    /// Whether the folder is packed as it is, with no script of its own run.
    pub fn is_prebuilt(&self) -> bool {
        let has_commands = self.build.install.is_some() || self.build.command.is_some();
        self.source.kind == SourceKind::Package && self.build.root_entry && !has_commands
    }

    pub fn markers(&self) -> impl Iterator<Item = &String> + Clone {
        self.setup_marker.iter().chain(&self.cleanup_marker)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SourceFile {
    #[serde(rename = "type")]
    pub kind: SourceKind,
    pub path: Option<String>,
    /// For `npm`: NAME@VERSION.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// Must be true for `npm`, unless `--allow-remote` is given.
    #[serde(default)]
    pub allow_remote: bool,
    /// Provenance for a source outside git.
    pub commit: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    #[default]
    Directory,
    Package,
    Tarball,
    Npm,
    Local,
}

impl SourceKind {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Build {
    /// Default: the package manager's install from its lockfile.
    pub install: Option<String>,
    /// Default: the package's `build` and `prepublishOnly` scripts.
    pub command: Option<String>,
    /// The build's output folder. Default: dist.
    pub dist: Option<String>,
    /// The file to load, inside `dist` unless `rootEntry` is set. Default: the package's own entry.
    pub entry: Option<String>,
    /// The package is prebuilt: `entry` is relative to its root, and only an explicit `command` is run.
    pub root_entry: bool,
}

impl Build {
    pub fn output_folder(&self) -> &str {
        self.dist.as_deref().unwrap_or("dist").trim_start_matches("./").trim_end_matches('/')
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Install {
    /// Run dependencies' install scripts for the build.
    pub scripts: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Capabilities {
    /// The plugin must register a tool.
    pub tools: Option<bool>,
    pub hooks: bool,
    pub storage: bool,
    /// The plugin must keep a secret in the prompt from the model.
    pub redaction: bool,
    /// The plugin may call any host.
    pub network: bool,
}

impl Capabilities {
    pub fn by_name(&self) -> BTreeMap<String, bool> {
        let all = [
            ("tools", self.tools == Some(true)),
            ("hooks", self.hooks),
            ("storage", self.storage),
            ("redaction", self.redaction),
            ("network", self.network),
        ];
        all.into_iter().map(|(name, set)| (name.to_owned(), set)).collect()
    }
}

/// What the plugin does on purpose. Each entry silences a warning. Names may be globs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Allow {
    /// Parts of lines that it prints.
    pub output: Vec<String>,
    /// Host names and addresses that it calls. Without this key they are only listed; with it, any other warns.
    pub hosts: Option<Vec<String>>,
    /// Built-in tools, commands and agents that it replaces or removes.
    pub builtins: Vec<String>,
    /// Hook names that the lab does not know.
    pub hooks: Vec<String>,
    /// Names of terminal slots that the lab does not know.
    pub slots: Vec<String>,
    /// Keys that it shares with a built-in command or with another plugin, such as `ctrl+p`.
    pub keys: Vec<String>,
    /// Files that it writes after a turn, and can do without under `opencode run`.
    pub late_writes: Vec<String>,
    /// It needs Bun, and does not support V1's desktop app.
    pub bun_only: bool,
    /// Variables that it sets or removes for child processes.
    pub env: Vec<String>,
    /// The host's private variables that its long-lived children may hold.
    pub inherited_env: Vec<String>,
    /// Tools whose calls it refuses.
    pub refusals: Vec<String>,
    /// System programs that it needs and the sandbox may lack.
    pub programs: Vec<String>,
    /// Parts of the error toasts that it shows in a turn that goes well.
    pub toasts: Vec<String>,
    /// It sends more than one system message.
    pub system_messages: bool,
    /// It serves one project at a time.
    pub single_project: bool,
    /// None of its tools can succeed without something that the sandbox lacks.
    pub failing_tools: bool,
    /// Model providers that it does not support, such as `Gemini`.
    pub providers: Vec<String>,
    /// Its system text or tools change between requests.
    pub changing_prompt: bool,
    /// It adds text that only the request for a title gets.
    pub title_text: bool,
    /// It prompts again after the user has aborted a turn.
    pub restarts_aborted: bool,
    /// It changes the session's agent or model unasked.
    pub switches_agent: bool,
    /// Parts of the messages of programming errors that it catches on purpose.
    pub swallowed: Vec<String>,
    /// Parts of the names of SDK calls that it expects the host to reject.
    pub sdk_calls: Vec<String>,
    /// It replaces a field of a hook's output, such as `output.args`, though a V1 host ignores that.
    pub replaced_args: bool,
    /// It does nothing until its user has set it up.
    pub idle: bool,
    /// Its tools, commands or hooks wait for something that the lab does not do.
    pub waits: bool,
    /// It works in the folder where OpenCode was started.
    pub cwd: bool,
    /// Its setup takes over two seconds.
    pub slow_setup: bool,
    /// Its setup waits for the network.
    pub network_in_setup: bool,
    /// It serves a port for each project, or one that only one OpenCode process can have.
    pub ports: bool,
    /// It leaves a failing vendor's reply unchecked, or keeps trying for a long time.
    pub vendor_errors: bool,
    /// It logs, sends or stores a credential where others can see it.
    pub exposed_credentials: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConfigFile {
    #[schemars(length(min = 1))]
    pub name: String,
    pub description: Option<String>,
    /// Plugin names, in load order.
    #[serde(default)]
    pub plugins: Vec<String>,
    /// By plugin name: laid over that plugin's options.
    #[serde(default)]
    pub options: BTreeMap<String, JsonObject>,
    /// More keys for `opencode.json`.
    #[serde(default)]
    pub settings: JsonObject,
    /// Replaces `template` and `settings` on V1 hosts, whose keys differ.
    pub settings_v1: Option<JsonObject>,
    /// A JSON file, comments allowed, under `settings`.
    pub template: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GlobalSuiteFile {
    pub name: String,
    pub module: String,
    /// Has no effect.
    #[serde(rename = "tier")]
    pub _tier: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// A check id.
    pub check: String,
    /// Default: every plugin.
    pub plugin: Option<String>,
    #[schemars(length(min = 1))]
    pub reason: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScenarioFile {
    #[schemars(regex(pattern = NAME), length(max = 100))]
    pub name: String,
    /// For readers only.
    #[serde(rename = "description")]
    pub _description: Option<String>,
    /// Default: the default configuration if it has plugins, else the one with the most.
    pub config: Option<String>,
    /// Run it only on hosts of this generation.
    pub generation: Option<crate::host::Generation>,
    /// By path in the home folder: a text, or a value to write as JSON.
    #[serde(default)]
    pub home: JsonObject,
    /// The same in the project.
    #[serde(default)]
    pub files: JsonObject,
    /// More names for the lab's model, each as `PROVIDER/MODEL`, which a step's `model` can then pick.
    #[serde(default)]
    pub models: Vec<String>,
    /// By name: programs that stand first on the `PATH` and record each call.
    #[serde(default)]
    pub programs: BTreeMap<String, FakeProgram>,
    /// A folder whose files the project starts with.
    pub fixture: Option<String>,
    /// Make the project a git repository with one commit.
    #[serde(default)]
    pub git: bool,
    /// Permissions that the host asks for, such as `shell` or `edit`.
    #[serde(default)]
    pub ask: Vec<String>,
    /// Credentials that the host has from the start.
    #[serde(default)]
    pub logins: Vec<StoredLogin>,
    #[serde(default)]
    pub env: BTreeMap<String, Scalar>,
    /// Laid over the configuration's settings.
    #[serde(default)]
    pub settings: JsonObject,
    /// Replaces `settings` on V1 hosts.
    pub settings_v1: Option<JsonObject>,
    #[schemars(length(min = 1))]
    pub steps: Vec<ScenarioStep>,
}
