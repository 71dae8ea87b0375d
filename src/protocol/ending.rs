//! How an action, or a tool call within one, ended.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Done,
    Failed(String),
    /// The deadline of this many milliseconds passed.
    Hung(u64),
    /// The host was gone.
    Cut,
}

impl Ending {
    pub fn is_done(&self) -> bool {
        *self == Ending::Done
    }

    pub fn error(&self) -> Option<&str> {
        if let Ending::Failed(error) = self { Some(error) } else { None }
    }

    pub fn as_result(&self) -> Result<(), Ending> {
        if self.is_done() { Ok(()) } else { Err(self.clone()) }
    }

    /// Whether the host cannot be used further.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Ending::Hung(_) | Ending::Cut)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub ending: Ending,
    /// The hook that was entered and never left.
    pub hook: Option<String>,
    /// Set when the lab stopped waiting.
    pub under_way: Option<Box<UnderWay>>,
}

/// What was still going on when the lab stopped waiting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnderWay {
    /// Of the plugin's timers that were set during the wait: when the last one is due. Negative if it has fired.
    pub timer_due_in_ms: Option<i64>,
    /// One of those timers repeats.
    pub has_interval: bool,
    /// The latest place outside that was dialled, and how long ago.
    pub dialled: Option<(String, u64)>,
    /// How long ago the vendor's stand-in was last asked.
    pub vendor_asked_ms_ago: Option<u64>,
    /// A program that was started during the wait still runs.
    pub has_programs: bool,
    /// A command has left its session in a turn.
    pub is_in_turn: bool,
}

impl From<Ending> for Attempt {
    fn from(ending: Ending) -> Attempt {
        Attempt { ending, ..Attempt::default() }
    }
}

impl Attempt {
    /// Where the host had tried to connect in the second half of a wait that never ended.
    pub fn dialling(&self) -> Option<&String> {
        let (Ending::Hung(waited_ms), Some(under_way)) = (&self.ending, &self.under_way) else { return None };
        under_way.dialled.as_ref().filter(|(_, ms_ago)| *ms_ago < waited_ms / 2).map(|(name, _)| name)
    }
}
