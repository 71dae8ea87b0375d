//! The errors in the host's log. They go by one id while the plugins load, and by another after that.

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::event::{ErrorKind, HostError};
use crate::protocol::paths;
use crate::trace::motive::Stage;

pub const IN_SETUP: Check = Check {
    about: About {
        id: "runtime.no-load-errors",
        family: Family::Runtime,
        passes_when: "While the plugins load, OpenCode logs no error that it does not log with no plugin.",
        remedy: "Mend the cause that OpenCode gives. The plugin is active, but part of what it registered may be lost.",
    },
    needs: Needs::Loaded,
    run: |view| Judgement::unless(issues(view, true), "the log has none"),
    is_general: true,
    ..Check::USUAL
};

pub const LATER: Check = Check {
    about: About {
        id: "runtime.no-host-errors",
        family: Family::Runtime,
        passes_when: "After loading, OpenCode's log and events have no error that they lack with no plugin.",
        remedy: "Mend the cause that OpenCode gives. Users see only a feature that silently does nothing.",
    },
    needs: Needs::Loaded,
    run: |view| Judgement::unless(issues(view, false), "the log and events have none"),
    is_general: true,
    ..Check::USUAL
};

fn issues(view: &View, in_setup: bool) -> Vec<Issue> {
    let logged = view.unexplained_errors().filter(|(stage, error)| {
        matches!(stage, Stage::Boot | Stage::Setup) == in_setup && error.kind != ErrorKind::Uncaught
    });
    logged.filter_map(|(stage, error)| issue(view, stage, error)).collect()
}

fn issue(view: &View, stage: &Stage, error: &HostError) -> Option<Issue> {
    let what = format!("during {stage} the host logged");
    let (what, fault) = match error.cause.as_str() {
        "" => (what, view.fault(&format!("{} {}", error.message, error.subject), None)),
        cause => {
            // With fields of its own, a plugin's record is known inside by its message.
            let (by_cause, by_message) = (view.fault(cause, None), view.fault(&error.message, None));
            let is_excused = by_message.cause.is_the_sandboxes() && !by_cause.cause.is_defect();
            if is_excused { (what, by_message) } else { (format!("{what} \"{}\"", error.message), by_cause) }
        }
    };
    let matters = match error.kind {
        // An author may well have a step fail on purpose.
        _ if view.occasion != Occasion::Exercise => false,
        ErrorKind::Notice => error.cause.contains(paths::KEPT),
        // A plugin may log what it thinks of made-up arguments.
        _ => ![&error.message, &error.cause, &error.subject].iter().any(|text| text.contains(paths::SAMPLE)),
    };
    let issue = view.issue_of(&what, &fault);
    (matters || fault.cause.is_defect()).then(|| Issue { is_hearsay: issue.plugin.is_none(), ..issue })
}
