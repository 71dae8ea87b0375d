//! The default program: it takes a host through some projects, and stops it.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::{afterwards, exercise, projects, shutdown};
use crate::protocol::JsonObject;
use crate::protocol::look::Look;
use crate::protocol::rig::{Entry, PluginEntry};
use crate::trace::motive::{Depth, Motive, Stage, StepKind};
pub use exercise::Steps;

/// One project opened on the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub entries: Vec<Entry>,
    /// More keys for `opencode.json`.
    pub settings: JsonObject,
    pub depth: Depth,
    pub steps: Steps,
    /// Load the plugins through the wrapper that records their hooks.
    pub recorded: bool,
    /// The project is the lived-in one.
    pub lived_in: bool,
    /// Open while the visit before it is still open.
    pub overlaps: bool,
}

impl Visit {
    /// Whether it takes as many turns as the plugin has tools.
    pub fn calls_own_tools(&self) -> bool {
        let takes_the_step = match &self.steps {
            Steps::Listed(kinds) => kinds.contains(&StepKind::OwnTools),
            Steps::Noticed => true,
            Steps::All => !self.entries.is_empty(),
        };
        self.depth == Depth::Full && takes_the_step
    }

    pub fn plugins(&self) -> impl Iterator<Item = &PluginEntry> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Plugin(plugin) => Some(&**plugin),
            Entry::Broken(_) => None,
        })
    }
}

pub fn run(visits: &[Visit], lab: &mut Conversation) {
    let mut first_session = None;
    if lab.start_host() && visit_all(visits, lab, &mut first_session) && lab.trace.crash.is_none() {
        shutdown::shut_down(lab);
        afterwards::run(visits[0].depth, first_session, lab);
    }
}

/// False when the host hangs or is gone. `first_session` becomes the number of the first prompt's.
fn visit_all(visits: &[Visit], lab: &mut Conversation, first_session: &mut Option<usize>) -> bool {
    let mut open = Vec::new();
    for (index, visit) in visits.iter().enumerate() {
        let counts_ports = visit.depth >= Depth::Load;
        lab.project = index;
        lab.begin(Motive::Opening, Stage::Setup);
        if counts_ports {
            let _ = lab.look(Look::Ports);
        }
        if projects::open(lab, visit.depth).is_err_and(|attempt| attempt.ending.is_fatal()) {
            return false;
        }
        if visit.depth > Depth::Load && lab.visit().is_open() && !lab.visit().has_failed_to_load() {
            let Ok(session) = exercise::run(visit.depth, &visit.steps, lab) else { return false };
            *first_session = first_session.or(session.filter(|_| index == 0));
        }
        lab.motive = Motive::Census;
        if counts_ports {
            if index == 0 {
                shutdown::count_children(lab);
            }
            let _ = lab.look(Look::Ports);
        }
        open.push(index);
        if visits.get(index + 1).is_some_and(|next| next.overlaps) {
            continue;
        }
        lab.motive = Motive::Closing;
        while let Some(project) = open.pop() {
            lab.project = project;
            if projects::close(lab).is_err_and(|attempt| attempt.ending.is_fatal()) {
                return false;
            }
            // V1's event about a failed import may have trailed the reply, but not the disposal.
            if lab.rig.host.facts().reports_failures_late && project == index && lab.visit().is_open() {
                let _ = lab.look(Look::Plugins);
            }
        }
    }
    true
}
