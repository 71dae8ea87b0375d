//! What a probed copy has looked for.

use std::collections::BTreeSet;

use super::{Taken, Trace};
use crate::protocol::clue::{Clue, Comparison, HookKey, How};
use crate::protocol::event::Event;
use crate::protocol::inside::InsideEvent;
use crate::{pattern, pick};

impl Taken {
    pub fn clues(&self) -> impl Iterator<Item = &Clue> + Clone {
        self.events().filter_map(pick!(Event::Inside(InsideEvent::Clue(clue)) => clue))
    }
}

impl Comparison {
    /// Otherwise the text is an event's type, or looks like one.
    pub fn is_of_an_input(&self) -> bool {
        pattern!(r"(?i)lab-sample|mock-\d|labmock|the one word OK|^echo$").is_match(&self.seen)
    }
}

impl Trace {
    pub fn clues(&self) -> impl Iterator<Item = &Clue> + Clone {
        self.taken().iter().flat_map(Taken::clues)
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> + Clone {
        self.clues().filter_map(pick!(Clue::Compared(comparison) => comparison))
    }

    /// Those of an event's type, if the plugin has waited for no type that came.
    pub fn vain_waits(&self) -> Vec<&Comparison> {
        let kinds: BTreeSet<_> = self.events().filter_map(pick!(Event::Host { kind, .. } => kind)).collect();
        let waits: Vec<_> = self.comparisons().filter(|comparison| kinds.contains(&comparison.seen)).collect();
        let has_come = |wait: &&Comparison| {
            !matches!(wait.how, How::Equals | How::Among) || wait.wanted.iter().any(|kind| kinds.contains(kind))
        };
        if waits.iter().any(has_come) { Vec::new() } else { waits }
    }

    /// Those that a hook has read in vain, without ever falling back on the key that is sent.
    pub fn keys_without_fallback(&self) -> impl Iterator<Item = &HookKey> {
        let has_fallback =
            |key: &HookKey| self.clues().any(|clue| matches!(clue, Clue::AkinKeyRead(other) if other == key));
        self.clues().filter_map(pick!(Clue::AbsentKey { key, .. } => key)).filter(move |key| !has_fallback(key))
    }
}
