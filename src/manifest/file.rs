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

/// Which OpenCode plugins lab-ci tests, on which versions of OpenCode, and what it expects of them.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "lab-ci manifest")]
pub struct ManifestFile {
    /// The address of this schema, for your editor.
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,
    /// The version of the manifest's format.
    #[schemars(extend("const" = 1))]
    #[serde(rename = "version")]
    pub _version: f64,
    /// A name for reports. Default: lab.
    pub name: Option<String>,
    /// The versions of OpenCode to test on. Default: 2.2.5, 1.19.5 or both, whichever the plugin is written for.
    #[serde(default)]
    pub opencode: HostsFile,
    /// The configuration that scenarios, `lab-ci shell` and `--default-config` use. Default: the first.
    pub default_config: Option<String>,
    /// The plugins to test.
    #[schemars(length(min = 1, max = 100))]
    pub plugins: Vec<PluginFile>,
    /// Lists of plugins that are loaded together. A run tests every one of them.
    #[schemars(length(min = 1, max = 500))]
    pub configs: Vec<ConfigFile>,
    /// Extension modules that belong to no single plugin.
    #[serde(default)]
    pub global_suites: Vec<GlobalSuiteFile>,
    /// Environment variables for OpenCode. The variables of your own shell never reach it.
    #[serde(default)]
    pub env: BTreeMap<String, Scalar>,
    /// Deadlines, in seconds.
    #[serde(default)]
    pub timeouts: Timeouts,
    /// Findings to report as skipped. An entry that matches nothing gives a warning.
    #[serde(default)]
    pub ignore: Vec<Ignore>,
    /// Offline replacements for the servers that your plugin calls. Every test gets its own fresh copy of each.
    #[serde(default)]
    pub services: Vec<Service>,
    /// Your own tests, each a list of steps.
    #[serde(default)]
    pub scenarios: Vec<ScenarioFile>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HostsFile {
    /// An exact version, a range or `latest`. For several, use `versions`.
    pub version: Option<String>,
    /// Several versions, each an exact version, a range or `latest`.
    pub versions: Vec<TextOr<HostRequest>>,
    /// Pins `@opencode/plugin` where a plugin depends on it. OpenCode 2 itself ignores that copy.
    pub sdk_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostRequest {
    /// An exact version, a range or `latest`.
    pub version: String,
    /// Failures on this version only warn, and so does a failure to start it.
    #[serde(default)]
    pub advisory: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PluginFile {
    /// The plugin's name in this manifest and in reports: lower-case letters, digits, `.`, `_` and `-`.
    #[schemars(regex(pattern = NAME), length(max = 100))]
    pub name: String,
    /// The id that the plugin must report on OpenCode 2.
    pub id: Option<String>,
    /// A note for people who read the manifest. No check uses it.
    pub package: Option<String>,
    /// A note for people who read the manifest. No check uses it.
    pub notes: Option<Value>,
    /// Where the plugin comes from.
    pub source: SourceFile,
    /// How to build it, if the lab does not work that out correctly.
    #[serde(default)]
    pub build: Build,
    /// How to install its dependencies for the build.
    #[serde(default)]
    pub install: Install,
    /// What the plugin promises to do.
    #[serde(default)]
    pub capabilities: Capabilities,
    /// The options that OpenCode passes to the plugin.
    #[serde(default)]
    pub options: JsonObject,
    /// The ids of tools that the plugin must register.
    #[serde(default)]
    pub expect_tools: Vec<String>,
    /// Files, folders or globs that the plugin may write: in the project, or starting with `~/` or `/`. Without this
    /// key, what it keeps in a folder of its own is only listed.
    pub expected_writes: Option<Vec<String>>,
    /// The paths of extension modules, which are tests in JavaScript that run inside the sandbox.
    #[serde(default)]
    pub tests: Vec<String>,
    /// Text that the plugin must print during its setup.
    pub setup_marker: Option<String>,
    /// Text that the plugin must print during its cleanup.
    pub cleanup_marker: Option<String>,
    /// How the lab calls each tool, by the tool's id.
    #[serde(default)]
    pub tools: BTreeMap<String, ToolUse>,
    /// How the lab runs each command, by its name. A command of the terminal interface takes only `skip`.
    #[serde(default)]
    pub commands: BTreeMap<String, CommandUse>,
    /// Parts of the command lines of processes that may keep running after OpenCode exits.
    #[serde(default)]
    #[schemars(inner(length(min = 1)))]
    pub daemons: Vec<String>,
    /// What the plugin does on purpose. Each key silences the warning of one check. Names may be globs.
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
    /// A `directory` is built and packed, and so is a `package` unless `build.rootEntry` is set. A `tarball` or an
    /// `npm` release is tested as it is. `local` is a plugin file that has no package.
    #[serde(rename = "type")]
    pub kind: SourceKind,
    /// The folder or file, for every type but `npm`.
    pub path: Option<String>,
    /// For `npm`: NAME@VERSION.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// Must be true for `npm`, unless `--allow-remote` is given.
    #[serde(default)]
    pub allow_remote: bool,
    /// The commit to record in the report, for a source that is not in git.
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
    /// A shell command that installs the dependencies. Default: the package manager's install from its lockfile.
    pub install: Option<String>,
    /// A shell command that builds the plugin. Default: the package's `build` and `prepublishOnly` scripts.
    pub command: Option<String>,
    /// The build's output folder. Default: dist.
    pub dist: Option<String>,
    /// The file to load, inside `dist` unless `rootEntry` is set. Default: the package's own entry. Any other file is
    /// loaded through a small wrapper, with a warning.
    pub entry: Option<String>,
    /// The package is already built. `entry` is then relative to its root, and its `build` script is not run. For a
    /// source of type `package`, no other script is run either. An explicit `command` still runs.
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
    /// Run the install scripts of dependencies for the build. They never run when the packed plugin is installed.
    pub scripts: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Capabilities {
    /// The plugin must register a tool.
    pub tools: Option<bool>,
    /// Only describes the plugin. No check uses it.
    pub hooks: bool,
    /// Only describes the plugin. No check uses it.
    pub storage: bool,
    /// The plugin must keep a secret in the prompt from the model.
    pub redaction: bool,
    /// The plugin may call any server.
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
    /// Parts of lines that it prints. For `runtime.quiet-output`.
    pub output: Vec<String>,
    /// Host names and addresses that it calls. Without this key they are only listed; with it, any other warns. For
    /// `runtime.no-network`.
    pub hosts: Option<Vec<String>>,
    /// Built-in tools, commands and agents that it replaces or removes. For `runtime.builtins-intact`.
    pub builtins: Vec<String>,
    /// Hook names that the lab does not know. For `runtime.known-hooks`.
    pub hooks: Vec<String>,
    /// Names of terminal slots that the lab does not know. For `terminal.known-slots`.
    pub slots: Vec<String>,
    /// Keys that it shares with a built-in command or with another plugin, such as `ctrl+p`. These cannot be globs. For
    /// `terminal.keys-free`.
    pub keys: Vec<String>,
    /// Files that it writes after a turn, and can do without under `opencode run`. Each is in the project, or starts
    /// with `~/` or `/`. For `run.keeps-writes`.
    pub late_writes: Vec<String>,
    /// It needs Bun, and does not support OpenCode 1's desktop app. For `desktop.loads-in-node` and
    /// `desktop.runs-in-node`.
    pub bun_only: bool,
    /// Variables that it sets or removes for child processes. For `model.child-environment`.
    pub env: Vec<String>,
    /// OpenCode's private variables that its long-lived child processes may hold. For
    /// `process-cleanup.no-inherited-variables`.
    pub inherited_env: Vec<String>,
    /// Tools whose calls it refuses. For `model.no-refusals`.
    pub refusals: Vec<String>,
    /// System programs that it needs and the sandbox may lack. For `runtime.no-missing-programs`.
    pub programs: Vec<String>,
    /// Parts of the error toasts that it shows in a turn that goes well. For `runtime.no-error-toasts`.
    pub toasts: Vec<String>,
    /// It sends more than one system message. For `model.one-system-message`.
    pub system_messages: bool,
    /// It serves one project at a time. For `runtime.second-project`.
    pub single_project: bool,
    /// None of its tools can succeed without something that the sandbox lacks. For `model.tools-succeed`.
    pub failing_tools: bool,
    /// Model providers that it does not support, such as `Gemini`. For `model.provider-rules`.
    pub providers: Vec<String>,
    /// Its system text or tools change between requests. For `model.prompt-caching`.
    pub changing_prompt: bool,
    /// It adds text that only the request for a title gets. For `model.added-text-arrives`.
    pub title_text: bool,
    /// It prompts again after the user has aborted a turn. For `model.abort-respected`.
    pub restarts_aborted: bool,
    /// It changes the session's agent or model unasked. For `model.choice-kept`.
    pub switches_agent: bool,
    /// Parts of the messages of programming errors that it catches on purpose. For `runtime.no-swallowed-errors`.
    pub swallowed: Vec<String>,
    /// Parts of the names of SDK calls that it expects OpenCode to reject. For `runtime.sdk-calls`.
    pub sdk_calls: Vec<String>,
    /// It replaces a field of a hook's output, such as `output.args`, though OpenCode 1 ignores that. For
    /// `runtime.arguments-applied`.
    pub replaced_args: bool,
    /// It does nothing until its user has set it up. For `runtime.does-something`.
    pub idle: bool,
    /// Its tools, commands or hooks wait for something that the lab does not do. For `model.calls-return`.
    pub waits: bool,
    /// It works in the folder where OpenCode was started. For `runtime.project-folder`.
    pub cwd: bool,
    /// Its setup takes over two seconds. For `runtime.setup-time`.
    pub slow_setup: bool,
    /// Its setup waits for the network. For `runtime.setup-offline`.
    pub network_in_setup: bool,
    /// It serves a port for each project, or one that only one OpenCode process can have. For `runtime.ports`.
    pub ports: bool,
    /// It leaves a failing vendor's reply unchecked, or keeps trying for a long time. For `model.vendor-errors`.
    pub vendor_errors: bool,
    /// It logs, sends or stores a credential where others can see it. For `model.credentials-private`.
    pub exposed_credentials: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConfigFile {
    /// The configuration's name, for `--config` and for reports.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Says what the configuration is for.
    pub description: Option<String>,
    /// Plugin names, in load order. With none, OpenCode is tested alone.
    #[serde(default)]
    pub plugins: Vec<String>,
    /// Options by plugin name. Each key replaces the same key of that plugin's own `options`.
    #[serde(default)]
    pub options: BTreeMap<String, JsonObject>,
    /// More keys for `opencode.json`. The lab sets the plugin list and the model itself.
    #[serde(default)]
    pub settings: JsonObject,
    /// Replaces `template` and `settings` on OpenCode 1, whose keys differ.
    pub settings_v1: Option<JsonObject>,
    /// A JSON file, comments allowed, that `opencode.json` starts from. `settings` is laid over it. `__REPORTS__` in
    /// the file becomes `/tmp/reports` in the sandbox.
    pub template: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GlobalSuiteFile {
    /// The suite's name, for `--suite` and for reports.
    pub name: String,
    /// The path of the extension module.
    pub module: String,
    /// Has no effect.
    #[serde(rename = "tier")]
    pub _tier: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// The id of the check whose findings are ignored.
    pub check: String,
    /// Ignore them for this plugin only. Default: every plugin.
    pub plugin: Option<String>,
    /// Why they are ignored.
    #[schemars(length(min = 1))]
    pub reason: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScenarioFile {
    /// Reports show it as `scenario.NAME`. It takes lower-case letters, digits, `.`, `_` and `-`.
    #[schemars(regex(pattern = NAME), length(max = 100))]
    pub name: String,
    /// A note for people who read the manifest.
    #[serde(rename = "description")]
    pub _description: Option<String>,
    /// The configuration to load. Default: `defaultConfig` if it has plugins, else the one with the most.
    pub config: Option<String>,
    /// Run it only on OpenCode 1 or only on OpenCode 2, and skip it on the other.
    pub generation: Option<crate::host::Generation>,
    /// Files that are in the home folder before OpenCode starts, by path. A text is written as it is, and any other
    /// value as JSON.
    #[serde(default)]
    pub home: JsonObject,
    /// Files that are in the project before OpenCode starts, written as for `home`.
    #[serde(default)]
    pub files: JsonObject,
    /// More names for the lab's model, each as `PROVIDER/MODEL`, which a step's `model` can then pick.
    #[serde(default)]
    pub models: Vec<String>,
    /// Fake programs, by name. Each comes first on the `PATH` and records its calls.
    #[serde(default)]
    pub programs: BTreeMap<String, FakeProgram>,
    /// A folder whose files the project starts with.
    pub fixture: Option<String>,
    /// Make the project a git repository with one commit.
    #[serde(default)]
    pub git: bool,
    /// Permissions that OpenCode asks the user for, such as `shell` or `edit`.
    #[serde(default)]
    pub ask: Vec<String>,
    /// Credentials that OpenCode has from the start. The plugins are set up once without them, and then again with
    /// them.
    #[serde(default)]
    pub logins: Vec<StoredLogin>,
    /// More environment variables for OpenCode.
    #[serde(default)]
    pub env: BTreeMap<String, Scalar>,
    /// More keys for `opencode.json`, laid over the configuration's. A `model` here is the one that the session starts
    /// with.
    #[serde(default)]
    pub settings: JsonObject,
    /// Replaces `settings` on OpenCode 1.
    pub settings_v1: Option<JsonObject>,
    /// What happens, in order. Each step has at most one action, and the scenario ends at the first step that fails.
    #[schemars(length(min = 1))]
    pub steps: Vec<ScenarioStep>,
}
