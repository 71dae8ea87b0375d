//! What the probes and the recorder have told. It is empty in a trace of the untouched tarball.

use std::collections::{BTreeMap, BTreeSet};

use super::Trace;
use crate::pick;
use crate::protocol::deed::Deed;
use crate::protocol::event::Event;
use crate::protocol::inside::{Claim, Export, Forms, Gave, InsideEvent};
use crate::protocol::thrown::{Frame, Sighting};

#[derive(Clone, Debug, Default)]
pub struct Inside {
    /// Each hook that was registered, and whether it fired.
    pub hooks: BTreeMap<String, bool>,
    pub errors: Vec<Sighting>,
    /// By id, those that it defines, adjusts or logs in to.
    pub providers: BTreeMap<String, Claim>,
    pub deeds: Vec<Deed>,
    /// The exports that V1 took for plugins, in its order.
    pub exports: Vec<Export>,
    /// By name, with where each was asked for.
    pub missing_programs: BTreeMap<String, Vec<Frame>>,
    /// Files looked for in a project or in the host's own folder, with where.
    pub paths: BTreeMap<String, Vec<Frame>>,
}

impl Inside {
    pub(super) fn fold(&mut self, event: &InsideEvent, is_troublemaking: bool) {
        match event {
            InsideEvent::Thrown(_) | InsideEvent::Sought { .. } if is_troublemaking => {}
            InsideEvent::Hook { hook, fired } => *self.hooks.entry(hook.clone()).or_default() |= fired,
            InsideEvent::Thrown(sighting) => self.errors.push(sighting.clone()),
            InsideEvent::Deed(deed) => self.deeds.push(deed.clone()),
            InsideEvent::Provider { id, claim } => {
                let known = self.providers.entry(id.clone()).or_default();
                known.defines |= claim.defines;
                known.sees_replies |= claim.sees_replies;
                known.names_package |= claim.names_package;
                known.methods.extend(claim.methods.iter().cloned());
            }
            InsideEvent::Export(export) => match self.exports.iter_mut().find(|known| known.name == export.name) {
                Some(known) => *known = export.clone(),
                None => self.exports.push(export.clone()),
            },
            InsideEvent::MissingProgram { program, frames } => {
                drop(self.missing_programs.insert(program.clone(), frames.clone()))
            }
            InsideEvent::Sought { path, frames } => drop(self.paths.insert(path.clone(), frames.clone())),
            _ => {}
        }
    }

    /// Whether the plugin has a hook that one of these patterns matches.
    pub fn has_hook(&self, patterns: &[&str]) -> bool {
        !self.hooks.is_empty()
            && regex::RegexSet::new(patterns).is_ok_and(|wanted| self.hooks.keys().any(|hook| wanted.is_match(hook)))
    }

    pub fn export_that_gave(&self, gave: Gave) -> Option<&Export> {
        self.exports.iter().find(|export| export.gave == gave)
    }
}

impl Trace {
    pub fn inside_events(&self) -> impl Iterator<Item = &InsideEvent> + Clone {
        self.events().filter_map(pick!(Event::Inside(event) => event))
    }

    /// The points that were hit in the probed copy whose probes have that global variable.
    pub fn covered(&self, probes: &str) -> BTreeSet<u32> {
        let events = self.taken().iter().flat_map(super::Taken::events);
        events
            .filter_map(pick!(Event::Inside(InsideEvent::Covered { global, points }) if global == probes => points))
            .flatten()
            .copied()
            .collect()
    }

    /// From a survey. Unset when the entry could not be imported.
    pub fn forms(&self) -> Option<Forms> {
        match &self.terminal {
            Some(terminal) => terminal.parts.values().find_map(|part| part.forms),
            None => self.inside_events().find_map(pick!(InsideEvent::Forms(forms) => *forms)),
        }
    }
}
