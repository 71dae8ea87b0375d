//! Whether a control went well enough for other trials to be judged against it.

use crate::causes::display::brief;
use crate::programs::trial::{Trial, Work};
use crate::protocol::ending::Ending;
use crate::trace::Trace;
use crate::trace::motive::Depth;

/// Why nothing can be judged against this control.
pub fn problem(trial: &Trial, seen: &Trace) -> Option<String> {
    if let Some(cause) = seen.not_started() {
        return Some(cause.clone());
    }
    let problem = match &trial.work {
        // Another arrangement is held against the usual one, however that went.
        _ if trial.plugins().next().is_some() => None,
        Work::Visits => of_visits(seen, trial.visits[0].depth).map(|problem| format!("OpenCode {problem}")),
        Work::Terminal => of_terminal(seen).map(|problem| format!("OpenCode's terminal interface {problem}")),
        Work::Replay(replay) => {
            (!replay.script.is_played_out_in(seen)).then(|| "OpenCode did not get through the actions".to_owned())
        }
        _ => of_ending("answer a prompt", &seen.invocation()?.attempt.ending)
            .map(|problem| format!("OpenCode {problem}")),
    };
    Some(format!("with no plugin, {}", problem?))
}

fn of_ending(what: &str, ending: &Ending) -> Option<String> {
    match ending {
        Ending::Done => None,
        Ending::Failed(error) => Some(format!("could not {what}: {}", brief(error))),
        Ending::Hung(_) | Ending::Cut => Some(format!("did not {what} in time")),
    }
}

fn of_visits(seen: &Trace, depth: Depth) -> Option<String> {
    let visit = match (&seen.crash, seen.visits.first()) {
        (Some(crash), _) => return Some(crash.how.clone()),
        (_, None) => return Some("opened no project".to_owned()),
        (_, Some(visit)) => visit,
    };
    let prompt = visit.prompt.as_ref().map(|prompt| &prompt.ending);
    let endings = [
        ("open a project", Some(&visit.setup.ending)),
        ("answer a prompt", prompt),
        ("close its project", visit.cleanup.as_ref()),
    ];
    let stuck_turn = visit.turns.iter().find(|turn| matches!(turn.attempt.ending, Ending::Hung(_)));
    Some(match endings.into_iter().find_map(|(what, ending)| of_ending(what, ending?)) {
        Some(problem) => problem,
        None if !visit.markers_loaded => {
            "did not load the lab's own plugins; it may have rejected the configuration's `settings` or `template`"
                .to_owned()
        }
        None if depth != Depth::Load && visit.requests.is_empty() => "sent the model nothing".to_owned(),
        None if let Some(turn) = stuck_turn => format!("did not finish {} in time", turn.step.what()),
        None if seen.shutdown().is_none_or(|shutdown| !shutdown.exit.is_done()) => "did not stop cleanly".to_owned(),
        None => return None,
    })
}

fn of_terminal(seen: &Trace) -> Option<&'static str> {
    Some(match &seen.terminal {
        Some(terminal) if terminal.is_toured && terminal.has_quit => return None,
        Some(terminal) if terminal.is_toured => "did not quit",
        Some(terminal) if terminal.is_ready => "stopped answering",
        _ => "did not start, or did not load the lab's own plugins",
    })
}
