//! What has been seen and not yet sent. It is bounded, whatever a plugin does.

use std::collections::{BTreeSet, HashSet};
use std::net::SocketAddrV4;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::limits::Limits;
use super::tap::Sink;
use crate::protocol::event::{ErrorKind, Event, Flow, HostError, MarkerPlace};
use crate::protocol::message::Happenings;
use crate::protocol::rig::Rig;
use crate::stream_ends::StreamEnds;
use crate::text;

const MOST_ERRORS: usize = 2000;
const MOST_PORTS: usize = 2000;

impl Sink for StreamEnds {
    fn take(&mut self, bytes: &[u8]) {
        self.push(bytes);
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
    events: Vec<Event>,
    limits: Limits,
    /// Those of which something is missing from `events`.
    lacking: HashSet<Flow>,
    pub log: StreamEnds,
    /// The drivers explain a failed request by these.
    pub errors: Vec<HostError>,
    /// How many of them came before the latest action, and before the latest project began to load.
    pub errors_before_action: usize,
    pub errors_before_setup: usize,
    pub keeps_whole: bool,
    pub is_steady: bool,
    /// Where the latest host says that it listens.
    pub url: Option<String>,
    pub has_read_memory: bool,
    unwatched: Option<String>,
    /// The loopback ports that have been dialled, and those of them where nothing listened at first.
    dialled_ports: BTreeSet<u16>,
    closed_ports: BTreeSet<u16>,
    pub before_port_use: Option<Arc<dyn Fn(PortUse, SocketAddrV4) + Send + Sync>>,
    /// Both by [`Record::clock_ms`].
    pub latest_destination: Option<(String, u64)>,
    pub latest_vendor_request: Option<u64>,
    pub skipped_ms: u64,
    markers: Vec<String>,
    started: Instant,
}

impl Journal {
    pub fn new(rig: &Rig) -> Journal {
        Journal(Arc::new(Mutex::new(Record {
            events: Vec::new(),
            limits: Limits::default(),
            lacking: HashSet::new(),
            log: StreamEnds::default(),
            errors: Vec::new(),
            errors_before_action: 0,
            errors_before_setup: 0,
            keeps_whole: rig.keeps_whole,
            is_steady: rig.steady.is_some(),
            url: None,
            has_read_memory: false,
            unwatched: None,
            dialled_ports: BTreeSet::new(),
            closed_ports: BTreeSet::new(),
            before_port_use: None,
            latest_destination: None,
            latest_vendor_request: None,
            skipped_ms: 0,
            markers: rig.markers.clone(),
            started: Instant::now(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap()
    }

    pub fn note(&self, event: Event) {
        self.lock().note(event);
    }

    /// Since the program began.
    pub fn now_ms(&self) -> u64 {
        self.lock().started.elapsed().as_millis() as u64
    }
}

impl Record {
    pub fn note(&mut self, event: Event) {
        match &event {
            Event::Called { calls, .. } => {
                self.limits.forget_recent();
                calls.iter().for_each(|call| self.log.push(format!("--- tool {}\n", call.tool).as_bytes()));
            }
            Event::Skipped { ms } => self.skipped_ms += ms,
            _ => {}
        }
        match self.limits.admit(&event) {
            Ok(is_news) => self.events.extend(is_news.then_some(event)),
            Err(flow) => self.overflow(flow),
        }
    }

    /// The time that has passed for the plugins.
    pub fn clock_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64 + self.skipped_ms
    }

    /// Whether a request of this size is still to be noted.
    pub fn has_room_for_request(&mut self, bytes: usize) -> bool {
        let has_room = self.limits.spend(Flow::Requests, bytes);
        if !has_room {
            self.overflow(Flow::Requests);
        }
        has_room
    }

    pub fn is_full(&self, flow: Flow) -> bool {
        self.limits.has_overflowed(flow)
    }

    pub fn overflow(&mut self, flow: Flow) {
        self.limits.note_overflow(flow);
        // In every batch that lacks something, since a scenario's step reads only its own.
        if self.lacking.insert(flow) {
            self.events.push(Event::Overflowed(flow));
        }
    }

    /// `is_deed` is false for an action that only looks or waits.
    pub fn begin_action(&mut self, is_deed: bool) {
        self.errors_before_action = self.errors.len();
        if is_deed && self.is_steady {
            self.limits.renew_chatty();
        }
        if is_deed && self.keeps_whole {
            self.limits.renew_bulky();
        }
    }

    pub fn take(&mut self) -> Happenings {
        self.limits.forget_recent();
        self.lacking.clear();
        let log = std::mem::take(&mut self.log);
        Happenings { events: std::mem::take(&mut self.events), log: log.text(), is_log_cut: !log.is_whole() }
    }

    /// For another program on the same host.
    pub fn begin_program(&mut self) {
        self.take();
        self.events.extend(self.unwatched.clone().map(Event::Unwatched));
        (self.limits, self.errors, self.errors_before_setup, self.started) =
            (Limits::default(), Vec::new(), 0, Instant::now());
        (self.dialled_ports, self.closed_ports, self.latest_destination, self.latest_vendor_request) =
            Default::default();
    }

    pub fn error(&mut self, kind: ErrorKind, message: &str, cause: &str, subject: &str) {
        let (message, cause, subject) = (text::clip(message, 1000), text::clip(cause, 4000), text::clip(subject, 1000));
        let error = HostError { kind, message, cause, subject };
        if self.errors.len() < MOST_ERRORS {
            self.errors.push(error.clone());
        }
        self.note(Event::Error(error));
    }

    pub fn cannot_watch(&mut self, reason: String) {
        if self.unwatched.replace(reason.clone()).is_none() {
            self.note(Event::Unwatched(reason));
        }
    }

    pub fn seek_markers(&mut self, text: &str, place: MarkerPlace) {
        let found: Vec<String> = self.markers.iter().filter(|marker| text.contains(*marker)).cloned().collect();
        found.into_iter().for_each(|marker| self.note(Event::Marker { marker, place }));
    }

    /// Notes a host name or an address outside the sandbox.
    pub fn dial(&mut self, destination: String) {
        if self.latest_destination.as_ref().is_none_or(|(latest, _)| *latest != destination) {
            self.log.push(format!("lab-ci: something tried to reach {destination}\n").as_bytes());
        }
        self.latest_destination = Some((destination.clone(), self.clock_ms()));
        self.note(Event::Dialled(destination));
    }

    pub fn dial_loopback(&mut self, port: u16, is_listening: impl FnOnce() -> bool) {
        if self.dialled_ports.len() < MOST_PORTS && self.dialled_ports.insert(port) && !is_listening() {
            self.closed_ports.insert(port);
        }
        if self.closed_ports.contains(&port) {
            self.note(Event::DialledInVain(port));
        }
    }
}
