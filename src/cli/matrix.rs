//! `lab-ci matrix`

use anyhow::Result;
use serde::Serialize;

use super::options::Hosts;
use super::target::Target;
use crate::cache::Cache;
use crate::exit::Exit;
use crate::plan::selection::{Filters, Selection};
use crate::sandbox::Scratch;
use crate::say;

/// Print a run's shards as a GitHub Actions matrix
#[derive(clap::Args)]
pub struct Args {
    /// At most this many; fewer when there is less to share out [default: one for each version of OpenCode]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    shards: Option<u16>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct Matrix {
    include: Vec<Leg>,
}

#[derive(Serialize)]
struct Leg {
    shard: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let manifest = args.target.load(&*Scratch::create(&Cache::open()?)?)?;
    let hosts = args.hosts.requests(&manifest)?.len();
    let units = Selection::new(&manifest, &args.filters)?.units.len() * hosts;
    let count = args.shards.map_or(hosts, usize::from).min(units).max(1);
    let include = (1..=count).map(|index| Leg { shard: format!("{index}/{count}") }).collect();
    say!("{}", serde_json::to_string(&Matrix { include })?);
    Ok(Exit::Passed)
}
