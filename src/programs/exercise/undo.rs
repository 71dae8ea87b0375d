//! A prompt that the user takes back, between two that stay.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Action, Until};
use crate::protocol::samples::UNDONE_WORD;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Undo, is_noticed, run };

/// The host tells the plugins without waiting for them.
const LONGEST_AFTERMATH_MS: u64 = 300;

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::MESSAGES, hooks::SYSTEM])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    // This and the last are like those of other sessions, so that a plugin which recalls what is alike shows as a memory.
    exercise.prompt(&session, "Work on lab-word-west.", [])?;
    exercise.prompt(&session, &format!("Call it {UNDONE_WORD}."), [])?;
    exercise.lab.try_to(Action::Undo { session: session.number })?;
    exercise.lab.wait(Until::Quiet { at_most_ms: LONGEST_AFTERMATH_MS });
    exercise.prompt(&session, super::plan::PROMPT, [])
}
