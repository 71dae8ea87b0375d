//! Lays out what a host finds when it starts: its home, its projects and its environment.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::{fake_programs, packages, projects, settings};
use crate::agent::{files, script};
use crate::protocol::Variables;
use crate::protocol::paths::{self, HOME, TRIAL};
use crate::protocol::rig::{Outside, Rig};

static IN_HOST: Dir = include_dir!("$CARGO_MANIFEST_DIR/js/host");

/// Holds what stands for the programs of a desktop.
const DESKTOP: &str = "/lab/work/trial/desktop";
const MODELS_FILE: &str = "/lab/work/trial/models.json";

pub fn lay_out(rig: &Rig) -> Result<()> {
    for file in IN_HOST.files() {
        files::write(Path::new(TRIAL).join("js").join(file.path()), file.contents())?;
    }
    files::write(MODELS_FILE, "{}")?;
    if rig.stays_warm {
        files::write(format!("{TRIAL}/stays-warm"), "")?;
    }
    if rig.has_stand_in() {
        // A login opens the user's browser. The lab does the browser's part itself, so the program has only to be there.
        files::write(format!("{DESKTOP}/xdg-open"), "#!/bin/sh\n")?;
        std::fs::set_permissions(format!("{DESKTOP}/xdg-open"), Permissions::from_mode(0o755))?;
    }
    files::write(
        format!("{HOME}/.gitconfig"),
        "[user]\nname = lab\nemail = lab@lab.invalid\n[init]\ndefaultBranch = main\n",
    )?;
    for folder in [format!("{HOME}/.local/share/opencode"), format!("{TRIAL}/hits"), format!("{TRIAL}/orders")] {
        std::fs::create_dir_all(folder)?;
    }
    // For every folder that a plugin may move a session to.
    let global = settings::of_user(rig.host.generation(), rig.has_stand_in());
    files::write(format!("{HOME}/.config/opencode/opencode.json"), serde_json::to_string_pretty(&global)?)?;
    projects::forestall_sdk_install(rig, &format!("{HOME}/.config/opencode"))?;
    rig.plugins().try_for_each(|plugin| packages::provide_plugin(rig, plugin, None))?;
    rig.unlisted.iter().try_for_each(|plugin| packages::provide_as_latest(rig, plugin))?;
    projects::lay_out(rig)?;
    projects::lay_out_start(rig)?;
    projects::write_given(HOME, &rig.preparation.home)?;
    for (name, program) in &rig.preparation.programs {
        fake_programs::install(name, program).with_context(|| format!("cannot make the program {name}"))?;
    }
    Ok(())
}

/// A user's own process has no `OPENCODE_` variables, so there are only those without which the host cannot work here.
pub fn environment(rig: &Rig, password: &str) -> Variables {
    let in_home = |path: &str| format!("{HOME}/{path}");
    let has_catalogue = rig.outside == Outside::StandIn { with_catalogue: true };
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
    if rig.tuned {
        set(&[
            ("OPENCODE_MODELS_PATH", MODELS_FILE),
            ("OPENCODE_DISABLE_FREE_MODELS", "1"),
            ("OPENCODE_DISABLE_FILEWATCHER", "1"),
            ("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("OPENCODE_DISABLE_FFF", "1"),
            // Most of the host's code runs too few times in a trial to repay compiling it.
            ("BUN_JSC_thresholdForJITAfterWarmUp", "3000"),
            ("BUN_JSC_thresholdForJITSoon", "1000"),
        ]);
        // Each project that opens goes through the whole catalogue, which repays the optimising compiler.
        if !has_catalogue {
            set(&[("BUN_JSC_useDFGJIT", "0"), ("BUN_JSC_useConcurrentJIT", "0")]);
        }
        if !rig.collects_garbage {
            set(&[("BUN_JSC_useGC", "0")]);
        }
    }
    if rig.has_stand_in() {
        env.insert("PATH".to_owned(), format!("{DESKTOP}:{}", env["PATH"]));
    }
    if has_catalogue {
        env.remove("OPENCODE_MODELS_PATH");
    }
    env.extend(rig.env.clone());
    if !rig.preparation.programs.is_empty() {
        env.entry("PATH".to_owned()).or_default().insert_str(0, &format!("{}:", fake_programs::search_folder()));
    }
    env
}
