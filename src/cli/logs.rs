//! `lab-ci logs`

use anyhow::Result;
use itertools::Itertools;

use super::options::Out;
use crate::evidence::OutDir;
use crate::exit::Exit;
use crate::text::printable;

/// Print the latest run's logs
#[derive(clap::Args)]
pub struct Args {
    /// Only the logs with this in their file name, such as a plugin's name
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    #[command(flatten)]
    out: Out,
}

pub fn run(args: Args) -> Result<Exit> {
    let ((run, _), _guard) = (OutDir::existing(&args.out.out)?.latest()?, crate::github::guard_output());
    let all = run.join("logs").read_dir().into_iter().flatten().flatten();
    let paths = all
        .filter(|it| it.file_name().to_string_lossy().contains(&args.filter))
        .map(|it| it.path())
        .sorted()
        .collect_vec();
    if paths.is_empty() {
        crate::bad_input!("the latest run has no such log");
    }
    for path in paths {
        anstream::println!("==> {}\n{}", path.display(), printable(&std::fs::read_to_string(&path)?));
    }
    Ok(Exit::Passed)
}
