//! Asks the host which events it has, if the plugin has waited only for ones that did not come.

use super::user::{Exercise, ExerciseStep};
use crate::programs::conversation::Tried;
use crate::protocol::look::Look;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::EventTypes, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    !exercise.lab.trace.vain_waits().is_empty()
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    if is_noticed(exercise) { exercise.lab.look(Look::EventTypes).map(drop) } else { Ok(()) }
}
