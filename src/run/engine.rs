//! How plugins are built and sandboxed, for every command that does either.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::watching::Watching;
use crate::build::Builder;
use crate::cache::Cache;
use crate::manifest::Manifest;
use crate::sandbox::{Choice, Sandboxes, Scratch};
use crate::settings::Settings;

pub struct Engine {
    pub cache: Cache,
    pub scratch: Arc<Scratch>,
    pub sandbox: Choice,
    /// As the caller asked, if they did.
    pub jobs: Option<usize>,
    pub allow_remote: bool,
    pub refresh: bool,
    /// Set under `--watch`.
    pub watching: Option<Watching>,
}

impl Engine {
    /// How many sandboxes run at a time.
    pub fn jobs_in(&self, sandboxes: &Sandboxes) -> usize {
        self.jobs.unwrap_or_else(|| sandboxes.room_for_jobs())
    }

    /// Fails when no sandbox is available.
    pub fn builder(&self, manifest: &Manifest) -> Result<Builder<'_>> {
        Ok(Builder {
            sandboxes: Sandboxes::select(self.sandbox, &self.scratch)?,
            cache: &self.cache,
            deadline: manifest.timeouts.build,
            sdk_version: Settings::default().get_aloud("PLUGIN_SDK_VERSION").or(manifest.sdk_version.clone()),
            fresh_since: if self.refresh { SystemTime::now() } else { UNIX_EPOCH },
            edited: manifest
                .origin
                .as_ref()
                .filter(|_| self.watching.is_some())
                .and_then(|it| it.path.canonicalize().ok()),
            workshops: self.watching.as_ref().map(|watching| &watching.workshops),
            notes: Default::default(),
        })
    }
}
