//! A prompt with a text file and an image that is past the 5 MB of base64 which some providers take.

use super::user::{Exercise, ExerciseStep, hooks};
use crate::programs::conversation::Tried;
use crate::protocol::action::{Attachment, Input, Turn};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Attachments, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    exercise.has_hook(&[hooks::MESSAGES])
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.new_session()?;
    // Past 5 MiB of base64 the host shrinks an image before most hooks see it.
    let bytes = if exercise.lab.rig.host.is_slow_with_images() { 4_200_000 } else { 3_900_000 };
    let files = vec![Attachment::SampleText, Attachment::SampleImage { bytes }];
    exercise.play(Turn::new(session.number, Input::Prompt { text: "What is in these?".to_owned(), files })).map(drop)
}
