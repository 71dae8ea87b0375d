//! A shell in a trial's project, for looking around.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::host::terminal_settings;
use super::journal::Journal;
use super::processes::{self, Spawned};
use super::pty::Pty;
use super::stream;
use super::surroundings::Surroundings;
use super::web::Web;
use crate::protocol::message::{Reply, Request};
use crate::protocol::rig::Rig;
use crate::protocol::screen::Size;
use crate::protocol::{ScriptResult, paths};

pub fn run(rig: &Rig, arguments: &[String], terminal: Option<Size>) -> Result<ScriptResult> {
    let web = Web::start()?;
    let surroundings = Surroundings::raise(rig, &web, &Journal::new(rig), "lab")?;
    terminal_settings::lay_out_plain(rig)?;
    let mut bash = Command::new("bash");
    bash.args(arguments).current_dir(paths::project(0)).env_clear().envs(&surroundings.env);
    let (mut shell, mut input, mut output, pty): (_, Box<dyn Write + Send>, _, _) = match terminal {
        Some(size) => {
            let (pty, shell) = Pty::start(bash, size)?;
            (shell, Box::new(pty.0.try_clone()?), pty.output()?, Some(pty))
        }
        None => {
            let (output, writer) = std::io::pipe()?;
            let mut shell = Spawned::start({ bash }.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer))?;
            let input = shell.0.stdin.take().expect("it is piped");
            (shell, Box::new(input), output, None)
        }
    };
    std::thread::spawn(move || {
        loop {
            match (stream::receive(), &pty) {
                (Ok(Request::Input(bytes)), _) if !bytes.is_empty() && input.write_all(&bytes).is_ok() => {}
                (Ok(Request::Resize(size)), Some(pty)) => drop(pty.resize(size)),
                _ => break,
            }
        }
    });
    let relay = std::thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(count @ 1..) = output.read(&mut buffer) {
            let _ = stream::send(&Reply::Output(buffer[..count].to_vec()));
        }
    });
    let status = shell.0.wait()?;
    processes::kill_all();
    let _ = relay.join();
    Ok(ScriptResult { code: status.code(), output: String::new() })
}
