//! How much one sandbox may use.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Purpose;
use crate::protocol::paths;
use crate::settings::Settings;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub processes: u64,
    pub memory_bytes: u64,
    pub cpus: f64,
    home_bytes: u64,
    work_bytes: u64,
    tmp_bytes: u64,
    build_bytes: u64,
}

impl Limits {
    pub fn from(settings: &Settings) -> Result<Limits> {
        Ok(Limits {
            processes: settings.number("LAB_PIDS", 512.0)?.ceil() as u64,
            memory_bytes: settings.size("LAB_MEMORY", "2g")?,
            cpus: settings.number("LAB_CPUS", 2.0)?,
            home_bytes: settings.size("LAB_HOME_TMPFS", "256m")?,
            work_bytes: settings.size("LAB_WORK_TMPFS", "2g")?,
            tmp_bytes: 256 << 20,
            build_bytes: settings.size("LAB_BUILD_MEMORY", "8g")?,
        })
    }

    /// Compilers and package managers need far more room than a host does.
    pub fn on(&self, purpose: Purpose) -> Limits {
        let room = self.build_bytes;
        match purpose {
            Purpose::Trials { .. } => self.clone(),
            Purpose::Build { .. } => {
                let processes = self.processes.max(2048);
                Limits {
                    processes,
                    memory_bytes: room,
                    home_bytes: room,
                    work_bytes: room,
                    tmp_bytes: room,
                    ..self.clone()
                }
            }
        }
    }

    /// The only writable places, each with its mount options.
    pub fn scratch_mounts(&self) -> [(&'static str, String); 3] {
        let options = |bytes| format!("size={bytes},mode=755,uid={0},gid={0}", paths::USER_ID);
        [
            (paths::HOME, options(self.home_bytes)),
            (paths::WORK, options(self.work_bytes)),
            (paths::TMP, options(self.tmp_bytes)),
        ]
    }
}
