//! A scenario's steps and expectations, as the manifest declares them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::login::Login;
use crate::protocol::JsonObject;
use crate::protocol::action::PermissionAnswer;
use crate::protocol::screen::Size;
use crate::protocol::service::ServiceAction;
use crate::protocol::shapes::{OneOrMany, Scalar, TextOr};

/// At most one action, and what must hold after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(extend("minProperties" = 1))]
pub struct ScenarioStep {
    /// Send this text as the user.
    pub prompt: Option<String>,
    /// Have the model call a plugin, MCP or built-in tool. The names `shell` and `path` work on OpenCode 1 too.
    pub call: Option<Call>,
    /// Run a slash command, written as `NAME ARGUMENTS`. For one that a `./tui` entry adds, use `terminalCommand`.
    pub command: Option<TextOr<SlashCommand>>,
    /// Compact the session.
    #[schemars(extend("const" = true))]
    pub compact: Option<bool>,
    /// Take back the session's latest prompt.
    #[schemars(extend("const" = true))]
    pub undo: Option<bool>,
    /// Send this text with `opencode run`, in a session of its own.
    #[schemars(length(min = 1))]
    pub run: Option<String>,
    /// Run a program from a plugin's `bin` in the project, with no terminal. Give its name, and then its arguments as a
    /// shell would split them.
    #[schemars(length(min = 1))]
    pub bin: Option<String>,
    /// Run a command with `sh` in the project, outside OpenCode.
    pub shell: Option<String>,
    /// Stop OpenCode cleanly and start it again on the same state.
    #[schemars(extend("const" = true))]
    pub restart: Option<bool>,
    /// Stop, start or reset a service.
    pub service: Option<ServiceStep>,
    /// Type this text into the terminal interface.
    #[serde(rename = "type")]
    #[schemars(length(min = 1))]
    pub typed: Option<String>,
    /// Press keys in the terminal interface, in turn. A key is one character, or `enter`, `escape`, `tab`, `shift+tab`,
    /// `space`, `backspace`, `delete`, `insert`, `up`, `down`, `left`, `right`, `home`, `end`, `pageup`, `pagedown`, or
    /// `f1` to `f12`. `ctrl+` can go before a letter, and `alt+` before a character.
    pub press: OneOrMany<String>,
    /// Run the command of the terminal interface that has this id, as the palette does.
    pub terminal_command: Option<String>,
    /// Give the terminal another size. It starts with 140 columns and 40 rows. At 80 columns there is no sidebar.
    pub resize: Option<Size>,
    /// Move the plugins' timers and clock forward by this many milliseconds.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    pub advance_ms: Option<u32>,
    /// Use the session of this name, which is made on first use. Steps that name none share one session.
    #[schemars(length(min = 1))]
    pub session: Option<String>,
    /// Which project the step uses, in the same OpenCode. Each starts as the first does, and has its own sessions.
    /// Default: 1.
    #[schemars(range(min = 1, max = 4))]
    pub project: Option<usize>,
    /// With `prompt`: files of the project to attach, up to 10 MiB each. PNG, JPEG, GIF, WebP and PDF are known by
    /// their extension, and any other file is text.
    pub attach: OneOrMany<String>,
    /// Log in to a provider, as a user does.
    pub login: Option<Login>,
    /// With `prompt` or `call`: the user picks this `provider/model`, for this step and the later ones of its session.
    #[schemars(regex(pattern = "^[^/]+/.+$"))]
    pub model: Option<String>,
    /// With `prompt` or `call`: the user picks this agent, for this step and the later ones of its session.
    pub agent: Option<String>,
    /// With `prompt`: what the model answers, in turn. Default: the text `OK`.
    pub reply: OneOrMany<TextOr<Reply>>,
    /// What the model answers in the first other session that asks it during the step, such as a subagent's. The step
    /// fails if none asks, and a tool's error there counts as the step's error.
    pub subagent_reply: OneOrMany<TextOr<Reply>>,
    /// The label that the user chooses for each question of the `question` tool, in turn. The step fails if one is left
    /// over. Default: the first option.
    pub choose: OneOrMany<Scalar>,
    /// With `prompt`, `call` or `command`: the user's answer when OpenCode asks for a permission. The step fails if it
    /// does not ask. Default: `once`, if it asks.
    pub answer: Option<PermissionAnswer>,
    /// With `prompt` or `call`: what happens once the model has the request, before it answers.
    pub mid_turn: Option<MidTurn>,
    /// What must be true after the action. In a first step that has no action, it sees what the plugin's setup did.
    pub expect: Option<Expect>,
    /// Once met, the expectations must stay met for this many milliseconds. Use it for what must not happen late.
    #[schemars(range(max = 60_000))]
    pub hold_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// The tool's id.
    pub tool: String,
    /// Its arguments.
    #[serde(default)]
    pub input: JsonObject,
}

/// One answer of the model: a text, a tool call, an HTTP error, or one that the user aborts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Reply {
    /// The model says this, which ends the turn.
    pub text: Option<String>,
    /// The model calls this tool.
    pub tool: Option<String>,
    /// With `tool`: its arguments.
    pub input: JsonObject,
    /// The provider answers with this HTTP error. After a 429 OpenCode asks again and gets the next reply. A 400 ends
    /// the turn in an error.
    #[schemars(range(min = 400, max = 599))]
    pub status: Option<u16>,
    /// The model starts to answer, and the user aborts the turn.
    pub abort: bool,
    /// The model first waits this many milliseconds.
    #[schemars(range(max = 60_000))]
    pub delay_ms: u64,
    /// How many tokens the provider says that the request had. The lab's model has room for 1,000,000, so a count near
    /// that makes OpenCode compact the session.
    pub tokens: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SlashCommand {
    /// The command's name.
    pub name: String,
    /// The text after the name.
    #[serde(default)]
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceStep {
    /// The name of one of the manifest's `services`.
    pub name: String,
    /// A stop keeps the service's state. A reset drops its state and starts its `responses` again.
    pub action: ServiceAction,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(extend("minProperties" = 1))]
pub struct MidTurn {
    /// Stop, start or reset a service.
    pub service: Option<ServiceStep>,
    /// Kill OpenCode outright. The next step that needs it starts it again on the same state.
    pub kill: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Expect {
    /// The last tool's result, or the output of `shell`, `bin` or `run`.
    pub result: Option<TextMatch>,
    /// The error of the tool, turn, command or shell command. Without this key an error fails the step, unless the step
    /// answers `reject` or aborts.
    pub error: Option<TextMatch>,
    /// The text of all that the model was sent during the step, which includes the session's history.
    pub request: Option<TextMatch>,
    /// The tools that the model was offered.
    pub tools: Option<ToolsMatch>,
    /// The action and resources of each permission that OpenCode asked for during the step.
    pub asked: Option<TextMatch>,
    /// A file and its content.
    pub file: OneOrMany<FileMatch>,
    /// A process that is running, or is not.
    pub process: OneOrMany<ProcessMatch>,
    /// OpenCode's log and output since the step began.
    pub log: Option<TextMatch>,
    /// The requests that a service received during the step.
    pub service: OneOrMany<ReceiptMatch>,
    /// The text that the terminal interface shows, row by row. A text that it wraps is not found in one piece.
    pub screen: Option<TextMatch>,
    /// The toasts that an OpenCode 1 plugin asked the server to show during the step, one a line as
    /// `VARIANT: TITLE: MESSAGE` or `VARIANT: MESSAGE`.
    pub toast: Option<TextMatch>,
    /// OpenCode's events during the step.
    pub event: OneOrMany<EventMatch>,
    /// The texts of the session's messages, each as `user: TEXT` or `assistant: TEXT`. Tool calls are left out.
    pub messages: Option<TextMatch>,
    /// The ids of the providers that a user can choose.
    pub providers: Option<ListMatch>,
    /// The models that a user can choose, each as `PROVIDER/MODEL`.
    pub models: Option<ListMatch>,
    /// The calls of a fake program during the step.
    pub program: OneOrMany<ProgramMatch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventMatch {
    /// The event's type, such as `session.idle`. OpenCode 1 and 2 name many events differently, and a failure lists the
    /// types that came.
    #[serde(rename = "type")]
    #[schemars(length(min = 1))]
    pub kind: String,
    /// Values that the event's data must hold.
    pub json: Option<Value>,
    /// Exactly this many events. Default: at least one.
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ListMatch {
    /// Each of these must be in the list.
    pub listed: OneOrMany<String>,
    /// None of these may be in the list.
    pub not_listed: OneOrMany<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProgramMatch {
    /// The name of one of the scenario's `programs`.
    pub name: String,
    /// Count only calls with exactly these arguments.
    pub args: Option<Vec<Scalar>>,
    /// Count only calls whose arguments, joined by spaces, match. `notContains` must hold for every call.
    pub line: Option<TextMatch>,
    /// The same for the program's input. The program needs `readsStdin`.
    pub stdin: Option<TextMatch>,
    /// Exactly this many calls. Default: at least one.
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TextMatch {
    /// The text must contain each of these. A failure shows the nearest match, if there is one.
    pub contains: OneOrMany<Scalar>,
    /// The text must contain none of these.
    pub not_contains: OneOrMany<Scalar>,
    /// The text must be this, apart from white space at either end.
    pub equals: Option<Scalar>,
    /// The text must match this regular expression.
    pub matches: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ToolsMatch {
    /// Tools that must be offered.
    pub offered: OneOrMany<String>,
    /// Tools that must not be offered.
    pub not_offered: OneOrMany<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileMatch {
    /// Relative to the project, or starting with `~/` or `/`. It cannot have globs or variables.
    pub path: String,
    /// Whether the file must exist. Default: true.
    pub exists: Option<bool>,
    /// The file's text.
    pub content: Option<TextMatch>,
    /// Values that the file's JSON must hold. Objects may have more keys.
    pub json: Option<Value>,
    /// For a file that has one JSON value on each line.
    pub json_lines: Option<LinesMatch>,
    /// Octal permissions in quotes, such as "600".
    #[schemars(regex(pattern = "^0?[0-7]{3}$"))]
    pub mode: Option<String>,
    /// The file was written at most this many milliseconds ago.
    pub max_age_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LinesMatch {
    /// Exactly this many lines.
    pub count: Option<usize>,
    /// For each of these, some line holds its values.
    pub contains: OneOrMany<JsonObject>,
    /// The last line holds these values.
    pub last: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessMatch {
    /// Part of the command line.
    #[schemars(length(min = 1))]
    pub command: String,
    /// Whether such a process must be running. Default: true.
    pub alive: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReceiptMatch {
    /// The name of one of the manifest's `services`.
    pub name: String,
    /// Count only requests with this method.
    pub method: Option<String>,
    /// Count only requests to this path, which may have `*` and `**` as a route's does.
    pub path: Option<String>,
    /// Count only requests whose query string matches.
    pub query: Option<TextMatch>,
    /// Count only requests with these headers.
    #[serde(default)]
    pub headers: BTreeMap<String, Scalar>,
    /// Count only requests whose body matches. `notContains` must hold for every request to the method and path.
    pub body: Option<TextMatch>,
    /// Count only requests whose JSON body holds these values.
    pub json: Option<Value>,
    /// Exactly this many requests. Default: at least one.
    pub count: Option<usize>,
    /// At least this many requests.
    #[schemars(range(min = 1))]
    pub at_least: Option<usize>,
}

impl ScenarioStep {
    /// The action keys that are set.
    pub fn actions(&self) -> Vec<&'static str> {
        let all = [
            ("prompt", self.prompt.is_some()),
            ("call", self.call.is_some()),
            ("command", self.command.is_some()),
            ("compact", self.compact.is_some()),
            ("undo", self.undo.is_some()),
            ("run", self.run.is_some()),
            ("bin", self.bin.is_some()),
            ("shell", self.shell.is_some()),
            ("restart", self.restart.is_some()),
            ("service", self.service.is_some()),
            ("advanceMs", self.advance_ms.is_some()),
            ("type", self.typed.is_some()),
            ("press", !self.press.is_empty()),
            ("terminalCommand", self.terminal_command.is_some()),
            ("resize", self.resize.is_some()),
            ("login", self.login.is_some()),
        ];
        all.into_iter().filter_map(|(key, set)| set.then_some(key)).collect()
    }

    /// As a manifest would have it, with no key that is at its default.
    pub fn written(&self) -> JsonObject {
        fn without_defaults(value: Value) -> Value {
            let is_default =
                |member: &Value| [json!(null), json!(false), json!(0), json!([]), json!({})].contains(member);
            // These hold the plugin's own data.
            let tidied = |(key, member): (String, Value)| match key.as_str() {
                "input" | "json" | "last" | "exists" | "alive" | "count" => {
                    (!member.is_null() && (key != "input" || !is_default(&member))).then_some((key, member))
                }
                _ => Some((key, without_defaults(member))).filter(|(_, member)| !is_default(member)),
            };
            match value {
                Value::Object(members) => members.into_iter().filter_map(tidied).collect(),
                Value::Array(items) => items.into_iter().map(without_defaults).collect(),
                other => other,
            }
        }
        without_defaults(json!(self)).as_object().cloned().unwrap_or_default()
    }

    /// Among the trial's visits.
    pub fn project_index(&self) -> usize {
        self.project.map_or(0, |number| number.saturating_sub(1))
    }

    pub fn acts_in_terminal(&self) -> bool {
        self.typed.is_some() || !self.press.is_empty() || self.terminal_command.is_some() || self.resize.is_some()
    }

    pub fn expects_screen(&self) -> bool {
        self.expect.as_ref().is_some_and(|expect| expect.screen.is_some())
    }

    pub fn expects_a_provider_absent(&self) -> bool {
        let mut lists = self.expect.iter().flat_map(|expect| expect.providers.iter().chain(&expect.models));
        lists.any(|list| !list.not_listed.is_empty())
    }

    pub fn needs_terminal(&self) -> bool {
        self.acts_in_terminal() || self.expects_screen()
    }

    pub fn label(&self) -> String {
        match (&self.call, self.actions().first()) {
            (Some(call), _) => format!("call {}", call.tool),
            (None, action) => action.unwrap_or(&"expect").to_string(),
        }
    }
}

/// Those of a manifest's keys that are worth writing.
pub fn without_empty<'a>(keys: impl IntoIterator<Item = (&'a str, Value)>) -> JsonObject {
    let given = keys.into_iter().filter(|(_, value)| *value != json!({}) && *value != json!([]));
    given.map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Reply {
    pub fn of(written: &TextOr<Reply>) -> Reply {
        match written {
            TextOr::Text(text) => Reply { text: Some(text.clone()), ..Reply::default() },
            TextOr::Full(reply) => reply.clone(),
        }
    }
}

impl TextOr<SlashCommand> {
    pub fn name_and_arguments(&self) -> (&str, &str) {
        let (name, arguments) = match self {
            TextOr::Text(line) => line.split_once(' ').unwrap_or((line, "")),
            TextOr::Full(command) => (command.name.as_str(), command.arguments.as_str()),
        };
        (name.trim_start_matches('/'), arguments)
    }
}

impl TextMatch {
    /// What a text must be like to be selected, each completing "a text that".
    pub fn rules(&self) -> Vec<String> {
        (self.contains.iter().map(|part| format!("contains {:?}", part.0)))
            .chain(self.equals.iter().map(|whole| format!("equals {:?}", whole.0)))
            .chain(self.matches.iter().map(|pattern| format!("matches /{pattern}/")))
            .collect()
    }
}
