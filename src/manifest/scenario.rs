//! A scenario's steps and expectations, as the manifest declares them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// Have the model call a plugin, MCP or built-in tool.
    pub call: Option<Call>,
    /// Run a slash command.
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
    /// Run a program from a plugin's `bin`: its name, and then its arguments as a shell would split them.
    #[schemars(length(min = 1))]
    pub bin: Option<String>,
    /// Run a shell command in the project, outside the host.
    pub shell: Option<String>,
    /// Stop the host cleanly and start it again on the same state.
    #[schemars(extend("const" = true))]
    pub restart: Option<bool>,
    /// Stop, start or reset a service.
    pub service: Option<ServiceStep>,
    /// Type this text into the terminal interface.
    #[serde(rename = "type")]
    #[schemars(length(min = 1))]
    pub typed: Option<String>,
    /// Press keys in the terminal interface, in turn, such as `enter`, `escape`, `down` or `ctrl+y`.
    pub press: OneOrMany<String>,
    /// Run the command of the terminal interface that has this id.
    pub terminal_command: Option<String>,
    /// Give the terminal another size. It starts with 140 columns and 40 rows.
    pub resize: Option<Size>,
    /// Move the plugins' timers and clock forward by this much.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    pub advance_ms: Option<u32>,
    /// Which session the step uses. Each name is a session of its own.
    #[schemars(length(min = 1))]
    pub session: Option<String>,
    /// Which project the step uses, on the same host. Default: 1.
    #[schemars(range(min = 1, max = 4))]
    pub project: Option<usize>,
    /// With `prompt`: files of the project to attach.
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
    /// What the model answers in the first other session that asks it during the step, such as a subagent's.
    pub subagent_reply: OneOrMany<TextOr<Reply>>,
    /// What the user chooses for each question of the `question` tool, in turn. Default: the first option.
    pub choose: OneOrMany<Scalar>,
    /// With `prompt`, `call` or `command`: the answer to the permission ask that the step must raise.
    pub answer: Option<PermissionAnswer>,
    /// With `prompt` or `call`: what happens once the model has the request, before it answers.
    pub mid_turn: Option<MidTurn>,
    pub expect: Option<Expect>,
    /// Once met, the expectations must stay met for this long: for what must not happen late.
    #[schemars(range(max = 60_000))]
    pub hold_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub tool: String,
    #[serde(default)]
    pub input: JsonObject,
}

/// One answer of the model: a text, a tool call, an HTTP error, or one that the user aborts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Reply {
    pub text: Option<String>,
    pub tool: Option<String>,
    /// With `tool`.
    pub input: JsonObject,
    /// An HTTP error. If the host tries again, it gets the next reply.
    #[schemars(range(min = 400, max = 599))]
    pub status: Option<u16>,
    /// The model starts to answer, and the user aborts the turn.
    pub abort: bool,
    /// The model waits this long first.
    #[schemars(range(max = 60_000))]
    pub delay_ms: u64,
    /// How many tokens the provider says that the request had.
    pub tokens: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SlashCommand {
    pub name: String,
    #[serde(default)]
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceStep {
    pub name: String,
    pub action: ServiceAction,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(extend("minProperties" = 1))]
pub struct MidTurn {
    pub service: Option<ServiceStep>,
    /// Kill the host outright. The next step that needs it starts it again on the same state.
    pub kill: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Expect {
    /// The last tool's result, or the output of `shell`, `bin` or `run`.
    pub result: Option<TextMatch>,
    /// The error of the tool, turn, command or shell command. Without this key an error fails the step.
    pub error: Option<TextMatch>,
    /// The text of all that the model was sent during the step.
    pub request: Option<TextMatch>,
    pub tools: Option<ToolsMatch>,
    /// The action and resources of the permission asks that the step raised.
    pub asked: Option<TextMatch>,
    pub file: OneOrMany<FileMatch>,
    pub process: OneOrMany<ProcessMatch>,
    /// The host's log and output since the step began.
    pub log: Option<TextMatch>,
    pub service: OneOrMany<ReceiptMatch>,
    /// The text that the terminal interface shows, row by row.
    pub screen: Option<TextMatch>,
    /// The toasts shown during the step, one a line as `VARIANT: TITLE: MESSAGE`.
    pub toast: Option<TextMatch>,
    /// The host's events during the step.
    pub event: OneOrMany<EventMatch>,
    /// The texts of the session's messages, each as `ROLE: TEXT`.
    pub messages: Option<TextMatch>,
    /// The ids of the providers that a user can choose.
    pub providers: Option<ListMatch>,
    /// Their models, each as `PROVIDER/MODEL`.
    pub models: Option<ListMatch>,
    /// The calls of a fake program during the step.
    pub program: OneOrMany<ProgramMatch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventMatch {
    /// Such as `session.idle`.
    #[serde(rename = "type")]
    #[schemars(length(min = 1))]
    pub kind: String,
    /// Values that the event's data must hold.
    pub json: Option<Value>,
    /// Exactly this many. Default: at least one.
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ListMatch {
    pub listed: OneOrMany<String>,
    pub not_listed: OneOrMany<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProgramMatch {
    /// One of the scenario's `programs`.
    pub name: String,
    /// All of its arguments.
    pub args: Option<Vec<Scalar>>,
    /// Its arguments, joined by spaces. `notContains` must hold for every call; the rest selects calls.
    pub line: Option<TextMatch>,
    /// The same for its input. The program needs `readsStdin`.
    pub stdin: Option<TextMatch>,
    /// Exactly this many calls. Default: at least one.
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TextMatch {
    pub contains: OneOrMany<Scalar>,
    pub not_contains: OneOrMany<Scalar>,
    /// Compared without the white space at either end.
    pub equals: Option<Scalar>,
    /// A regular expression.
    pub matches: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ToolsMatch {
    pub offered: OneOrMany<String>,
    pub not_offered: OneOrMany<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileMatch {
    /// Relative to the project, or starting with `~/` or `/`.
    pub path: String,
    /// Default: true.
    pub exists: Option<bool>,
    pub content: Option<TextMatch>,
    /// Values that the file's JSON must hold. Objects may have more keys.
    pub json: Option<Value>,
    pub json_lines: Option<LinesMatch>,
    /// Octal permissions in quotes, such as "600".
    #[schemars(regex(pattern = "^0?[0-7]{3}$"))]
    pub mode: Option<String>,
    /// The file was written no longer ago than this.
    pub max_age_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LinesMatch {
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
    /// Default: true.
    pub alive: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReceiptMatch {
    pub name: String,
    pub method: Option<String>,
    pub path: Option<String>,
    pub query: Option<TextMatch>,
    #[serde(default)]
    pub headers: BTreeMap<String, Scalar>,
    /// `notContains` must hold for every request to the method and path; the rest selects requests.
    pub body: Option<TextMatch>,
    /// Values that the JSON body must hold.
    pub json: Option<Value>,
    /// Exactly this many. Default: at least one.
    pub count: Option<usize>,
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
