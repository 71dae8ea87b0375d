//! Has a plugin's probed copy stand in for it during one trial, under the plugin's own path.

use std::collections::BTreeSet;
use std::{fs, io};

use serde_json::Value;
use walkdir::WalkDir;

use crate::probes;
use crate::protocol::observation::Observation;
use crate::protocol::paths;
use crate::protocol::trial::{PluginEntry, Trial};

/// Probes make a script several times as long, and the host parses all of it before setup begins.
const SETUP_SECONDS_PER_MEGABYTE: f64 = 8.0;

/// The error means that the kept folders may not be where they belong.
pub fn in_place(mut trial: Trial, run: impl FnOnce(&Trial) -> Observation) -> (Observation, io::Result<()>) {
    let folders = |plugin: &PluginEntry| (paths::kept(&plugin.name), paths::kept(&plugin.kept_folder()));
    let copies: BTreeSet<_> = trial.plugins().filter(|plugin| plugin.probed).map(folders).collect();
    if copies.is_empty() {
        return (run(&trial), Ok(()));
    }
    let bytes: u64 = copies.iter().map(|(_, copy)| probed_bytes(copy)).sum();
    trial.timeouts.setup.0 += (bytes as f64 / 1e6 * SETUP_SECONDS_PER_MEGABYTE).floor();
    let exchange_all = || copies.iter().try_for_each(|(own, copy)| exchange(own, copy));
    match exchange_all() {
        Ok(()) => (as_of_a_copy(&run(&trial)), exchange_all()),
        Err(error) => {
            let not_started = Some(format!("the probed copy could not be put in place: {error}"));
            (Observation { not_started, ..Observation::default() }, Err(error))
        }
    }
}

/// Of the scripts that got probes, as they were packed.
fn probed_bytes(copy: &str) -> u64 {
    let entries = WalkDir::new(format!("{copy}/{}", paths::UNTOUCHED)).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// A sandbox may hold the copy and not the plugin itself, so either may be absent.
fn exchange(one: &str, other: &str) -> io::Result<()> {
    let aside = format!("{other}.aside");
    [(one, aside.as_str()), (other, one), (&aside, other)].into_iter().try_for_each(|(from, to)| {
        fs::rename(from, to).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    })
}

/// Marks every frame and cleans every text here, so that no part of the agent can forget to.
fn as_of_a_copy(observation: &Observation) -> Observation {
    fn mend(value: &mut Value) {
        match value {
            Value::String(text) => *text = probes::without_probes(text),
            Value::Array(items) => items.iter_mut().for_each(mend),
            Value::Object(members) => {
                members.values_mut().for_each(mend);
                if let Some(Value::Bool(is_probed)) = members.get_mut("is_probed") {
                    *is_probed = true;
                }
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(observation).expect("plain data serialises");
    mend(&mut value);
    serde_json::from_value(value).expect("its shape is the same")
}
