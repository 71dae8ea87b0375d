//! Follows the host's event stream: notes errors and disposals, and answers permission asks and questions.

use std::collections::{HashSet, VecDeque};
use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::Dialect;
use super::api::{Api, HostResult, error_message};
use crate::agent::journal::Journal;
use crate::agent::processes::wait_for;
use crate::host::Generation;
use crate::protocol::inside::{PLAIN_TURNS, Toast};
use crate::protocol::observation::ErrorKind;
use crate::protocol::scenario::PermissionAnswer;

const LARGEST_EVENT: u64 = 4 << 20;
const MOST_TOASTS: usize = 200;
/// For a turn that a plugin has started to reach the model, on a busy machine too.
const SLOWEST_TURN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Events {
    /// Default: once.
    pub answer: Mutex<Option<PermissionAnswer>>,
    /// For the next questions. Default: the first option.
    pub choices: Mutex<VecDeque<String>>,
    /// Each ask's action and resources.
    pub asked: Mutex<Vec<String>>,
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

    fn note(&mut self, Event { kind, data, .. }: &Event) {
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
struct Event {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "properties")]
    data: Value,
    directory: Option<String>,
    location: Option<Box<Event>>,
    payload: Option<Box<Event>>,
}

impl Events {
    pub fn follow(api: &Api, dialect: &'static dyn Dialect, journal: Journal) -> HostResult<Arc<Events>> {
        let (mut stream, events) = (BufReader::new(api.stream(dialect.event_path())?), Arc::<Events>::default());
        let (api, shared) = (api.clone(), events.clone());
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while let Ok(1..) = stream.by_ref().take(LARGEST_EVENT).read_until(b'\n', &mut line) {
                if let Some(Ok(mut event)) = line.strip_prefix(b"data:").map(crate::agent::json::parse::<Event>) {
                    let folder = event.directory.take().or(event.location.take().and_then(|it| it.directory));
                    let event = event.payload.take().map_or(event, |it| *it);
                    journal.lock().recent_events.push(&event.kind, &event.data, line.len());
                    shared.activity.lock().unwrap().note(&event);
                    shared.note(&event, &api.in_project(folder.unwrap_or_default()), dialect, &journal);
                }
                line.clear();
            }
        });
        Ok(events)
    }

    /// Waits until no session has been in a turn for `span`, or until `is_enough`.
    pub fn await_rest(&self, span: Duration, is_enough: impl Fn() -> bool) {
        wait_for(SLOWEST_TURN, || (is_enough() || self.activity.lock().unwrap().has_rested_for(span)).then_some(()));
    }

    pub fn is_busy(&self, session: &str) -> bool {
        self.activity.lock().unwrap().busy.contains(session)
    }

    fn note(&self, Event { kind, data, .. }: &Event, api: &Api, dialect: &dyn Dialect, journal: &Journal) {
        let text = |key: &str| data[key].as_str().unwrap_or_default();
        match kind.as_str() {
            "permission.asked" => {
                let action = Generation::V2.name_of(data["action"].as_str().unwrap_or(text("permission")));
                let resources = [&data["resources"], &data["patterns"]]
                    .into_iter()
                    .filter_map(Value::as_array)
                    .flatten()
                    .filter_map(Value::as_str);
                self.asked.lock().unwrap().push(resources.fold(action.to_owned(), |all, it| format!("{all} {it}")));
                let answer = self.answer.lock().unwrap().unwrap_or(PermissionAnswer::Once);
                let _ = dialect.answer_ask(api, text("sessionID"), text("id"), answer);
            }
            Toast::EVENT => {
                let record = &mut *journal.lock();
                let is_in_plain_turn = record.stage.to_string() == PLAIN_TURNS;
                if record.seen.inside.toasts.len() < MOST_TOASTS {
                    record.seen.inside.toasts.push(Toast { is_in_plain_turn, ..Toast::of_event(data) });
                }
            }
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
