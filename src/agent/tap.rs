//! Reads a child's pipe in the background, so that it never blocks, and on demand, so that nothing it wrote is missed.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const PIPE_BYTES: usize = 1 << 20;

pub trait Sink: Send + 'static {
    fn take(&mut self, bytes: &[u8]);
}

pub struct Tap<S> {
    pipe: PipeReader,
    sink: Mutex<S>,
}

impl<S: Sink> Tap<S> {
    pub fn open(pipe: PipeReader, sink: S) -> io::Result<Arc<Tap<S>>> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let _ = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let tap = Arc::new(Tap { pipe, sink: Mutex::new(sink) });
        let shared = tap.clone();
        std::thread::Builder::new().spawn(move || {
            while shared.drain() {
                let _ = poll(&mut [PollFd::new(shared.pipe.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
            }
        })?;
        Ok(tap)
    }

    /// The sink, with all that was written before this call.
    pub fn caught_up(&self) -> MutexGuard<'_, S> {
        self.drain();
        self.sink.lock().unwrap()
    }

    /// Reads what the pipe holds now, and no more, so it returns under a flood too. False at the end of the stream.
    fn drain(&self) -> bool {
        let (mut sink, mut bytes) = (self.sink.lock().unwrap(), Vec::new());
        let read = (&self.pipe).take(PIPE_BYTES as u64).read_to_end(&mut bytes);
        sink.take(&bytes);
        // A pseudo-terminal ends with an error.
        read.map_or_else(|error| error.kind() == io::ErrorKind::WouldBlock, |count| count == PIPE_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::stream_ends::StreamEnds;

    #[test]
    fn what_was_just_written_is_there_while_the_pipe_is_open() {
        for _ in 0..200 {
            let (pipe, mut writer) = io::pipe().unwrap();
            writer.write_all(b"last words").unwrap();
            assert_eq!(Tap::open(pipe, StreamEnds::default()).unwrap().caught_up().text(), "last words");
        }
    }
}
