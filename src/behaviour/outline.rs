//! What a plugin does, so coarsely that the two generations of OpenCode can be compared in it. Their hooks, schemas and
//! built-in tools all differ, so no script means the same on both.

use std::collections::{BTreeMap, BTreeSet};

use super::EffectKind;
use crate::causes::{self, display};
use crate::protocol::deed::DeedKind;
use crate::protocol::registered::Kind;
use crate::trace::Trace;
use crate::write_area::as_written;

pub struct Outline {
    /// By kind and a loose form of the name: the name.
    deeds: BTreeMap<(EffectKind, String), String>,
    /// The lines that it adds to the system text.
    instructions: BTreeSet<String>,
    /// V2 lists such tools in the system text.
    has_code_mode_tools: bool,
}

/// Those of the plugin's that the control has not.
pub fn own_writes(study: &Trace, control: &Trace) -> Vec<String> {
    let paths = |trace: &Trace| trace.written_files().filter_map(|path| as_written(path)).collect::<Vec<_>>();
    let usual: BTreeSet<String> = paths(control).iter().map(|path| display::normalised(path)).collect();
    paths(study).into_iter().filter(|path| !usual.contains(&display::normalised(path))).collect()
}

impl Outline {
    /// From the exercise of the probed copy. `None` if that opened no project.
    pub fn of(study: &Trace, control: &Trace) -> Option<Outline> {
        let (visit, usual) = (study.visits.first()?, control.visits.first()?);
        let mut deeds: Vec<_> = visit.registered.tools.iter().map(|tool| (EffectKind::Tool, tool.id.clone())).collect();
        for kind in [Kind::Command, Kind::Agent, Kind::Skill, Kind::McpServer] {
            let own =
                visit.registered.names(kind).filter(|name| usual.registered.names(kind).all(|known| known != *name));
            deeds.extend(own.map(|name| (kind.into(), name.clone())));
        }
        deeds.extend(study.inside.providers.keys().map(|id| (EffectKind::Provider, id.clone())));
        deeds.extend(own_writes(study, control).iter().map(|path| (EffectKind::File, display::normalised(path))));
        deeds.extend(study.toasts().next().map(|_| (EffectKind::Toasts, String::new())));
        for deed in study.inside.deeds.iter().filter(|deed| !causes::is_made_up(&deed.subject)) {
            let first_word =
                deed.subject.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            match deed.kind {
                DeedKind::Spawn => deeds.push((EffectKind::Program, first_word.to_owned())),
                DeedKind::Dial => deeds.push((EffectKind::Dial, first_word.to_owned())),
                _ => {}
            }
        }
        let [mut instructions, hosts_own] = [visit, usual].map(|visit| {
            let first = visit.requests.iter().find(|request| !request.tools.is_empty());
            first.iter().flat_map(|request| request.system_lines()).map(str::to_owned).collect::<BTreeSet<_>>()
        });
        instructions.retain(|line| !hosts_own.contains(line) && !line.contains("ses_"));
        let loosely = |name: &str| name.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "");
        Some(Outline {
            deeds: deeds.into_iter().map(|(kind, name)| ((kind, loosely(&name)), name)).collect(),
            instructions,
            has_code_mode_tools: visit.registered.tools.iter().any(|tool| !tool.code_path.is_empty()),
        })
    }

    /// What the plugin does here and not there.
    pub fn beyond(&self, other: &Outline) -> Vec<String> {
        let only_here = self.deeds.iter().filter(|(key, _)| !other.deeds.contains_key(key));
        let mut deeds: Vec<String> =
            only_here.map(|((kind, _), name)| format!("{} {name}", kind.phrase()).trim_end().to_owned()).collect();
        let is_absent_there = other.instructions.is_empty()
            || other.has_code_mode_tools && self.instructions.is_disjoint(&other.instructions);
        if !self.has_code_mode_tools && !self.instructions.is_empty() && is_absent_there {
            deeds.push(EffectKind::System.phrase().to_owned());
        }
        deeds
    }
}
