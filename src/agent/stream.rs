//! The agent's end of the stream.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::{LazyLock, Mutex, MutexGuard};

use anyhow::{Result, anyhow, bail};

use crate::protocol::message::{Help, Reply, Request};
use crate::protocol::{ProviderReply, wire};

/// Not `Stdout`, which would search archives for line ends.
static OUTPUT: LazyLock<Mutex<File>> =
    LazyLock::new(|| Mutex::new(io::stdout().as_fd().try_clone_to_owned().expect("stdout is open").into()));

pub struct Output(MutexGuard<'static, File>);

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn output() -> Output {
    Output(OUTPUT.lock().unwrap())
}

pub fn send(reply: &Reply) -> io::Result<()> {
    wire::send(&mut output(), reply)
}

pub fn receive() -> io::Result<Request> {
    wire::receive(&mut io::stdin().lock())
}

/// Nothing else is said until the other end has replied.
pub fn exchange(reply: &Reply) -> io::Result<Request> {
    let mut output = output();
    wire::send(&mut output, reply)?;
    receive()
}

/// Has the other end do something, and waits for it.
pub fn ask(help: Help) -> Result<ProviderReply> {
    let Request::Helped(answer) = exchange(&Reply::Help(help))? else { bail!("a request came out of turn") };
    answer.map_err(|cause| anyhow!(cause))
}
