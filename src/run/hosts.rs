//! Picks the hosts when nothing names one: each generation that a plugin has a form for.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::lane::{Lane, Switch};
use super::progress::Progress;
use super::supplier::{SandboxSupplier, Sources};
use super::{Engine, reuse};
use crate::host::{Generation, HostVersion};
use crate::manifest::Manifest;
use crate::plan::Planner;
use crate::protocol::inside::Forms;

#[derive(Clone)]
pub struct Picked {
    pub hosts: Vec<HostVersion>,
    /// By plugin: the generations that it is given to.
    pub forms: BTreeMap<String, Forms>,
    /// Why, in a sentence.
    pub reason: String,
}

/// Imports each plugin in the newest host. Reading its text could not tell what a function call exports.
pub fn pick(planner: &Planner, supplier: &SandboxSupplier) -> Result<Picked> {
    let (switch, [v1, v2]) = (Switch::default(), [Generation::V1, Generation::V2].map(HostVersion::default_of));
    let (mut lane, mut forms, mut reasons) = (Lane::new(supplier, &switch), BTreeMap::new(), Vec::new());
    for (name, built) in planner.built {
        let survey =
            match (planner.entry(name, &Default::default()), planner.terminal_entry(name, &v2, &Default::default())) {
                (Some(server), _) => planner.survey(&v2, server),
                (None, Some(terminal)) => planner.terminal_survey(&v2, terminal),
                (None, None) => continue,
            };
        let seen = reuse::observe(&mut lane, supplier, &survey, supplier.builder.fresh_since)?;
        let names_v1_sdk =
            built.packaging.source_package.all_dependencies().any(|(name, _)| name == v1.facts().sdk_package);
        let (given, reason) = match seen.forms() {
            Some(both @ Forms { v1: true, v2: true }) => (both, "is written for both V2 and V1"),
            Some(only @ Forms { v1: true, v2: false }) => (only, "is written for V1 only"),
            Some(only @ Forms { v1: false, v2: true }) => (only, "is written for V2 only"),
            // The host itself says best what is wrong.
            _ if names_v1_sdk => {
                (Forms { v1: true, v2: true }, "exports no plugin that the lab recognises, and depends on V1's SDK")
            }
            _ => (Forms { v1: false, v2: true }, "exports no plugin that the lab recognises"),
        };
        forms.insert(name.clone(), given);
        reasons.push(format!("{name} {reason}"));
    }
    let wanted = [(v2, forms.is_empty() || forms.values().any(|it| it.v2)), (v1, forms.values().any(|it| it.v1))];
    let hosts = wanted.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(host, _)| host).collect_vec();
    let why = if reasons.is_empty() { "it is the default".to_owned() } else { reasons.join("; ") };
    let reason = format!("No version was named, so the lab took OpenCode {}: {why}.", hosts.iter().join(" and "));
    Ok(Picked { hosts, forms, reason })
}

/// For a command that runs no trials of its own.
pub fn pick_for(manifest: &Manifest, engine: &Engine) -> Result<Picked> {
    let sources = Sources::read(manifest, &manifest.plugins.iter().collect_vec(), engine)?;
    let builder = engine.builder(manifest)?;
    let supplier = SandboxSupplier::new(&sources, &builder, None);
    let built = supplier.build(engine.jobs_in(&builder.sandboxes), &Progress::new())?;
    for (name, built) in built {
        anyhow::ensure!(built.packaging.installable().is_some(), "{name} does not build; `lab-ci build` says why");
    }
    pick(&Planner { manifest, built, support: &sources.support, forms: &BTreeMap::new(), is_old: false }, &supplier)
}
