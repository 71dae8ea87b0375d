//! The lab's end of one conversation on a sandbox's stream. It also does what the agent cannot from inside.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::supplier::SandboxSupplier;
use crate::programs::Sandbox;
use crate::protocol::ProviderReply;
use crate::protocol::action::Action;
use crate::protocol::message::{Done, Happenings, Help, Reply, Request};
use crate::protocol::rig::Rig;
use crate::sandbox::{Link, ServiceContainer};

/// The agent holds every deadline. This is only for an agent that has frozen.
const PATIENCE: Duration = Duration::from_secs(3600);
/// Plugin code can reach the model's port too, so this bounds what it can spend.
const MOST_PROVIDER_REQUESTS: usize = 8;

/// What a conversation has left of its sandbox.
pub enum Left {
    /// The conversation is still open, and so is its host.
    Warm,
    /// These kept folders were changed, and must be sent again.
    Cold {
        spoiled: Vec<String>,
    },
    Unusable,
}

pub struct Remote<'a> {
    link: &'a mut Link,
    supplier: &'a SandboxSupplier<'a>,
    rig: &'a Rig,
    containers: HashMap<String, ServiceContainer>,
    provider_requests: usize,
    left: Left,
}

impl<'a> Remote<'a> {
    pub fn new(link: &'a mut Link, supplier: &'a SandboxSupplier<'a>, rig: &'a Rig) -> Remote<'a> {
        Remote { link, supplier, rig, containers: HashMap::new(), provider_requests: 0, left: Left::Warm }
    }

    /// Gives the server's password.
    pub fn open(&mut self) -> Result<String> {
        let password = uuid::Uuid::new_v4().simple().to_string();
        self.ask(&Request::Open { rig: Box::new(self.rig.clone()), password: password.clone() }).map(|_| password)
    }

    /// The inner error says what the last program has left in the host.
    pub fn reset(&mut self) -> Result<Result<(), String>> {
        Ok(if let Reply::Unclean(leftover) = self.ask(&Request::Reset(Box::new(self.rig.clone())))? {
            Err(leftover)
        } else {
            Ok(())
        })
    }

    pub fn close(&mut self) -> Result<Happenings> {
        let Reply::Closed { last, spoiled } = self.ask(&Request::Close)? else {
            bail!("the agent answered out of turn")
        };
        self.left = spoiled.map_or(Left::Unusable, |spoiled| Left::Cold { spoiled });
        Ok(last)
    }

    pub fn into_left(self) -> Left {
        self.left
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.link.send(request)?;
        loop {
            let help = match self.link.receive(PATIENCE + self.rig.timeouts.extension.duration())? {
                Reply::Help(help) => help,
                reply => return Ok(reply),
            };
            let answer = self.help(help).map_err(|error| format!("{error:#}"));
            self.link.send(&Request::Helped(answer))?;
        }
    }

    fn help(&mut self, help: Help) -> Result<ProviderReply> {
        match help {
            Help::Provider(request) => {
                self.provider_requests += 1;
                ensure!(
                    self.provider_requests <= MOST_PROVIDER_REQUESTS,
                    "a trial may send the provider {MOST_PROVIDER_REQUESTS} requests"
                );
                self.supplier
                    .provider
                    .context("this run is offline")?
                    .relay(request, self.rig.timeouts.online.duration())
            }
            Help::Container { service, action } => {
                if !self.containers.contains_key(&service) {
                    let declared = self
                        .rig
                        .services
                        .iter()
                        .find(|declared| declared.name == service)
                        .context("no such service")?;
                    self.containers.insert(
                        service.clone(),
                        self.supplier.builder.sandboxes.service_container(declared, self.link)?,
                    );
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

impl Sandbox for Remote<'_> {
    fn act(&mut self, project: usize, action: &Action) -> Result<Done> {
        let Reply::Acted(done) = self.ask(&Request::Do { project, action: action.clone() })? else {
            bail!("the agent answered out of turn")
        };
        Ok(*done)
    }

    fn end(&mut self) -> Result<Option<Happenings>> {
        if self.rig.stays_warm && self.rig.can_share_host() {
            return Ok(None);
        }
        self.close().map(Some)
    }
}
