//! What a host has, once its plugins have loaded.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loaded {
    /// By plugin name, and under `Neighbour::package` for a broken neighbour.
    pub states: BTreeMap<String, PluginState>,
    /// Whether the lab's own two plugins ran: proof that the configuration was read and packages load by name.
    pub markers_loaded: bool,
    /// The time between those two, less any wait for a core.
    pub setup_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PluginState {
    Active {
        id: Option<String>,
        /// One of its exports failed. V1 goes on running the hooks of those before it.
        error: Option<String>,
    },
    Failed {
        id: Option<String>,
        error: String,
    },
    /// The host accepts the package but found no server part in it.
    NoServer,
    /// The host said nothing of it.
    Absent,
}

impl PluginState {
    pub fn error(&self) -> Option<&str> {
        match self {
            PluginState::Active { error, .. } => error.as_deref(),
            PluginState::Failed { error, .. } => Some(error),
            PluginState::NoServer | PluginState::Absent => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Command,
    Agent,
    Skill,
    McpServer,
    Provider,
    AuthMethod,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Registered {
    /// Tools that the visit's plugins added or replaced.
    pub tools: Vec<Tool>,
    /// Tools that were there before the plugins.
    pub builtin_tools: Vec<Tool>,
    pub removed_tools: Vec<String>,
    /// All that the host lists, built-ins included: by name, a digest of what defines it.
    pub listed: BTreeMap<Kind, BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tool {
    pub id: String,
    /// Its path under `tools` in code mode. Empty for a direct tool.
    pub code_path: Vec<String>,
    /// The JSON Schema of its input; for a direct tool, as the model received it.
    pub schema: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    /// V1 has only a name.
    pub id: Option<String>,
    pub name: String,
    pub mode: String,
    pub hidden: Option<bool>,
    #[serde(alias = "permission")]
    pub permissions: Value,
}

impl Agent {
    pub fn id(&self) -> &str {
        self.id.as_ref().unwrap_or(&self.name)
    }
}

impl Loaded {
    /// The error of the first entry that failed.
    pub fn failure(&self) -> Option<&String> {
        self.states.values().find_map(|state| match state {
            PluginState::Failed { error, .. } => Some(error),
            _ => None,
        })
    }
}

impl Registered {
    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &String> {
        self.listed.get(&kind).into_iter().flat_map(BTreeMap::keys)
    }

    /// The tools that a request which offers `execute` lets the model call there. A long catalog is cut short, and then
    /// all may be.
    pub fn in_code_mode<'a>(&'a self, request_text: &'a str) -> impl Iterator<Item = &'a Tool> {
        let is_complete = request_text.contains("The catalog is complete");
        let is_listed =
            move |tool: &&Tool| !is_complete || request_text.contains(&format!("- {}(", tool.code_expression()));
        let builtin = self.builtin_tools.iter().filter(|tool| !self.removed_tools.contains(&tool.id));
        self.tools.iter().chain(builtin).filter(|tool| !tool.code_path.is_empty()).filter(is_listed)
    }
}

impl Tool {
    /// As V2's catalog in the system prompt writes it.
    pub fn code_expression(&self) -> String {
        let access = |part: &String| {
            if crate::pattern!(r"^[A-Za-z_]\w*$").is_match(part) {
                format!(".{part}")
            } else {
                format!("[{}]", json!(part))
            }
        };
        self.code_path.iter().map(access).fold("tools".to_owned(), |path, part| path + &part)
    }
}
