//! Reads what a host prints: the records of its log, and whatever a plugin has printed among them.

use crate::agent::journal::{Journal, Record};
use crate::agent::json;
use crate::agent::tap::Sink;
use crate::protocol::event::{ErrorKind, Event, Flow, MarkerPlace, OutputLine};
use crate::{pattern, text};

const LONGEST_LINE: usize = 256 << 10;

/// One of the host's streams.
pub struct Lines {
    stream: &'static str,
    journal: Journal,
    /// The start of a line whose end has not come.
    pending: Vec<u8>,
    /// Inside a record that the host prints over several lines.
    in_host_block: bool,
}

impl Sink for Lines {
    fn take(&mut self, bytes: &[u8]) {
        self.pending.extend(bytes);
        let whole_lines = self.pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        self.read(if self.pending.len() - whole_lines > LONGEST_LINE { self.pending.len() } else { whole_lines });
    }
}

impl Lines {
    pub fn new(stream: &'static str, journal: &Journal) -> Lines {
        Lines { stream, journal: journal.clone(), pending: Vec::new(), in_host_block: false }
    }

    /// At the end of the stream.
    pub fn read_unfinished(&mut self) {
        self.read(self.pending.len());
    }

    fn read(&mut self, count: usize) {
        let (ready, journal): (Vec<u8>, _) = (self.pending.drain(..count).collect(), self.journal.clone());
        let mut record = journal.lock();
        ready
            .split(|byte| *byte == b'\n')
            .filter(|line| !line.is_empty())
            .for_each(|line| self.line(&mut record, line));
    }

    fn line(&mut self, record: &mut Record, bytes: &[u8]) {
        record.log.push(bytes);
        record.log.push(b"\n");
        let line = String::from_utf8_lossy(bytes);
        if record.url.is_none()
            && let Some(found) = pattern!(r"server listening on (http://\S+)").captures(&line)
        {
            record.url = Some(found[1].to_owned());
            return;
        }
        // V2 announces a local MCP server on stdout, outside its log.
        if self.stream == "stdout"
            && (self.in_host_block || pattern!(r"^\[[\d:.]+\] INFO \(#\d+\): spawning process \{$").is_match(&line))
        {
            self.in_host_block = line != "}";
            return;
        }
        // A plugin's output need not end its line before the host's next record starts.
        let start =
            line.contains("timestamp=").then(|| pattern!(r"timestamp=\d{4}-\S+ level=[A-Z]+ ").find(&line)).flatten();
        let (printed, logged) = line.split_at(start.map_or(line.len(), |found| found.start()));
        record.seek_markers(printed, MarkerPlace::Output);
        if !printed.trim().is_empty() && !record.is_full(Flow::Output) {
            record.note(Event::Printed(OutputLine { stream: self.stream.to_owned(), text: text::clip(printed, 2000) }));
        }
        if !logged.is_empty() {
            read_log_record(record, logged);
        }
    }
}

fn read_log_record(record: &mut Record, logged: &str) {
    let (mut level, mut message, mut cause, mut subject) = (String::new(), String::new(), Vec::new(), Vec::new());
    for field in pattern!(r#"([\w.-]+)=("(?:[^"\\]|\\.)*"|\S*)"#).captures_iter(logged) {
        let value = json::parse(field[2].as_bytes()).unwrap_or_else(|_| field[2].to_owned());
        match &field[1] {
            "level" => level = value,
            "message" | "msg" if message.is_empty() => message = value,
            "timestamp" | "run" | "role" | "http.span" => {}
            key if key == "stack" || ["cause", "error"].iter().any(|name| key.split('.').next() == Some(name)) => {
                cause.push(value)
            }
            key => subject.push(format!("{key}={value}")),
        }
    }
    record.seek_markers(&message, MarkerPlace::Log);
    let kind = match level.as_str() {
        "ERROR" | "FATAL" if pattern!("(?i)unhandled rejection|uncaught exception").is_match(&message) => {
            ErrorKind::Uncaught
        }
        "ERROR" | "FATAL" => ErrorKind::Error,
        // V2 logs a throwing prompt hook or cleanup only at INFO.
        _ if level == "WARN" || !cause.is_empty() => ErrorKind::Notice,
        _ => return,
    };
    record.error(kind, &message, &cause.join("\n"), &subject.join(" "));
}
