//! A scenario's steps and expectations, as the manifest declares them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::JsonObject;
use super::service::ServiceAction;
use super::shapes::{OneOrMany, Scalar, TextOr};

/// At most one action, and what must hold after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(extend("minProperties" = 1))]
pub struct Step {
    /// Send this text as the user.
    pub prompt: Option<String>,
    /// Have the model call a plugin, MCP or built-in tool.
    pub call: Option<Call>,
    /// Run a slash command.
    pub command: Option<TextOr<SlashCommand>>,
    /// Compact the session.
    #[schemars(extend("const" = true))]
    pub compact: Option<bool>,
    /// Run a shell command in the project, outside the host.
    pub shell: Option<String>,
    /// Stop the host cleanly and start it again on the same state.
    #[schemars(extend("const" = true))]
    pub restart: Option<bool>,
    /// Stop, start or reset a service.
    pub service: Option<ServiceStep>,
    /// With `prompt`: what the model answers, in turn. Default: the text `OK`.
    pub reply: OneOrMany<TextOr<Call>>,
    /// With `prompt`, `call` or `command`: the answer to the permission ask that the step must raise.
    pub answer: Option<Answer>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Once,
    Always,
    Reject,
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
    /// The last tool's result, or the shell command's output.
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

impl Step {
    /// The action keys that are set.
    pub fn actions(&self) -> Vec<&'static str> {
        let all = [
            ("prompt", self.prompt.is_some()),
            ("call", self.call.is_some()),
            ("command", self.command.is_some()),
            ("compact", self.compact.is_some()),
            ("shell", self.shell.is_some()),
            ("restart", self.restart.is_some()),
            ("service", self.service.is_some()),
        ];
        all.into_iter().filter_map(|(key, set)| set.then_some(key)).collect()
    }

    pub fn label(&self) -> String {
        match (&self.call, self.actions().first()) {
            (Some(call), _) => format!("call {}", call.tool),
            (None, action) => action.unwrap_or(&"expect").to_string(),
        }
    }
}
