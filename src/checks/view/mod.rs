//! One visit of a trial beside its control: what the checks look at, and the questions that several of them ask.

mod calls;
mod errors;
mod sites;

use itertools::Itertools;

use super::{Issue, Judgement, Needs, Results};
use crate::causes::{self, display};
use crate::checks::Check;
use crate::checks::{Occasion, registry};
use crate::host::HostVersion;
use crate::manifest::scenario::Expect;
use crate::manifest::{Allow, PluginFile};
use crate::pick;
use crate::protocol::ending::Ending;
use crate::protocol::event::OutputLine;
use crate::protocol::event::{Event, MarkerPlace};
use crate::protocol::rig::PluginEntry;
use crate::report::SkipKind;
use crate::trace::Taken;
use crate::trace::Trace;
use crate::trace::inside::Inside;
use crate::trace::motive::Depth;
use crate::trace::motive::Motive;
use crate::trace::visit::VisitSeen;

#[derive(Clone)]
pub struct Member<'a> {
    pub entry: PluginEntry,
    pub declared: &'a PluginFile,
    /// The packages that it says it can do without.
    pub optional_packages: Vec<String>,
    pub has_terminal_part: bool,
    /// How it fared with no other plugin.
    pub alone: Option<&'a VisitSeen>,
    pub study: Study<'a>,
}

/// The trace of a plugin's probed copy.
#[derive(Clone, Copy)]
pub enum Study<'a> {
    NotPlanned,
    /// The copy did not load. What it threw may still explain why the plugin does not either.
    NotLoaded(&'a Trace),
    Seen(&'a Trace),
}

/// The lived-in project, opened while the first was still open.
#[derive(Clone)]
pub struct SecondProject<'a> {
    /// Its last visit is that project's.
    pub seen: &'a Trace,
    /// What fails there only while another project is open.
    pub beside_another: Vec<Issue>,
    /// What fails there even when it is the host's only project.
    pub by_itself: Vec<Issue>,
}

#[derive(Clone)]
pub struct View<'a> {
    pub host: &'a HostVersion,
    pub occasion: Occasion,
    pub depth: Depth,
    pub has_manifest: bool,
    /// What is otherwise only listed is a finding.
    pub is_strict: bool,
    pub members: &'a [Member<'a>],
    pub seen: &'a Trace,
    pub control: &'a Trace,
    /// The visit is that of the lived-in project. Otherwise it is the trial's first.
    pub is_lived_in: bool,
    /// The trial ran the probed copy.
    pub is_probed: bool,
    pub second_project: Option<SecondProject<'a>>,
    /// The project as it opened while outside connections stalled, if that was tried.
    pub stalled: Option<&'a Trace>,
    /// A scenario that expects a file, or a text in the log, has declared it.
    pub expectations: Vec<&'a Expect>,
}

pub(super) fn glob_matches(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern.contains(['*', '?', '[', '{'])
            && globset::Glob::new(pattern).is_ok_and(|it| it.compile_matcher().is_match(name))
}

impl<'a> View<'a> {
    pub fn judge(&self) -> Results {
        let outcome = |check: &Check| match (check.needs, &self.seen.unwatched) {
            _ if self.depth < check.depth || !check.holds_in(self.occasion) => Judgement::Absent,
            (needs, _) if !self.reached(needs) => Judgement::Blocked,
            (Needs::Watched, Some(reason)) => Judgement::Skip(SkipKind::Lab, reason.clone()),
            _ => (check.run)(self),
        };
        Results::of_checks(
            registry::of_traces().map(|check| (check, outcome(check))),
            self.occasion == Occasion::Exercise,
        )
    }

    fn reached(&self, needs: Needs) -> bool {
        let visit = self.visit();
        let loaded = visit.is_open()
            && visit.markers_loaded
            && (self.members.is_empty() || self.active_members().next().is_some());
        match needs {
            Needs::Nothing => true,
            Needs::Boot | Needs::Watched => self.seen.not_started().is_none(),
            Needs::Alive => visit.setup.ending != Ending::Cut,
            Needs::Opened => visit.is_open(),
            Needs::Loaded => loaded,
            Needs::Exercised => loaded && visit.prompt.is_some(),
            Needs::Used if self.occasion != Occasion::Exercise => loaded,
            Needs::Prompted | Needs::Used => loaded && visit.is_answered(),
            Needs::Disposed => loaded && visit.cleanup.is_some(),
            Needs::CleanedUp => loaded && visit.cleanup == Some(Ending::Done),
            Needs::Stopped => self.seen.shutdown().is_some(),
        }
    }

    pub fn visit(&self) -> &'a VisitSeen {
        self.visit_in(self.seen)
    }

    pub fn control_visit(&self) -> &'a VisitSeen {
        self.visit_in(self.control)
    }

    pub fn dials_in_setup(&self) -> bool {
        self.visit().dialled_in_setup && !self.control_visit().dialled_in_setup
    }

    fn visit_in(&self, seen: &'a Trace) -> &'a VisitSeen {
        seen.visits.iter().find(|visit| visit.is_lived_in == self.is_lived_in).unwrap_or(VisitSeen::not_reached())
    }

    /// The actions in the visit's project that had this motive.
    pub(super) fn taken_in(
        &self,
        seen: &'a Trace,
        motive: Motive,
    ) -> impl Iterator<Item = &'a Taken> + Clone + use<'a> {
        let project = self.visit_in(seen).project;
        seen.taken_for(motive).filter(move |taken| taken.project == project)
    }

    /// For a check that rests on what was seen inside one plugin. No probe can cause what it finds.
    pub(super) fn look_inside(&self, look: impl FnOnce(&'a Trace) -> Judgement) -> Judgement {
        match self.members {
            [Member { study: Study::Seen(study), .. }] if self.depth == Depth::Full => {
                look(study).filter_map(|issue| Some(issue.seen_inside()))
            }
            [Member { study: Study::NotLoaded(_), .. }] if self.depth == Depth::Full => {
                Judgement::Skip(SkipKind::Lab, "the plugin's probed copy does not load".to_owned())
            }
            _ => Judgement::Absent,
        }
    }

    pub(super) fn studies(&self) -> impl Iterator<Item = &'a Trace> {
        self.members
            .iter()
            .filter_map(pick!(&Member { study: Study::NotLoaded(study) | Study::Seen(study), .. } => study))
    }

    pub(super) fn insides(&self) -> impl Iterator<Item = &'a Inside> {
        self.studies().map(|study| &study.inside)
    }

    /// Whether a member declares that key of its `allow`.
    pub(super) fn declares(&self, key: fn(&Allow) -> bool) -> bool {
        self.members.iter().any(|member| key(&member.declared.allow))
    }

    /// Whether what is otherwise only listed is a finding, where `list` is the key of `allow` that could name it.
    pub(super) fn judges_listed(&self, list: fn(&Allow) -> &Vec<String>) -> bool {
        self.is_strict || self.members.iter().all(|member| !list(&member.declared.allow).is_empty())
    }

    pub(super) fn active_members(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| {
            self.visit().is_active(&member.entry.name) || self.seen.is_active_in_terminal(&member.entry.name)
        })
    }

    /// Whether a member declares `name` in that list of its `allow`.
    pub(super) fn allows(&self, list: fn(&Allow) -> &Vec<String>, name: &str) -> bool {
        self.members.iter().flat_map(|it| list(&it.declared.allow)).any(|pattern| glob_matches(pattern, name))
    }

    /// Whether a request of the visit held that marker.
    pub(super) fn was_sent(&self, text: &str) -> bool {
        let mut events =
            self.seen.taken().iter().filter(|taken| taken.project == self.visit().project).flat_map(Taken::events);
        events.any(|event| matches!(event, Event::Marker { marker, place: MarkerPlace::Request } if marker == text))
    }

    pub fn missed_programs(&self) -> impl Iterator<Item = &String> {
        self.seen.inside.missing_programs.keys().filter(|name| !self.is_from_the_lab(name))
    }

    pub fn new_destinations(&self) -> impl Iterator<Item = &String> {
        self.seen.destinations().filter(|name| self.is_new_destination(name) && !self.is_from_the_lab(name))
    }

    pub(super) fn network_hint(&self) -> String {
        let names = self.new_destinations().take(3).join(", ");
        if names.is_empty() { names } else { format!(" (it tried to reach {names}, and the lab is offline)") }
    }

    pub(super) fn new_output(&self) -> impl Iterator<Item = &OutputLine> {
        let usual = self.control.output.iter().map(|it| display::normalised(&it.text)).collect_vec();
        self.seen.output.iter().filter(move |line| !usual.contains(&display::normalised(&line.text)))
    }

    /// Whether a path or a name holds something that the lab gave a tool.
    pub(super) fn is_from_the_lab(&self, text: &str) -> bool {
        let inputs = self.visit().own_calls().filter_map(|call| call.input.as_object());
        let mut given = inputs.flat_map(|input| input.values()).filter_map(|value| value.as_str());
        causes::is_made_up(text) || given.any(|value| value.len() > 3 && (text.contains(value) || value.contains(text)))
    }

    pub(super) fn is_new_destination(&self, name: &str) -> bool {
        !self.control.has_dialled(name)
    }

    pub(super) fn expect_markers(&self, key: &str, marker: fn(&PluginFile) -> Option<&String>) -> Judgement {
        let declared = self.active_members().filter_map(|it| Some((it, marker(it.declared)?))).collect_vec();
        if declared.is_empty() {
            return Judgement::not_applicable(&format!("no `{key}` is declared"));
        }
        // The host's own log must not stand in for the plugin.
        let is_logged = |text: &String| {
            self.seen.has_marker(text, MarkerPlace::Log) && !self.control.has_marker(text, MarkerPlace::Log)
        };
        let unseen =
            declared.iter().filter(|(_, text)| !self.seen.has_marker(text, MarkerPlace::Output) && !is_logged(text));
        Judgement::unless(
            unseen.map(|(member, text)| Issue::fail(format!("it never printed its `{key}`, {text:?}")).of(member)),
            "printed",
        )
        .at(&self.where_is("setup"))
    }
}
