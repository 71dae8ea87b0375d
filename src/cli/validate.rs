//! `lab-ci validate`

use anyhow::Result;
use serde::Serialize;

use super::target::Target;
use crate::cache::Cache;
use crate::exit::{BadInput, Exit};
use crate::manifest::Invalid;
use crate::report::wording::counted;
use crate::sandbox::Scratch;
use crate::say;

/// Check a manifest without running anything
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Default, Serialize)]
struct Validation {
    manifest: Option<String>,
    valid: bool,
    errors: Vec<String>,
    warnings: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let validation = match args.target.load(&*Scratch::create(&Cache::open()?)?) {
        Ok(manifest) if !args.json => {
            manifest.warnings.iter().for_each(|warning| say!("warning: {warning}"));
            let counts = [
                (manifest.plugins.len(), "plugin"),
                (manifest.configs.len(), "configuration"),
                (manifest.scenarios.len(), "scenario"),
            ];
            let file = manifest.origin.map(|it| format!(" in {}", it.path.display())).unwrap_or_default();
            say!("Valid: {}{file}", counts.map(|(count, noun)| counted(count, noun)).join(", "));
            return Ok(Exit::Passed);
        }
        Ok(it) => Validation {
            manifest: it.origin.map(|it| it.path.display().to_string()),
            valid: true,
            warnings: it.warnings,
            errors: Vec::new(),
        },
        Err(error) if !args.json || !error.is::<BadInput>() => return Err(error),
        Err(error) => match error.downcast_ref::<Invalid>() {
            Some(Invalid { path, errors }) => {
                let errors = errors.iter().map(|(line, message)| format!("line {line}: {message}")).collect();
                Validation { manifest: Some(path.clone()), errors, ..Validation::default() }
            }
            None => Validation { errors: vec![format!("{error:#}")], ..Validation::default() },
        },
    };
    say!("{}", serde_json::to_string_pretty(&validation)?);
    Ok(if validation.valid { Exit::Passed } else { Exit::BadInput })
}
