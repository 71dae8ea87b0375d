//! What the steps share: the open project, its first session, and a way to prompt.

use std::collections::BTreeMap;

use crate::programs::conversation::{Conversation, Session, Tried, response};
use crate::protocol::action::{Line, Speaker, Turn};

use crate::protocol::look::{Look, Response, TurnEnd};
use crate::protocol::registered::Agent;
use crate::protocol::rig::PluginEntry;
use crate::trace::motive::StepKind;

pub struct ExerciseStep {
    pub kind: StepKind,
    pub is_noticed: fn(&mut Exercise) -> bool,
    /// The trace has whatever went wrong. Unless that was fatal, the next step can be taken.
    pub run: fn(&mut Exercise) -> Tried<()>,
}

/// Hooks, of either generation, by what they see.
pub mod hooks {
    pub const EVENTS: &str = r"^event$|\.idle$";
    pub const TOOL_CALLS: &str = r"^tool\.execute\.|^permission\.";
    pub const MESSAGES: &str = r"^chat\.message$|messages\.transform$|^session\.(prompt|context|http\.request)$";
    pub const SYSTEM: &str = r"system\.transform$";
    pub const REQUESTS: &str = r"^(chat|experimental\.(chat|text))\.|^session\.(context|model\.request|http\.)";
    pub const RESPONSES: &str = r"^session\.(retry|http\.response)$";
    pub const COMPACTION: &str = "compact";
}

pub struct Exercise<'e, 'a> {
    pub lab: &'e mut Conversation<'a>,
    /// That of the first prompt.
    pub first_session: Option<Session>,
    /// Whether that can be used again.
    pub is_session_idle: bool,
    /// The sessions in which a command of the plugin's was run, by id.
    pub command_sessions: BTreeMap<String, usize>,
    /// The first that a further step prompted in.
    pub other_session: Option<usize>,
}

impl<'e, 'a> Exercise<'e, 'a> {
    pub fn new(lab: &'e mut Conversation<'a>) -> Self {
        Exercise {
            lab,
            first_session: None,
            is_session_idle: false,
            command_sessions: BTreeMap::new(),
            other_session: None,
        }
    }

    pub fn plugins(&self) -> impl Iterator<Item = &'a PluginEntry> + use<'a> {
        self.lab.rig.projects[self.lab.project].plugins()
    }

    pub fn has_hook(&self, patterns: &[&str]) -> bool {
        self.lab.trace.inside.has_hook(patterns)
    }

    /// That of the first prompt. The model leaves the request of a session that never stops open, so that one is busy
    /// for good.
    pub fn reusable_session(&self) -> Option<Session> {
        self.first_session.clone().filter(|session| self.is_session_idle && !self.lab.flooded.contains(&session.id))
    }

    /// That of the first prompt, or a new one if that has broken.
    pub fn main_session(&mut self) -> Tried<Session> {
        self.reusable_session().map_or_else(|| self.new_session(), Ok)
    }

    pub fn new_session(&mut self) -> Tried<Session> {
        self.lab.new_session(true, Speaker::default())
    }

    pub fn agents(&mut self) -> Tried<Vec<Agent>> {
        response!(self.lab.look(Look::Agents), Agents)
    }

    pub fn prompt(&mut self, session: &Session, text: &str, replies: impl Into<Vec<Line>>) -> Tried<()> {
        self.play(Turn::prompt(session.number, text, replies)).map(drop)
    }

    pub fn play(&mut self, turn: Turn) -> Tried<TurnEnd> {
        let session = turn.session;
        let (attempt, response) = self.lab.act(turn);
        let end = if let Response::Turn(end) = response { end } else { TurnEnd::default() };
        if self.first_session.as_ref().is_some_and(|first| first.number == session) {
            self.is_session_idle = !end.is_interrupted && attempt.ending.is_done();
        } else {
            self.other_session.get_or_insert(session);
        }
        if attempt.ending.is_done() { Ok(end) } else { Err(attempt) }
    }
}
