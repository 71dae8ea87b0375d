//! Fake programs: small scripts, first on the `PATH`, that record each call.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use crate::agent::files;
use crate::agent::journal::Journal;
use crate::protocol::event::{Event, FakeCall, Flow};
use crate::protocol::paths;
use crate::protocol::rig::FakeProgram;
use crate::text::shell_word;

const LARGEST_RECORD: u64 = 1 << 20;

pub fn search_folder() -> String {
    format!("{}/programs/bin", paths::TRIAL)
}

fn calls_folder(name: &str) -> String {
    format!("{}/programs/calls/{name}", paths::TRIAL)
}

pub fn install(name: &str, program: &FakeProgram) -> io::Result<()> {
    let (calls, script) = (calls_folder(name), format!("{}/{name}", search_folder()));
    let FakeProgram { stdout, stderr, exit, reads_stdin } = program;
    // The real tools, even if they are faked too. The call is moved into place, so that it is never read half written.
    let lines = [
        "#!/bin/sh".to_owned(),
        format!("PATH={}", paths::SEARCH_PATH),
        format!("call=$(mktemp -d {calls}.XXXXXXXX)"),
        r#"for argument; do printf '%s\0' "$argument"; done >"$call/args""#.to_owned(),
        format!(r#"{} >"$call/stdin""#, if *reads_stdin { "cat" } else { ":" }),
        format!(r#"mv "$call" {calls}/"#),
        format!("printf %s {}", shell_word(stdout)),
        format!("printf %s {} >&2", shell_word(stderr)),
        format!("exit {exit}\n"),
    ];
    fs::create_dir_all(calls)?;
    files::write(&script, lines.join("\n"))?;
    fs::set_permissions(script, Permissions::from_mode(0o755))
}

/// Notes the calls that have been recorded since the last time.
pub fn collect_calls(name: &str, journal: &Journal) {
    let Ok(records) = fs::read_dir(calls_folder(name)) else { return journal.lock().overflow(Flow::FakeCalls) };
    for record in records.flatten() {
        let text = |file: &str| files::read_text(record.path().join(file), LARGEST_RECORD).ok();
        match text("args").zip(text("stdin")) {
            Some((args, stdin)) => {
                let args = args.split_terminator('\0').map(str::to_owned).collect();
                journal.note(Event::FakeRan(FakeCall { name: name.to_owned(), args, stdin }));
            }
            None => journal.lock().overflow(Flow::FakeCalls),
        }
        let _ = files::remove(&record.path());
    }
}
