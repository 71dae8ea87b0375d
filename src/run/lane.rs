//! One sandbox that runs trials in turn. With one trial at a time, every process, write, lookup and port in it
//! has one owner.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::supplier::SandboxSupplier;
use crate::host::HostVersion;
use crate::interrupt;
use crate::protocol::observation::Observation;
use crate::protocol::trial::Trial;
use crate::protocol::{Help, ProviderReply, Reply, Request};
use crate::sandbox::{Link, Lost, ServiceContainer};

/// The agent holds every deadline. This is only for an agent that has frozen.
const TRIAL_PATIENCE: Duration = Duration::from_secs(3600);

/// Lets another thread end a lane's trial.
#[derive(Default)]
pub struct Switch(Mutex<(bool, Option<u32>)>);

impl Switch {
    pub fn turn_off(&self) {
        let mut state = self.0.lock().unwrap();
        state.0 = true;
        state.1.take().into_iter().for_each(interrupt::kill_group);
    }

    fn wire(&self, process: Option<u32>) -> Result<()> {
        let mut state = self.0.lock().unwrap();
        state.1 = process;
        anyhow::ensure!(!state.0, "the trial is no longer needed");
        Ok(interrupt::check()?)
    }
}

pub struct Lane<'a> {
    supplier: &'a SandboxSupplier<'a>,
    switch: &'a Switch,
    open: Option<Open>,
}

struct Open {
    host: HostVersion,
    link: Link,
    kept: BTreeSet<String>,
}

impl<'a> Lane<'a> {
    pub fn new(supplier: &'a SandboxSupplier<'a>, switch: &'a Switch) -> Lane<'a> {
        Lane { supplier, switch, open: None }
    }

    pub fn open_for(&mut self, host: &HostVersion) -> Result<()> {
        if self.open.as_ref().is_none_or(|it| it.host != *host) {
            self.release()?;
            let link = self.supplier.open(host)?;
            self.switch.wire(Some(link.process_id()))?;
            self.open = Some(Open { host: host.clone(), link, kept: BTreeSet::new() });
        }
        Ok(())
    }

    /// Gives up a sound sandbox, which a later run may use.
    pub fn release(&mut self) -> Result<()> {
        self.switch.wire(None)?;
        self.open.take().into_iter().for_each(|open| self.supplier.release(&open.host, open.link));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let wired = self.switch.wire(None);
        self.open = None;
        wired
    }

    /// Gives the link, with all that the trial needs in its sandbox.
    pub fn furnish(&mut self, trial: &Trial) -> Result<&mut Link> {
        self.open_for(&trial.host)?;
        let Open { link, kept, .. } = self.open.as_mut().expect("just opened");
        for folder in trial.kept_folders() {
            if kept.insert(folder.clone()) {
                self.supplier.send(link, &folder).with_context(|| {
                    format!("cannot install {folder}; LAB_WORK_TMPFS and LAB_MEMORY limit the room")
                })?;
            }
        }
        Ok(link)
    }

    /// An error means that the host cannot be had. Any other trouble of the lab's concerns this trial alone, and is in
    /// its observation.
    pub fn run(&mut self, trial: &Trial) -> Result<Observation> {
        let mut trouble = String::new();
        for _ in 0..2 {
            self.open_for(&trial.host)?;
            let error = match self.furnish(trial).map(drop).and_then(|()| self.attempt(trial)) {
                Ok(observation) => return Ok(observation),
                Err(error) => error,
            };
            self.close()?;
            trouble = crate::text::mask_credentials(&format!("{error:#}"));
            if !error.is::<Lost>() {
                break;
            }
            trouble = format!("the sandbox was lost twice under one trial; LAB_MEMORY may be too low: {trouble}");
        }
        Ok(Observation { not_started: Some(trouble), ..Observation::default() })
    }

    fn attempt(&mut self, trial: &Trial) -> Result<Observation> {
        let Open { link, kept, .. } = self.open.as_mut().expect("it was furnished");
        let mut helper = Helper { supplier: self.supplier, trial, containers: HashMap::new(), provider_requests: 0 };
        link.send(&Request::Trial(Box::new(trial.clone())))?;
        loop {
            match link.receive(TRIAL_PATIENCE + trial.timeouts.extension.duration())? {
                Reply::Help(help) => {
                    let answer = helper.help(help, link).map_err(|error| format!("{error:#}"));
                    link.send(&Request::Helped(answer))?;
                }
                Reply::Observed { observation, spoiled } => {
                    match spoiled {
                        Some(spoiled) => kept.retain(|it| !spoiled.contains(it)),
                        None => self.close()?,
                    }
                    return Ok(*observation);
                }
                _ => bail!("the agent answered out of turn"),
            }
        }
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// Does for one trial what it cannot do from inside.
struct Helper<'a> {
    supplier: &'a SandboxSupplier<'a>,
    trial: &'a Trial,
    containers: HashMap<String, ServiceContainer>,
    provider_requests: usize,
}

impl Helper<'_> {
    /// Plugin code can reach the model's port too, so this bounds what it can spend.
    const MOST_PROVIDER_REQUESTS: usize = 8;

    fn help(&mut self, help: Help, link: &Link) -> Result<ProviderReply> {
        match help {
            Help::Provider(request) => {
                self.provider_requests += 1;
                anyhow::ensure!(
                    self.provider_requests <= Self::MOST_PROVIDER_REQUESTS,
                    "a trial may send the provider {} requests",
                    Self::MOST_PROVIDER_REQUESTS
                );
                self.supplier
                    .provider
                    .context("this run is offline")?
                    .relay(request, self.trial.timeouts.online.duration())
            }
            Help::Container { service, action } => {
                if !self.containers.contains_key(&service) {
                    let declared =
                        self.trial.services.iter().find(|it| it.name == service).context("no such service")?;
                    self.containers
                        .insert(service.clone(), self.supplier.builder.sandboxes.service_container(declared, link)?);
                }
                self.containers
                    .get_mut(&service)
                    .expect("just inserted")
                    .apply(action)
                    .map(|()| ProviderReply::default())
            }
        }
    }
}
