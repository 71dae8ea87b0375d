//! Every request that reached the model, in a form that is the same for each wire format.

use serde::{Deserialize, Serialize};

use super::observation::Stage;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Requests {
    pub all: Vec<ModelRequest>,
    /// Each distinct line of text that was sent, once. The rest refers to them by index.
    pub lines: Vec<TextLine>,
    /// Each distinct list of tools, once.
    pub tool_lists: Vec<Vec<OfferedTool>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextLine {
    /// The start of a long one.
    pub text: String,
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferedTool {
    pub name: String,
    /// Of its description and schema.
    pub digest: String,
    pub bytes: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelRequest {
    pub stage: Stage,
    pub session: String,
    pub agent: String,
    pub model: String,
    pub purpose: Purpose,
    /// It came when the lab had asked for nothing in its session.
    pub unprompted: bool,
    pub messages: Vec<SentMessage>,
    /// An index into [`Requests::tool_lists`].
    pub tools: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[serde(rename = "primary")]
    Turn,
    Title,
    Compaction,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    Tool,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SentMessage {
    pub role: Role,
    /// Indexes into [`Requests::lines`]. Blank lines are left out.
    pub lines: Vec<usize>,
    /// It has text, and all of that is white space.
    pub is_blank: bool,
    /// It holds an image, a file or reasoning.
    pub has_other_content: bool,
    /// The ids of the tool calls that it makes.
    pub calls: Vec<String>,
    pub result_of: Option<String>,
}

impl ModelRequest {
    pub fn system_lines(&self) -> impl Iterator<Item = usize> {
        self.messages.iter().filter(|message| message.role == Role::System).flat_map(|message| message.lines.clone())
    }
}

impl Requests {
    pub fn text(&self, line: usize) -> &str {
        self.lines.get(line).map_or("", |line| &line.text)
    }

    pub fn tools_of(&self, request: &ModelRequest) -> &[OfferedTool] {
        self.tool_lists.get(request.tools).map_or(&[], Vec::as_slice)
    }

    /// The requests of that session's turns, without its title and compactions.
    pub fn turns_of<'a>(&'a self, session: &'a str) -> impl Iterator<Item = &'a ModelRequest> + Clone {
        self.all.iter().filter(move |request| request.purpose == Purpose::Turn && request.session == session)
    }

    /// The start of the latest thing that the request has the user say.
    pub fn last_prompt(&self, request: &ModelRequest) -> &str {
        let last = request.messages.iter().rfind(|message| message.role == Role::User);
        last.and_then(|message| message.lines.first()).map_or("", |line| self.text(*line))
    }

    /// Of its messages and tools together.
    pub fn bytes(&self, request: &ModelRequest) -> usize {
        let lines = request.messages.iter().flat_map(|message| &message.lines).filter_map(|line| self.lines.get(*line));
        lines.map(|line| line.bytes).chain(self.tools_of(request).iter().map(|tool| tool.bytes)).sum()
    }
}
