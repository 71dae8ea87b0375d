//! Puts the plugins, the lab's markers and the broken neighbours where the host loads them from.

use std::io;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::agent::files;
use crate::host::Generation;
use crate::protocol::paths::{self, HOME, TRIAL};
use crate::protocol::rig::{Entry, Loading, Neighbour, PluginEntry, ProjectLayout, Rig};

/// How the host's configuration names an entry, and where its code lies.
pub struct Package {
    pub spec: String,
    /// Holds the package in its `node_modules`; unset for a plugin given by path.
    root: Option<String>,
    pub folder: String,
}

impl Package {
    fn named(name: &str, version: &str, root: String) -> Package {
        Package { spec: format!("{name}@{version}"), folder: format!("{root}/node_modules/{name}"), root: Some(root) }
    }

    fn generated(name: &str) -> Package {
        Package::named(name, "1.0.0", format!("{TRIAL}/packages"))
    }

    pub fn of_plugin(plugin: &PluginEntry, recorded: bool) -> Package {
        match (recorded, &plugin.shim) {
            (true, _) => Package::generated(&format!("lab-ci-recorded-{}", plugin.name)),
            (_, Some(_)) => Package::generated(&format!("lab-ci-shim-{}", plugin.name)),
            _ => Package::named(&plugin.package, &plugin.version, paths::kept(&plugin.name)),
        }
    }

    /// With the key of its state.
    pub fn of_entry(entry: &Entry, layout: &ProjectLayout, project: &str) -> (String, Package) {
        let neighbour = match entry {
            Entry::Plugin(plugin) if let Some(file) = &plugin.local_file => {
                let folder = format!("{project}/.opencode/{file}");
                return (plugin.name.clone(), Package { spec: format!("file://{folder}"), root: None, folder });
            }
            Entry::Plugin(plugin) => {
                return (plugin.name.clone(), Package::of_plugin(plugin, layout.loading != Loading::Plain));
            }
            Entry::Broken(neighbour) => neighbour,
        };
        let name = neighbour.package();
        let package = match neighbour {
            Neighbour::Throws | Neighbour::Unimportable => Package::generated(&name),
            _ => Package { spec: format!("{TRIAL}/{name}"), root: None, folder: format!("{TRIAL}/{name}") },
        };
        (name, package)
    }

    fn write(&self, code: &str) -> io::Result<()> {
        let name = self.folder.rsplit('/').next();
        files::write(
            format!("{}/package.json", self.folder),
            json!({ "name": name, "version": "1.0.0", "type": "module", "main": "index.js" }).to_string(),
        )?;
        files::write(format!("{}/index.js", self.folder), code)
    }

    /// Puts it where the host would have installed it, so that the host loads it by name with no request.
    fn seed(&self, rig: &Rig) -> io::Result<()> {
        let link =
            Path::new(HOME).join(".cache/opencode").join(rig.host.facts().cache_folder.replace("{}", &self.spec));
        let Some(root) = self.root.as_ref().filter(|_| !link.exists()) else { return Ok(()) };
        std::fs::create_dir_all(link.parent().expect("it lies in the cache"))?;
        std::os::unix::fs::symlink(root, link)
    }
}

/// The module that loads `plugin` through the recorder.
pub fn recording_module(rig: &Rig, plugin: &PluginEntry, layout: &ProjectLayout) -> String {
    let is_v1 = rig.host.generation() == Generation::V1;
    let is_one_file = plugin.shim.is_some() || plugin.local_file.is_some();
    let import = match plugin.v1_path().filter(|_| is_v1 || is_one_file) {
        Some(path) => format!("import({})", json!(path)),
        None => format!("recorder.importPlugin({}, {})", json!(plugin.package), json!(paths::kept(&plugin.name))),
    };
    let module = format!("await recorder.importing(() => {import})");
    let export = match layout.loading {
        Loading::Surveyed => format!("default await recorder.survey({module}, {})", json!(plugin.v1_path())),
        _ if is_v1 => format!("const then = recorder.v1({module})"),
        _ => format!("default recorder.v2({module})"),
    };
    format!("import * as recorder from '{TRIAL}/js/recorder.js';\nexport {export};\n")
}

/// `layout` is unset for the plugin as it is, which an extension module may load.
pub fn provide_plugin(rig: &Rig, plugin: &PluginEntry, layout: Option<&ProjectLayout>) -> io::Result<()> {
    let recorded = layout.filter(|layout| layout.loading != Loading::Plain);
    let package = Package::of_plugin(plugin, recorded.is_some());
    if let Some(layout) = recorded {
        package.write(&recording_module(rig, plugin, layout))?;
    } else if let Some(file) = &plugin.shim {
        let file = json!(format!("{}/{file}", plugin.package_folder()));
        package.write(&format!(
            "import * as all from {file};\nexport * from {file};\nexport default all.default ?? Object.values(all)[0];\n"
        ))?;
    }
    package.seed(rig)
}

/// For settings that name the package with no version, as an installer writes them.
pub fn provide_as_latest(rig: &Rig, plugin: &PluginEntry) -> io::Result<()> {
    Package::named(&plugin.package, "latest", paths::kept(&plugin.name)).seed(rig)
}

/// `position` is `first` or `last`.
pub fn marker_module(rig: &Rig, position: &str) -> String {
    let form = rig.host.facts().key;
    let entries = Value::from_iter(rig.plugins().filter_map(PluginEntry::v1_path).unique());
    format!("import {{ {form} }} from '{TRIAL}/js/marker.js';\nexport default {form}('{position}', {entries});\n")
}

/// Gives its spec.
pub fn provide_marker(rig: &Rig, position: &str) -> io::Result<String> {
    let package = Package::generated(&format!("lab-ci-{position}"));
    package.write(&marker_module(rig, position))?;
    package.seed(rig).map(|()| package.spec)
}

/// A package whose only entry is `./tui`. Gives its spec.
pub fn provide_terminal_marker(rig: &Rig, position: &str, code: &str) -> io::Result<String> {
    let name = format!("lab-ci-terminal-{position}");
    let package = Package::generated(&name);
    let description = json!({ "name": name, "version": "1.0.0", "type": "module", "exports": { "./tui": "./tui.js" } });
    files::write(format!("{}/package.json", package.folder), description.to_string())?;
    files::write(format!("{}/tui.js", package.folder), code)?;
    package.seed(rig).map(|()| package.spec)
}

pub fn provide_neighbour(rig: &Rig, neighbour: Neighbour, package: &Package) -> io::Result<()> {
    let name = Neighbour::NAME;
    match neighbour {
        Neighbour::Throws => package.write(&format!("const fail = async () => {{ throw new Error('{name}'); }};\nexport default {{ id: '{name}', setup: fail, server: fail }};\n"))?,
        Neighbour::Unimportable => package.write(&format!("import './{name}-absent.js';\n"))?,
        Neighbour::MalformedPackage => files::write(format!("{}/package.json", package.folder), "{ \"name\": ")?,
        Neighbour::MissingFolder => {}
    }
    package.seed(rig)
}
