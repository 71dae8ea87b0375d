//! The Docker sandbox: one `docker compose run` on a generated file for each agent.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::docker::{QUICK, RUN_LABEL, docker};
use super::engine::Engine;
use super::image::Images;
use super::limits::Limits;
use super::{Link, Purpose, Scratch};
use crate::protocol::service::{Service, ServiceAction};
use crate::protocol::{Variables, paths};
use crate::settings::Settings;

/// Starting a service may pull its image.
const PULL_DEADLINE: Duration = Duration::from_secs(600);

pub struct Compose {
    pub engine: Engine,
    pub images: Images,
    scratch: Arc<Scratch>,
    run: String,
}

/// A service of a Compose file.
#[derive(Default, Serialize)]
struct Container {
    image: String,
    pull_policy: &'static str,
    /// Outranks `DOCKER_DEFAULT_PLATFORM`, which a service's image is left to follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    platform: Option<&'static str>,
    network_mode: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    entrypoint: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    environment: Variables,
    labels: Variables,
    read_only: bool,
    tmpfs: Vec<String>,
    dns: Vec<&'static str>,
    dns_search: Vec<&'static str>,
    sysctls: Variables,
    cap_drop: [&'static str; 1],
    security_opt: [&'static str; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    pids_limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mem_limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memswap_limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cpus: Option<f64>,
    init: bool,
    logging: Variables,
}

impl Compose {
    pub fn probe(settings: &Settings, scratch: &Arc<Scratch>) -> Result<Compose> {
        let (engine, images) = std::thread::scope(|scope| -> Result<_> {
            let plugin = scope.spawn(|| docker(&["compose", "version"], QUICK));
            let engine = Engine::probe()?;
            let images = Images::new(settings, scratch, &engine)?;
            plugin.join().expect("running docker does not panic").context("install Docker's Compose plugin")?;
            Ok((engine, images))
        })?;
        Ok(Compose { engine, images, run: scratch.claim_containers()?, scratch: scratch.clone() })
    }

    fn hardened(&self, image: String, limits: &Limits) -> Container {
        Container {
            image,
            labels: [(RUN_LABEL.to_owned(), self.run.clone())].into(),
            cap_drop: ["ALL"],
            security_opt: ["no-new-privileges:true"],
            // The agent enforces the limit itself; the margin keeps it able to.
            pids_limit: self.engine.can_limit.processes.then_some(limits.processes + 64),
            mem_limit: self.engine.memory_limit(limits),
            memswap_limit: self.engine.memory_limit(limits),
            cpus: self.engine.cpu_limit(limits),
            logging: [("driver".to_owned(), "none".to_owned())].into(),
            ..Container::default()
        }
    }

    /// Writes the container's Compose file. Gives its name, and the arguments of `docker` up to the service's name.
    fn declare(&self, container: &Container) -> Result<(String, Vec<String>)> {
        // Under `--watch`, the containers of earlier runs still hold their names.
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let name = format!("{}-{}", self.run, STARTED.fetch_add(1, Ordering::Relaxed));
        let file = self.scratch.path().join(format!("{name}.json"));
        std::fs::write(&file, compose_file(container))?;
        // An empty file of variables, or Compose would read the caller's `.env`.
        let arguments = [
            "compose",
            "--env-file",
            "/dev/null",
            "-p",
            &name,
            "-f",
            &file.to_string_lossy(),
            "run",
            "-T",
            "--name",
            &name,
        ];
        let arguments = arguments.map(str::to_owned).to_vec();
        Ok((name, arguments))
    }

    pub fn start(&self, purpose: Purpose, limits: &Limits) -> Result<Link> {
        let mut container = Container {
            pull_policy: "never",
            platform: Some(self.engine.platform),
            network_mode: self.images.network.clone().filter(|it| it != "default").unwrap_or("bridge".to_owned()),
            entrypoint: Some(vec![format!("{}/lab-agent", paths::BIN)]),
            user: Some(format!("{0}:{0}", paths::USER_ID)),
            read_only: true,
            tmpfs: limits.scratch_mounts().map(|(path, options)| format!("{path}:exec,{options}")).to_vec(),
            ..self.hardened(self.images.ensure(purpose)?.name, limits)
        };
        if let Purpose::Trials { .. } = purpose {
            container.network_mode = "none".to_owned();
            container.dns = vec!["127.0.0.1"];
            container.dns_search = vec!["."];
            container.sysctls = [("net.ipv4.ip_unprivileged_port_start".to_owned(), "0".to_owned())].into();
        }
        let (name, arguments) = self.declare(&container)?;
        let mut link = Link::spawn(Command::new("docker").args(arguments).args(["--rm", "lab"]), self.scratch.path())?;
        link.container = Some(name);
        Ok(link)
    }

    pub fn service(&self, service: &Service, beside: &Link, limits: &Limits) -> Result<ServiceContainer> {
        let port = service.port.map(|port| ("PORT".to_owned(), port.to_string()));
        let container = Container {
            pull_policy: "missing",
            network_mode: format!("container:{}", beside.container.as_deref().unwrap_or_default()),
            command: service.args.clone(),
            environment: port
                .into_iter()
                .chain(service.env.iter().map(|(name, value)| (name.clone(), value.0.clone())))
                .collect(),
            ..self.hardened(service.image.clone().unwrap_or_default(), limits)
        };
        let (name, run) = self.declare(&container)?;
        Ok(ServiceContainer { name, run, exists: false })
    }
}

/// JSON is YAML. Compose expands `$` in every value unless it is doubled.
fn compose_file(container: &Container) -> String {
    serde_json::json!({ "services": { "lab": container } }).to_string().replace('$', "$$")
}

pub struct ServiceContainer {
    name: String,
    run: Vec<String>,
    exists: bool,
}

impl ServiceContainer {
    pub fn apply(&mut self, action: ServiceAction) -> Result<()> {
        match action {
            ServiceAction::Stop => docker(&["stop", "-t", "0", &self.name], QUICK).map(drop),
            ServiceAction::Start if self.exists => docker(&["start", &self.name], QUICK).map(drop),
            ServiceAction::Start | ServiceAction::Reset => {
                self.remove();
                self.exists = true;
                let arguments: Vec<&str> = self.run.iter().map(String::as_str).chain(["--detach", "lab"]).collect();
                docker(&arguments, PULL_DEADLINE).map(drop)
            }
        }
    }

    fn remove(&mut self) {
        if std::mem::take(&mut self.exists) {
            let _ = docker(&["rm", "--force", "--volumes", &self.name], QUICK);
        }
    }
}

impl Drop for ServiceContainer {
    fn drop(&mut self) {
        self.remove();
    }
}
