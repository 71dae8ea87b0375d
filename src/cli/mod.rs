//! The command line: one file a command.

mod bisect;
mod build;
mod bundles;
mod comment;
mod diff;
mod discover;
mod doctor;
mod drive;
mod explain;
mod gate;
mod import;
mod init;
mod logs;
mod matrix;
mod merge;
mod options;
mod raw_terminal;
mod rc_evidence;
mod report;
mod run;
mod shell;
mod signals;
mod stage;
mod target;
mod tidy;
mod validate;
mod watch;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;

use crate::exit::Exit;
use crate::{console, say};

const AFTER_HELP: &str = "\
Start with `lab-ci run` in a plugin's folder, or `lab-ci run --examples` anywhere.

Exit codes: 0 passed, 1 a plugin failed, 2 bad arguments or manifest, 3 the lab could not do its job.";

/// Test OpenCode plugins in the real OpenCode, sandboxed and offline.
#[derive(Parser)]
#[command(name = "lab-ci", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Say what is being run; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 100)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Init(init::Args),
    Import(import::Args),
    Explain(explain::Args),
    Doctor(doctor::Args),
    Gate(gate::Args),
    RcEvidence(rc_evidence::Args),
    Diff(diff::Args),
    Bisect(bisect::Args),
    Matrix(matrix::Args),
    Merge(merge::Args),
    Comment(comment::Args),
    Validate(validate::Args),
    Discover(discover::Args),
    Stage(stage::Args),
    Build(build::Args),
    Shell(shell::Args),
    Report(report::Args),
    Logs(logs::Args),
    /// Remove the containers and temporary files of runs that were killed
    Stop,
    /// Remove what killed runs have left, and the reports
    Reset(options::Out),
    /// Remove what killed runs have left, the reports, the cache and the lab's images
    Clean(options::Out),
    /// Print the manifest's JSON Schema
    Schema,
    /// Print completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Serves the tests that `@gitdamnit/lab-ci/test` opens
    #[command(hide = true)]
    Drive(drive::Args),
    /// Prints a tarball's files with probes inserted. A parser can overflow its stack, so it gets a process of its own.
    #[command(hide = true)]
    InsertProbes {
        tarball: std::path::PathBuf,
    },
    /// The first process of a Docker sandbox
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Agent,
    /// Makes a native sandbox and becomes its first process
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Enter,
}

pub fn main() -> Exit {
    let outcome = match Cli::try_parse() {
        Ok(cli) => {
            let level = [Level::WARN, Level::INFO, Level::DEBUG][usize::from(cli.verbose.min(2))];
            let subscriber =
                tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(std::io::stderr);
            subscriber.with_timer(tracing_subscriber::fmt::time::uptime()).init();
            match cli.command {
                // With no signal handler, a first process cannot be signalled from inside its sandbox.
                #[cfg(target_os = "linux")]
                command @ (Command::Agent | Command::Enter) => dispatch(command),
                command => signals::interruptible(move || dispatch(command)),
            }
        }
        Err(error) => {
            let printed = error.print();
            if !error.use_stderr() {
                console::note(printed);
            }
            Ok(if error.use_stderr() { Exit::BadInput } else { Exit::Passed })
        }
    };
    let outcome = match outcome {
        Ok(exit @ (Exit::Passed | Exit::Failed)) => console::check().map(|()| exit),
        other => other,
    };
    outcome.unwrap_or_else(|error| {
        show(&error);
        Exit::of_error(&error)
    })
}

fn show(error: &anyhow::Error) {
    let message = crate::text::printable(&format!("error: {error:#}")).replace(": \n", "\n");
    if !crate::github::in_actions() {
        return console::complain(&message);
    }
    // The runner does not keep the two streams in order, so the guard covers only stdout.
    let _guard = crate::github::guard_output();
    say!("{message}");
    if let Err(lost) = console::check() {
        console::complain(&format!("error: {lost:#}"));
    }
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(args),
        Command::Init(args) => init::run(args),
        Command::Import(args) => import::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Gate(args) => gate::run(args),
        Command::RcEvidence(args) => rc_evidence::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Bisect(args) => bisect::run(args),
        Command::Matrix(args) => matrix::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Comment(args) => comment::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Discover(args) => discover::run(args),
        Command::Stage(args) => stage::run(args),
        Command::Build(args) => build::run(args),
        Command::Shell(args) => shell::run(args),
        Command::Report(args) => report::run(args),
        Command::Logs(args) => logs::run(args),
        Command::Drive(args) => drive::run(args),
        Command::Stop => tidy::stop(),
        Command::Reset(out) => tidy::reset(&out),
        Command::Clean(out) => tidy::clean(&out),
        Command::Schema => {
            say!("{:#}", crate::manifest::json_schema());
            Ok(Exit::Passed)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lab-ci", &mut script);
            console::print(&String::from_utf8(script)?);
            Ok(Exit::Passed)
        }
        Command::InsertProbes { tarball } => {
            let tarball = crate::stage::tarball::Tarball::read(&tarball)?;
            crate::probes::write_copy(&tarball, std::io::BufWriter::new(std::io::stdout())).map(|()| Exit::Passed)
        }
        #[cfg(target_os = "linux")]
        Command::Agent => crate::agent::serve().map(|()| Exit::Passed),
        #[cfg(target_os = "linux")]
        Command::Enter => match crate::sandbox::namespaces::enter()? {
            crate::sandbox::namespaces::Side::Inside => dispatch(Command::Agent),
            crate::sandbox::namespaces::Side::Outside => Ok(Exit::Passed),
        },
    }
}
