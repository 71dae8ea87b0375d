//! Lays out what a host finds when it starts: its home, its package cache, its projects and its environment.

use std::io;
use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde_json::json;

use super::{MODEL, PROVIDER, dialect};
use crate::agent::{files, script};
use crate::host::Generation;
use crate::protocol::paths::{self, HOME, SAMPLE, SAMPLE_FILE, TRIAL};
use crate::protocol::trial::{Depth, Entry, Neighbour, PluginEntry, Trial, Visit, Work};
use crate::protocol::{JsonObject, Variables};
use crate::text::shell_word;

static IN_HOST: Dir = include_dir!("$CARGO_MANIFEST_DIR/js/host");
const MODELS_FILE: &str = "/lab/work/trial/models.json";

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

    /// With the key of its state in an observation.
    pub fn of_entry(entry: &Entry, visit: &Visit) -> (String, Package) {
        let neighbour = match entry {
            Entry::Plugin(plugin) => return (plugin.name.clone(), Package::of_plugin(plugin, visit.recorded)),
            Entry::Broken(neighbour) => neighbour,
        };
        let name = format!("{}-{neighbour:?}", Neighbour::NAME).to_lowercase();
        let package = match neighbour {
            Neighbour::Throws | Neighbour::Unimportable => Package::generated(&name),
            _ => Package { spec: format!("{TRIAL}/{name}"), root: None, folder: format!("{TRIAL}/{name}") },
        };
        (Neighbour::NAME.to_owned(), package)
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
    fn seed(&self, trial: &Trial) -> io::Result<()> {
        let link = Path::new(HOME).join(".cache/opencode").join(dialect(trial).cache_folder(&self.spec));
        let Some(root) = self.root.as_ref().filter(|_| !link.exists()) else { return Ok(()) };
        std::fs::create_dir_all(link.parent().expect("it lies in the cache"))?;
        std::os::unix::fs::symlink(root, link)
    }
}

pub fn lay_out(trial: &Trial) -> Result<()> {
    for file in IN_HOST.files() {
        files::write(Path::new(TRIAL).join("js").join(file.path()), file.contents())?;
    }
    files::write(MODELS_FILE, "{}")?;
    files::write(
        format!("{HOME}/.gitconfig"),
        "[user]\nname = lab\nemail = lab@lab.invalid\n[init]\ndefaultBranch = main\n",
    )?;
    std::fs::create_dir_all(format!("{HOME}/.local/share/opencode"))?;
    if trial.host.generation() == Generation::V1 {
        // Or else V1 spends a minute trying to install its SDK here.
        std::fs::create_dir_all(format!("{HOME}/.config/opencode/node_modules"))?;
        let lock = json!({ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } });
        files::write(format!("{HOME}/.config/opencode/package-lock.json"), lock.to_string())?;
    }
    trial.plugins().try_for_each(|plugin| provide_plugin(trial, plugin, false))?;
    for (index, visit) in trial.visits.iter().enumerate() {
        lay_out_project(trial, visit, &paths::project(index))?;
    }
    Ok(())
}

fn generation_export(trial: &Trial) -> String {
    format!("{:?}", trial.host.generation()).to_lowercase()
}

fn provide_plugin(trial: &Trial, plugin: &PluginEntry, recorded: bool) -> io::Result<()> {
    let package = Package::of_plugin(plugin, recorded);
    let shimmed = plugin
        .shim
        .as_ref()
        .map(|file| json!(format!("{}/{file}", paths::installed_package(&plugin.name, &plugin.package))));
    if recorded {
        let by_name =
            || format!("recorder.importPlugin({}, {})", json!(plugin.package), json!(paths::kept(&plugin.name)));
        let import = shimmed.map_or_else(by_name, |file| format!("import({file})"));
        package.write(&format!(
            "import * as recorder from '{TRIAL}/js/recorder.js';\nexport default recorder.{}(await {import});\n",
            generation_export(trial)
        ))?;
    } else if let Some(file) = shimmed {
        package.write(&format!("import * as all from {file};\nexport * from {file};\nexport default all.default ?? Object.values(all)[0];\n"))?;
    }
    package.seed(trial)
}

fn provide_neighbour(trial: &Trial, neighbour: Neighbour, package: &Package) -> io::Result<()> {
    let name = Neighbour::NAME;
    match neighbour {
        Neighbour::Throws => package.write(&format!("const fail = async () => {{ throw new Error('{name}'); }};\nexport default {{ id: '{name}', setup: fail, server: fail }};\n"))?,
        Neighbour::Unimportable => package.write(&format!("import './{name}-absent.js';\n"))?,
        Neighbour::MalformedPackage => files::write(format!("{}/package.json", package.folder), "{ \"name\": ")?,
        Neighbour::MissingFolder => {}
    }
    package.seed(trial)
}

fn lay_out_project(trial: &Trial, visit: &Visit, folder: &str) -> Result<()> {
    let marker = |position: &str| -> io::Result<(String, JsonObject)> {
        let (package, export) = (Package::generated(&format!("lab-ci-{position}")), generation_export(trial));
        package.write(&format!(
            "import {{ {export} }} from '{TRIAL}/js/marker.js';\nexport default {export}('{position}');\n"
        ))?;
        package.seed(trial).map(|()| (package.spec, JsonObject::new()))
    };
    let mut plugins = vec![marker("first")?];
    for entry in &visit.entries {
        let (_, package) = Package::of_entry(entry, visit);
        let options = match entry {
            Entry::Plugin(plugin) => provide_plugin(trial, plugin, visit.recorded).map(|()| plugin.options.clone())?,
            Entry::Broken(neighbour) => provide_neighbour(trial, *neighbour, &package).map(|()| JsonObject::new())?,
        };
        plugins.push((package.spec, options));
    }
    plugins.push(marker("last")?);

    let is_exercised = matches!(visit.depth, Depth::Hooks | Depth::Full);
    let (fixture, git, ask) = match &trial.work {
        Work::Scenario { fixture, git, ask, .. } => (fixture.as_ref(), *git, ask.clone()),
        _ => (None, true, Vec::from_iter(is_exercised.then(|| "shell".to_owned()))),
    };
    match fixture {
        Some(fixture) => drop(script::output(&format!("cp -a {}/. .", shell_word(&fixture.path())), folder)?),
        None => files::write(format!("{folder}/{SAMPLE_FILE}"), format!("{SAMPLE}\n"))?,
    }
    let mut settings = visit.settings.clone();
    // With this key V1 leaves the file as it is.
    settings.entry("$schema").or_insert("https://opencode.ai/config.json".into());
    settings.insert("model".to_owned(), format!("{PROVIDER}/{MODEL}").into());
    dialect(trial).configure(&mut settings, plugins, trial.tuned, is_exercised, &ask);
    files::write(format!("{folder}/opencode.json"), serde_json::to_string_pretty(&settings)?)?;
    if git {
        // The host tells projects apart by their first commit.
        script::output(
            "git init -q --template= && git add -A && git -c maintenance.auto=false commit -q -m \"$PWD\"",
            folder,
        )?;
    }
    Ok(())
}

/// A user's own process has no `OPENCODE_` variables, so there are only those without which the host cannot work here.
pub fn environment(trial: &Trial, password: &str) -> Variables {
    let in_home = |path: &str| format!("{HOME}/{path}");
    let mut env = script::base_env();
    let mut set =
        |pairs: &[(&str, &str)]| env.extend(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    set(&[
        ("TMPDIR", paths::TMP),
        ("USER", "lab"),
        ("SHELL", "/bin/bash"),
        ("XDG_CONFIG_HOME", &in_home(".config")),
        ("XDG_DATA_HOME", &in_home(".local/share")),
        ("XDG_STATE_HOME", &in_home(".local/state")),
        ("XDG_CACHE_HOME", &in_home(".cache")),
        ("OPENCODE_SERVER_PASSWORD", password),
        // The default place, named so that a child that inherits the variable shows.
        ("OPENCODE_DB", &in_home(".local/share/opencode/opencode.db")),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("BUN_RUNTIME_TRANSPILER_CACHE_PATH", "0"),
        ("npm_config_fetch_retries", "0"),
        ("NODE_OPTIONS", &format!("--require {TRIAL}/js/child.cjs")),
    ]);
    if trial.tuned {
        set(&[
            ("OPENCODE_MODELS_PATH", MODELS_FILE),
            ("OPENCODE_DISABLE_FREE_MODELS", "1"),
            ("OPENCODE_DISABLE_FILEWATCHER", "1"),
            ("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("OPENCODE_DISABLE_FFF", "1"),
            ("BUN_JSC_useDFGJIT", "0"),
            ("BUN_JSC_useConcurrentJIT", "0"),
            // Most of the host's code runs too few times in a trial to repay compiling it.
            ("BUN_JSC_thresholdForJITAfterWarmUp", "3000"),
            ("BUN_JSC_thresholdForJITSoon", "1000"),
            // A trial is too short to need it. One that meets the memory limit is run again, untuned.
            ("BUN_JSC_useGC", "0"),
        ]);
    }
    env.extend(trial.env.clone());
    env
}
