//! Checks that plugins load the same in another arrangement: another order, listed twice, or beside a broken one.
//! They differ only in the arrangement, so they share one function.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{About, Family, Issue, Judgement, Member};
use crate::causes::display;
use crate::protocol::ending::Ending;
use crate::protocol::registered::{Kind, PluginState};
use crate::protocol::rig::Neighbour;
use crate::protocol::thrown::Frame;
use crate::report::SkipKind;
use crate::trace::Trace;
use crate::trace::visit::VisitSeen;

pub static ORDER: About = About {
    id: "load-order.order",
    family: Family::LoadOrder,
    passes_when: "The plugins load and register the same in this order as in the configured one.",
    remedy: "Users choose the order. Look other plugins up when you need them, not during setup, and share no global state.",
};
pub static DUPLICATE_ENTRY: About = About {
    id: "load-order.duplicate-entry",
    family: Family::LoadOrder,
    passes_when: "The plugins load and register the same when each is listed twice.",
    remedy: "Global and project settings often both list a plugin. Make loading it twice harmless.",
};

pub static LOADS_IN_RUNTIME: About = About {
    id: "install.loads-in-runtime",
    family: Family::Install,
    passes_when: "The installed tarball loads by its package name. This covers plugins that are in no configuration too.",
    remedy: super::PLUGINS_ACTIVE.remedy,
};

/// A broken entry before or after the plugins. Each place has an id of its own.
pub struct Beside {
    pub about: About,
    pub neighbour: Neighbour,
    pub is_first: bool,
}

pub static NEIGHBOURS: [Beside; 6] = [
    beside(
        Neighbour::Throws,
        true,
        "failure-isolation.broken-first",
        "The plugins are unaffected by a neighbour before them whose setup throws.",
    ),
    beside(
        Neighbour::Throws,
        false,
        "failure-isolation.broken-last",
        "The plugins are unaffected by a neighbour after them whose setup throws.",
    ),
    beside(
        Neighbour::Unimportable,
        true,
        "failure-isolation.unresolvable-import-first",
        "The plugins are unaffected by a neighbour before them that cannot be imported.",
    ),
    beside(
        Neighbour::Unimportable,
        false,
        "failure-isolation.unresolvable-import-last",
        "The plugins are unaffected by a neighbour after them that cannot be imported.",
    ),
    beside(
        Neighbour::MissingFolder,
        true,
        "config-validation.missing-plugin-directory",
        "The plugins are unaffected by an entry that names a folder that is not there.",
    ),
    beside(
        Neighbour::MalformedPackage,
        true,
        "config-validation.malformed-package-json",
        "The plugins are unaffected by an entry whose `package.json` is not JSON.",
    ),
];

const fn beside(neighbour: Neighbour, is_first: bool, id: &'static str, passes_when: &'static str) -> Beside {
    let family = if neighbour.is_a_package() { Family::FailureIsolation } else { Family::ConfigValidation };
    let remedy = "Do not read, load or depend on the other entries of the user's plugin list.";
    Beside { about: About { id, family, passes_when, remedy }, neighbour, is_first }
}

pub struct Comparison<'a> {
    /// Such as `in the order b, a`.
    pub arrangement: &'a str,
    pub members: &'a [Member<'a>],
    pub reference: &'a VisitSeen,
    pub seen: &'a Trace,
    pub visit_index: usize,
    /// The arrangement's neighbour, if the host must report it as failed.
    pub failing: Option<Neighbour>,
}

impl Comparison<'_> {
    pub fn run(&self) -> Judgement {
        // Keyed without the arrangement, so that one cause met in many is one finding.
        let issue = |what: String| {
            Issue::fail(format!("{}, {what}", self.arrangement)).keyed(display::normalised(&display::core(&what)))
        };
        let Some(visit) = self.seen.visits.get(self.visit_index).filter(|visit| visit.setup.ending != Ending::Cut)
        else {
            return issue(format!(
                "the host {}",
                self.seen.crash.as_ref().map_or("did not get this far", |it| &it.how)
            ))
            .into();
        };
        match &visit.setup.ending {
            Ending::Hung(ms) => return issue(format!("setup did not finish in {}", display::seconds(*ms))).into(),
            Ending::Failed(error) => {
                return issue(format!("the project did not open: {}", display::brief(error))).into();
            }
            Ending::Done | Ending::Cut => {}
        }
        let inactive = self
            .members
            .iter()
            .filter(|it| self.reference.is_active(&it.entry.name) && !visit.is_active(&it.entry.name));
        let not_loaded = |member: &Member| match visit.states.get(&member.entry.name) {
            Some(PluginState::Failed { error, .. }) => {
                issue(format!("it did not load: {}", display::brief(error))).at(&Frame::all_in(error)).of(member)
            }
            _ => issue("the host silently skipped it".to_owned()).of(member),
        };
        let mut issues = inactive.map(not_loaded).collect_vec();
        if issues.is_empty() {
            let (usual, now) = (names(self.reference), names(visit));
            for name in usual.symmetric_difference(&now) {
                let owner = self.members.iter().find(|it| it.alone.is_some_and(|alone| names(alone).contains(name)));
                let what = format!("the {name} {}", if usual.contains(name) { "is missing" } else { "appears" });
                issues.push(Issue { plugin: owner.map(|it| it.entry.name.clone()), ..issue(what) });
            }
        }
        if issues.is_empty()
            && let Some(neighbour) = self.failing
            && !matches!(visit.states.get(&neighbour.package()), Some(PluginState::Failed { .. }))
        {
            return Judgement::Skip(SkipKind::Lab, "the host did not report the broken neighbour as failed".to_owned());
        }
        Judgement::unless(issues, format!("the same {}", self.arrangement))
    }
}

fn names(visit: &VisitSeen) -> BTreeSet<String> {
    let registered = &visit.registered;
    let kinds = [(Kind::Command, "command"), (Kind::Agent, "agent"), (Kind::Skill, "skill")];
    let listed =
        kinds.into_iter().flat_map(|(kind, word)| registered.names(kind).map(move |name| format!("{word} {name}")));
    visit.tools_at_setup.iter().map(|id| format!("tool {id}")).chain(listed).collect()
}
