//! This same binary as PID 1 of a sandbox. It does what the stream asks and reports what it sees; it makes no finding.

mod actor;
mod browsing;
mod conversation;
mod copies;
mod extension;
mod files;
mod host;
mod invocations;
mod journal;
mod json;
mod limits;
mod logins;
mod mcp;
mod model;
mod processes;
mod pty;
mod sample_site;
mod script;
mod server;
mod services;
mod shell;
mod stand_in;
mod steady;
mod stream;
mod surroundings;
mod tap;
mod terminal;
mod watch;
mod web;

use std::os::fd::AsFd;
use std::sync::mpsc;

use anyhow::{Result, bail, ensure};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::protocol::message::{Reply, Request};
use crate::protocol::wire;
use files::Kept;

/// Returns when the other end closes the stream, whatever is running then.
pub fn serve() -> Result<()> {
    // The agent kills every other process that it can see.
    ensure!(std::process::id() == 1, "this command is for the lab's own use, as the first process of a sandbox");
    // Plugins run as the same user. This keeps them from the agent's descriptors and memory.
    nix::sys::prctl::set_dumpable(false)?;
    let (ended, end) = mpsc::channel();
    let hung_up = ended.clone();
    std::thread::spawn(move || {
        let _ = poll(&mut [PollFd::new(std::io::stdin().as_fd(), PollFlags::empty())], PollTimeout::NONE);
        hung_up.send(Ok(()))
    });
    std::thread::spawn(move || {
        let outcome = std::panic::catch_unwind(answer_requests);
        ended.send(outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("the agent failed"))))
    });
    end.recv()?
}

fn answer_requests() -> Result<()> {
    let mut kept = Kept::default();
    while let Ok(request) = stream::receive() {
        let reply = answer(request, &mut kept).unwrap_or_else(|error| Reply::Failed(format!("{error:#}")));
        stream::send(&reply)?;
    }
    Ok(())
}

fn answer(request: Request, kept: &mut Kept) -> Result<Reply> {
    Ok(match request {
        Request::Start { processes, memory_bytes } => {
            processes::supervise(processes, memory_bytes);
            Reply::Started { node_version: script::output("node --version", "/")? }
        }
        Request::Unpack { into } => files::receive(&into).map(|()| Reply::Done)?,
        Request::Seal { folder, read_back } => Reply::Sealed(kept.seal(folder, read_back.as_deref())?),
        Request::Wipe => {
            *kept = Kept::default();
            kept.reset().map(|_| Reply::Done)?
        }
        Request::Run(script) => {
            let result = script::run(&script);
            processes::kill_all();
            Reply::Ran(result?)
        }
        Request::Collect { root, names } => {
            wire::send_with(&mut stream::output(), |archive| files::collect(&root, &names, archive))?;
            Reply::Done
        }
        Request::Open { rig, password } => conversation::hold(*rig, &password, kept)?,
        Request::Shell { rig, arguments, terminal } => Reply::Ran(shell::run(&rig, &arguments, terminal)?),
        Request::Do { .. }
        | Request::Reset(_)
        | Request::Close
        | Request::Input(_)
        | Request::Resize(_)
        | Request::Helped(_) => bail!("a request came out of turn"),
    })
}
