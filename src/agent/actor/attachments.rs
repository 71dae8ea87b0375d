//! The files that a user attaches to a prompt.

use std::io::{self, Read, Write};
use std::path::Path;

use base64::Engine;
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};

use crate::agent::files;
use crate::agent::server::AttachedFile;
use crate::protocol::action::Attachment;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};

/// As base64, it must still fit in a request to the lab's model.
const LARGEST: u64 = 10 << 20;

pub fn attach(attachment: &Attachment, project: &str) -> Result<AttachedFile, String> {
    let (name, bytes) = match attachment {
        Attachment::File(path) => (
            path.clone(),
            read(&Path::new(project).join(path)).map_err(|error| format!("cannot attach {path}: {error}"))?,
        ),
        Attachment::SampleText => (SAMPLE_FILE.to_owned(), SAMPLE.into()),
        Attachment::SampleImage { bytes } => (format!("{SAMPLE}.png"), png_of(*bytes)),
    };
    let path = Path::new(&name);
    let mime = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "pdf" => "application/pdf",
        _ => "text/plain",
    };
    Ok(AttachedFile {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        mime: mime.to_owned(),
        url: format!("data:{mime};base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes)),
    })
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if files::open_regular(path)?.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(io::Error::other(format!("it is past the limit of {} MiB", LARGEST >> 20)));
    }
    Ok(bytes)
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
    let chunks = [
        (b"IHDR", header),
        (b"paDd", vec![0; bytes.saturating_sub(pixels.len())]),
        (b"IDAT", pixels),
        (b"IEND", Vec::new()),
    ];
    let mut png = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, data) in chunks {
        let (named, mut checksum) = ([&name[..], &data].concat(), Crc::new());
        checksum.update(&named);
        png.extend([&(data.len() as u32).to_be_bytes()[..], &named, &checksum.sum().to_be_bytes()].concat());
    }
    png
}
