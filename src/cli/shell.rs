//! `lab-ci shell`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use signal_hook::consts::SIGWINCH;
use signal_hook::iterator::Signals;

use super::options::{Hosts, Machinery};
use super::raw_terminal::{self, RawTerminal};
use super::target::Target;
use crate::exit::Exit;
use crate::plan::Planner;
use crate::plan::selection::named_config;
use crate::protocol::message::{Reply, Request};
use crate::protocol::wire;
use crate::run::hosts;
use crate::run::lane::{Lane, Switch};
use crate::run::progress::Progress;
use crate::run::supplier::{SandboxSupplier, Sources};
use crate::trace::motive::Depth;

/// Open a shell in the sandbox, with the plugins installed and `opencode` on the path
#[derive(clap::Args)]
pub struct Args {
    /// Run this instead of reading commands
    #[arg(short, long)]
    command: Option<String>,
    /// The configuration to lay out [default: the manifest's `defaultConfig`]
    #[arg(long, value_name = "NAME")]
    config: Option<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    machinery: Machinery,
}

pub fn run(args: Args) -> Result<Exit> {
    let engine = args.machinery.engine()?;
    let mut manifest = args.target.load(&engine.scratch)?;
    // The stream carries the shell, so it cannot also carry requests to start a container.
    manifest.services.retain(|it| it.image.is_none());
    let config = named_config(&manifest, args.config.as_ref().unwrap_or(&manifest.default_config))?;
    let named = args.hosts.named(&manifest)?;
    let sources =
        Sources::read(&manifest, &config.members.iter().map(|(name, _)| manifest.plugin(name)).collect_vec(), &engine)?;
    let builder = engine.builder(&manifest)?;
    let supplier = SandboxSupplier::new(&sources, &builder, None);
    let planner = Planner {
        manifest: &manifest,
        built: supplier.build(engine.jobs_in(&builder.sandboxes), &Progress::new())?,
        support: &sources.support,
        forms: &Default::default(),
        is_old: false,
    };
    let host = match named.first() {
        Some(request) => builder.resolve_host(&request.version)?,
        None => hosts::pick(&planner, &supplier)?.hosts.remove(0),
    };
    for (name, _) in planner.built.iter().filter(|(_, built)| built.packaging.installable().is_none()) {
        crate::console::complain(&format!("warning: {name} is not installed; `lab-ci build` says why"));
    }
    let mut trial = planner.main(&planner.setup(&host, config, Depth::Load), false).trial;
    trial.terminal = planner.terminal_entries(&host, config);

    let switch = Switch::default();
    let mut lane = Lane::new(&supplier, &switch);
    let link = lane.furnish(&trial)?;
    let terminal = raw_terminal::size();
    let arguments = match args.command {
        Some(command) => vec!["-c".to_owned(), command],
        None if terminal.is_some() => vec!["--norc".to_owned()],
        None if io::stdin().is_terminal() => ["--norc", "--noediting", "-i"].map(str::to_owned).to_vec(),
        None => Vec::new(),
    };
    link.send(&Request::Shell { rig: Box::new(trial.rig()), arguments, terminal })?;
    let _raw = terminal.map(|_| RawTerminal::enter()).transpose()?;
    relay_input(link.input()?, terminal.is_some())?;
    loop {
        match link.receive(Duration::MAX)? {
            Reply::Output(bytes) => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())?,
            Reply::Ran(result) => return Ok(if result.succeeded() { Exit::Passed } else { Exit::Failed }),
            _ => bail!("the agent answered out of turn"),
        }
    }
}

/// Sends the user's keys to the shell, and each new size of the terminal if it has one.
fn relay_input(stream: File, has_terminal: bool) -> io::Result<()> {
    let stream = Arc::new(Mutex::new(stream));
    let send = move |request: Request| wire::send(&mut *stream.lock().unwrap(), &request);
    if has_terminal {
        let (mut resizes, send) = (Signals::new([SIGWINCH])?, send.clone());
        std::thread::spawn(move || {
            resizes.forever().filter_map(|_| raw_terminal::size()).map(Request::Resize).try_for_each(send)
        });
    }
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count) = io::stdin().read(&mut buffer) {
            if send(Request::Input(buffer[..count].to_vec())).is_err() || count == 0 {
                break;
            }
        }
    });
    Ok(())
}
