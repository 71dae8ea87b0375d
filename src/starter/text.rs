//! A draft as YAML, laid out by hand since people will edit it. Every text of a plugin's is written as JSON, which is
//! also YAML.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::declarations::Declarations;
use super::draft::Draft;
use crate::manifest::{HostRequest, Manifest, Plugin};
use crate::pattern;

const SCHEMA: &str = "https://raw.githubusercontent.com/gitdamnit/opencode-plugin-lab/v1/schema/lab.config.schema.json";

/// A plugin's name needs no escaping, but may look like a number.
pub fn render(draft: &Draft, inferred: &Manifest) -> Result<String> {
    let names = inferred.plugins.iter().map(|plugin| format!("\"{}\"", plugin.name())).join(", ");
    let config = if let [only] = inferred.plugins.as_slice() { only.name() } else { "all" };
    let mut lines = vec![
        format!("# yaml-language-server: $schema={SCHEMA}"),
        "version: 1".to_owned(),
        format!("opencode: {{ versions: [{}] }}", draft.hosts.iter().map(host).join(", ")),
        "plugins:".to_owned(),
    ];
    for each in &inferred.plugins {
        lines.extend(plugin(each, &inferred.folder, draft)?);
    }
    lines.extend(["configs:".to_owned(), format!("  - {{ name: \"{config}\", plugins: [{names}] }}")]);
    lines.extend(stubs(draft));
    Ok(lines.join("\n") + "\n")
}

/// On one line, whatever it holds. YAML takes a few characters for line ends or refuses them, where JSON does not.
fn quoted(value: impl Into<Value>) -> String {
    let escape = |found: &regex::Captures| format!("\\u{:04x}", found[0].chars().next().map_or(0, u32::from));
    let special = pattern!(r"[\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]");
    special.replace_all(&value.into().to_string(), escape).into_owned()
}

fn list(items: &BTreeSet<String>) -> String {
    format!("[{}]", items.iter().map(|item| quoted(item.as_str())).join(", "))
}

fn host(host: &HostRequest) -> String {
    let is_exact = pattern!(r"^\d+\.\d+\.\d+$").is_match(&host.version);
    let version = if is_exact { host.version.clone() } else { quoted(host.version.as_str()) };
    if host.advisory { format!("{{ version: {version}, advisory: true }}") } else { version }
}

fn plugin(plugin: &Plugin, folder: &Path, draft: &Draft) -> Result<Vec<String>> {
    let (name, kind) = (plugin.name(), plugin.declared.source.kind.name());
    let path = match &plugin.local {
        Some(file) => quoted(json!(file.root.join(&file.relative).strip_prefix(folder.canonicalize()?)?)),
        None => ".".to_owned(),
    };
    let mut lines = vec![format!("  - name: \"{name}\""), format!("    source: {{ type: {kind}, path: {path} }}")];
    if let Some(writes) = draft.writes.get(name) {
        lines.push("    # What the plugin writes in a user's project. Any other write there fails the run.".to_owned());
        lines.push(format!("    expectedWrites: {}", list(writes)));
    }
    lines.extend(draft.declarations.get(name).into_iter().flat_map(declarations).map(|line| format!("    # {line}")));
    Ok(lines)
}

fn declarations(declarations: &Declarations) -> Vec<String> {
    let mut lines = Vec::new();
    if !declarations.outside_writes.is_empty() {
        let paths = list(&declarations.outside_writes);
        lines.push(format!("It also writes {paths}. If that is on purpose, add them above."));
    }
    if !declarations.allow.is_empty() {
        lines.push("Each of these keys answers a warning. Uncomment those for what the plugin does on purpose.".into());
        lines.push("allow:".to_owned());
    }
    for (key, allowance) in &declarations.allow {
        let value = allowance.names.as_ref().map_or("true".to_owned(), list);
        lines.push(format!("  {key}: {value} # {}", allowance.check));
    }
    lines
}

fn stubs(draft: &Draft) -> Vec<String> {
    if draft.dialled.is_empty() {
        return Vec::new();
    }
    let mut stubs = vec!["services:".to_owned()];
    for name in &draft.dialled {
        stubs.extend([
            format!("  - name: {}", quoted(name.as_str())),
            format!("    hosts: [{}]", quoted(name.as_str())),
            "    routes:".to_owned(),
            r#"      - { path: "/**", status: 503, json: { error: "This is a stub." } }"#.to_owned(),
        ]);
    }
    let mut lines = vec!["# The plugin dials these hosts. Add routes that answer as the real ones do.".to_owned()];
    match draft.why_no_stubs {
        Some(reason) => {
            lines.push(format!("# They are commented out, because {reason}."));
            lines.extend(stubs.iter().map(|line| format!("# {line}")));
        }
        None => lines.extend(stubs),
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::samples::{hostile_text, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_plugins_text_stays_one_value_even_in_a_comment(text in hostile_text()) {
            let page = format!("# {0}\nkey: {0}\n", quoted(text.as_str()));
            prop_assert_eq!(serde_yaml::from_str::<Value>(&page).unwrap(), json!({ "key": text }));
        }
    }
}
