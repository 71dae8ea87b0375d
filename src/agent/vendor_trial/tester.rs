//! Does one thing as a user would, and records it with all that the vendor was asked meanwhile.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::agent::host::supplied::Supplied;
use crate::agent::logins::{self, Logins};
use crate::agent::made_up;
use crate::agent::processes::wait_for;
use crate::agent::server::turn::{Line, ScriptedCall, Session, Turn};
use crate::agent::server::{Host, HostResult, Project, Speaker};
use crate::agent::stand_in::{Outage, StandIn};
use crate::agent::visits;
use crate::protocol::observation::{Ending, ErrorKind, PluginState, Stage};
use crate::protocol::paths::SAMPLE_FILE;
use crate::protocol::trial::Trial;
use crate::protocol::vendor::{Action, Encounter, ReplyKind, Trouble, VendorSeen, Waiting};

/// For what a plugin does not await to reach the vendor, and for the reply to go wrong.
const QUIET: Duration = Duration::from_millis(120);
const LONGEST_AFTERMATH: Duration = Duration::from_secs(2);

/// The host hangs or is gone.
pub struct HostLost;

pub struct Tester<'a> {
    pub trial: &'a Trial,
    pub host: &'a Host,
    pub project: &'a Project,
    pub logins: &'static dyn Logins,
    pub supplied: Supplied,
    pub seen: VendorSeen,
    /// Every credential that has been stored.
    pub secrets: BTreeSet<String>,
    pub has_made_up: bool,
    stand_in: &'a StandIn,
    /// How many of the journal's sightings and errors belong to earlier encounters.
    told: (usize, usize),
}

impl<'a> Tester<'a> {
    pub fn new(trial: &'a Trial, host: &'a Host, project: &'a Project, stand_in: &'a StandIn) -> Tester<'a> {
        let (logins, secrets) = (logins::of(trial.host.generation()), made_up::secrets().into_iter().collect());
        let (supplied, seen) = Default::default();
        Tester { trial, host, project, logins, supplied, seen, secrets, has_made_up: false, stand_in, told: (0, 0) }
    }

    pub fn encounter(
        &mut self,
        action: Action,
        trouble: Option<Trouble>,
        act: impl FnOnce(&Self) -> HostResult<()>,
    ) -> Result<Encounter, HostLost> {
        let host = self.host;
        host.enter(Stage::Step(trouble.map_or(action.to_string(), |trouble| format!("{action}, after {trouble}"))));
        // Once V1 announces a retry of its own, the plugin has handed the error on, and the rest is only waiting.
        let (events, retries) = (host.events.clone(), host.events.retries.load(Ordering::Relaxed));
        let is_over = Box::new(move || events.retries.load(Ordering::Relaxed) > retries);
        self.stand_in.suffer(trouble.map(|trouble| Outage { trouble, is_over }));
        let (started, started_ms) = (Instant::now(), jiff::Timestamp::now().as_millisecond());
        let ending = host.conclude(act(self));
        let waiting = matches!(ending, Ending::Hung(_)).then(|| self.waiting(started, started_ms));
        let ended = Instant::now();
        wait_for(LONGEST_AFTERMATH, || {
            (self.stand_in.latest_request().unwrap_or(ended).max(ended).elapsed() > QUIET).then_some(())
        });
        self.stand_in.suffer(None);

        let exchanges = self.stand_in.take_exchanges();
        self.has_made_up |=
            exchanges.iter().any(|exchange| !matches!(exchange.reply, ReplyKind::Chat | ReplyKind::Trouble));
        let ending = if host.has_crashed(Duration::ZERO) { Ending::Cut } else { ending };
        host.catch_up();
        let record = host.journal.lock();
        let (sightings, errors) = (&record.seen.inside.errors, &record.seen.errors);
        let uncaught = errors[self.told.1..].iter().filter(|error| error.kind == ErrorKind::Uncaught);
        let encounter = Encounter {
            action,
            trouble,
            ending,
            exchanges,
            rests_on_made_up: self.has_made_up,
            waiting,
            sightings: sightings[self.told.0..].to_vec(),
            uncaught: uncaught.map(|error| error.cause.clone()).collect(),
        };
        self.told = (sightings.len(), errors.len());
        drop(record);
        self.seen.encounters.push(encounter.clone());
        let never_opened = waiting.is_some() && matches!(encounter.action, Action::Open | Action::ListModels { .. });
        if encounter.ending == Ending::Cut || never_opened { Err(HostLost) } else { Ok(encounter) }
    }

    /// Does it again under each kind of trouble, until one leaves it waiting.
    pub fn in_trouble(&mut self, action: &Action, act: impl Fn(&Self) -> HostResult<()>) -> Result<(), HostLost> {
        for trouble in Trouble::ALL {
            let encounter = self.encounter(action.clone(), Some(trouble), &act)?;
            if encounter.waiting.is_some() || encounter.exchanges.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn waiting(&self, started: Instant, started_ms: i64) -> Waiting {
        if self.stand_in.latest_request().is_some_and(|latest| latest.elapsed() < started.elapsed() / 2) {
            return Waiting::Retrying;
        }
        let now = jiff::Timestamp::now().as_millisecond();
        let has_timer = self.host.reports(|reports| {
            reports.timers.values().any(|timer| timer.set_at_ms >= started_ms && timer.due_ms() > now)
        });
        if has_timer { Waiting::OnTimer } else { Waiting::Silently }
    }

    pub fn open(&self) -> HostResult<()> {
        let seen = visits::open(self.host, self.project, &self.trial.visits[0]);
        let failure = seen.states.values().find_map(|state| match state {
            PluginState::Failed { error, .. } => Some(Ending::Failed(error.clone())),
            _ => None,
        });
        let ending = if seen.setup.is_done() { failure.unwrap_or_default() } else { seen.setup.clone() };
        let visits = &mut self.host.journal.lock().seen.visits;
        if visits.is_empty() {
            visits.push(seen);
        }
        as_outcome(ending)
    }

    /// So that the plugin starts with what has been stored and supplied since.
    pub fn close(&self) -> HostResult<()> {
        self.supplied.write().map_err(|error| Ending::Failed(error.to_string()))?;
        self.host.events.disposed.lock().unwrap().clear();
        // A cleanup that throws has its own check.
        match self.project.dialect.dispose(self.host, &self.project.api) {
            Err(ending) if ending.is_fatal() => Err(ending),
            _ => Ok(()),
        }
    }

    pub fn reopen(&self) -> HostResult<()> {
        self.close()?;
        self.project.dialect.open(&self.project.api.within(self.host.timeouts.setup.duration()))
    }

    /// A turn with one harmless call.
    pub fn prompt(&self, speaker: Speaker) -> HostResult<()> {
        let patience = self.project.api.deadline;
        let read =
            ScriptedCall { tool: "read".to_owned(), input: json!({ "path": SAMPLE_FILE }), harmless: true, patience };
        as_outcome(self.turn(speaker, read)?.attempt.ending)
    }

    pub fn turn(&self, speaker: Speaker, call: ScriptedCall) -> HostResult<Turn> {
        let session = Session::create(self.host, self.project, true, speaker)?;
        let turn = session.turn(&"Use the tool.".into(), &mut [Line::Calls(vec![call])].into(), &mut || ());
        if matches!(turn.attempt.ending, Ending::Hung(_)) {
            let _ = session.interrupt();
        }
        Ok(turn)
    }
}

pub fn as_outcome(ending: Ending) -> HostResult<()> {
    if ending.is_done() { Ok(()) } else { Err(ending) }
}
