//! Follows the host's event stream: notes errors and disposals, and answers permission asks and questions.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::Dialect;
use super::api::{Api, HostResult, error_message};
use crate::agent::journal::Journal;
use crate::host::Generation;
use crate::protocol::action::PermissionAnswer;
use crate::protocol::event::{ErrorKind, Event};
use crate::protocol::inside::Toast;
use crate::text::clip;

const LARGEST_EVENT: u64 = 4 << 20;

#[derive(Default)]
pub struct Events {
    /// Default: once.
    pub answer: Mutex<Option<PermissionAnswer>>,
    /// For the next questions. Default: the first option.
    pub choices: Mutex<VecDeque<String>>,
    /// By id, the project of each session that has been made and not deleted.
    pub sessions: Mutex<BTreeMap<String, String>>,
    /// The folders of the projects that V1 has disposed.
    pub disposed: Mutex<Vec<String>>,
    /// How often V1 has announced that it will ask the model again.
    pub retries: AtomicUsize,
    activity: Mutex<Activity>,
}

/// Which sessions are in a turn.
#[derive(Default)]
struct Activity {
    busy: HashSet<String>,
    last_ended: Option<Instant>,
}

impl Activity {
    fn has_rested_for(&self, span: Duration) -> bool {
        self.busy.is_empty() && self.last_ended.is_none_or(|when| when.elapsed() >= span)
    }

    fn note(&mut self, HostEvent { kind, data, .. }: &HostEvent) {
        let is_busy = match kind.as_str() {
            "session.status" => data["status"]["type"] != "idle",
            "session.deleted" => false,
            other if other.starts_with("session.execution.") => other.ends_with(".started"),
            _ => return,
        };
        let session = data["sessionID"].as_str().unwrap_or_default();
        if is_busy {
            self.busy.insert(session.to_owned());
        } else if self.busy.remove(session) {
            self.last_ended = Some(Instant::now());
        }
    }
}

/// V1 wraps its events; V2 does not.
#[derive(Default, Deserialize)]
#[serde(default)]
struct HostEvent {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "properties")]
    data: Value,
    directory: Option<String>,
    location: Option<Box<HostEvent>>,
    payload: Option<Box<HostEvent>>,
}

impl HostEvent {
    fn session(&self) -> Option<&str> {
        let of_info = self.data["info"]["id"].as_str().filter(|_| self.kind.starts_with("session."));
        self.data["sessionID"].as_str().or(of_info)
    }

    fn note_in(&self, journal: &Journal) {
        let mut record = journal.lock();
        let data = if record.keeps_whole { self.data.clone() } else { Value::Null };
        record.note(Event::Host { kind: clip(&self.kind, 200), session: self.session().map(|id| clip(id, 100)), data });
    }
}

impl Events {
    pub fn follow(api: &Api, dialect: &'static dyn Dialect, journal: Journal) -> HostResult<Arc<Events>> {
        let (mut stream, events) = (BufReader::new(api.stream(dialect.event_path())?), Arc::<Events>::default());
        let (api, shared) = (api.clone(), events.clone());
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while let Ok(1..) = stream.by_ref().take(LARGEST_EVENT).read_until(b'\n', &mut line) {
                if let Some(Ok(mut event)) = line.strip_prefix(b"data:").map(crate::agent::json::parse::<HostEvent>) {
                    let folder = event.directory.take().or(event.location.take().and_then(|it| it.directory));
                    let event = event.payload.take().map_or(event, |it| *it);
                    event.note_in(&journal);
                    shared.activity.lock().unwrap().note(&event);
                    shared.note(&event, &api.in_project(folder.unwrap_or_default()), dialect, &journal);
                }
                line.clear();
            }
        });
        Ok(events)
    }

    /// Whether no session has been in a turn for `span`.
    pub fn has_rested_for(&self, span: Duration) -> bool {
        self.activity.lock().unwrap().has_rested_for(span)
    }

    pub fn is_busy(&self, session: &str) -> bool {
        self.activity.lock().unwrap().busy.contains(session)
    }

    fn note(
        &self,
        event @ HostEvent { kind, data, .. }: &HostEvent,
        api: &Api,
        dialect: &dyn Dialect,
        journal: &Journal,
    ) {
        let text = |key: &str| data[key].as_str().unwrap_or_default();
        match kind.as_str() {
            "permission.asked" => {
                let action = Generation::V2.name_of(data["action"].as_str().unwrap_or(text("permission")));
                let resources = [&data["resources"], &data["patterns"]]
                    .into_iter()
                    .filter_map(Value::as_array)
                    .flatten()
                    .filter_map(Value::as_str);
                let what = resources.fold(action.to_owned(), |all, resource| format!("{all} {resource}"));
                journal.note(Event::Asked { session: text("sessionID").to_owned(), what });
                let answer = self.answer.lock().unwrap().unwrap_or(PermissionAnswer::Once);
                let _ = dialect.answer_ask(api, text("sessionID"), text("id"), answer);
            }
            Toast::EVENT => journal.note(Event::Toast(Toast::of_event(data))),
            "session.created" => {
                self.sessions.lock().unwrap().extend(event.session().map(|id| (id.to_owned(), api.folder.clone())))
            }
            "session.deleted" => drop(self.sessions.lock().unwrap().remove(event.session().unwrap_or_default())),
            "session.status" if data["status"]["type"] == "retry" => drop(self.retries.fetch_add(1, Ordering::Relaxed)),
            "server.instance.disposed" => self.disposed.lock().unwrap().push(api.folder.clone()),
            // An abort is the lab's or a user's doing, not a fault.
            "session.error" | "session.execution.failed"
                if !data["error"].to_string().to_lowercase().contains("abort") =>
            {
                let cause = error_message(&data["error"]).unwrap_or_else(|| data["error"].to_string());
                journal.lock().error(ErrorKind::Error, kind, &cause, &api.folder);
            }
            other => drop(dialect.answer_question(api, other, data, &|| self.choices.lock().unwrap().pop_front())),
        }
    }
}
