//! Keeps the lanes busy with the trials that the judge asks for, until it asks for none.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use indexmap::IndexMap;

use super::announcer::Announcer;
use super::lane::{Lane, Switch};
use super::progress::{Progress, Task};
use super::reuse;
use super::supplier::SandboxSupplier;
use crate::host::HostVersion;
use crate::judge::{Finished, Judge, Standing};
use crate::plan::Planned;
use crate::plan::selection::Unit;
use crate::protocol::observation::Observation;

pub struct Lanes {
    workers: Vec<Worker>,
    /// Each with the index of its worker.
    observations: Receiver<(usize, Result<Observation>)>,
}

struct Worker {
    trials: Sender<Planned>,
    switch: Arc<Switch>,
    host: Option<HostVersion>,
    running: Option<(Planned, Instant, Task)>,
}

impl Lanes {
    pub fn start<'s>(
        scope: &'s Scope<'s, '_>,
        supplier: &'s SandboxSupplier<'s>,
        count: usize,
        first_host: Option<&'s HostVersion>,
        fresh_since: SystemTime,
    ) -> Lanes {
        let (observed, observations) = mpsc::channel();
        let worker = |index: usize| {
            let ((trials, queue), switch, observed) =
                (mpsc::channel::<Planned>(), Arc::<Switch>::default(), observed.clone());
            let own_switch = switch.clone();
            scope.spawn(move || {
                let mut lane = Lane::new(supplier, &own_switch);
                // Every run has a plugin and a control. More lanes start when there is work for them.
                let mut failure = first_host.filter(|_| index < 2).and_then(|host| lane.open_for(host).err());
                for planned in queue {
                    let early = failure.take().filter(|_| Some(&planned.trial.host) == first_host);
                    let observe = || reuse::observe(&mut lane, supplier, &planned, fresh_since);
                    let _ = observed.send((index, early.map_or_else(observe, Err)));
                }
                let _ = lane.release();
            });
            Worker { trials, switch, host: first_host.cloned(), running: None }
        };
        Lanes { workers: (0..count).map(worker).collect(), observations }
    }

    pub fn run(
        &mut self,
        judge: &mut Judge,
        work: &[(HostVersion, Vec<Unit>)],
        started: Instant,
        run_dir: &Path,
        progress: &Progress,
        announcer: &mut Announcer,
    ) -> Result<()> {
        // Why a host cannot be had. Its remaining trials end the same way without another try.
        let mut unavailable: HashMap<HostVersion, String> = HashMap::new();
        loop {
            crate::interrupt::check()?;
            let Standing { wanted: mut waiting, found } = judge.standing(work);
            if waiting.is_empty() {
                return Ok(());
            }
            announcer.announce(found);
            waiting.retain(|key, _| {
                self.workers.iter().flat_map(|it| &it.running).all(|(planned, ..)| planned.key != *key)
            });
            let doomed = waiting.values().find_map(|it| Some((it.clone(), unavailable.get(&it.trial.host)?.clone())));
            let (planned, since, outcome) = match doomed {
                Some((planned, cause)) => (planned, Instant::now(), Err(cause)),
                None => {
                    self.assign(waiting, progress)?;
                    let (index, outcome) = self.observations.recv()?;
                    let (planned, since, task) = self.workers[index].running.take().expect("it was running");
                    task.end();
                    (planned, since, outcome.map_err(|error| crate::text::mask_credentials(&format!("{error:#}"))))
                }
            };
            let mut seen = outcome.unwrap_or_else(|cause| {
                let cause = unavailable.entry(planned.trial.host.clone()).or_insert(cause);
                Observation { not_started: Some(cause.clone()), ..Observation::default() }
            });
            let log = keep_log(&planned, &mut seen, run_dir)?;
            let (start_ms, duration_ms) = ((since - started).as_millis() as u64, since.elapsed().as_millis() as u64);
            judge.accept(Finished { planned, seen, start_ms, duration_ms, log });
        }
    }

    fn assign(&mut self, mut waiting: IndexMap<String, Planned>, progress: &Progress) -> Result<()> {
        for worker in self.workers.iter_mut().filter(|it| it.running.is_none()) {
            // Changing the host costs a sandbox start.
            let position = waiting.values().position(|it| Some(&it.trial.host) == worker.host.as_ref()).unwrap_or(0);
            let Some((_, planned)) = waiting.shift_remove_index(position) else { break };
            worker.trials.send(planned.clone())?;
            worker.host = Some(planned.trial.host.clone());
            let task = progress.begin(format!("{} on {}", planned.label, planned.trial.host));
            worker.running = Some((planned, Instant::now(), task));
        }
        Ok(())
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        self.workers.iter().filter(|it| it.running.is_some()).for_each(|it| it.switch.turn_off());
    }
}

/// Writes the log and the receipts, and leaves only the log's tail in memory.
fn keep_log(planned: &Planned, seen: &mut Observation, run_dir: &Path) -> Result<String> {
    let label = crate::pattern!("[^A-Za-z0-9.]+").replace_all(&planned.label, "-");
    let stem = format!("logs/{}-{label:.80}-{}", planned.trial.host, &planned.key[..6]);
    std::fs::create_dir_all(run_dir.join("logs"))?;
    std::fs::write(
        run_dir.join(format!("{stem}.log")),
        format!("{}{}", seen.log, seen.not_started.as_deref().unwrap_or_default()),
    )?;
    if !planned.trial.services.is_empty() && !seen.steps.is_empty() {
        let receipts: Vec<_> = seen.steps.iter_mut().map(|step| std::mem::take(&mut step.receipts)).collect();
        std::fs::write(run_dir.join(format!("{stem}.receipts.json")), serde_json::to_vec_pretty(&receipts)?)?;
    }
    seen.log = crate::text::last_lines(&seen.log, 30);
    if tracing::enabled!(tracing::Level::DEBUG) {
        std::fs::write(
            run_dir.join(format!("{stem}.observation.json")),
            serde_json::to_vec(&(&planned.label, &planned.trial, &seen))?,
        )?;
    }
    Ok(format!("{stem}.log"))
}
