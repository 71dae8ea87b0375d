//! A service with state of its own: the author's command, or a container beside the sandbox.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::agent::journal::Journal;
use crate::agent::processes::{Spawned, describe_exit};
use crate::agent::tap::Tap;
use crate::agent::{files, script, stream};
use crate::protocol::message::Help;
use crate::protocol::rig::Rig;
use crate::protocol::service::{Service, ServiceAction};
use crate::protocol::{Script, paths};
use crate::stream_ends::StreamEnds;
use crate::text::{self, shell_word};
use crate::waiting::wait_for;

pub struct Backend<'a> {
    service: &'a Service,
    port: u16,
    rig: &'a Rig,
    journal: Journal,
    process: Option<(Spawned, Arc<Tap<StreamEnds>>)>,
}

impl<'a> Backend<'a> {
    pub fn new(service: &'a Service, port: u16, rig: &'a Rig, journal: Journal) -> Backend<'a> {
        Backend { service, port, rig, journal, process: None }
    }

    pub fn process_group(&self) -> Option<i32> {
        self.process.as_ref().map(|(process, _)| process.id())
    }

    /// A stopped service keeps its state; a reset one loses it.
    pub fn apply(&mut self, action: ServiceAction) -> Result<()> {
        match &self.service.command {
            None => drop(stream::ask(Help::Container { service: self.service.name.clone(), action })?),
            Some(_) if action == ServiceAction::Start && self.process.is_some() => {}
            Some(command) => {
                self.stop();
                if action != ServiceAction::Stop {
                    self.start(command, action == ServiceAction::Reset)?;
                }
            }
        }
        if action == ServiceAction::Stop { Ok(()) } else { self.await_ready() }
    }

    fn start(&mut self, command: &str, afresh: bool) -> Result<()> {
        let root = format!("{}/services/{}", paths::TRIAL, self.service.name);
        if afresh {
            let _ = files::remove(Path::new(&root));
            let repository = paths::kept(self.rig.repository.as_deref().unwrap_or_default());
            script::output(&format!("mkdir home && cp -a {} repository", shell_word(&repository)), &root)?;
        }
        let mut env = script::base_env();
        env.extend(
            [("PORT", self.port.to_string()), ("HOME", format!("{root}/home")), ("TMPDIR", format!("{root}/home"))]
                .map(|(name, value)| (name.to_owned(), value)),
        );
        env.extend(self.service.env.iter().map(|(name, value)| (name.clone(), value.0.clone())));
        let (process, output) = script::start(&Script {
            command: command.to_owned(),
            folder: format!("{root}/repository"),
            env,
            seconds: 0,
        })?;
        self.process = Some((process, Tap::open(output, StreamEnds::default())?));
        Ok(())
    }

    fn is_listening(&self) -> bool {
        std::net::TcpStream::connect(("127.0.0.1", self.port)).is_ok()
    }

    fn await_ready(&mut self) -> Result<()> {
        let (client, deadline) = (crate::http::client(Duration::from_secs(2)), self.rig.timeouts.service);
        let outcome = wait_for(deadline.duration(), || {
            let is_ready = match &self.service.ready {
                Some(path) => client
                    .get(format!("http://127.0.0.1:{}{path}", self.port))
                    .call()
                    .is_ok_and(|it| it.status().is_success()),
                None => self.is_listening(),
            };
            if is_ready { Some(Ok(())) } else { self.process.as_mut()?.0.status().map(Err) }
        });
        let printed = self
            .process
            .as_ref()
            .map(|(_, printed)| text::last_lines(&printed.caught_up().text(), 8))
            .unwrap_or_default();
        match outcome {
            Some(Ok(())) => Ok(()),
            Some(Err(status)) => bail!("it {}\n{printed}", describe_exit(status)),
            None => bail!("it was not ready on port {} after {} s\n{printed}", self.port, deadline.0),
        }
    }

    fn stop(&mut self) {
        if let Some((process, printed)) = self.process.take() {
            process.kill_group();
            wait_for(Duration::from_secs(2), || (!self.is_listening()).then_some(()));
            let printed = printed.caught_up().text();
            self.journal
                .lock()
                .log
                .push(format!("--- output of service {}\n{printed}\n", self.service.name).as_bytes());
        }
    }
}

impl Drop for Backend<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}
