//! What the steps share: the open project, the record of the visit, and a way to prompt.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use crate::agent::server::turn::{Line, Lingering, ScriptedCall, Session, Turn};
use crate::agent::server::{Host, HostResult, Project, Prompt, Speaker};
use crate::agent::surroundings::Surroundings;
use crate::protocol::observation::{Attempt, CallSeen, Ending, Stage, VisitSeen};
use crate::protocol::steps::{StepKind, TurnSeen};
use crate::protocol::trial::Visit;

pub struct ExerciseStep {
    pub kind: StepKind,
    /// Completes "… failed", and names the step in the timeline.
    pub what: &'static str,
    pub is_noticed: fn(&Exercise) -> bool,
    pub run: fn(&mut Exercise) -> Result<(), Halt>,
}

/// Why a step ended early.
#[derive(PartialEq)]
pub enum Halt {
    /// What went wrong is in the record, and the next step can be taken.
    Failed,
    HostLost,
}

/// Hooks, of either generation, by what they see.
pub mod hooks {
    pub const EVENTS: &str = r"^event$|\.idle$";
    pub const TOOL_CALLS: &str = r"^tool\.execute\.|^permission\.";
    pub const MESSAGES: &str = r"^chat\.message$|messages\.transform$|^session\.(prompt|context|http\.request)$";
    pub const REQUESTS: &str = r"^(chat|experimental\.(chat|text))\.|^session\.(context|model\.request|http\.)";
    pub const RESPONSES: &str = r"^session\.(retry|http\.response)$";
    pub const COMPACTION: &str = "compact";
}

pub struct Exercise<'a> {
    pub around: &'a Surroundings<'a>,
    pub host: &'a Host,
    pub project: &'a Project,
    pub visit: &'a Visit,
    pub seen: &'a mut VisitSeen,
    /// Whether the first prompt's session can be used again.
    pub is_session_idle: bool,
    /// Calls that were left running, each with its session and its index among the visit's calls.
    pub lingering: Vec<(Lingering, String, usize)>,
    /// By session: the command of the plugin's that was run in it.
    pub command_sessions: BTreeMap<String, String>,
    step: Option<&'static ExerciseStep>,
}

impl<'a> Exercise<'a> {
    pub fn new(
        around: &'a Surroundings,
        host: &'a Host,
        project: &'a Project,
        visit: &'a Visit,
        seen: &'a mut VisitSeen,
    ) -> Exercise<'a> {
        let (lingering, command_sessions) = Default::default();
        Exercise { around, host, project, visit, seen, is_session_idle: false, lingering, command_sessions, step: None }
    }

    pub fn take(&mut self, step: &'static ExerciseStep) -> Result<(), Halt> {
        self.step = Some(step);
        self.seen.steps.insert(step.kind);
        self.host.enter(Stage::Step(step.what.to_owned()));
        (step.run)(self)
    }

    /// Whether the plugin has a hook that one of these patterns matches.
    pub fn has_hook(&self, patterns: &[&str]) -> bool {
        self.host.catch_up();
        let wanted = regex::RegexSet::new(patterns).expect("valid patterns");
        self.host.journal.lock().seen.inside.hooks.keys().any(|hook| wanted.is_match(hook))
    }

    /// The model leaves the request of a session that never stops open, so that one is busy for good.
    pub fn can_reuse_session(&self) -> bool {
        self.is_session_idle && !self.host.model.is_flooded(Some(&self.seen.session))
    }

    /// That of the first prompt, or a new one if that has broken.
    pub fn main_session(&mut self) -> Result<Session<'a>, Halt> {
        if !self.can_reuse_session() {
            return self.new_session(Speaker::default());
        }
        Ok(Session::existing(self.host, self.project, self.seen.session.clone()))
    }

    /// With a title, which saves a request.
    pub fn new_session(&mut self, speaker: Speaker) -> Result<Session<'a>, Halt> {
        let created = Session::create(self.host, self.project, true, speaker);
        self.require(created)
    }

    /// Notes the failure of a request that a step cannot do without.
    pub fn require<T>(&mut self, outcome: HostResult<T>) -> Result<T, Halt> {
        outcome.map_err(|ending| {
            let ending = self.host.conclude::<()>(Err(ending));
            self.note("", Attempt { ending, ..Attempt::default() }).err().unwrap_or(Halt::Failed)
        })
    }

    pub fn harmless(&self, tool: &str, input: Value) -> ScriptedCall {
        ScriptedCall { tool: tool.to_owned(), input, harmless: true, patience: self.host.timeouts.turn.duration() }
    }

    pub fn prompt(
        &mut self,
        session: &Session,
        prompt: impl Into<Prompt>,
        script: impl Into<VecDeque<Line>>,
    ) -> Result<Turn, Halt> {
        self.play(session, &prompt.into(), &mut script.into())
    }

    /// Leaves in `script` the lines that the turn did not reach.
    pub fn play(&mut self, session: &Session, prompt: &Prompt, script: &mut VecDeque<Line>) -> Result<Turn, Halt> {
        let mut turn = session.turn(prompt, script, &mut || ());
        let step = self.step.map(|step| step.kind);
        self.seen.calls.extend(turn.calls.iter().map(|call| CallSeen { step, ..call.clone() }));
        if let Some(lingering) = turn.lingering.take() {
            self.lingering.push((lingering, session.id.clone(), self.seen.calls.len() - 1));
        }
        if session.id == self.seen.session {
            self.is_session_idle = !turn.interrupted && turn.attempt.ending.is_done();
        }
        self.note(&session.id, turn.attempt.clone()).map(|()| turn)
    }

    pub fn note(&mut self, session: &str, attempt: Attempt) -> Result<(), Halt> {
        let outcome = self.go_on_after(&attempt.ending);
        match self.step {
            None => self.seen.prompt = Some(attempt),
            Some(step) => self.seen.turns.push(TurnSeen {
                step: step.kind,
                what: step.what.to_owned(),
                session: session.to_owned(),
                attempt,
            }),
        }
        outcome
    }

    pub fn go_on_after(&self, ending: &Ending) -> Result<(), Halt> {
        match ending {
            Ending::Done => Ok(()),
            Ending::Failed(_) => Err(Halt::Failed),
            Ending::Hung(_) | Ending::Cut => Err(Halt::HostLost),
        }
    }
}
