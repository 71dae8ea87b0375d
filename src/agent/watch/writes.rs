//! Finds what has been written since the last look, by comparing the scratch space.

use std::time::{Duration, Instant};

use crate::agent::files::Snapshot;
use crate::agent::journal::Journal;
use crate::protocol::event::Event;
use crate::protocol::paths;

/// A look that took longer than this is followed by ten times as long without one.
const CHEAP: Duration = Duration::from_millis(30);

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
        for (path, change, is_folder) in now.changes_since(&self.known) {
            journal.note(Event::File { written: path.to_string_lossy().into_owned(), change, is_folder });
        }
        let cost = started.elapsed();
        (self.known, self.rests_until) = (now, if cost > CHEAP { started + 10 * cost } else { started });
    }
}
