//! Two more prompts in the first session, so that state which a hook keeps is used again.

use serde_json::json;

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::turn::Line;
use crate::protocol::inside::PLAIN_TURNS;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::FollowUp, what: PLAIN_TURNS, is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::EVENTS, hooks::MESSAGES, hooks::REQUESTS, hooks::TOOL_CALLS, hooks::RESPONSES])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let session = exercise.main_session()?;
    let calls = vec![
        exercise.harmless("read", json!({ "path": SAMPLE_FILE })),
        exercise.harmless("grep", json!({ "pattern": SAMPLE })),
        exercise.harmless("glob", json!({ "pattern": "*.txt" })),
        exercise.harmless(
            "edit",
            json!({ "path": format!("{SAMPLE}-new.txt"), "oldString": SAMPLE, "newString": format!("{SAMPLE} again") }),
        ),
    ];
    exercise.prompt(&session, "Now look at the files again.", [Line::Calls(calls)])?;
    exercise.prompt(&session, "Thanks.\nThat is all, for \"now\": café ☕", []).map(drop)
}
