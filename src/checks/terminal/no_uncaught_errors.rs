use crate::causes::display::{core, normalised};
use crate::checks::runtime::no_swallowed_errors;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Occasion, Severity, View};
use crate::protocol::paths;
use crate::protocol::terminal::{Mishap, Trouble};
use crate::trace::terminal::TerminalSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.no-uncaught-errors",
        family: Family::Terminal,
        passes_when: "Nothing in the plugin's timers, event handlers or promises throws. A programming error that it catches, or only logs to the hidden console, warns.",
        remedy: "The user sees nothing of the error. Mend it, or list part of its message in `allow.swallowed` if it is caught on purpose.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.in_terminal(|terminal, _| {
        let sightings = view.insides().flat_map(|inside| &inside.errors);
        let swallowed =
            sightings.filter_map(|sighting| no_swallowed_errors::judge(view, sighting)).map(Issue::seen_inside);
        Judgement::unless(
            terminal.troubles.iter().filter_map(|trouble| judge(view, terminal, trouble)).chain(swallowed),
            "none",
        )
    })
}

fn judge(view: &View, terminal: &TerminalSeen, trouble: &Trouble) -> Option<Issue> {
    let issue = match &trouble.mishap {
        // An interface that stops cuts its own requests short.
        Mishap::Uncaught(error) if !terminal.is_toured && !error.contains(paths::KEPT) => return None,
        Mishap::Uncaught(error) if !is_usual(view, error) => {
            let fault = view.fault(error, None);
            Issue { is_certain: fault.cause.is_certain(), ..view.issue_of("an error was not caught", &fault) }
        }
        Mishap::Logged(error) => {
            let mut declared = view.members.iter().flat_map(|member| &member.declared.allow.swallowed);
            let fault = Some(view.fault(error, None))
                .filter(|fault| fault.cause.is_defect() && !declared.any(|part| error.contains(part)))?;
            Issue { severity: Severity::Warn, ..view.issue_of("an error went to the hidden console", &fault) }
                .allowed_by("swallowed", [&fault.error.message])
        }
        _ => return None,
    };
    Some(Issue { screen: Some(trouble.screen.clone()), ..issue })
}

fn is_usual(view: &View, error: &str) -> bool {
    let mut usual = view.control.terminal.iter().flat_map(|terminal| &terminal.troubles);
    usual.any(|trouble| matches!(&trouble.mishap, Mishap::Uncaught(other) if normalised(&core(other)) == normalised(&core(error))))
}
