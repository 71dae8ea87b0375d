//! Finds what has been written since the last look, by comparing the scratch space.

use std::time::{Duration, Instant};

use crate::agent::files::{self, Snapshot};
use crate::agent::journal::Journal;
use crate::protocol::event::{Event, FileChange};
use crate::protocol::paths;

/// A look that took longer than this is followed by ten times as long without one.
const CHEAP: Duration = Duration::from_millis(30);

const LONGEST_CONTENT: u64 = 256 << 10;

pub struct Writes {
    known: Snapshot,
    rests_until: Instant,
}

impl Writes {
    pub fn from_now() -> Writes {
        Writes { known: Snapshot::of(paths::WATCHED), rests_until: Instant::now() }
    }

    /// A change is then put down to a later action, and is not lost.
    pub fn look_if_cheap(&mut self, journal: &Journal) {
        if Instant::now() >= self.rests_until {
            self.look(journal);
        }
    }

    pub fn look(&mut self, journal: &Journal) {
        let (started, now) = (Instant::now(), Snapshot::of(paths::WATCHED));
        let is_steady = journal.lock().is_steady;
        for (path, change, is_folder) in now.changes_since(&self.known) {
            let written = path.to_string_lossy().into_owned();
            if is_steady && !is_folder && change != FileChange::Removed && !files::is_hosts_own(path) {
                let text =
                    files::read_text(path, LONGEST_CONTENT).ok().filter(|text| !text.contains(['\0', '\u{fffd}']));
                journal.note(Event::Content { written: written.clone(), text });
            }
            journal.note(Event::File { written, change, is_folder });
        }
        let cost = started.elapsed();
        (self.known, self.rests_until) = (now, if cost > CHEAP { started + 10 * cost } else { started });
    }
}
