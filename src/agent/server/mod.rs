//! The driver of one surface: `opencode serve`, over HTTP. What differs between the two generations' interfaces is behind
//! [`Dialect`].

mod api;
mod events;
pub mod turn;
mod v1;
mod v2;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde::Deserialize;
use serde_json::Value;

use super::host::packages::Package;
use super::host::process::Process;
use super::host::projects;
use super::host::reports::Reports;
use super::journal::Journal;
use super::model::{MODEL, Model, PROVIDER};
use super::processes::{self, describe_exit};
use crate::host::Generation;
use crate::protocol::Variables;
use crate::protocol::observation::{Crash, Ending, Kind, PluginState, Registered, Stage};
use crate::protocol::paths;
use crate::protocol::scenario::PermissionAnswer;
use crate::protocol::trial::{Entry, Timeouts, Trial, Visit};
pub use api::{Api, HostResult, is_absent};
use events::Events;

/// Who answers in a session.
#[derive(Clone)]
pub struct Speaker {
    /// Unset for the default agent.
    pub agent: Option<String>,
    pub provider: String,
    pub model: String,
}

impl Default for Speaker {
    fn default() -> Speaker {
        Speaker { agent: None, provider: PROVIDER.to_owned(), model: MODEL.to_owned() }
    }
}

impl Speaker {
    /// `name` is `provider/model`. Any other changes nothing.
    pub fn pick_model(&mut self, name: &str) {
        if let Some((provider, model)) = name.split_once('/') {
            (self.provider, self.model) = (provider.to_owned(), model.to_owned());
        }
    }
}

#[derive(Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub files: Vec<Attachment>,
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Prompt {
        Prompt { text: text.to_owned(), files: Vec::new() }
    }
}

#[derive(Clone)]
pub struct Attachment {
    pub name: String,
    pub mime: String,
    /// A `data:` or `file:` URL.
    pub url: String,
}

#[derive(Clone, Default, Deserialize)]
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

/// One project of a running host.
#[derive(Clone)]
pub struct Project {
    pub api: Api,
    pub dialect: &'static dyn Dialect,
}

/// How a session's messages stand.
#[derive(Default)]
pub struct Transcript {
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
    fn states(&self, host: &Host, api: &Api, visit: &Visit) -> HostResult<BTreeMap<String, PluginState>>;
    /// The tools alone; `listed` is left empty.
    fn tools(&self, host: &Host, api: &Api) -> HostResult<Registered>;
    fn list(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, String>>;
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
    fn transcript(&self, api: &Api, session: &str) -> HostResult<Transcript>;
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
    /// Returns when the plugins' cleanups have ended.
    fn dispose(&self, host: &Host, api: &Api) -> HostResult<()>;
    /// A built-in tool's name and input in this generation's words.
    fn translate(&self, tool: &str, input: Value) -> (String, Value);
}

pub fn dialect(trial: &Trial) -> &'static dyn Dialect {
    match trial.host.generation() {
        Generation::V1 => &v1::V1,
        Generation::V2 => &v2::V2,
    }
}

pub struct Host {
    pub journal: Journal,
    pub model: Arc<Model>,
    pub timeouts: Timeouts,
    pub is_tuned: bool,
    pub events: Arc<Events>,
    reports: Mutex<Reports>,
    process: Mutex<Process>,
    dialect: &'static dyn Dialect,
    api: Api,
}

impl Host {
    /// The error says why the host did not start.
    pub fn boot(trial: &Trial, env: &Variables, journal: &Journal, model: Arc<Model>) -> Result<Host, String> {
        journal.lock().enter(Stage::Boot);
        let probed = trial.plugins().filter(|plugin| plugin.probed);
        let folders = probed.map(|plugin| paths::installed_package(&plugin.name, &plugin.package));
        let reports = Mutex::new(Reports::from_now(folders.collect()));
        let (process, url) =
            Process::start(env, &projects::start_folder(trial), journal, trial.timeouts.boot.duration())?;
        let api = Api::new(url, &env["OPENCODE_SERVER_PASSWORD"], trial.timeouts.boot.duration());
        let dialect = dialect(trial);
        // First, because V1 tells of a failed import only in an event.
        let events = Events::follow(&api, dialect, journal.clone())
            .map_err(|ending| format!("it gave no event stream: {ending:?}"))?;
        Ok(Host {
            journal: journal.clone(),
            model,
            timeouts: trial.timeouts,
            is_tuned: trial.tuned,
            events,
            reports,
            process: Mutex::new(process),
            dialect,
            api,
        })
    }

    pub fn project(&self, folder: String) -> Project {
        Project { api: self.api.in_project(folder).within(self.timeouts.turn.duration()), dialect: self.dialect }
    }

    pub fn url(&self) -> &str {
        &self.api.url
    }

    pub fn id(&self) -> i32 {
        self.process.lock().unwrap().child.id()
    }

    /// Brings the journal up to date with all that the host has written so far.
    pub fn catch_up(&self) {
        self.process.lock().unwrap().drain();
        self.reports.lock().unwrap().read(&self.journal);
    }

    pub fn reports<T>(&self, look: impl FnOnce(&mut Reports) -> T) -> T {
        self.catch_up();
        look(&mut self.reports.lock().unwrap())
    }

    pub fn enter(&self, stage: Stage) {
        self.reports(Reports::forget_hooks);
        self.journal.lock().enter(stage);
    }

    /// Turns the outcome of the current stage into an ending, with the cause from the log where the reply has none.
    pub fn conclude<T>(&self, outcome: HostResult<T>) -> Ending {
        let Err(mut ending) = outcome else { return Ending::Done };
        self.catch_up();
        if ending == Ending::Cut && !self.has_crashed(Duration::from_secs(2)) {
            ending = Ending::Failed("the host closed the connection".to_owned());
        }
        let stage = self.journal.lock().stage.clone();
        if let Ending::Failed(reply) = &mut ending
            && reply.starts_with(api::UNEXPLAINED)
        {
            // The record is written just after the reply.
            let cause = processes::wait_for(Duration::from_secs(1), || {
                self.catch_up();
                let record = self.journal.lock();
                let mut causes = record.seen.errors.iter().filter(|it| it.stage == stage && !it.cause.is_empty());
                let of_request =
                    causes.clone().rfind(|it| it.subject.contains("http.status=5") || it.subject.contains("ref=err_"));
                of_request.or(causes.next_back()).map(|it| it.cause.clone())
            });
            *reply = cause.unwrap_or(reply.clone());
        }
        self.journal.lock().mark_failed(&stage);
        ending
    }

    /// Notes a crash in the journal if the process has ended, or does within `grace`.
    pub fn has_crashed(&self, grace: Duration) -> bool {
        let Some(status) = self.process.lock().unwrap().child.wait(grace) else { return false };
        self.catch_up();
        let mut record = self.journal.lock();
        let stage = record.stage.clone();
        record.seen.crash.get_or_insert_with(|| Crash { stage, how: describe_exit(status) });
        true
    }

    pub fn answers(&self) -> bool {
        !self.api.within(self.timeouts.turn.duration()).ping().is_err_and(|ending| ending.is_fatal())
    }

    pub fn port_is_open(&self) -> bool {
        self.api.port_is_open()
    }

    /// Asks the host to stop, as a user's terminal does.
    pub fn terminate(&self) -> Ending {
        let (deadline, mut process) = (self.timeouts.cleanup.duration(), self.process.lock().unwrap());
        process.child.signal(Signal::SIGTERM);
        let status = process.child.wait(deadline);
        process.drain();
        let by_signal = |it| std::os::unix::process::ExitStatusExt::signal(&it);
        match status {
            None => Ending::Hung(deadline.as_millis() as u64),
            // V2 exits with 130; V1 does not handle the signal.
            Some(status)
                if matches!(status.code(), Some(0 | 130 | 143))
                    || by_signal(status) == Some(Signal::SIGTERM as i32) =>
            {
                Ending::Done
            }
            Some(status) => Ending::Failed(describe_exit(status)),
        }
    }

    pub fn signal(&self, signal: Signal) {
        self.process.lock().unwrap().child.signal(signal);
    }

    pub fn kill(&self) {
        let mut process = self.process.lock().unwrap();
        process.child.signal(Signal::SIGKILL);
        process.child.wait(Duration::from_secs(5));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
        self.catch_up();
    }
}

fn state_of_each(
    api: &Api,
    visit: &Visit,
    state: impl Fn(&Entry, &Package) -> PluginState,
) -> BTreeMap<String, PluginState> {
    let of_entry = |entry| {
        let (name, package) = Package::of_entry(entry, visit, &api.folder);
        (name, state(entry, &package))
    };
    visit.entries.iter().map(of_entry).collect()
}

/// By name, a digest of the `defining` fields of each item.
fn digests_by_name<'a>(items: impl IntoIterator<Item = &'a Value>, defining: &[&str]) -> BTreeMap<String, String> {
    let entry = |item: &Value| {
        let fields: Vec<&Value> = defining.iter().map(|field| &item[field]).collect();
        Some((
            item["id"].as_str().or(item["name"].as_str())?.to_owned(),
            crate::digest::of_value(&fields)[..12].to_owned(),
        ))
    };
    items.into_iter().filter_map(entry).collect()
}

fn rename_key(mut input: Value, from: &str, to: &str) -> Value {
    if let Some(object) = input.as_object_mut()
        && let Some(value) = object.shift_remove(from)
    {
        object.insert(to.to_owned(), value);
    }
    input
}
