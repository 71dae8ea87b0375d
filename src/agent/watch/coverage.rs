//! Finds the points of the probed copies that have been hit since the last look. The probes keep a byte of a file for each.

use std::collections::HashMap;
use std::io::Read;

use crate::agent::files;
use crate::agent::journal::Journal;
use crate::protocol::event::Event;
use crate::protocol::inside::InsideEvent;
use crate::protocol::paths;

/// Far more than the points of the largest package that is probed.
const MOST_POINTS: u64 = 8 << 20;
const MOST_PLUGINS: usize = 100;
const CHUNK: usize = 256;

/// By the global variable of each probed copy.
#[derive(Default)]
pub struct Coverage(HashMap<String, Vec<u8>>);

fn hit_files() -> impl Iterator<Item = std::fs::DirEntry> {
    std::fs::read_dir(format!("{}/hits", paths::TRIAL)).into_iter().flatten().flatten().take(MOST_PLUGINS)
}

impl Coverage {
    pub fn look(&mut self, journal: &Journal) {
        for file in hit_files() {
            let (global, mut now) = (file.file_name().to_string_lossy().into_owned(), Vec::new());
            let _ = files::open_regular(file.path()).and_then(|file| file.take(MOST_POINTS).read_to_end(&mut now));
            let before = self.0.entry(global.clone()).or_default();
            before.resize(now.len(), 0);
            let changed =
                now.chunks(CHUNK).zip(before.chunks(CHUNK)).enumerate().filter(|(_, (now, before))| now != before);
            let candidates = changed.flat_map(|(index, (chunk, _))| index * CHUNK..index * CHUNK + chunk.len());
            let points: Vec<u32> =
                candidates.filter(|point| now[*point] == 1 && before[*point] != 1).map(|point| point as u32).collect();
            *before = now;
            if !points.is_empty() {
                journal.note(Event::Inside(InsideEvent::Covered { global, points }));
            }
        }
    }

    /// The probes keep their files open, so those are emptied and not removed.
    pub fn forget(&mut self) -> std::io::Result<()> {
        self.0.clear();
        hit_files().try_for_each(|file| std::fs::write(file.path(), ""))
    }
}
