//! The driver of one surface: `opencode serve`, over HTTP. What differs between the two generations' interfaces is behind
//! [`Dialect`].

mod api;
mod clock;
mod events;
mod running;
pub mod turn;
mod v1;
mod v2;

use std::collections::BTreeMap;

use serde_json::Value;

use super::host::packages::Package;
use crate::host::Generation;
use crate::protocol::action::{PermissionAnswer, Speaker};
use crate::protocol::ending::Ending;
use crate::protocol::registered::{Agent, Kind, PluginState, Registered};
use crate::protocol::rig::{Entry, ProjectLayout, Rig};

pub use api::{Api, HostResult, UNEXPLAINED, is_absent};
pub use running::{Began, Host};

#[derive(Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub files: Vec<AttachedFile>,
}

#[derive(Clone)]
pub struct AttachedFile {
    pub name: String,
    pub mime: String,
    /// A `data:` or `file:` URL.
    pub url: String,
}

/// One project of a running host.
#[derive(Clone)]
pub struct Project {
    pub api: Api,
    pub dialect: &'static dyn Dialect,
}

/// How a session's messages stand.
#[derive(Default)]
pub struct History {
    /// By call id: the tool's result, or its error.
    pub calls: BTreeMap<String, Result<String, String>>,
    /// The ids of the calls that have not ended.
    pub running: Vec<String>,
    /// The error of the latest turn or compaction.
    pub error: Option<String>,
    pub answer: String,
    /// Each text of the user or the assistant, as `ROLE: TEXT`.
    pub texts: Vec<String>,
    /// Older messages were not read.
    pub is_partial: bool,
}

pub trait Dialect: Sync {
    fn event_path(&self) -> &'static str;
    /// What the terminal interface asks for when it starts.
    fn start_paths(&self) -> &'static [&'static str];
    /// Returns when every setup has ended.
    fn open(&self, api: &Api) -> HostResult<()>;
    fn states(&self, host: &Host, api: &Api, layout: &ProjectLayout) -> HostResult<BTreeMap<String, PluginState>>;
    /// The files or names of all that it has taken for plugins, but for its own and the lab's.
    fn other_plugins(&self, host: &Host, api: &Api) -> HostResult<Vec<String>>;
    /// The tools alone; `listed` is left empty.
    fn tools(&self, host: &Host, api: &Api) -> HostResult<Registered>;
    fn list(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, String>>;
    /// Those of a provider hold its models.
    fn definitions(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, Value>>;
    /// The commands that plugins or the settings added or replaced.
    fn own_commands(&self, host: &Host, api: &Api) -> HostResult<Vec<String>>;
    /// Returns when the model can be offered the tools of that MCP server, or of all, or is not going to be.
    fn await_mcp(&self, host: &Host, api: &Api, only: Option<&str>);
    fn agents(&self, api: &Api) -> HostResult<Vec<Agent>>;
    fn create_session(&self, api: &Api, titled: bool, speaker: &Speaker) -> HostResult<String>;
    /// Makes `speaker` the session's choice, where a prompt does not carry it.
    fn choose(&self, api: &Api, session: &str, speaker: &Speaker) -> HostResult<()>;
    fn delete_session(&self, api: &Api, session: &str) -> HostResult<()>;
    /// These three return when the session is idle again.
    fn prompt(&self, api: &Api, session: &str, speaker: &Speaker, prompt: &Prompt) -> HostResult<()>;
    fn command(&self, api: &Api, session: &str, name: &str, arguments: &str) -> HostResult<()>;
    fn compact(&self, api: &Api, session: &str) -> HostResult<()>;
    fn interrupt(&self, api: &Api, session: &str) -> HostResult<()>;
    /// Takes back the latest message of the user's that holds `prompt`, since a plugin may have posted another after it.
    /// If the plugin has reworded that, it takes the very latest.
    fn undo(&self, api: &Api, session: &str, prompt: &str) -> HostResult<()>;
    fn history(&self, api: &Api, session: &str) -> HostResult<History>;
    fn answer_ask(&self, api: &Api, session: &str, ask: &str, answer: PermissionAnswer) -> HostResult<()>;
    /// Answers each question that the event asks the user, if it asks any, with `choose` or else the first option.
    fn answer_question(
        &self,
        api: &Api,
        kind: &str,
        event: &Value,
        choose: &dyn Fn() -> Option<String>,
    ) -> HostResult<()>;
    /// Those that a user can choose, each as `PROVIDER/MODEL`.
    fn model_names(&self, api: &Api) -> HostResult<Vec<String>>;
    /// Returns when the plugins' cleanups have ended. False if this version runs them only when it is stopped.
    fn dispose(&self, host: &Host, api: &Api) -> HostResult<bool>;
    /// A built-in tool's name and input in this generation's words.
    fn translate(&self, tool: &str, input: Value) -> (String, Value);
}

pub fn dialect(rig: &Rig) -> &'static dyn Dialect {
    match rig.host.generation() {
        Generation::V1 => &v1::V1,
        Generation::V2 => &v2::V2,
    }
}

fn state_of_each(
    api: &Api,
    layout: &ProjectLayout,
    state: impl Fn(&Entry, &Package) -> PluginState,
) -> BTreeMap<String, PluginState> {
    let of_entry = |entry| {
        let (name, package) = Package::of_entry(entry, layout, &api.folder);
        (name, state(entry, &package))
    };
    layout.entries.iter().map(of_entry).collect()
}

fn nothing_to_undo() -> Ending {
    Ending::Failed("the session has no prompt to undo".to_owned())
}

fn by_name(items: impl IntoIterator<Item = Value>) -> BTreeMap<String, Value> {
    let name = |item: &Value| item["id"].as_str().or(item["name"].as_str()).map(str::to_owned);
    items.into_iter().filter_map(|item| Some((name(&item)?, item))).collect()
}

/// By name, a digest of the `defining` fields of each item.
fn digests(items: BTreeMap<String, Value>, defining: &[&str]) -> BTreeMap<String, String> {
    let digest = |item: &Value| crate::digest::of_value(&defining.iter().map(|field| &item[field]).collect::<Vec<_>>());
    items.into_iter().map(|(name, item)| (name, digest(&item)[..12].to_owned())).collect()
}

fn rename_key(mut input: Value, from: &str, to: &str) -> Value {
    if let Some(object) = input.as_object_mut()
        && let Some(value) = object.shift_remove(from)
    {
        object.insert(to.to_owned(), value);
    }
    input
}
