//! The sandbox's scratch space: archives in and out, what changed in it, and wiping it between trials.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::digest::{self, FileDigests};
use crate::protocol::event::FileChange;
use crate::protocol::{paths, wire};

const MOST_WATCHED: usize = 300_000;

/// Unpacks the archive that follows on the stream.
pub fn receive(into: &str) -> io::Result<()> {
    wire::receive_with(&mut io::stdin().lock(), |archive| {
        fs::create_dir_all(into).and_then(|()| tar::Archive::new(archive).unpack(into))
    })
}

pub fn collect(root: &str, names: &[String], output: &mut dyn Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(output);
    archive.follow_symlinks(false);
    archive.sparse(false);
    for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|it| it.file_name() != ".git") {
        let entry = entry?;
        let relative = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        let kind = entry.file_type();
        let is_named = names.is_empty() || relative.iter().any(|part| names.iter().any(|name| part == name.as_str()));
        if is_named && (kind.is_file() || kind.is_dir() || kind.is_symlink()) {
            archive.append_path_with_name(entry.path(), relative)?;
        }
    }
    archive.finish()
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
    fs::create_dir_all(path.as_ref().parent().unwrap_or(Path::new("/")))?;
    fs::write(path, content)
}

/// Opens a file that a plugin may have replaced with a pipe or a device.
pub fn open_regular(path: impl AsRef<Path>) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

pub fn read_text(path: impl AsRef<Path>, most_bytes: u64) -> io::Result<String> {
    let file = open_regular(path)?;
    if file.metadata()?.len() > most_bytes {
        return Err(io::Error::other(format!("larger than the limit of {} MiB", most_bytes >> 20)));
    }
    let mut bytes = Vec::new();
    file.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The state of every file under some folders.
#[derive(Default, PartialEq)]
pub struct Snapshot(HashMap<PathBuf, Stamp>);

#[derive(PartialEq)]
enum Stamp {
    Folder(u32),
    /// The change time cannot be set back.
    File {
        bytes: u64,
        changed: (i64, i64),
    },
}

impl Snapshot {
    pub fn of<P: AsRef<Path>>(roots: impl IntoIterator<Item = P>) -> Snapshot {
        let stamp = |entry: walkdir::DirEntry| {
            let it = entry.metadata().ok()?;
            let stamp = if it.is_dir() {
                Stamp::Folder(it.mode())
            } else {
                Stamp::File { bytes: it.len(), changed: (it.ctime(), it.ctime_nsec()) }
            };
            Some((entry.into_path(), stamp))
        };
        Snapshot(roots.into_iter().flat_map(WalkDir::new).flatten().take(MOST_WATCHED).filter_map(stamp).collect())
    }

    /// Each path that differs, with whether it is a folder.
    pub fn changes_since<'s>(&'s self, before: &'s Snapshot) -> impl Iterator<Item = (&'s Path, FileChange, bool)> {
        let is_folder = |stamp: &Stamp| matches!(stamp, Stamp::Folder(_));
        let present = self.0.iter().filter_map(move |(path, stamp)| match before.0.get(path) {
            None => Some((path.as_path(), FileChange::Made, is_folder(stamp))),
            Some(was) => (was != stamp).then_some((path.as_path(), FileChange::Changed, is_folder(stamp))),
        });
        let gone = before.0.iter().filter(|(path, _)| !self.0.contains_key(*path));
        present.chain(gone.map(move |(path, stamp)| (path.as_path(), FileChange::Removed, is_folder(stamp))))
    }
}

/// The folders that outlive a trial, as they were sent.
#[derive(Default)]
pub struct Kept(BTreeMap<String, Snapshot>);

impl Kept {
    pub fn seal(&mut self, folder: String, read_back: Option<&str>) -> io::Result<FileDigests> {
        self.0.insert(folder.clone(), Snapshot::of([paths::kept(&folder)]));
        let Some(root) = read_back else { return Ok(FileDigests::new()) };
        let files = WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files
            .map(|it| Ok((it.path().to_string_lossy()[root.len() + 1..].to_owned(), digest::of_file(it.path())?)))
            .collect()
    }

    pub fn is_unchanged(&self) -> bool {
        self.0.iter().all(|(folder, sealed)| Snapshot::of([paths::kept(folder)]) == *sealed)
    }

    /// Wipes all else, and gives the kept folders that had to go too.
    pub fn reset(&mut self) -> io::Result<Vec<String>> {
        let spoiled = self.0.extract_if(.., |folder, sealed| Snapshot::of([paths::kept(folder)]) != *sealed);
        let spoiled = spoiled.map(|(folder, _)| folder).collect();
        let kept: Vec<PathBuf> = self.0.keys().map(|folder| paths::kept(folder).into()).collect();
        let is_kept =
            |path: &Path| !kept.is_empty() && path == Path::new(paths::KEPT) || kept.iter().any(|it| it == path);
        for root in [paths::HOME, paths::TMP, "/dev/shm", paths::WORK, paths::KEPT] {
            let _ = fs::set_permissions(root, fs::Permissions::from_mode(0o755));
            for path in fs::read_dir(root).into_iter().flatten().flatten().map(|it| it.path()).filter(|it| !is_kept(it))
            {
                remove(&path)?;
            }
        }
        Ok(spoiled)
    }
}

/// Also what a plugin has made read-only.
pub fn remove(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
    fs::remove_dir(path)
}

pub fn is_hosts_own(path: &Path) -> bool {
    crate::pattern!(
        r"^/lab/home/\.local/share/opencode/(log(/|$)|opencode\.db)|^/tmp/\.(bun-|[0-9a-f]+-[0-9a-fA-F]+\.)"
    )
    .is_match(&path.to_string_lossy())
}
