//! Each of the plugin's tools, twice. The second round has the ids that the first one showed the model, and the other
//! value of each boolean.

use std::collections::VecDeque;

use itertools::Itertools;
use serde_json::Value;

use super::hints::{self, Hints};
use super::user::{Exercise, ExerciseStep};
use super::{arguments, other_input};
use crate::programs::conversation::Session;
use crate::programs::conversation::Tried;
use crate::protocol::action::{Action, ScriptedCall, Turn};
use crate::protocol::deed::DeedKind;
use crate::protocol::ending::Ending;
use crate::protocol::event::Event;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::registered::Tool;
use crate::protocol::requests::Role;
use crate::trace::gap::GapKind;
use crate::trace::motive::StepKind;
use crate::trace::motive::{Motive, Stage};

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::OwnTools, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    !exercise.lab.visit().registered.tools.is_empty()
}

/// Keeps a turn's messages within what one request lists.
const CALLS_PER_TURN: usize = 50;

const FURTHER_DRAWS: usize = 6;
const MOST_DRAWING_TOOLS: usize = 4;

/// With the input that the manifest gives it.
type OwnTool = (Tool, Option<Value>);

fn run(exercise: &mut Exercise) -> Tried<()> {
    let (tools, mut session) = (callable_tools(exercise), exercise.new_session()?);
    let mut hints = Hints {
        project: exercise.lab.rig.project(exercise.lab.project),
        session: session.id.clone(),
        ..Hints::default()
    };
    let first_round =
        tools.iter().flat_map(|tool| inputs(tool, &hints).into_iter().map(|input| (tool.0.id.clone(), input)));
    call_all(exercise, &mut session, first_round.collect())?;

    // A tool may have changed or removed it.
    exercise.lab.act(Action::WriteFile { path: SAMPLE_FILE.to_owned(), text: format!("{SAMPLE}\n") });
    hints.ids = ids_in_prompts(exercise, &session);
    hints.ids.extend(exercise.lab.visit().own_calls().flat_map(|call| hints::ids_in(&call.result)));
    let second_round = tools
        .iter()
        .flat_map(|tool| second_inputs(exercise, tool, &hints).into_iter().map(|input| (tool.0.id.clone(), input)));
    let second_round = second_round.chain(calls_that_draw_lots(exercise)).collect();
    call_all(exercise, &mut session, second_round)?;

    for (tool, _) in tools.iter().filter(|(_, declared)| declared.is_none()) {
        if let left_out @ 1.. = tool.schema.as_ref().map_or(0, arguments::choices_left_out) {
            exercise.lab.note_gap(
                GapKind::Choice,
                &tool.id,
                format!("an argument has {left_out} more values than the lab tries"),
            );
        }
    }
    let with_other_text = other_input::calls(exercise);
    exercise.lab.motive = Motive::OtherInput;
    call_all(exercise, &mut session, with_other_text.into())
}

fn callable_tools(exercise: &mut Exercise) -> Vec<OwnTool> {
    let (registered, mut tools) = (exercise.lab.visit().registered.clone(), Vec::new());
    for tool in registered.tools.into_iter().unique_by(|tool| tool.id.clone()) {
        let declared = exercise.plugins().find_map(|plugin| plugin.tools.get(&tool.id)).cloned().unwrap_or_default();
        // These change or run things, and a plugin may only have wrapped them.
        let is_builtin = registered.builtin_tools.iter().any(|builtin| builtin.id == tool.id);
        if declared.skip {
            exercise.lab.note_gap(GapKind::Tool, tool.id, "the manifest skips it");
        } else if is_builtin && declared.input.is_none() && tool.schema.is_none() {
            exercise.lab.note_gap(GapKind::Tool, tool.id, "it is a built-in tool");
        } else {
            tools.push((tool, declared.input.map(Value::from)));
        }
    }
    // What removes things comes last, so that the others find them.
    tools.sort_by_key(|(tool, _)| removes_things(&tool.id));
    tools
}

pub fn removes_things(tool: &str) -> bool {
    crate::pattern!("(?i)delete|remove|kill|stop|close|clear|cancel|purge|reset").is_match(tool)
}

fn second_inputs(exercise: &Exercise, tool: &OwnTool, hints: &Hints) -> Vec<Value> {
    let earlier = exercise.lab.visit().own_calls().filter(|call| call.tool == tool.0.id).collect_vec();
    // A tool that waited once would wait again.
    if earlier.is_empty() || earlier.iter().any(|call| matches!(call.attempt.ending, Ending::Hung(_))) {
        return Vec::new();
    }
    let hints = Hints { takes_examples: earlier.iter().all(|call| !call.attempt.ending.is_done()), ..hints.clone() };
    let has_failed = |input: &Value| earlier.iter().any(|call| call.input == *input && !call.attempt.ending.is_done());
    let is_new = |input: &Value| earlier.iter().all(|call| call.input != *input);
    let (usual, flipped) = (inputs(tool, &hints), inputs(tool, &Hints { flips_switches: true, ..hints }).pop());
    let all = usual.into_iter().chain(flipped).unique().enumerate();
    all.filter(|(index, input)| *index == 0 || is_new(input) || has_failed(input)).map(|(_, input)| input).collect()
}

/// More calls of each tool that has drawn a random number, and so may take another path the next time.
fn calls_that_draw_lots(exercise: &Exercise) -> Vec<(String, Value)> {
    let drawing = exercise.lab.trace.inside.deeds.iter().filter(|deed| deed.kind == DeedKind::Draw);
    let draws = drawing.filter(|deed| deed.tool().is_some()).take(MOST_DRAWING_TOOLS).collect_vec();
    let ended = exercise.lab.visit().own_calls().filter(|call| !call.attempt.ending.is_fatal());
    let calls = ended.filter(|call| draws.iter().any(|draw| draw.is_of_tool(&call.tool))).unique_by(|call| &call.tool);
    calls.flat_map(|call| std::iter::repeat_n((call.tool.clone(), call.input.clone()), FURTHER_DRAWS)).collect()
}

/// The lab's own prompt has none, so these are the plugin's.
fn ids_in_prompts(exercise: &Exercise, session: &Session) -> Vec<(String, String)> {
    let latest = exercise.lab.visit().requests.iter().rfind(|request| request.session == session.id);
    let prompts = latest.into_iter().flat_map(|request| &request.messages).filter(|message| message.role == Role::User);
    prompts.flat_map(|message| hints::ids_in(&message.text)).collect()
}

fn inputs((tool, declared): &OwnTool, hints: &Hints) -> Vec<Value> {
    let schema = tool.schema.as_ref().unwrap_or_default();
    match declared {
        Some(input) => vec![input.clone()],
        // Code can pass a value of any type, where a provider passes only an object.
        None if !tool.code_path.is_empty() && schema["type"].is_string() => arguments::of_any_type(schema, hints),
        None => arguments::generate(schema, hints),
    }
}

/// A session is used for as long as it can be, since a plugin may keep what its tools make by session.
fn call_all(exercise: &mut Exercise, session: &mut Session, mut waiting: VecDeque<(String, Value)>) -> Tried<()> {
    let patience_ms = Some(exercise.lab.rig.timeouts.tool.millis());
    exercise.lab.stage = Stage::Prompt;
    while !waiting.is_empty() {
        let line = |(tool, input): &(String, Value)| {
            ScriptedCall { patience_ms, ..ScriptedCall::new(tool, input.clone()) }.into()
        };
        let turn = Turn::prompt(
            session.number,
            "Use your tools.",
            waiting.iter().take(CALLS_PER_TURN).map(line).collect_vec(),
        );
        let (planned, lets_linger) = (turn.replies.len(), exercise.lab.motive != Motive::OtherInput);
        let end = exercise.play(Turn { lets_linger, ..turn })?;
        let events = &exercise.lab.trace.taken().last().expect("the turn was taken").during;
        let not_offered = events
            .iter()
            .filter_map(crate::pick!(Event::NotOffered { tool, .. } => tool.clone()))
            .unique()
            .collect_vec();
        let last_called =
            events.iter().rev().find_map(crate::pick!(Event::Called { calls, .. } => calls[0].tool.clone()));
        not_offered
            .into_iter()
            .for_each(|tool| exercise.lab.note_gap(GapKind::Tool, tool, "it is not offered to the default agent"));
        if end.replies_left >= planned {
            exercise.lab.note_gap(GapKind::Tool, "", "the model was not asked");
            break;
        }
        waiting.drain(..planned - end.replies_left);
        if let Some(slow) = last_called.filter(|_| end.is_interrupted) {
            waiting.retain(|(tool, _)| *tool != slow);
        }
        if end.is_interrupted || planned == CALLS_PER_TURN {
            *session = exercise.new_session()?;
        }
    }
    Ok(())
}
