//! Files that are slow to make, kept under a digest of all that went into them.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{digest, ownership};

/// A run may still be using an entry this young, so it is never pruned.
const IN_USE: Duration = Duration::from_secs(3600);
const KEY_LENGTH: usize = 32;

#[derive(Clone, Copy, Debug)]
pub enum Shelf {
    Hosts,
    /// Package managers, Node.js, `rg` and the toolchain's image.
    Tools,
    Dependencies,
    Packages,
    /// Observations of trials that go the same way in every run.
    Trials,
}

impl Shelf {
    const ALL: [Shelf; 5] = [Shelf::Hosts, Shelf::Tools, Shelf::Dependencies, Shelf::Packages, Shelf::Trials];

    fn folder(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
    largest_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub sha256: String,
    pub bytes: u64,
    pub made: SystemTime,
    /// What the maker wanted remembered with the file.
    pub remark: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Label {
    sha256: String,
    made: SystemTime,
    remark: Option<String>,
    /// While the file's size, inode and change time stay the same it need not be hashed again.
    stamp: (u64, u64, i64, i64),
}

fn stamp(path: &Path) -> std::io::Result<(u64, u64, i64, i64)> {
    fs::metadata(path).map(|it| (it.len(), it.ino(), it.ctime(), it.ctime_nsec()))
}

impl Cache {
    pub fn open() -> Result<Cache> {
        let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let shared = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let root =
            variable("LAB_CACHE_DIR").or(shared.map(|it| it.join("lab-ci"))).context("set LAB_CACHE_DIR or HOME")?;
        fs::create_dir_all(&root)
            .with_context(|| format!("cannot make the cache {}; set LAB_CACHE_DIR", root.display()))?;
        let largest_bytes = crate::settings::Settings::default().size("LAB_CACHE_SIZE", "10g")?;
        Ok(Cache { root: root.canonicalize()?, largest_bytes })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The entry for `key`. `make` writes it when it is absent, damaged, or older than `since`.
    pub fn obtain(
        &self,
        shelf: Shelf,
        key: &impl Serialize,
        since: SystemTime,
        make: impl FnOnce(&mut File) -> Result<Option<String>>,
    ) -> Result<Entry> {
        let folder = self.root.join(shelf.folder()).join(&digest::of_value(key)[..KEY_LENGTH]);
        fs::create_dir_all(&folder)
            .and_then(|()| ownership::claim_in_cache(&folder))
            .with_context(|| format!("cannot write to the cache {}", self.root.display()))?;
        let lock = File::create(folder.join("lock"))?;
        while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            crate::interrupt::check()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        lock.set_modified(SystemTime::now())?;
        if let Some(entry) = read(&folder).filter(|entry| entry.made >= since) {
            return Ok(entry);
        }
        let (partial, path) = (folder.join("partial"), folder.join("data"));
        let remark = File::create(&partial).map_err(Into::into).and_then(|mut file| make(&mut file));
        let remark = remark.inspect_err(|_| drop(fs::remove_file(&partial)))?;
        // The sandbox's user runs some entries.
        fs::set_permissions(&partial, fs::Permissions::from_mode(0o755))?;
        fs::rename(&partial, &path)?;
        let label = Label { sha256: digest::of_file(&path)?, made: SystemTime::now(), remark, stamp: stamp(&path)? };
        fs::write(folder.join("label.json"), serde_json::to_vec(&label)?)?;
        self.prune();
        read(&folder).context("the cache entry changed as it was written")
    }

    /// Drops the entries used longest ago until the cache fits its limit.
    fn prune(&self) {
        let describe = |folder: PathBuf| {
            let used = fs::metadata(folder.join("lock")).and_then(|it| it.modified()).unwrap_or(SystemTime::now());
            (used, fs::metadata(folder.join("data")).map_or(0, |it| it.len()), folder)
        };
        let mut entries: Vec<_> = self.own_folders().map(describe).collect();
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (used, bytes, folder) in entries {
            if total > self.largest_bytes
                && used.elapsed().is_ok_and(|age| age > IN_USE)
                && fs::remove_dir_all(folder).is_ok()
            {
                total -= bytes;
            }
        }
    }

    /// The shelves stay, since they may have been there before the lab.
    pub fn clear(&self) -> Result<()> {
        Ok(self.own_folders().try_for_each(fs::remove_dir_all)?)
    }

    /// Those that the lab claimed or labelled. The root may be a project, with a `packages` or `tools` of its own.
    fn own_folders(&self) -> impl Iterator<Item = PathBuf> {
        let shelves = Shelf::ALL.iter().flat_map(|shelf| fs::read_dir(self.root.join(shelf.folder())));
        let is_labelled = |folder: &Path| {
            let is_key = |name: &str| name.len() == KEY_LENGTH && hex::decode(name).is_ok();
            folder.file_name().and_then(|name| name.to_str()).is_some_and(is_key) && label(folder).is_some()
        };
        let folders = shelves.flatten().flatten().map(|entry| entry.path());
        folders.filter(move |folder| ownership::is_claimed_in_cache(folder) || is_labelled(folder))
    }
}

fn label(folder: &Path) -> Option<Label> {
    serde_json::from_slice(&fs::read(folder.join("label.json")).ok()?).ok()
}

fn read(folder: &Path) -> Option<Entry> {
    let (path, label_path) = (folder.join("data"), folder.join("label.json"));
    let mut label = label(folder)?;
    if label.stamp != stamp(&path).ok()? {
        if digest::of_file(&path).ok()? != label.sha256 {
            tracing::warn!("{} is damaged and will be made again", path.display());
            return None;
        }
        label.stamp = stamp(&path).ok()?;
        fs::write(label_path, serde_json::to_vec(&label).ok()?).ok()?;
    }
    Some(Entry { path, sha256: label.sha256, bytes: label.stamp.0, made: label.made, remark: label.remark })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn obtain(cache: &Cache, key: &str, content: &str) -> Entry {
        let make = |file: &mut File| Ok(file.write_all(content.as_bytes()).map(|()| None)?);
        cache.obtain(Shelf::Tools, &key, SystemTime::UNIX_EPOCH, make).unwrap()
    }

    #[test]
    fn reuses_an_entry_until_it_is_damaged() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().into(), largest_bytes: 100 };
        obtain(&cache, "key", "first");
        let entry = obtain(&cache, "key", "second");
        assert_eq!(fs::read_to_string(&entry.path).unwrap(), "first");
        fs::write(&entry.path, "damaged").unwrap();
        assert_eq!(fs::read_to_string(obtain(&cache, "key", "third").path).unwrap(), "third");
    }

    #[test]
    fn prunes_only_what_was_not_used_lately() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().into(), largest_bytes: 4 };
        let (old, recent) = (obtain(&cache, "old", "12345"), obtain(&cache, "recent", "12345"));
        File::create(old.path.with_file_name("lock")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let theirs = root.path().join("tools/deploy/lock");
        fs::create_dir(theirs.parent().unwrap()).unwrap();
        File::create(&theirs).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        obtain(&cache, "new", "12345");
        assert!(!old.path.exists() && recent.path.exists() && theirs.exists());
    }
}
