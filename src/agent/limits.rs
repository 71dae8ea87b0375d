//! How much of each kind of event a program is told of.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use crate::protocol::event::{Event, Flow};
use crate::protocol::inside::InsideEvent;
use crate::protocol::paths;

const MEGABYTE: usize = 1 << 20;
/// What has been told of once, such as a file that changed, can be told of again under this many times the limit.
const REPEAT_FACTOR: usize = 10;
/// A scenario's step, and a vendor's encounter, each have the whole limit of these.
const BULKY: [Flow; 4] = [Flow::HostEvents, Flow::Requests, Flow::Receipts, Flow::FakeCalls];

/// On a steady rig each action has the whole limit of these, so that a flood early on hides nothing later.
const CHATTY: [Flow; 4] = [Flow::Output, Flow::Toasts, Flow::Deeds, Flow::Timers];

#[derive(Default)]
pub struct Limits {
    /// The count and the bytes.
    spent: HashMap<Flow, (usize, usize)>,
    repeats: HashMap<Flow, usize>,
    overflowed: HashSet<Flow>,
    /// Digests of the events that were told in the whole program, and in the latest action or tool call.
    known: HashSet<u64>,
    recent: HashSet<u64>,
    hasher: RandomState,
}

/// The count and the bytes.
fn most(flow: Flow) -> (usize, usize) {
    match flow {
        Flow::Errors(_) | Flow::Output | Flow::Toasts | Flow::Programs { .. } | Flow::DeadScripts => {
            (200, 8 * MEGABYTE)
        }
        Flow::HostEvents => (50_000, 2 * MEGABYTE),
        Flow::Requests => (1000, 32 * MEGABYTE),
        Flow::Contents => (4000, 32 * MEGABYTE),
        Flow::Receipts | Flow::FakeCalls => (1000, 5 * MEGABYTE),
        Flow::Hooks | Flow::Timers | Flow::Terminal | Flow::Clues => (20_000, 16 * MEGABYTE),
        Flow::Deeds | Flow::Files(_) | Flow::Other => (4000, 16 * MEGABYTE),
        Flow::Inside | Flow::MissingScripts | Flow::Dials => (2000, 16 * MEGABYTE),
    }
}

/// With whether it tells of a fact, which one action need not tell twice. `None` for what the lab itself bounds.
fn flow_of(event: &Event) -> Option<(Flow, bool)> {
    Some(match event {
        Event::Error(error) => (Flow::Errors(error.kind), true),
        Event::Printed(_) => (Flow::Output, true),
        Event::Host { .. } | Event::Asked { .. } => (Flow::HostEvents, false),
        Event::Toast(_) => (Flow::Toasts, false),
        Event::HookEntered(_) | Event::HookLeft(_) | Event::Inside(InsideEvent::Stuck { .. }) => (Flow::Hooks, false),
        Event::TimerSet(_) | Event::TimerCleared(_) => (Flow::Timers, false),
        Event::Inside(InsideEvent::Deed(_)) => (Flow::Deeds, true),
        Event::Inside(InsideEvent::Clue(_)) => (Flow::Clues, true),
        Event::Inside(InsideEvent::Covered { .. }) => (Flow::Other, false),
        Event::Inside(_) => (Flow::Inside, true),
        Event::Terminal(_) => (Flow::Terminal, false),
        Event::Ran(program) if program.missing_script.is_some() => (Flow::MissingScripts, true),
        Event::Ran(program) if program.env.is_some() => (Flow::Other, true),
        Event::Ran(program) => (Flow::Programs { is_host: program.is_host }, true),
        Event::ScriptDied(_) => (Flow::DeadScripts, true),
        Event::FakeRan(_) => (Flow::FakeCalls, false),
        Event::Dialled(_) | Event::DialledInVain(_) => (Flow::Dials, true),
        Event::Received(_) => (Flow::Receipts, false),
        Event::Content { .. } | Event::Envelope(_) => (Flow::Contents, false),
        Event::File { written, .. } => {
            let root = paths::WATCHED.iter().position(|root| Path::new(written).starts_with(root));
            (Flow::Files(root.unwrap_or(paths::WATCHED.len())), true)
        }
        Event::Marker { .. }
        | Event::ShellVariables(_)
        | Event::Handler(_)
        | Event::Exited(_)
        | Event::Flooded { .. } => (Flow::Other, true),
        Event::Listening(_)
        | Event::Crashed(_)
        | Event::Request(_)
        | Event::Answered { .. }
        | Event::Called { .. }
        | Event::CallEnded { .. }
        | Event::NotOffered { .. }
        | Event::Skipped { .. }
        | Event::VendorAsked(_)
        | Event::Unwatched(_)
        | Event::Overflowed(_) => return None,
    })
}

impl Limits {
    /// Whether the event is news. The error names the limit that it is past.
    pub fn admit(&mut self, event: &Event) -> Result<bool, Flow> {
        let Some((flow, is_fact)) = flow_of(event) else { return Ok(true) };
        if !is_fact && self.overflowed.contains(&flow) {
            return Err(flow);
        }
        let json = serde_json::to_vec(event).expect("plain data serialises");
        let digest = self.hasher.hash_one(&json);
        if is_fact && self.known.contains(&digest) {
            let repeats = self.repeats.entry(flow).or_default();
            let is_news = *repeats < REPEAT_FACTOR * most(flow).0 && self.recent.insert(digest);
            *repeats += usize::from(is_news);
            return Ok(is_news);
        }
        if !self.spend(flow, json.len()) {
            return Err(flow);
        }
        if is_fact {
            self.known.insert(digest);
            self.recent.insert(digest);
        }
        Ok(true)
    }

    pub fn spend(&mut self, flow: Flow, more_bytes: usize) -> bool {
        let ((count, bytes), (most_count, most_bytes)) = (self.spent.entry(flow).or_default(), most(flow));
        let has_room = *count < most_count && *bytes <= most_bytes;
        if has_room {
            (*count, *bytes) = (*count + 1, *bytes + more_bytes);
        }
        has_room
    }

    pub fn has_overflowed(&self, flow: Flow) -> bool {
        self.overflowed.contains(&flow)
    }

    pub fn note_overflow(&mut self, flow: Flow) {
        self.overflowed.insert(flow);
    }

    pub fn forget_recent(&mut self) {
        self.recent.clear();
    }

    pub fn renew_bulky(&mut self) {
        self.renew(BULKY);
    }

    pub fn renew_chatty(&mut self) {
        self.renew(CHATTY);
    }

    fn renew(&mut self, flows: [Flow; 4]) {
        for flow in flows {
            self.repeats.remove(&flow);
            self.spent.remove(&flow);
            self.overflowed.remove(&flow);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::event::FileChange;

    #[test]
    fn what_happens_over_and_over_hides_nothing_new() {
        let changed = |path: String| Event::File { written: path, change: FileChange::Changed, is_folder: false };
        let mut limits = Limits::default();
        for number in 0..5000 {
            let _ = limits.admit(&changed(format!("{}/{number}", paths::TMP)));
            limits.forget_recent();
            assert_eq!([(); 2].map(|()| limits.admit(&changed(format!("{}/log", paths::HOME)))), [Ok(true), Ok(false)]);
        }
        assert!(limits.admit(&changed(format!("{}/more", paths::TMP))).is_err());
        assert_eq!(limits.admit(&changed(format!("{}/.bashrc", paths::HOME))), Ok(true));
    }
}
