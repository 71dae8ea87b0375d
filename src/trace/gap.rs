//! Something of a plugin's that the lab did not run to its end.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    /// Empty when the gap is about everything of its kind.
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    Tool,
    Command,
    Hook,
    Agent,
    Timer,
    Provider,
    AuthMethod,
    McpServer,
    Entry,
    Slot,
    Route,
    TerminalCommand,
    /// To a vendor.
    Request,
    /// A function of an RPC, a web search provider, a version control system or a worktree strategy.
    Handler,
    /// Values of a tool's argument.
    Choice,
}

impl Gap {
    pub fn new(kind: GapKind, name: impl Into<String>, reason: impl Into<String>) -> Gap {
        Gap { kind, name: name.into(), reason: reason.into() }
    }

    pub fn sentence(&self) -> String {
        format!("{}: {}", self.subject(), self.reason)
    }

    /// Such as `tool search` or `its providers`.
    pub fn subject(&self) -> String {
        let word = match self.kind {
            GapKind::AuthMethod => "auth method".to_owned(),
            GapKind::McpServer => "MCP server".to_owned(),
            GapKind::TerminalCommand => "terminal command".to_owned(),
            plain => format!("{plain:?}").to_lowercase(),
        };
        match self.kind {
            _ if self.name.is_empty() => format!("its {word}s"),
            GapKind::Timer => format!("a timer of {}", self.name),
            GapKind::Choice => format!("some choices of tool {}", self.name),
            GapKind::Entry => format!("the {} entry", self.name),
            _ => format!("{word} {}", self.name),
        }
    }
}
