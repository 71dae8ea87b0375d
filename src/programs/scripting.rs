//! Makes a script of the actions that a program has chosen.

use itertools::Itertools;

use super::exercise::{hints, removes_things};
use super::replay::for_each_argument;
use crate::behaviour::outline::own_writes;
use crate::behaviour::script::{IdSource, Part, Script};
use crate::protocol::action::{Action, Input, Line, ScriptedCall, Speaker, Turn, Until};
use crate::protocol::deed::DeedKind;
use crate::protocol::event::Event;
use crate::protocol::login::LoginAction;
use crate::protocol::terminal::TerminalAction;
use crate::trace::motive::{Motive, StepKind};
use crate::trace::note::Note;
use crate::trace::{Taken, Trace};

/// In the year 2100.
const LASTING_TOKEN_MS: i64 = 4_102_444_800_000;

/// Each action that changes something, beside how it was taken.
pub(super) fn deeds(trace: &Trace) -> Vec<(&Taken, Action)> {
    let (mut deeds, mut sources, mut is_in_trouble) = (Vec::new(), Vec::new(), false);
    for taken in trace.taken().iter().filter(|taken| !taken.motive.is_troublemaking()) {
        let mut action = taken.action.clone();
        match &mut action {
            Action::Vendor(trouble) => is_in_trouble = trouble.is_some(),
            Action::NewSession { session, .. } => {
                sources.extend(trace.session_id(*session).map(|id| (id.to_owned(), IdSource::Session(*session))))
            }
            Action::Turn(turn) => for_each_argument(turn, &mut |text| {
                if let Some((_, source)) = sources.iter().find(|(id, _)| id == text) {
                    *text = source.written();
                }
            }),
            Action::Login { action: LoginAction::Store(credential), .. } => {
                let is_fresh = credential.expires.is_some() && *credential != credential.expired();
                credential.expires = is_fresh.then(|| LASTING_TOKEN_MS.into()).or(credential.expires.take());
            }
            Action::Terminal(TerminalAction::AwaitCommand { or_change_from: Some(screen), .. }) => screen.clear(),
            _ => {}
        }
        sources.extend(ids_given(taken, trace));
        // On a steady rig each action waits for its own aftermath.
        let is_idle = match &action {
            Action::Wait(Until::LingeringCalls { .. }) => {
                taken.during.iter().all(|event| !matches!(event, Event::CallEnded { .. }))
            }
            other => matches!(other, Action::Look(_) | Action::Wait(_) | Action::Vendor(_) | Action::Browse(_)),
        };
        deeds.extend((!is_idle && !is_in_trouble).then_some((taken, action)));
    }
    deeds
}

/// Those in the results of the calls that the action made.
fn ids_given(taken: &Taken, trace: &Trace) -> Vec<(String, IdSource)> {
    let made =
        taken.during.iter().filter_map(crate::pick!(Event::Called { calls, .. } => calls)).flatten().collect_vec();
    let calls =
        trace.visits.iter().flat_map(|visit| &visit.calls).filter(|call| made.iter().any(|ours| ours.id == call.id));
    let mut sources = Vec::new();
    for call in calls {
        for (_, id) in hints::ids_in(&call.result) {
            let word =
                regex::Regex::new(&format!(r"([^\W\d]+\W{{1,6}}){}\b", regex::escape(&id))).expect("it is escaped");
            let after = word.captures(&call.result).map(|found| found[1].to_owned()).unwrap_or_default();
            sources.push((id, IdSource::Result { tool: call.tool.clone(), after }));
        }
    }
    sources
}

/// A plugin that keeps state is used again after a restart, so that an upgrade has something to read.
/// Without `failing_commands`, a command that ended in an error is left out.
pub fn of_exercise(study: &Trace, control: &Trace, failing_commands: bool) -> Script {
    let mut all = deeds(study);
    all.retain(|(taken, action)| failing_commands || !action.is_command() || taken.attempt.ending.error().is_none());
    let is_resumption = |taken: &Taken| taken.motive == Motive::Step(StepKind::Resume) && taken.action.turn().is_some();
    let resumption = all.iter().find(|(taken, _)| is_resumption(taken)).map(|(_, action)| action.clone());
    let first_host = all.iter().take_while(|(_, action)| !matches!(action, Action::CloseProject | Action::StopHost));
    let mut actions = first_host.map(|(_, action)| action.clone()).collect_vec();

    let mut again = Vec::new();
    let stores = study.inside.deeds.iter().any(|deed| deed.kind == DeedKind::Store);
    if stores || !own_writes(study, control).is_empty() {
        let session = 1 + actions.iter().filter_map(Action::session).max().unwrap_or_default();
        let in_session = |turn: &Turn| Action::from(Turn { session, lets_linger: false, ..turn.clone() });
        again.push(Turn::prompt(session, "Use your tools again.", harmless_calls(&all, study)).into());
        let commands = actions.iter().filter(|action| action.is_command()).filter_map(Action::turn);
        again.extend(commands.unique_by(|turn| command_name(turn)).map(in_session));
        actions.push(Action::NewSession { session, is_titled: true, speaker: Speaker::default() });
        actions.extend(again.clone());
    }
    actions.extend([Action::CloseProject, Action::StopHost]);
    if resumption.is_some() || !again.is_empty() {
        actions.extend([Action::StartHost, Action::OpenProject].into_iter().chain(resumption).chain(again));
    }
    Script { part: Part::Server, actions }
}

fn command_name(turn: &Turn) -> Option<String> {
    if let Input::Command { name, .. } = &turn.input { Some(name.clone()) } else { None }
}

/// Each of the plugin's tools that returned and that leaves the state for the next, with its calls, the last first.
pub(super) fn harmless_tools<'a>(
    deeds: &'a [(&Taken, Action)],
    study: &Trace,
) -> Vec<(&'a String, Vec<&'a ScriptedCall>)> {
    let of_tools = deeds.iter().filter(|(taken, _)| taken.motive == Motive::Step(StepKind::OwnTools));
    let calls = of_tools.filter_map(|(_, action)| action.turn()).flat_map(Turn::calls).collect_vec();
    let returns = |tool: &str| {
        let mut seen = study.visits.iter().flat_map(|visit| &visit.calls);
        seen.all(|call| call.tool != tool || !call.attempt.ending.is_fatal())
    };
    let tools = calls.iter().map(|call| &call.tool).unique().filter(|tool| !removes_things(tool) && returns(tool));
    tools.map(|tool| (tool, calls.iter().rev().copied().filter(|call| call.tool == *tool).collect())).collect()
}

/// The last call of each of those.
pub(super) fn harmless_calls(deeds: &[(&Taken, Action)], study: &Trace) -> Vec<Line> {
    harmless_tools(deeds, study).into_iter().map(|(_, calls)| calls[0].clone().into()).collect()
}

/// Each action, with the waits that follow it.
fn with_waits(trace: &Trace) -> impl Iterator<Item = &[Taken]> {
    trace.taken().chunk_by(|_, next| matches!(next.action, Action::Wait(_)))
}

/// The actions that it has kept, with their sessions.
pub fn of_search(search: &Trace, failing_commands: bool) -> Script {
    let has_note = |taken: &Taken| taken.notes.iter().any(|note| matches!(note, Note::Kept));
    let noted = with_waits(search).filter(|group| group.iter().any(has_note)).map(|group| &group[0]).collect_vec();
    let is_kept = |taken: &Taken| {
        noted.iter().any(|other| std::ptr::eq(*other, taken))
            && (failing_commands || !taken.action.is_command() || taken.attempt.ending.is_done())
    };
    let sessions = search.taken().iter().filter(|taken| is_kept(taken)).filter_map(|taken| taken.action.session());
    let sessions = sessions.collect_vec();
    let kept = deeds(search).into_iter().filter(|(taken, action)| match action {
        Action::StartHost | Action::OpenProject => true,
        Action::NewSession { session, .. } => sessions.contains(session),
        _ => is_kept(taken),
    });
    Script { part: Part::Search, actions: kept.map(|(_, action)| action).collect() }
}

/// The same without what may start a loop of the plugin's. A later input races with such a loop, so no two runs agree.
pub fn steady_part_of_search(search: &Trace, study: &Trace, failing_commands: bool) -> Script {
    let mut requests = [search, study].into_iter().flat_map(|trace| &trace.visits).flat_map(|visit| &visit.requests);
    let prompts_by_itself = requests.any(|request| request.unprompted);
    let mut of_commands =
        with_waits(search).filter(|group| group[0].action.is_command()).flatten().flat_map(Taken::events);
    let commands_go_on = prompts_by_itself || of_commands.any(|event| matches!(event, Event::TimerSet(_)));
    let has_keywords = |action: &Action| action.turn().is_some_and(|turn| matches!(turn.replies[..], [Line::Say(_)]));
    let mut script = of_search(search, failing_commands);
    script
        .actions
        .retain(|action| !(commands_go_on && action.is_command() || prompts_by_itself && has_keywords(action)));
    script
}

/// While the vendor answers as it should.
pub fn of_vendor_trial(trace: &Trace, part: Part) -> Script {
    let mut actions = deeds(trace).into_iter().map(|(_, action)| action).collect_vec();
    // What is left at the end only prepared for its failures.
    let is_use = |action: &Action| {
        matches!(action, Action::Turn(_) | Action::Login { action: LoginAction::Authorize { .. }, .. })
    };
    actions.truncate(actions.iter().rposition(is_use).map_or(actions.len(), |last| last + 1));
    Script { part, actions }
}

pub fn of_tour(trace: &Trace) -> Script {
    Script { part: Part::Terminal, actions: deeds(trace).into_iter().map(|(_, action)| action).collect() }
}
