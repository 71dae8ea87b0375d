//! One sandbox that runs trials in turn. With one trial at a time, every process, write, lookup and port in it
//! has one owner.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::remote::{Left, Remote};
use super::supplier::SandboxSupplier;
use crate::host::HostVersion;
use crate::interrupt;
use crate::programs::trial::{ScenarioPlan, Trial};
use crate::programs::{self, Conversation, Sandbox};
use crate::protocol::action::Action;
use crate::protocol::rig::Rig;
use crate::sandbox::{Link, Lost};
use crate::trace::Trace;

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
    /// Of the conversation that is still open, with a host that may serve the next trial: its rig and its password.
    warm: Option<(Rig, String)>,
}

impl<'a> Lane<'a> {
    pub fn new(supplier: &'a SandboxSupplier<'a>, switch: &'a Switch) -> Lane<'a> {
        Lane { supplier, switch, open: None }
    }

    pub fn open_for(&mut self, host: &HostVersion) -> Result<()> {
        if self.open.as_ref().is_none_or(|open| open.host != *host) {
            self.release()?;
            let link = self.supplier.open(host)?;
            self.switch.wire(Some(link.process_id()))?;
            self.open = Some(Open { host: host.clone(), link, kept: BTreeSet::new(), warm: None });
        }
        Ok(())
    }

    /// Gives up a sound sandbox, which a later run may use.
    pub fn release(&mut self) -> Result<()> {
        if self.cool().is_err() {
            self.close()?;
        }
        self.switch.wire(None)?;
        self.open.take().into_iter().for_each(|open| self.supplier.release(&open.host, open.link));
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<()> {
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
    /// its trace.
    pub fn run(&mut self, trial: &Trial) -> Result<Trace> {
        let mut trouble = String::new();
        for _ in 0..2 {
            self.open_for(&trial.host)?;
            let program = |conversation: &mut Conversation, _: &str| {
                programs::run(trial, conversation);
                trial.scenario().cloned()
            };
            let error = match self.converse(trial, program) {
                Ok(trace) => return Ok(trace),
                Err(error) => error,
            };
            self.close()?;
            trouble = crate::text::mask_credentials(&format!("{error:#}"));
            if !error.is::<Lost>() {
                break;
            }
            trouble = format!("the sandbox was lost twice under one trial; LAB_MEMORY may be too low: {trouble}");
        }
        Ok(Trace::not_started_because(trouble))
    }

    /// Starts the host of a trial that may be asked for.
    pub fn warm_up(&mut self, trial: &Trial) {
        let rig = trial.rig();
        let started = self
            .begin(trial, &rig)
            .and_then(|(mut remote, password)| Ok((remote.act(0, &Action::StartHost)?, password)));
        match (started, &mut self.open) {
            (Ok((_, password)), Some(open)) => open.warm = Some((rig, password)),
            _ => drop(self.close()),
        }
    }

    /// `program` is given the server's password too. It gives the scenario that it took, whose secrets are masked.
    pub(super) fn converse(
        &mut self,
        trial: &Trial,
        program: impl FnOnce(&mut Conversation, &str) -> Option<ScenarioPlan>,
    ) -> Result<Trace> {
        let rig = trial.rig();
        let (mut remote, password) = self.begin(trial, &rig)?;
        let mut conversation = Conversation::new(&rig, &mut remote);
        let scenario = program(&mut conversation, &password);
        let trace = programs::seal(&conversation.end()?, &rig, scenario.as_ref(), &password);
        let left = remote.into_left();
        self.take_note(left, Some((rig.clone(), password)))?;
        Ok(trace)
    }

    /// On the warm host if that can be made clean, and else on none. Gives the server's password too.
    fn begin<'l>(&'l mut self, trial: &Trial, rig: &'l Rig) -> Result<(Remote<'l>, String)> {
        let (supplier, warm) = (self.supplier, self.open.as_ref().and_then(|open| open.warm.clone()));
        let mut password = warm.filter(|(warm, _)| warm.can_hand_over_to(rig)).map(|(_, password)| password);
        if password.is_some()
            && let Err(leftover) = Remote::new(self.furnish(trial)?, supplier, rig).reset()?
        {
            tracing::info!("the host is not used again: {}", crate::text::one_line(&leftover));
            password = None;
        }
        if password.is_none() {
            self.cool()?;
        }
        self.open.iter_mut().for_each(|open| open.warm = None);
        let mut remote = Remote::new(self.furnish(trial)?, supplier, rig);
        let password = password.map_or_else(|| remote.open(), Ok)?;
        Ok((remote, password))
    }

    /// Closes the conversation that was kept open, if there is one.
    fn cool(&mut self) -> Result<()> {
        let Some((link, (rig, _))) = self.open.as_mut().and_then(|open| Some((&mut open.link, open.warm.take()?)))
        else {
            return Ok(());
        };
        let mut remote = Remote::new(link, self.supplier, &rig);
        remote.close()?;
        let left = remote.into_left();
        self.take_note(left, None)
    }

    fn take_note(&mut self, left: Left, warm: Option<(Rig, String)>) -> Result<()> {
        match (left, &mut self.open) {
            (Left::Warm, Some(open)) => open.warm = warm,
            (Left::Cold { spoiled }, Some(open)) => open.kept.retain(|folder| !spoiled.contains(folder)),
            _ => self.close()?,
        }
        Ok(())
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
