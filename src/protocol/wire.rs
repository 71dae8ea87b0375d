//! Frames messages and archives on a byte stream: length-prefixed chunks, ended by an empty one.

use std::io::{self, BufWriter, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

const LARGEST_MESSAGE: u64 = 128 << 20;

pub fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    send_with(stream, |body| Ok(serde_json::to_writer(body, message)?))
}

pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut bytes = Vec::new();
    receive_with(stream, |body| body.take(LARGEST_MESSAGE).read_to_end(&mut bytes))?;
    Ok(serde_json::from_slice(&bytes)?)
}

/// Sends what `write` writes as one frame. The frame is ended even when `write` fails.
pub fn send_with<T>(stream: &mut impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    let mut body = BufWriter::with_capacity(1 << 16, ChunkWriter(&mut *stream));
    let written = write(&mut body);
    body.flush()?;
    drop(body);
    stream.write_all(&0u32.to_be_bytes())?;
    stream.flush()?;
    written
}

/// Lets `read` read one frame, and skips what it leaves.
pub fn receive_with<T>(stream: &mut impl Read, read: impl FnOnce(&mut dyn Read) -> io::Result<T>) -> io::Result<T> {
    let mut body = ChunkReader { stream, left: 0, ended: false };
    let value = read(&mut body);
    io::copy(&mut body, &mut io::sink())?;
    value
}

struct ChunkWriter<W>(W);

impl<W: Write> Write for ChunkWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(1 << 20)];
        if !chunk.is_empty() {
            self.0.write_all(&(chunk.len() as u32).to_be_bytes())?;
            self.0.write_all(chunk)?;
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct ChunkReader<R> {
    stream: R,
    left: usize,
    ended: bool,
}

impl<R: Read> Read for ChunkReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 && !self.ended {
            let mut length = [0; 4];
            self.stream.read_exact(&mut length)?;
            self.left = u32::from_be_bytes(length) as usize;
            self.ended = self.left == 0;
        }
        let count = buffer.len().min(self.left);
        self.stream.read_exact(&mut buffer[..count])?;
        self.left -= count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_read_frame_does_not_disturb_the_next() {
        let mut stream = Vec::new();
        send_with(&mut stream, |body| body.write_all(&vec![7; 3 << 20])).unwrap();
        send(&mut stream, &"next").unwrap();
        let mut stream = stream.as_slice();
        receive_with(&mut stream, |body| body.read_exact(&mut [0; 10])).unwrap();
        assert_eq!(receive::<String>(&mut stream).unwrap(), "next");
    }

    #[test]
    fn a_cut_stream_is_an_error() {
        let mut stream = Vec::new();
        send(&mut stream, &"whole").unwrap();
        assert!(receive::<String>(&mut &stream[..stream.len() - 1]).is_err());
    }
}
