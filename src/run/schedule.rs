//! Keeps the lanes busy with the trials that the judge asks for, until it asks for none.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;

use super::lane::{Lane, Switch};
use super::progress::{Progress, Task};
use super::reuse;
use super::supplier::SandboxSupplier;
use super::watching::Priorities;
use crate::host::HostVersion;
use crate::judge::{Finished, Judge, Row, Standing};
use crate::plan::Planned;
use crate::plan::selection::Unit;
use crate::protocol::rig::Rig;
use crate::trace::Trace;

pub struct Lanes {
    workers: Vec<Worker>,
    /// Each with the index of its worker.
    traces: Receiver<(usize, Result<Trace>)>,
    /// Set under `--watch`, which also says what each trial seems to show as soon as it ends.
    pub priorities: Option<Priorities>,
}

struct Worker {
    jobs: Sender<Job>,
    switch: Arc<Switch>,
    host: Option<HostVersion>,
    running: Option<(Planned, Instant, Task)>,
    /// That of the host which it may still have running.
    warm: Option<Rig>,
}

impl Worker {
    /// That of a host which waits for its first trial.
    fn started_ahead(&self) -> Option<&Rig> {
        self.warm.as_ref().filter(|warm| !warm.stays_warm)
    }
}

enum Job {
    Run(Planned),
    /// Start the host for it.
    WarmUp(Planned),
}

impl Lanes {
    pub fn start<'s>(
        scope: &'s Scope<'s, '_>,
        supplier: &'s SandboxSupplier<'s>,
        count: usize,
        first_host: Option<&'s HostVersion>,
        fresh_since: SystemTime,
    ) -> Lanes {
        let (observed, traces) = mpsc::channel();
        let worker = |index: usize| {
            let ((jobs, queue), switch, observed) = (mpsc::channel(), Arc::<Switch>::default(), observed.clone());
            let own_switch = switch.clone();
            scope.spawn(move || {
                let mut lane = Lane::new(supplier, &own_switch);
                // Every run has a plugin and a control. More lanes start when there is work for them.
                let mut failure = first_host.filter(|_| index < 2).and_then(|host| lane.open_for(host).err());
                for job in queue {
                    let planned = match job {
                        Job::Run(planned) => planned,
                        Job::WarmUp(planned) => {
                            lane.warm_up(&planned.trial);
                            continue;
                        }
                    };
                    let early = failure.take().filter(|_| Some(&planned.trial.host) == first_host);
                    let observe = || reuse::observe(&mut lane, supplier, &planned, fresh_since);
                    let _ = observed.send((index, early.map_or_else(observe, Err)));
                }
                let _ = lane.release();
            });
            Worker { jobs, switch, host: first_host.cloned(), running: None, warm: None }
        };
        Lanes { workers: (0..count).map(worker).collect(), traces, priorities: None }
    }

    pub fn run(
        &mut self,
        judge: &mut Judge,
        work: &[(HostVersion, Vec<Unit>)],
        started: Instant,
        run_dir: &Path,
        progress: &Progress,
        announce: &mut dyn FnMut(Vec<Row>),
    ) -> Result<()> {
        // Why a host cannot be had. Its remaining trials end the same way without another try.
        let mut unavailable: HashMap<HostVersion, String> = HashMap::new();
        loop {
            crate::interrupt::check()?;
            let Standing { wanted: mut waiting, possible, found } = judge.standing(work);
            if waiting.is_empty() {
                return Ok(());
            }
            announce(found);
            waiting.retain(|key, _| {
                self.workers.iter().flat_map(|it| &it.running).all(|(planned, ..)| planned.key != *key)
            });
            if let Some(priorities) = &self.priorities {
                waiting.sort_by_cached_key(|_, planned| priorities.rank(planned));
            }
            let doomed = waiting.values().find_map(|it| Some((it.clone(), unavailable.get(&it.trial.host)?.clone())));
            let (planned, since, outcome) = match doomed {
                Some((planned, cause)) => (planned, Instant::now(), Err(cause)),
                None => {
                    self.assign(waiting, progress)?;
                    possible
                        .into_iter()
                        .filter(|planned| !unavailable.contains_key(&planned.trial.host))
                        .try_for_each(|planned| self.warm_up(planned))?;
                    let (index, outcome) = self.traces.recv()?;
                    let (planned, since, task) = self.workers[index].running.take().expect("it was running");
                    task.end();
                    (planned, since, outcome.map_err(|error| crate::text::mask_credentials(&format!("{error:#}"))))
                }
            };
            let mut seen = outcome.unwrap_or_else(|cause| {
                let cause = unavailable.entry(planned.trial.host.clone()).or_insert(cause);
                Trace::not_started_because(cause.clone())
            });
            let log = keep_log(&planned, &mut seen, run_dir)?;
            let (start_ms, duration_ms) = ((since - started).as_millis() as u64, since.elapsed().as_millis() as u64);
            let finished = Finished { planned, seen, start_ms, duration_ms, log };
            if let Some(impression) = self.priorities.as_ref().and_then(|_| judge.first_look(&finished)) {
                progress.say(&format!("> first look: {} {impression}", finished.planned.subject()));
            }
            judge.accept(finished);
        }
    }

    fn assign(&mut self, mut waiting: IndexMap<String, Planned>, progress: &Progress) -> Result<()> {
        // Those with a host running choose first.
        for worker in self
            .workers
            .iter_mut()
            .filter(|worker| worker.running.is_none())
            .sorted_by_key(|worker| worker.warm.is_none())
        {
            let on_warm_host = worker
                .warm
                .as_ref()
                .and_then(|warm| waiting.values().position(|planned| warm.can_hand_over_to(&planned.trial.rig())));
            // Another version costs a sandbox start.
            let of_same_version =
                || waiting.values().position(|planned| Some(&planned.trial.host) == worker.host.as_ref());
            let is_urgent =
                self.priorities.iter().zip(waiting.values()).any(|(priorities, first)| priorities.is_urgent(first));
            let cheapest = on_warm_host.or_else(of_same_version).filter(|_| !is_urgent);
            let Some((_, planned)) = waiting.shift_remove_index(cheapest.unwrap_or(0)) else {
                break;
            };
            worker.jobs.send(Job::Run(planned.clone()))?;
            (worker.host, worker.warm) =
                (Some(planned.trial.host.clone()), Some(planned.trial.rig()).filter(|rig| rig.stays_warm));
            let task = progress.begin(format!("{} on {}", planned.label, planned.trial.host));
            worker.running = Some((planned, Instant::now(), task));
        }
        Ok(())
    }

    /// Has one idle sandbox start the host of a trial that may come, while the first pass still runs.
    fn warm_up(&mut self, planned: Planned) -> Result<()> {
        let rig = planned.trial.rig();
        let is_begun = self.workers.iter().filter_map(Worker::started_ahead).any(|ahead| ahead.tuned == rig.tuned);
        let idle = self.workers.iter_mut().find(|worker| worker.running.is_none() && worker.warm.is_none());
        if let Some(worker) = idle.filter(|_| !is_begun && rig.can_share_host()) {
            (worker.host, worker.warm) = (Some(rig.host.clone()), Some(rig));
            worker.jobs.send(Job::WarmUp(planned))?;
        }
        Ok(())
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        // A host that is still starting is not worth the wait.
        let is_busy = |worker: &&Worker| worker.running.is_some() || worker.started_ahead().is_some();
        self.workers.iter().filter(is_busy).for_each(|worker| worker.switch.turn_off());
    }
}

/// Writes the log and the receipts, and leaves only the log's tail in memory.
fn keep_log(planned: &Planned, seen: &mut Trace, run_dir: &Path) -> Result<String> {
    let label = crate::pattern!("[^A-Za-z0-9.]+").replace_all(&planned.label, "-");
    let stem = format!("logs/{}-{label:.80}-{}", planned.trial.host, &planned.key[..6]);
    std::fs::create_dir_all(run_dir.join("logs"))?;
    std::fs::write(
        run_dir.join(format!("{stem}.log")),
        format!("{}{}", seen.story().log, seen.not_started().map_or("", String::as_str)),
    )?;
    if !planned.trial.services.is_empty() && seen.steps().next().is_some() {
        let receipts: Vec<_> = seen.steps().map(|step| &step.receipts).collect();
        std::fs::write(run_dir.join(format!("{stem}.receipts.json")), serde_json::to_vec_pretty(&receipts)?)?;
    }
    *seen.log_mut() = crate::text::last_lines(&seen.story().log, 30);
    if tracing::enabled!(tracing::Level::DEBUG) {
        std::fs::write(
            run_dir.join(format!("{stem}.trace.json")),
            serde_json::to_vec(&(&planned.label, &planned.trial, seen.story()))?,
        )?;
    }
    Ok(format!("{stem}.log"))
}
