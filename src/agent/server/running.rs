//! One running host: its process, what it reports, and how a request to it ended.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::events::Events;
use super::{Api, Dialect, Project, UNEXPLAINED, dialect};
use crate::agent::files;
use crate::agent::host::process::Process;
use crate::agent::host::reports::Reports;
use crate::agent::journal::Journal;
use crate::agent::model::Model;
use crate::agent::processes::{self, describe_exit};
use crate::protocol::ending::{Attempt, Ending, UnderWay};
use crate::protocol::event::Event;
use crate::protocol::rig::{PluginEntry, Rig, Timeouts};
use crate::protocol::{Variables, paths};

pub struct Host {
    pub journal: Journal,
    pub model: Arc<Model>,
    pub timeouts: Timeouts,
    pub events: Arc<Events>,
    pub(super) hurries: bool,
    /// How far the plugins' clock has been moved.
    pub(super) ahead_ms: AtomicU64,
    pub has_terminal: AtomicBool,
    /// Its end was the lab's doing, or has been noted.
    is_end_known: AtomicBool,
    reports: Arc<Mutex<Reports>>,
    process: Mutex<Process>,
    dialect: &'static dyn Dialect,
    api: Api,
}

/// The start of a wait.
#[derive(Clone, Copy)]
pub struct Began {
    pub at: Instant,
    /// On the plugins' clock.
    pub at_ms: i64,
    /// The id that the next process would have got.
    pub first_process: i32,
}

impl Host {
    /// The error says why the host did not start.
    pub fn boot(rig: &Rig, env: &Variables, journal: &Journal, model: Arc<Model>) -> Result<Host, String> {
        let probed = rig.plugins().filter(|plugin| plugin.probed).map(PluginEntry::package_folder);
        let reports = Arc::new(Mutex::new(Reports::from_now(probed.collect())));
        // V1 orders a session's messages by their time, so a clock that has been moved must not go back at a restart.
        let ahead_ms = journal.lock().skipped_ms;
        files::write(format!("{}/ahead-ms", paths::TRIAL), ahead_ms.to_string()).map_err(|error| error.to_string())?;
        let (process, url) = Process::start(env, &rig.start_folder(), journal, rig.timeouts.boot.duration())?;
        let (api, dialect) =
            (Api::new(url, &env["OPENCODE_SERVER_PASSWORD"], rig.timeouts.boot.duration()), dialect(rig));
        // First, because V1 tells of a failed import only in an event.
        let events = Events::follow(&api, dialect, journal.clone())
            .map_err(|ending| format!("it gave no event stream: {ending:?}"))?;

        let host = Host {
            journal: journal.clone(),
            model,
            timeouts: rig.timeouts,
            events,
            hurries: rig.hurries,
            ahead_ms: AtomicU64::new(ahead_ms),
            has_terminal: AtomicBool::new(false),
            is_end_known: AtomicBool::new(false),
            reports,
            process: Mutex::new(process),
            dialect,
            api,
        };
        host.take_over_model();
        Ok(host)
    }

    pub fn project(&self, folder: String) -> Project {
        Project { api: self.api.in_project(folder).within(self.timeouts.turn.duration()), dialect: self.dialect }
    }

    pub fn url(&self) -> &str {
        &self.api.url
    }

    pub fn port(&self) -> Option<u16> {
        self.api.port()
    }

    pub fn id(&self) -> i32 {
        self.process.lock().unwrap().child.id()
    }

    /// Brings the journal up to date with all that the host has written so far.
    pub fn catch_up(&self) {
        self.process.lock().unwrap().drain();
        self.reports.lock().unwrap().read(&self.journal);
    }

    pub fn reports<T>(&self, look: impl FnOnce(&mut Reports) -> T) -> T {
        self.catch_up();
        look(&mut self.reports.lock().unwrap())
    }

    /// After another host has ended. What that has reported is not this one's.
    pub fn resume(&self) {
        self.reports.lock().unwrap().skip_unread();
        self.take_over_model();
    }

    fn take_over_model(&self) {
        let (reports, journal) = (self.reports.clone(), self.journal.clone());
        *self.model.catch_up.lock().unwrap() = Box::new(move || reports.lock().unwrap().read(&journal));
    }

    pub fn begin(&self) -> Began {
        Began { at: Instant::now(), at_ms: self.now_ms(), first_process: processes::next_id() }
    }

    /// With the cause from the log, where the host's reply has none.
    pub fn explain(&self, mut ending: Ending) -> Ending {
        if ending == Ending::Cut && !self.has_ended(Duration::from_secs(2)) {
            ending = Ending::Failed("the host closed the connection".to_owned());
        }
        if let Ending::Failed(reply) = &mut ending
            && reply.starts_with(UNEXPLAINED)
        {
            // The record is written just after the reply.
            let cause = crate::waiting::wait_for(Duration::from_secs(1), || {
                self.catch_up();
                let record = self.journal.lock();
                let mut causes =
                    record.errors[record.errors_before_action..].iter().filter(|error| !error.cause.is_empty());
                let of_request = causes
                    .clone()
                    .rfind(|error| error.subject.contains("http.status=5") || error.subject.contains("ref=err_"));
                of_request.or(causes.next_back()).map(|error| error.cause.clone())
            });
            *reply = cause.unwrap_or(reply.clone());
        }
        ending
    }

    pub fn attempt(&self, ending: Ending, began: Began) -> Attempt {
        let under_way = matches!(ending, Ending::Hung(_)).then(|| self.under_way(began, processes::next_id()));
        Attempt { ending: self.explain(ending), hook: None, under_way }
    }

    /// The processes from `next_process` on are not of this wait.
    pub fn under_way(&self, began: Began, next_process: i32) -> Box<UnderWay> {
        let mut timers: Vec<_> = self.reports(|reports| reports.timers.values().copied().collect());
        timers.retain(|timer| timer.set_at_ms >= began.at_ms);
        let record = self.journal.lock();
        let ms_ago = |when: u64| record.clock_ms() - when;
        Box::new(UnderWay {
            timer_due_in_ms: timers.iter().map(|timer| timer.due_ms() - self.now_ms()).max(),
            has_interval: timers.iter().any(|timer| timer.repeats),
            dialled: record.latest_destination.clone().map(|(name, when)| (name, ms_ago(when))),
            vendor_asked_ms_ago: record.latest_vendor_request.map(ms_ago),
            has_programs: processes::any_alive(began.first_process..next_process),
            is_in_turn: false,
        })
    }

    /// Whether the process has ended, or does within `grace`. An end that the lab did not bring about is noted.
    pub fn has_ended(&self, grace: Duration) -> bool {
        let Some(status) = self.process.lock().unwrap().child.wait(grace) else { return false };
        self.catch_up();
        if !self.is_end_known.swap(true, Ordering::Relaxed) {
            self.journal.note(Event::Crashed(describe_exit(status)));
        }
        true
    }

    /// Asks the host to stop, as a user's terminal does.
    pub fn terminate(&self) -> Ending {
        self.is_end_known.store(true, Ordering::Relaxed);
        let (deadline, mut process) = (self.timeouts.cleanup.duration(), self.process.lock().unwrap());
        process.child.signal(Signal::SIGTERM);
        let status = process.child.wait(deadline);
        process.drain();
        let by_signal = |status| std::os::unix::process::ExitStatusExt::signal(&status);
        match status {
            None => Ending::Hung(deadline.as_millis() as u64),
            // V2 exits with 130; V1 does not handle the signal.
            Some(status)
                if matches!(status.code(), Some(0 | 130 | 143))
                    || by_signal(status) == Some(Signal::SIGTERM as i32) =>
            {
                Ending::Done
            }
            Some(status) => Ending::Failed(describe_exit(status)),
        }
    }

    pub fn signal(&self, signal: Signal) {
        self.process.lock().unwrap().child.signal(signal);
    }

    pub fn kill(&self) {
        self.is_end_known.store(true, Ordering::Relaxed);
        let mut process = self.process.lock().unwrap();
        process.child.signal(Signal::SIGKILL);
        process.child.wait(Duration::from_secs(5));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
        self.catch_up();
    }
}
