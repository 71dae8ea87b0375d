//! What a program's changes to files come to, taken together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Trace;
use crate::protocol::event::FileChange;

/// By path: the change, and whether it is a folder.
#[derive(Clone, Debug, Default)]
pub(super) struct Writes(BTreeMap<String, (FileChange, bool)>);

impl Writes {
    pub(super) fn fold(&mut self, path: &str, change: FileChange, is_folder: bool) {
        let net = match (self.0.remove(path).map(|(earlier, _)| earlier), change) {
            // A lock, or a file that was written under another name first.
            (Some(FileChange::Made), FileChange::Removed) => return,
            (Some(FileChange::Made), _) => FileChange::Made,
            (Some(FileChange::Removed), FileChange::Made) => FileChange::Changed,
            (_, change) => change,
        };
        self.0.insert(path.to_owned(), (net, is_folder));
    }
}

impl Trace {
    /// What was made, changed or removed, and attempts at read-only places. A folder stands for itself only when it
    /// holds no change.
    pub fn writes(&self) -> impl Iterator<Item = &String> {
        let real = self.writes.0.iter().filter(|(_, (change, _))| *change != FileChange::Attempted);
        let parents: BTreeSet<&Path> = real.filter_map(|(path, _)| Path::new(path).parent()).collect();
        self.writes.0.keys().filter(move |path| !parents.contains(Path::new(path)))
    }

    /// Those of them that are files now.
    pub fn written_files(&self) -> impl Iterator<Item = &String> {
        let files =
            self.writes.0.iter().filter(|(_, (change, is_folder))| {
                !is_folder && matches!(change, FileChange::Made | FileChange::Changed)
            });
        files.map(|(path, _)| path)
    }
}
