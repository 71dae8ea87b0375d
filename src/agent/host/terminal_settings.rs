//! Lists a rig's terminal plugins in the interface's own settings, which are not those of the server.

use std::io;

use itertools::Itertools;
use serde_json::{Value, json};

use super::packages::{self, Package};
use crate::agent::files;
use crate::host::Generation;
use crate::protocol::JsonObject;
use crate::protocol::paths::{self, HOME, TRIAL};
use crate::protocol::rig::{Loading, PluginEntry, Rig};

/// With no plugin of the lab's, as a user has it.
pub fn lay_out_plain(rig: &Rig) -> io::Result<()> {
    write(rig, listed(rig)?)
}

/// Between the lab's two markers. A survey lists only those, and the first one imports the plugin.
pub fn lay_out_watched(rig: &Rig) -> io::Result<()> {
    // The interface sends every script outside `node_modules` through Babel, which is slow and breaks CommonJS.
    let (scripts, installed) = (format!("{TRIAL}/js"), format!("{TRIAL}/node_modules"));
    std::fs::rename(&scripts, &installed)?;
    std::os::unix::fs::symlink(&installed, &scripts)?;

    // V2's invitation to connect a provider takes a quarter of the sidebar, and a user sees it once.
    let invitation = "latest/tui/plugin.opencode.sidebar.footer.getting-started.json";
    files::write(format!("{HOME}/.local/state/opencode/{invitation}"), r#"{"dismissed":true}"#)?;

    let describe = |plugin: &PluginEntry| {
        let specifier = match rig.host.generation() {
            Generation::V1 => {
                plugin.v1_terminal_file.as_ref().map(|file| format!("{}/{file}", plugin.package_folder()))
            }
            Generation::V2 => plugin.themes.is_empty().then(|| format!("{}/tui", plugin.package)),
        };
        let root = paths::kept(&plugin.name);
        json!({ "name": plugin.name, "package": plugin.package, "root": root, "specifier": specifier, "themes": plugin.themes })
    };
    let plugins = Value::from_iter(rig.terminal.iter().flatten().map(describe));
    let marker = |position: &str, arguments: &str| {
        let code = format!(
            "import * as solid from 'solid-js';\n\
             import * as dialect from '{installed}/terminal-{}.js';\n\
             import * as marker from '{installed}/terminal-marker.js';\n\
             export default await marker.{position}({arguments});\n",
            rig.host.facts().key
        );
        packages::provide_terminal_marker(rig, position, &code).map(|spec| (spec, JsonObject::new()))
    };
    let mut entries = vec![marker("first", &format!("dialect, solid, {plugins}"))?];
    if rig.projects[0].loading != Loading::Surveyed {
        entries.extend(listed(rig)?);
    }
    entries.push(marker("last", "dialect")?);
    write(rig, entries)
}

fn listed(rig: &Rig) -> io::Result<Vec<(String, JsonObject)>> {
    let provide = |plugin| {
        packages::provide_plugin(rig, plugin, None)?;
        Ok((Package::of_plugin(plugin, false).spec, plugin.options.clone()))
    };
    rig.terminal.iter().flatten().map(provide).try_collect()
}

fn write(rig: &Rig, entries: Vec<(String, JsonObject)>) -> io::Result<()> {
    let generation = rig.host.generation();
    let entry = |(spec, options): (String, JsonObject)| match generation {
        _ if options.is_empty() => json!(spec),
        Generation::V1 => json!([spec, options]),
        Generation::V2 => json!({ "package": spec, "options": options }),
    };
    let entries = Value::from_iter(entries.into_iter().map(entry));
    let (file, settings) = match generation {
        Generation::V1 => ("tui.json", json!({ "plugin": entries })),
        Generation::V2 => ("cli.json", json!({ "plugins": entries })),
    };
    files::write(format!("{HOME}/.config/opencode/{file}"), settings.to_string())
}
