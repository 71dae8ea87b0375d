//! A to-do list, where the host has one, and a question that the user answers.

use serde_json::json;

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Line, ScriptedCall};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::TodoAndQuestion, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::TOOL_CALLS, hooks::MESSAGES])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    let list = |status: &str| {
        let todos = json!([{ "content": "Read the file", "status": status, "priority": "high" }]);
        Line::Calls(vec![ScriptedCall::new("todowrite", json!({ "todos": todos }))])
    };
    let options = json!([{ "label": "Yes", "description": "Go on" }, { "label": "No", "description": "Stop" }]);
    let question = json!({ "questions": [{ "question": "Shall I go on?", "header": "Go on", "options": options }] });
    // The list ends complete, since a plugin may rightly nudge for as long as it is not.
    let script = [list("in_progress"), Line::Calls(vec![ScriptedCall::new("question", question)]), list("completed")];
    exercise.prompt(&session, "Plan the work, and ask me first.", script)
}
