//! `lab-ci explain`

use anyhow::Result;

use crate::checks::registry;
use crate::exit::Exit;
use crate::manifest::suggestion;
use crate::say;

/// Say what a check means and how to mend its failure
#[derive(clap::Args)]
pub struct Args {
    /// As a report names it [default: list every check]
    #[arg(value_name = "CHECK-ID")]
    id: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let Some(id) = args.id else {
        registry::all().for_each(|it| say!("{:<44} {}", it.id, it.passes_when));
        return Ok(Exit::Passed);
    };
    match (registry::find(&id), registry::retired(&id)) {
        // `package.inspector.present` also reads as a check of a plugin named `inspector`.
        (_, Some(reason)) => say!("{id} is retired. {reason}"),
        (Some(about), _) => say!("{}\n\n{}\n\nRemedy: {}", about.id, about.passes_when, about.remedy),
        (None, None) => crate::bad_input!("unknown check `{id}`{}", suggestion(&id, registry::all().map(|it| it.id))),
    }
    Ok(Exit::Passed)
}
