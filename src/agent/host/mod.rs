//! Drives one OpenCode process. What differs between its generations is behind [`Dialect`].

mod api;
mod events;
pub mod layout;
pub mod probe;
mod process;
pub mod turn;
mod v1;
mod v2;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::journal::Journal;
use super::model::Model;
use super::processes::{self, describe_exit};
use crate::host::Generation;
use crate::protocol::observation::{Crash, Ending, Kind, PluginState, Registered, Stage};
use crate::protocol::scenario::Answer;
use crate::protocol::trial::{Timeouts, Trial, Visit};
use crate::protocol::{JsonObject, Variables};
pub use api::{Api, Outcome};
use events::Events;
use layout::Package;
use probe::Probe;
use process::Process;

pub const PROVIDER: &str = "labmock";
pub const MODEL: &str = "mock-1";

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
    /// The error of the latest turn or compaction.
    pub error: Option<String>,
    pub answer: String,
}

pub trait Dialect: Sync {
    /// The lab's part of `opencode.json`, laid over `settings`. `ask` are the permissions that the host asks for.
    fn configure(
        &self,
        settings: &mut JsonObject,
        plugins: Vec<(String, JsonObject)>,
        tuned: bool,
        with_mcp: bool,
        ask: &[String],
    );
    /// Where, under the cache folder, the host keeps the installed package `spec`.
    fn cache_folder(&self, spec: &str) -> String;
    fn event_path(&self) -> &'static str;
    /// Returns when every setup has ended.
    fn open(&self, api: &Api) -> Outcome<()>;
    fn states(&self, host: &Host, api: &Api, visit: &Visit) -> Outcome<BTreeMap<String, PluginState>>;
    /// The tools alone; `listed` is left empty.
    fn tools(&self, host: &Host, api: &Api) -> Outcome<Registered>;
    fn list(&self, api: &Api, kind: Kind) -> Outcome<BTreeMap<String, String>>;
    /// The commands that plugins or the settings added or replaced.
    fn own_commands(&self, host: &Host, api: &Api) -> Outcome<Vec<String>>;
    /// Returns when the model can be offered the tools of that MCP server, or of all, or is not going to be.
    fn await_mcp(&self, host: &Host, api: &Api, only: Option<&str>);
    fn create_session(&self, api: &Api, titled: bool) -> Outcome<String>;
    /// These three return when the session is idle again.
    fn prompt(&self, api: &Api, session: &str, text: &str) -> Outcome<()>;
    fn command(&self, api: &Api, session: &str, name: &str, arguments: &str) -> Outcome<()>;
    fn compact(&self, api: &Api, session: &str) -> Outcome<()>;
    fn interrupt(&self, api: &Api, session: &str) -> Outcome<()>;
    fn transcript(&self, api: &Api, session: &str) -> Outcome<Transcript>;
    fn answer_ask(&self, api: &Api, session: &str, ask: &str, answer: Answer) -> Outcome<()>;
    /// Returns when the plugins' cleanups have ended.
    fn dispose(&self, host: &Host, api: &Api) -> Outcome<()>;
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
    probe: Mutex<Probe>,
    process: Mutex<Process>,
    dialect: &'static dyn Dialect,
    api: Api,
}

impl Host {
    /// The error says why the host did not start.
    pub fn boot(trial: &Trial, env: &Variables, journal: &Journal, model: Arc<Model>) -> Result<Host, String> {
        journal.lock().enter(Stage::Boot);
        let probe = Mutex::new(Probe::from_now());
        let (process, url) = Process::start(env, journal, trial.timeouts.boot.duration())?;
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
            probe,
            process: Mutex::new(process),
            dialect,
            api,
        })
    }

    pub fn project(&self, folder: String) -> Project {
        Project { api: self.api.in_project(folder).within(self.timeouts.turn.duration()), dialect: self.dialect }
    }

    pub fn id(&self) -> i32 {
        self.process.lock().unwrap().child.id()
    }

    /// Brings the journal up to date with all that the host has written so far.
    pub fn catch_up(&self) {
        self.process.lock().unwrap().drain();
        self.probe.lock().unwrap().read(&self.journal);
    }

    pub fn probe<T>(&self, look: impl FnOnce(&mut Probe) -> T) -> T {
        self.catch_up();
        look(&mut self.probe.lock().unwrap())
    }

    pub fn enter(&self, stage: Stage) {
        self.probe(Probe::forget_hooks);
        self.journal.lock().enter(stage);
    }

    /// Turns the outcome of the current stage into an ending, with the cause from the log where the reply has none.
    pub fn conclude<T>(&self, outcome: Outcome<T>) -> Ending {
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
        let stage = Some(record.stage.clone());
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

fn state_of_each(visit: &Visit, state: impl Fn(&Package) -> PluginState) -> BTreeMap<String, PluginState> {
    let packages = visit.entries.iter().map(|entry| Package::of_entry(entry, visit));
    packages.map(|(name, package)| (name, state(&package))).collect()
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

/// The object under `key`, made if it is absent or something else.
fn table<'a>(settings: &'a mut JsonObject, key: &str) -> &'a mut JsonObject {
    let value = settings.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = JsonObject::new().into();
    }
    value.as_object_mut().expect("just made an object")
}

fn rename_key(mut input: Value, from: &str, to: &str) -> Value {
    if let Some(object) = input.as_object_mut()
        && let Some(value) = object.shift_remove(from)
    {
        object.insert(to.to_owned(), value);
    }
    input
}

/// Built-in tools and permissions that V2 renamed: V1's name, then V2's.
const RENAMED: [(&str, &str); 3] = [("bash", "shell"), ("task", "subagent"), ("apply_patch", "patch")];

fn v1_name(name: &str) -> &str {
    RENAMED.iter().find(|(_, v2)| *v2 == name).map_or(name, |(v1, _)| v1)
}

fn v2_name(name: &str) -> &str {
    RENAMED.iter().find(|(v1, _)| *v1 == name).map_or(name, |(_, v2)| v2)
}
