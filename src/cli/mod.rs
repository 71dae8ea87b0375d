//! The command line: one file a command.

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
enum Command {}

pub fn main() -> Exit {
    let outcome: anyhow::Result<Exit> = match Cli::try_parse() {
        Ok(cli) => match cli.command {},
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
