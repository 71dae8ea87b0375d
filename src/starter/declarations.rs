//! The keys of a manifest that would answer a run's warnings.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Declaration, Report};

/// Of one plugin.
#[derive(Default)]
pub struct Declarations {
    /// By key of `allow`.
    pub allow: BTreeMap<String, Allowance>,
    pub outside_writes: BTreeSet<String>,
}

pub struct Allowance {
    pub check: String,
    /// `None` for a key that takes `true`.
    pub names: Option<BTreeSet<String>>,
}

pub fn answering(report: &Report, plugin: &str) -> Declarations {
    let mut declarations = Declarations::default();
    for (_, result) in report.facts.results().filter(|(_, result)| result.plugin.as_deref() == Some(plugin)) {
        let Some(warning) = result.warning().filter(|warning| !warning.advisory) else { continue };
        for Declaration { key, names } in &warning.declarations {
            if key == "expectedWrites" {
                declarations.outside_writes.extend(names.iter().cloned());
                continue;
            }
            let blank = Allowance { check: result.check.clone(), names: (!names.is_empty()).then(BTreeSet::new) };
            declarations
                .allow
                .entry(key.clone())
                .or_insert(blank)
                .names
                .iter_mut()
                .for_each(|listed| listed.extend(names.iter().cloned()));
        }
    }
    declarations
}
