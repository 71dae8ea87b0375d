//! A turn during which another session has a whole turn of its own.

use serde_json::json;

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Interruption, ScriptedCall, Turn};
use crate::protocol::paths::SAMPLE_FILE;
use crate::protocol::samples::WORDS_AT_ONCE;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::SessionsAtOnce, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::MESSAGES, hooks::SYSTEM])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let (slow, quick) = (exercise.new_session()?, exercise.new_session()?);
    let [first, second] = WORDS_AT_ONCE.map(|word| format!("Work on {word}."));
    let read = ScriptedCall::new("read", json!({ "path": SAMPLE_FILE }));
    let mid_turn = Some(Interruption { service: None, kills: false, prompt: Some((quick.number, second)) });
    exercise.play(Turn { mid_turn, ..Turn::prompt(slow.number, &first, [read.into()]) }).map(drop)
}
