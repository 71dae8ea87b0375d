//! The two sandboxes. Each starts the agent and relays its two-way stream.

mod compose;
mod docker;
mod engine;
mod image;
mod limits;
mod link;
#[cfg(target_os = "linux")]
pub mod namespaces;
mod native;
mod release_agent;
mod scratch;

use std::sync::Arc;

use anyhow::{Result, anyhow};

pub use compose::ServiceContainer;
pub use engine::remove_images;
pub use link::{Link, Lost};
pub use scratch::{Scratch, sweep_live_containers, tidy};

use crate::cache::Entry;
use crate::settings::Settings;
use compose::Compose;
use limits::Limits;
use native::Native;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// Docker when an engine answers, else native
    #[default]
    Auto,
    /// `docker compose`
    Docker,
    /// Linux namespaces
    Native,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// With the network.
    Build { compiler: bool },
    /// Without it, and with these programs in `paths::BIN`.
    Trials { programs: &'a [(&'static str, Entry)] },
}

pub struct Sandboxes {
    kind: Kind,
    limits: Limits,
}

enum Kind {
    Docker(Box<Compose>),
    Native(Native),
}

impl Sandboxes {
    pub fn select(choice: Choice, scratch: &Arc<Scratch>) -> Result<Sandboxes> {
        let settings = Settings::for_sandboxes()?;
        let limits = Limits::from(&settings)?;
        let docker = || Compose::probe(&settings, scratch).map(Box::new).map(Kind::Docker);
        let native = || Native::probe(scratch, &limits).map(Kind::Native);
        let kind = match choice {
            Choice::Docker => docker()?,
            Choice::Native => native()?,
            Choice::Auto => docker().or_else(|no_docker| {
                tracing::debug!("not using Docker: {no_docker:#}");
                native().map_err(|no_native| {
                    anyhow!("no sandbox is available\n  docker: {no_docker:#}\n  native: {no_native:#}")
                })
            })?,
        };
        Ok(Sandboxes { kind, limits })
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Docker(_) => "docker",
            Kind::Native(_) => "native",
        }
    }

    /// The processor, in npm's words.
    pub fn arch(&self) -> &str {
        match &self.kind {
            Kind::Docker(compose) => compose.engine.arch,
            Kind::Native(_) => own_arch(),
        }
    }

    /// Changes whenever the same build could give another result.
    pub fn toolchain(&self) -> String {
        match &self.kind {
            Kind::Docker(compose) => compose.images.toolchain(),
            Kind::Native(native) => format!("native {} node {}", own_arch(), native.node_version),
        }
    }

    pub fn has_ripgrep(&self) -> bool {
        matches!(self.kind, Kind::Docker(_)) || native::finds("rg")
    }

    /// How many sandboxes the machine that runs them can bear at a time.
    pub fn room_for_jobs(&self) -> usize {
        // A trial often waits, so two fit on one core.
        let by_cores = |cores: usize| cores.clamp(2, 8);
        match &self.kind {
            Kind::Docker(compose) => by_cores(compose.engine.cpus).min(compose.engine.room_in_memory(&self.limits)),
            Kind::Native(_) => by_cores(std::thread::available_parallelism().map_or(1, usize::from)),
        }
    }

    /// The limits that this sandbox applies loosely or not at all.
    pub fn limitations(&self) -> Vec<String> {
        match &self.kind {
            Kind::Docker(compose) => compose.engine.limitations(&self.limits),
            Kind::Native(_) => vec![
                "The native sandbox could not apply the CPU limit (LAB_CPUS). It applies the memory limit by polling, so a process can pass it for a moment.".to_owned(),
            ],
        }
    }

    /// Does the slow part of [`Sandboxes::open`] ahead of time. Gives the image's name and id, if there is one.
    pub fn prepare(&self, purpose: Purpose) -> Result<(String, String)> {
        match &self.kind {
            Kind::Docker(compose) => compose.images.ensure(purpose).map(|image| (image.name, image.id)),
            Kind::Native(_) => Ok(Default::default()),
        }
    }

    /// A digest of all that a sandbox for trials with these programs is started with.
    pub fn kind_of(&self, programs: &[(&'static str, Entry)]) -> String {
        let programs: Vec<_> = programs.iter().map(|(name, entry)| (name, &entry.sha256)).collect();
        crate::digest::of_value(&(self.name(), self.toolchain(), &self.limits, programs))
    }

    pub fn open(&self, purpose: Purpose) -> Result<Link> {
        let limits = self.limits.on(purpose);
        let link = match &self.kind {
            Kind::Docker(compose) => compose.start(purpose, &limits)?,
            Kind::Native(native) => native.start(purpose, &limits)?,
        };
        link.greet(&limits)
    }

    /// A container of the service's image that shares the loopback of `beside`, and so has no route out either.
    pub fn service_container(
        &self,
        service: &crate::protocol::service::Service,
        beside: &Link,
    ) -> Result<ServiceContainer> {
        match &self.kind {
            Kind::Docker(compose) => compose.service(service, beside, &self.limits),
            Kind::Native(_) => Err(anyhow!("service {} is an image, which needs --sandbox docker", service.name)),
        }
    }
}

fn own_arch() -> &'static str {
    if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" }
}
