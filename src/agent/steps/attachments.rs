//! A prompt with a text file and an image that is past the 5 MB of base64 which some providers take.

use std::io::Write;

use base64::Engine;
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};

use super::exercise::{Exercise, ExerciseStep, Halt, hooks};
use crate::agent::server::{Attachment, Prompt, Speaker};
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::Attachments, what: "a prompt with a file and a large image", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.has_hook(&[hooks::MESSAGES])
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let session = exercise.new_session(Speaker::default())?;
    let attach = |name: &str, mime: &str, bytes: &[u8]| Attachment {
        name: name.to_owned(),
        mime: mime.to_owned(),
        url: format!("data:{mime};base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes)),
    };
    // Past 5 MiB of base64 the host shrinks an image before most hooks see it.
    let image = png_of(if exercise.around.trial.host.is_slow_with_images() { 4_200_000 } else { 3_900_000 });
    let files = vec![
        attach(SAMPLE_FILE, "text/plain", SAMPLE.as_bytes()),
        attach(&format!("{SAMPLE}.png"), "image/png", &image),
    ];
    exercise.prompt(&session, Prompt { text: "What is in these?".to_owned(), files }, []).map(drop)
}

/// Few pixels, which are quick to resize, and a chunk that decoders skip, which makes up the size.
fn png_of(bytes: usize) -> Vec<u8> {
    const SIDE: u32 = 512;
    let mut pixels = ZlibEncoder::new(Vec::new(), Compression::fast());
    for row in 0..SIDE {
        let colours = (0..SIDE).flat_map(|column| [row as u8, column as u8, 128]);
        // Each row starts with its filter, which is none.
        pixels.write_all(&[0].into_iter().chain(colours).collect::<Vec<u8>>()).expect("it writes to memory");
    }
    let header = [&SIDE.to_be_bytes()[..], &SIDE.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let pixels = pixels.finish().expect("it writes to memory");
    let chunks =
        [(b"IHDR", header), (b"paDd", vec![0; bytes - pixels.len()]), (b"IDAT", pixels), (b"IEND", Vec::new())];
    let mut png = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, data) in chunks {
        let (named, mut checksum) = ([&name[..], &data].concat(), Crc::new());
        checksum.update(&named);
        png.extend([&(data.len() as u32).to_be_bytes()[..], &named, &checksum.sum().to_be_bytes()].concat());
    }
    png
}
