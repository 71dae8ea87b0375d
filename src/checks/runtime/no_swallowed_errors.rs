use crate::causes::{Cause, Fault};
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, Severity, View};
use crate::pattern;
use crate::protocol::thrown::{Fate, Origin, Sighting};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-swallowed-errors",
        family: Family::Runtime,
        passes_when: "The plugin catches no failed import of a module of its own. An undefined name or a call of a non-function that it catches warns.",
        remedy: "The error is dropped, so the feature does nothing for any user. Mend it, or list part of its message in `allow.swallowed`.",
    },
    needs: Needs::Loaded,
    run,
    depth: Depth::Full,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.look_inside(|study| {
        Judgement::unless(study.inside.errors.iter().filter_map(|sighting| judge(view, sighting)), "none was caught")
    })
}

pub(in crate::checks) fn judge(view: &View, Sighting { fate, error, .. }: &Sighting) -> Option<Issue> {
    let fault = Fault::of(error.clone());
    if *fate == Fate::Raised || fault.behind.is_some() || !fault.cause.is_certain() {
        return None;
    }
    let issue = view.issue_of("it caught this error and went on", &fault);
    match &fault.cause {
        // Settings and native addons are looked for in several places.
        Cause::MissingFile(path) => {
            (*fate == Fate::Caught && !pattern!(r"\.(json|node)$").is_match(path)).then_some(issue)
        }
        _ => {
            let mut declared = view.members.iter().flat_map(|member| &member.declared.allow.swallowed);
            let is_reported = error.origin == Origin::Engine && !declared.any(|part| error.message.contains(part));
            is_reported.then_some(Issue { severity: Severity::Warn, ..issue }.allowed_by("swallowed", [&error.message]))
        }
    }
}
