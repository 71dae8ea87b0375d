//! The command line: one file a command.

mod comment;
mod diff;
mod gate;
mod merge;
mod rc_evidence;

use clap::{Parser, Subcommand};

use crate::exit::Exit;

/// Test OpenCode plugins in the real OpenCode, sandboxed and offline.
#[derive(Parser)]
#[command(name = "lab-ci", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Gate(gate::Args),
    RcEvidence(rc_evidence::Args),
    Diff(diff::Args),
    Merge(merge::Args),
    Comment(comment::Args),
}

pub fn main() -> Exit {
    let outcome: anyhow::Result<Exit> = match Cli::try_parse() {
        Ok(cli) => match cli.command {
            Command::Gate(args) => gate::run(args),
            Command::RcEvidence(args) => rc_evidence::run(args),
            Command::Diff(args) => diff::run(args),
            Command::Merge(args) => merge::run(args),
            Command::Comment(args) => comment::run(args),
        },
        Err(error) => {
            let _ = error.print();
            Ok(if error.use_stderr() { Exit::BadInput } else { Exit::Passed })
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        Exit::of_error(&error)
    })
}
