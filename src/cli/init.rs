//! `lab-ci init`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::options::{Hosts, Machinery};
use crate::exit::Exit;
use crate::host::DEFAULT_HOST;
use crate::manifest::{self, HostRequest, Manifest, Overrides};
use crate::run::hosts;
use crate::{github, say, starter, text};

/// Each with the end of its file's name.
const WORKFLOWS: [(&str, &str); 2] = [
    ("", include_str!("../../examples/workflows/pull-request.yml")),
    ("-weekly", include_str!("../../examples/workflows/weekly.yml")),
];

/// Run the plugin in this folder, and write a manifest, a snapshot and two GitHub workflows; files that exist stay
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    machinery: Machinery,
}

pub fn run(args: Args) -> Result<Exit> {
    if manifest::manifest_in(Path::new(""))?.is_none()
        && let Some(member) = manifest::plugin_below(Path::new("."))?
    {
        say!("The plugin of this workspace is {}.", text::one_line(&member.to_string_lossy()));
        std::env::set_current_dir(member)?;
    }
    let folder = std::env::current_dir()?;
    let inferred = manifest::infer(&[".".to_owned()], &Overrides::default())?;
    let named = args.hosts.named(&inferred)?;
    match manifest::manifest_in(&folder)? {
        Some(manifest) => say!("Kept {}", manifest.display()),
        None => create(&folder.join("lab.config.yaml"), &manifest_text(&inferred, named, &args.machinery)?)?,
    }

    // GitHub reads workflows only at the root of a repository.
    let root = folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&folder);
    let inside = folder.strip_prefix(root)?.to_string_lossy();
    for (ending, workflow) in WORKFLOWS {
        let (file, text) = match inside.as_ref() {
            "" => (format!("lab-ci{ending}.yml"), workflow.to_owned()),
            _ => (format!("lab-ci-{}{ending}.yml", inferred.plugins[0].name()), workflow_in(workflow, &inside)?),
        };
        create(&root.join(".github/workflows").join(file), &on_newest_hosts(&text, &folder))?;
    }
    say!("Next: lab-ci run");
    Ok(Exit::Passed)
}

/// A plain one, if the plugin cannot be run.
fn manifest_text(inferred: &Manifest, mut hosts: Vec<HostRequest>, machinery: &Machinery) -> Result<String> {
    let _guard = github::guard_output();
    let tell = |note: &str| say!("{}", text::printable(&text::mask_credentials(note)));
    let start = machinery.engine().and_then(|engine| starter::from_runs(inferred, &hosts, &engine));
    crate::interrupt::check()?;
    match start {
        Ok(start) => {
            start.notes.iter().for_each(|note| tell(note));
            Ok(start.manifest)
        }
        Err(error) => {
            tell(&format!("There is no snapshot, as the lab could not load the plugin: {error:#}"));
            if hosts.is_empty() {
                hosts = picked_hosts(inferred, machinery)?;
            }
            starter::plain(inferred, hosts)
        }
    }
}

/// The default, if the plugin cannot be asked for its forms.
fn picked_hosts(inferred: &Manifest, machinery: &Machinery) -> Result<Vec<HostRequest>> {
    let picked = machinery.engine().and_then(|engine| hosts::pick_for(inferred, &engine));
    crate::interrupt::check()?;
    let versions = match picked {
        Ok(picked) => picked.hosts.iter().map(ToString::to_string).collect(),
        Err(_) => vec![DEFAULT_HOST.to_owned()],
    };
    say!("The lab took OpenCode {}.", versions.join(" and "));
    Ok(versions.into_iter().map(|version| HostRequest { version, advisory: false }).collect())
}

/// The example ends in the action's inputs. A JSON string is also a YAML one.
fn workflow_in(workflow: &str, folder: &str) -> Result<String> {
    let literal = serde_json::to_string(&folder.replace("${{", "${{ '${{' }}"))?;
    Ok(format!("{workflow}          working-directory: {literal}\n"))
}

/// The newest release of each generation that the manifest names, since a plugin may have no form for the other.
fn on_newest_hosts(workflow: &str, folder: &Path) -> String {
    let manifest = manifest::manifest_in(folder).ok().flatten().and_then(|file| Manifest::load(&file, &|_| true).ok());
    let newest = |host: &HostRequest| {
        if host.version.trim_start_matches(['^', '~']).starts_with("1.") { "1.x" } else { "latest" }
    };
    let hosts = manifest.iter().flat_map(|manifest| &manifest.hosts).map(newest).unique().join(",");
    if hosts.is_empty() {
        workflow.to_owned()
    } else {
        workflow.replace("opencode: latest", &format!("opencode: {hosts}"))
    }
}

fn create(path: &Path, text: &str) -> Result<()> {
    let context = || format!("cannot write {}", path.display());
    fs::create_dir_all(path.parent().unwrap_or(path)).with_context(context)?;
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => say!("Kept {}", path.display()),
        file => {
            file.and_then(|mut it| it.write_all(text.as_bytes())).with_context(context)?;
            say!("Wrote {}", path.display());
        }
    }
    Ok(())
}
