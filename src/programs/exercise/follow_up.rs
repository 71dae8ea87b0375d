//! Two more prompts in the first session, so that state which a hook keeps is used again.

use serde_json::json;

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Line, ScriptedCall};
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::FollowUp, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.main_session()?;
    let calls = vec![
        ScriptedCall::new("read", json!({ "path": SAMPLE_FILE })),
        // Not in the file that is edited beside it, or its result would depend on which comes first.
        ScriptedCall::new("grep", json!({ "pattern": SAMPLE, "include": SAMPLE_FILE })),
        ScriptedCall::new("glob", json!({ "pattern": "*.txt" })),
        ScriptedCall::new(
            "edit",
            json!({ "path": format!("{SAMPLE}-new.txt"), "oldString": SAMPLE, "newString": format!("{SAMPLE} again") }),
        ),
    ];
    exercise.prompt(&session, "Now look at the files again.", [Line::Calls(calls)])?;
    exercise.prompt(&session, "Thanks.\nThat is all, for \"now\": café ☕", [])
}
