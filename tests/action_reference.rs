//! `action.yml` and its reference page name the same inputs and outputs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct Action {
    inputs: BTreeMap<String, IgnoredAny>,
    outputs: BTreeMap<String, IgnoredAny>,
}

/// The names in the first column of the table under a heading.
fn documented(heading: &str) -> BTreeSet<String> {
    let section = include_str!("../docs/action.md").split("\n## ").find(|it| it.starts_with(heading)).unwrap();
    let cells = section.lines().filter(|line| line.starts_with("| `")).filter_map(|line| line.split('|').nth(1));
    cells.flat_map(|cell| cell.split(',')).map(|name| name.trim().replace('`', "")).collect()
}

#[test]
fn every_input_and_output_is_documented() {
    let action: Action = serde_yaml::from_str(include_str!("../action.yml")).unwrap();
    assert_eq!(documented("Inputs"), action.inputs.into_keys().collect());
    assert_eq!(documented("Outputs"), action.outputs.into_keys().collect());
}
