//! A command's temporary folder. Its lock shows that the command is alive, so what a killed one left can be tidied.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use super::docker;
use crate::cache::Cache;
use crate::ownership;

/// Exists once the command may have started a container.
const USES_DOCKER: &str = "uses-docker";

static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn create(cache: &Cache) -> Result<Arc<Scratch>> {
        let create = || -> Result<Scratch> {
            let (parent, _tidying) = tidy_under_lock(cache)?;
            let path = parent.join(format!("lab-ci-{}", &uuid::Uuid::new_v4().simple().to_string()[..12]));
            fs::create_dir(&path)?;
            ownership::claim_in_cache(&path).inspect_err(|_| remove(&path))?;
            let lock = File::open(&path)?;
            lock.lock()?;
            LIVE.lock().unwrap().push(path.clone());
            Ok(Scratch { path, _lock: lock })
        };
        create().map(Arc::new).with_context(|| format!("cannot write to the cache {}", cache.root().display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Labels this command's containers.
    pub(super) fn claim_containers(&self) -> Result<String> {
        File::create(self.path.join(USES_DOCKER))?;
        Ok(id_of(&self.path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        LIVE.lock().unwrap().retain(|path| *path != self.path);
        remove(&self.path);
    }
}

/// Removes the folders and containers of commands that have died.
pub fn tidy(cache: &Cache) -> Result<()> {
    tidy_under_lock(cache).map(drop)
}

/// For an interrupted command whose work has not unwound in time.
pub fn sweep_live_containers() {
    LIVE.lock().unwrap().drain(..).for_each(|path| remove(&path));
}

fn tidy_under_lock(cache: &Cache) -> Result<(PathBuf, File)> {
    let parent = cache.root().join("tmp");
    fs::create_dir_all(&parent)?;
    let lock = File::open(&parent)?;
    lock.lock()?;
    for path in fs::read_dir(&parent)?.flatten().map(|entry| entry.path()) {
        if ownership::is_claimed_in_cache(&path) && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            remove(&path);
        }
    }
    Ok((parent, lock))
}

fn id_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn remove(path: &Path) {
    if path.join(USES_DOCKER).exists() {
        docker::remove_containers(&id_of(path));
    }
    let _ = fs::remove_dir_all(path);
}
