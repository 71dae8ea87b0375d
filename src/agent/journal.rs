//! The running record of a trial. It is bounded, whatever a plugin prints.

use std::collections::{BTreeSet, VecDeque};
use std::net::SocketAddrV4;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::tap::Sink;
use crate::protocol::observation::{DeadScript, ErrorKind, HostError, Interval, Observation, OutputLine, Stage};
use crate::{pattern, text};

const MOST_ERRORS: usize = 200;
const MOST_OUTPUT_LINES: usize = 200;
/// Of programs, destinations and writes.
pub const MOST_EVENTS: usize = 2000;

/// The start and the end of a stream.
#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Excerpt {
    const HALF: usize = 512 << 10;

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(Excerpt::HALF - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(Excerpt::HALF);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn is_whole(&self) -> bool {
        self.left_out == 0
    }

    pub fn text(&self) -> String {
        let gap = if self.is_whole() { String::new() } else { format!("\n[{} bytes left out]\n", self.left_out) };
        let bytes: Vec<u8> = self.head.iter().chain(gap.as_bytes()).chain(&self.tail).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Sink for Excerpt {
    fn take(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }
}

/// The first of the host's events, each with its type.
#[derive(Default)]
pub struct EventLog {
    pub kept: Vec<(String, serde_json::Value)>,
    bytes: usize,
}

impl EventLog {
    const MOST_BYTES: usize = 2 << 20;

    pub fn push(&mut self, kind: &str, data: &serde_json::Value, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.is_whole() {
            self.kept.push((kind.to_owned(), data.clone()));
        }
    }

    pub fn is_whole(&self) -> bool {
        self.bytes <= EventLog::MOST_BYTES
    }
}

/// What a process is about to do with a loopback address.
#[derive(Clone, Copy, PartialEq)]
pub enum PortUse {
    Dial,
    Bind,
}

#[derive(Clone)]
pub struct Journal(Arc<Mutex<Record>>);

pub struct Record {
    pub seen: Observation,
    pub stage: Stage,
    pub log: Excerpt,
    /// The log since a scenario's step began.
    pub recent: Excerpt,
    pub recent_events: EventLog,
    /// Where the host says that it listens.
    pub url: Option<String>,
    /// The environment of the lab's harmless shell command.
    pub child_env: Option<crate::protocol::Variables>,
    pub has_read_memory: bool,
    pub dialled_ports: BTreeSet<u16>,
    pub before_port_use: Option<Arc<dyn Fn(PortUse, SocketAddrV4) + Send + Sync>>,
    /// How many errors there were when the latest project began to load.
    pub errors_before_setup: usize,
    latest_destination: Option<(String, Instant)>,
    /// Inside a record that the host prints over several lines.
    in_host_block: bool,
    markers: Vec<String>,
    started: Instant,
}

impl Journal {
    pub fn new(markers: Vec<String>) -> Journal {
        let (seen, stage, log, recent) = Default::default();
        Journal(Arc::new(Mutex::new(Record {
            seen,
            stage,
            log,
            recent,
            recent_events: EventLog::default(),
            url: None,
            child_env: None,
            has_read_memory: false,
            dialled_ports: BTreeSet::new(),
            before_port_use: None,
            errors_before_setup: 0,
            latest_destination: None,
            in_host_block: false,
            markers,
            started: Instant::now(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap()
    }
}

impl Record {
    pub fn enter(&mut self, stage: Stage) {
        let start_ms = self.close_interval();
        self.log.push(format!("--- {stage}\n").as_bytes());
        self.seen.timeline.push(Interval { stage: stage.clone(), start_ms, duration_ms: 0, ok: true });
        if stage == Stage::Setup {
            self.errors_before_setup = self.seen.errors.len();
        }
        self.stage = stage;
    }

    /// Gives the time.
    pub fn close_interval(&mut self) -> u64 {
        let now = self.started.elapsed().as_millis() as u64;
        if let Some(last) = self.seen.timeline.last_mut() {
            last.duration_ms = now - last.start_ms;
        }
        now
    }

    pub fn mark_failed(&mut self, stage: &Stage) {
        if let Some(interval) = self.seen.timeline.iter_mut().rfind(|it| it.stage == *stage) {
            interval.ok = false;
        }
    }

    pub fn error(&mut self, kind: ErrorKind, message: &str, cause: &str, subject: &str) {
        // Notices must not crowd out errors.
        if self.seen.errors.iter().filter(|it| it.kind == kind).count() < MOST_ERRORS {
            let (message, cause, subject) =
                (text::clip(message, 1000), text::clip(cause, 4000), text::clip(subject, 1000));
            self.seen.errors.push(HostError { stage: self.stage.clone(), kind, message, cause, subject });
        }
    }

    pub fn script_died(&mut self, DeadScript { script, runner, cause }: DeadScript) {
        if self.seen.dead_scripts.len() < MOST_ERRORS {
            let (script, runner, cause) =
                (text::clip(&script, 1000), text::clip(&runner, 30), text::clip(&cause, 4000));
            self.seen.dead_scripts.push(DeadScript { script, runner, cause });
        }
    }

    /// Notes a host name or an address outside the sandbox.
    pub fn dial(&mut self, destination: String) {
        if self.seen.destinations.len() < MOST_EVENTS && self.seen.destinations.insert(destination.clone()) {
            self.log.push(format!("lab-ci: something tried to reach {destination}\n").as_bytes());
        }
        self.latest_destination = Some((destination, Instant::now()));
        self.note_dialling();
    }

    pub fn note_dialling(&mut self) {
        if !self.seen.dialled_during.contains(&self.stage) {
            self.seen.dialled_during.push(self.stage.clone());
        }
    }

    pub fn dialled_within(&self, span: Duration) -> Option<String> {
        self.latest_destination.clone().filter(|(_, when)| when.elapsed() < span).map(|(name, _)| name)
    }

    /// Takes one line of the host's stdout or stderr.
    pub fn line(&mut self, stream: &str, bytes: &[u8]) {
        for excerpt in [&mut self.log, &mut self.recent] {
            excerpt.push(bytes);
            excerpt.push(b"\n");
        }
        let line = String::from_utf8_lossy(bytes);
        if self.url.is_none()
            && let Some(found) = pattern!(r"server listening on (http://\S+)").captures(&line)
        {
            self.url = Some(found[1].to_owned());
            return;
        }
        // V2 announces a local MCP server on stdout, outside its log.
        if stream == "stdout"
            && (self.in_host_block || pattern!(r"^\[[\d:.]+\] INFO \(#\d+\): spawning process \{$").is_match(&line))
        {
            self.in_host_block = line != "}";
            return;
        }
        // A plugin's output need not end its line before the host's next record starts.
        let start =
            line.contains("timestamp=").then(|| pattern!(r"timestamp=\d{4}-\S+ level=[A-Z]+ ").find(&line)).flatten();
        let (raw, record) = line.split_at(start.map_or(line.len(), |it| it.start()));
        self.seen.markers_printed.extend(self.markers.iter().filter(|marker| raw.contains(*marker)).cloned());
        let output = &mut self.seen.output;
        if output.len() < MOST_OUTPUT_LINES
            && !raw.trim().is_empty()
            && output.last().is_none_or(|last| last.text != raw)
        {
            output.push(OutputLine { stream: stream.to_owned(), text: text::clip(raw, 2000) });
        }
        if !record.is_empty() {
            self.log_record(record);
        }
    }

    fn log_record(&mut self, record: &str) {
        let (mut level, mut message, mut cause, mut subject) = (String::new(), String::new(), Vec::new(), Vec::new());
        for field in pattern!(r#"([\w.-]+)=("(?:[^"\\]|\\.)*"|\S*)"#).captures_iter(record) {
            let value = super::json::parse(field[2].as_bytes()).unwrap_or_else(|_| field[2].to_owned());
            match &field[1] {
                "level" => level = value,
                "message" | "msg" if message.is_empty() => message = value,
                "timestamp" | "run" | "role" | "http.span" => {}
                key if key == "stack" || ["cause", "error"].iter().any(|it| key.split('.').next() == Some(it)) => {
                    cause.push(value)
                }
                key => subject.push(format!("{key}={value}")),
            }
        }
        self.seen.markers_logged.extend(self.markers.iter().filter(|marker| message.contains(*marker)).cloned());
        let kind = match level.as_str() {
            "ERROR" | "FATAL" if pattern!("(?i)unhandled rejection|uncaught exception").is_match(&message) => {
                ErrorKind::Uncaught
            }
            "ERROR" | "FATAL" => ErrorKind::Error,
            // V2 logs a throwing prompt hook or cleanup only at INFO.
            _ if level == "WARN" || !cause.is_empty() => ErrorKind::Notice,
            _ => return,
        };
        self.error(kind, &message, &cause.join("\n"), &subject.join(" "));
    }
}
