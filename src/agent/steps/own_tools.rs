//! Each of the plugin's tools, twice. The second round has the ids that the first one showed the model, and the other
//! value of each boolean.

use std::collections::VecDeque;

use itertools::Itertools;
use serde_json::Value;

use super::exercise::{Exercise, ExerciseStep, Halt};
use super::hints::{self, Hints};
use super::{arguments, other_input};
use crate::agent::host::projects;
use crate::agent::server::Speaker;
use crate::agent::server::turn::{Line, ScriptedCall, Session};
use crate::protocol::deed::DeedKind;
use crate::protocol::observation::{Ending, Stage, Tool};
use crate::protocol::requests::Role;
use crate::protocol::steps::{Gap, GapKind, StepKind};

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::OwnTools, what: "the plugin's tools", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    !exercise.seen.registered.tools.is_empty()
}

/// Keeps a turn's messages within what one request lists.
const CALLS_PER_TURN: usize = 50;
const FURTHER_DRAWS: usize = 6;
const MOST_DRAWING_TOOLS: usize = 4;

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let mut tools = Vec::new();
    for tool in exercise.seen.registered.tools.clone().into_iter().unique_by(|tool| tool.id.clone()) {
        let declared =
            exercise.visit.plugins().find_map(|plugin| plugin.tools.get(&tool.id)).cloned().unwrap_or_default();
        // These change or run things, and a plugin may only have wrapped them.
        let is_builtin = exercise.seen.registered.builtin_tools.iter().any(|builtin| builtin.id == tool.id);
        if declared.skip {
            exercise.seen.gaps.push(Gap::new(GapKind::Tool, tool.id, "the manifest skips it"));
        } else if is_builtin && declared.input.is_none() && tool.schema.is_none() {
            exercise.seen.gaps.push(Gap::new(GapKind::Tool, tool.id, "it is a built-in tool"));
        } else {
            tools.push((tool, declared.input.map(Value::from)));
        }
    }
    // What removes things comes last, so that the others find them.
    tools.sort_by_key(|(tool, _)| {
        crate::pattern!("(?i)delete|remove|kill|stop|close|clear|cancel|purge|reset").is_match(&tool.id)
    });

    let mut session = new_session(exercise)?;
    let mut hints =
        Hints { project: exercise.project.api.folder.clone(), session: session.id.clone(), ..Hints::default() };
    let first_round =
        tools.iter().flat_map(|tool| inputs(tool, &hints).into_iter().map(|input| (tool.0.id.clone(), input)));
    call_all(exercise, &mut session, first_round.collect())?;

    let _ = projects::write_sample(&hints.project);
    hints.ids = ids_in_prompts(exercise, &session);
    hints.ids.extend(exercise.seen.own_calls().flat_map(|call| hints::ids_in(&call.result)));
    let mut second_round = VecDeque::new();
    for tool in &tools {
        let earlier = exercise.seen.own_calls().filter(|call| call.tool == tool.0.id).collect_vec();
        // A tool that waited once would wait again.
        if earlier.is_empty() || earlier.iter().any(|call| matches!(call.attempt.ending, Ending::Hung(_))) {
            continue;
        }
        hints.takes_examples = earlier.iter().all(|call| !call.attempt.ending.is_done());
        let has_failed =
            |input: &Value| earlier.iter().any(|call| call.input == *input && !call.attempt.ending.is_done());
        let is_new = |input: &Value| earlier.iter().all(|call| call.input != *input);
        let usual = inputs(tool, &hints);
        let flipped = inputs(tool, &Hints { flips_switches: true, ..hints.clone() }).pop();
        let again = usual
            .into_iter()
            .chain(flipped)
            .unique()
            .enumerate()
            .filter(|(index, input)| *index == 0 || is_new(input) || has_failed(input));
        second_round.extend(again.map(|(_, input)| (tool.0.id.clone(), input)));
    }
    second_round.extend(calls_that_draw_lots(exercise));
    call_all(exercise, &mut session, second_round)?;
    for (tool, _) in tools.iter().filter(|(_, declared)| declared.is_none()) {
        let left_out = tool.schema.as_ref().map_or(0, arguments::choices_left_out);
        let reason = format!("an argument has {left_out} more values than the lab tries");
        exercise.seen.gaps.extend((left_out > 0).then(|| Gap::new(GapKind::Choice, &tool.id, reason)));
    }
    try_other_input(exercise, &mut session)
}

/// More calls of each tool that has drawn a random number, and so may take another path the next time.
fn calls_that_draw_lots(exercise: &Exercise) -> Vec<(String, Value)> {
    exercise.host.catch_up();
    let record = exercise.host.journal.lock();
    let drawing = record.seen.inside.deeds.iter().filter(|deed| deed.kind == DeedKind::Draw);
    let draws = drawing.filter(|deed| deed.tool().is_some()).take(MOST_DRAWING_TOOLS).collect_vec();
    let ended = exercise.seen.own_calls().filter(|call| !call.attempt.ending.is_fatal());
    let calls = ended.filter(|call| draws.iter().any(|draw| draw.is_of_tool(&call.tool))).unique_by(|call| &call.tool);
    calls.flat_map(|call| std::iter::repeat_n((call.tool.clone(), call.input.clone()), FURTHER_DRAWS)).collect()
}

/// Only how each call ends is kept. What else such text leads to is not the plugin's fault.
fn try_other_input<'a>(exercise: &mut Exercise<'a>, session: &mut Session<'a>) -> Result<(), Halt> {
    let calls = other_input::calls(exercise);
    if calls.is_empty() {
        return Ok(());
    }
    let (host, known_calls, known_lingering) = (exercise.host, exercise.seen.calls.len(), exercise.lingering.len());
    let before = {
        let seen = &host.journal.lock().seen;
        (seen.errors.clone(), seen.inside.errors.clone(), seen.inside.paths.clone())
    };
    let outcome = call_all(exercise, session, calls.into());
    for (_, id, _) in exercise.lingering.split_off(known_lingering) {
        let _ = Session::existing(host, exercise.project, id).interrupt();
    }
    host.catch_up();
    let seen = &mut host.journal.lock().seen;
    (seen.errors, seen.inside.errors, seen.inside.paths) = before;
    let endings = exercise.seen.calls.drain(known_calls..);
    seen.inside.on_other_input =
        endings.map(|call| (call.tool, call.attempt.ending.error().map(str::to_owned))).collect();
    outcome
}

/// The lab's own prompt has none, so these are the plugin's.
fn ids_in_prompts(exercise: &Exercise, session: &Session) -> Vec<(String, String)> {
    let heard = exercise.host.model.heard.lock().unwrap();
    let latest = heard.requests.iter().rfind(|request| request.label.session == session.id);
    let prompts = latest.into_iter().flat_map(|request| &request.messages).filter(|message| message.role == Role::User);
    prompts.flat_map(|message| hints::ids_in(&message.text)).collect()
}

fn inputs((tool, declared): &(Tool, Option<Value>), hints: &Hints) -> Vec<Value> {
    let schema = tool.schema.as_ref().unwrap_or_default();
    match declared {
        Some(input) => vec![input.clone()],
        // Code can pass a value of any type, where a provider passes only an object.
        None if !tool.code_path.is_empty() && schema["type"].is_string() => arguments::of_any_type(schema, hints),
        None => arguments::generate(schema, hints),
    }
}

fn new_session<'a>(exercise: &mut Exercise<'a>) -> Result<Session<'a>, Halt> {
    Ok(Session { staged: true, lets_linger: true, ..exercise.new_session(Speaker::default())? })
}

/// A session is used for as long as it can be, since a plugin may keep what its tools make by session.
fn call_all<'a>(
    exercise: &mut Exercise<'a>,
    session: &mut Session<'a>,
    mut waiting: VecDeque<(String, Value)>,
) -> Result<(), Halt> {
    let patience = exercise.host.timeouts.tool.duration();
    while !waiting.is_empty() {
        exercise.host.enter(Stage::Prompt);
        let line = |(tool, input): &(String, Value)| {
            Line::Calls(vec![ScriptedCall { tool: tool.clone(), input: input.clone(), harmless: false, patience }])
        };
        let mut script: VecDeque<Line> = waiting.iter().take(CALLS_PER_TURN).map(line).collect();
        let planned = script.len();
        let turn = exercise.play(session, &"Use your tools.".into(), &mut script)?;
        let not_offered = turn.not_offered.iter().unique();
        exercise
            .seen
            .gaps
            .extend(not_offered.map(|tool| Gap::new(GapKind::Tool, tool, "it is not offered to the default agent")));
        if script.len() == planned {
            exercise.seen.gaps.push(Gap::new(GapKind::Tool, "", "the model was not asked"));
            break;
        }
        waiting.drain(..planned - script.len());
        if let Some(slow) = turn.calls.last().filter(|_| turn.interrupted) {
            waiting.retain(|(tool, _)| *tool != slow.tool);
        }
        if turn.interrupted || planned == CALLS_PER_TURN {
            *session = new_session(exercise)?;
        }
    }
    Ok(())
}
