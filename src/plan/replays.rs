//! Plans the trials that take a plugin through a script.

use super::{Planned, Planner, Setup, planned};
use crate::behaviour::script::{Part, Script};
use crate::programs::Replay;
use crate::programs::trial::{Steps, Trial, Visit, Work};
use crate::protocol::rig::PluginEntry;
use crate::trace::motive::Depth;

/// One version of one plugin on one host. With no plugin, it is the control.
#[derive(Clone)]
pub struct Side<'a> {
    pub server: Setup<'a>,
    pub terminal: Option<PluginEntry>,
    /// The version that takes its place at the script's restart.
    pub upgrade: Option<PluginEntry>,
}

impl<'a> Side<'a> {
    pub fn control(&self) -> Side<'a> {
        Side { server: self.server.with(Vec::new()), terminal: None, upgrade: None }
    }
}

impl Planner<'_> {
    /// `number` counts the runs of one side from 1, and is the seed.
    pub fn replay(&self, side: &Side, script: &Script, number: u32) -> Planned {
        let probed = |entry: &PluginEntry| PluginEntry { probed: true, ..entry.clone() };
        let (depth, place) = match script.part {
            Part::Server => (Depth::Full, ""),
            Part::Vendor | Part::VendorWithCatalogue => (Depth::Arrangement, " with its vendor"),
            Part::Search => (Depth::Arrangement, " on what the search found"),
            Part::Terminal => (Depth::Load, " in the terminal"),
        };
        let visit = Visit { recorded: true, steps: Steps::Noticed, ..side.server.probed().visit(depth) };
        let terminal: Vec<_> = side.terminal.iter().filter(|_| script.part == Part::Terminal).map(probed).collect();
        let name = side.server.with(Vec::from_iter(side.server.plugins.iter().chain(&terminal).next().cloned())).name();
        let replay = Replay { script: script.clone(), seed: number, upgrade: side.upgrade.as_ref().map(probed) };
        let what = if replay.upgrade.is_some() { "upgraded" } else { "recorded" };
        let trial = Trial {
            terminal,
            work: Work::Replay(replay),
            timeouts: self.manifest.timeouts,
            ..self.trial(&side.server, true, vec![visit])
        };
        let again = if number > 1 { format!(", try {number}") } else { String::new() };
        planned(format!("{name} {what}{place}{again}"), trial)
    }
}
