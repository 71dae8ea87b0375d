//! Runs an author's extension module in Node, with the helper modules of `js/harness`.

mod helpers;

use std::collections::BTreeMap;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::agent::host::packages::Package;
use crate::agent::surroundings::Surroundings;
use crate::agent::{files, script};
use crate::host::{Generation, HostVersion};
use crate::protocol::look::ExtensionSuite;
use crate::protocol::rig::{Extension, ExtensionPlugin};
use crate::protocol::{Script, Variables, paths};
use crate::text;

static HARNESS: Dir = include_dir!("$CARGO_MANIFEST_DIR/js/harness");
const FOLDER: &str = "/lab/work/trial/harness";
const LARGEST_RESULT: u64 = 4 << 20;

/// `js/harness/lib/context.mjs` reads this.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Context<'a> {
    module: String,
    tier: &'a str,
    plugin: Option<&'a str>,
    name: &'a str,
    host_version: &'a HostVersion,
    is_v1: bool,
    /// Where the helpers reach the agent.
    agent_url: String,
    host_env: &'a Variables,
    default_config: &'a str,
    configs: BTreeMap<&'a str, Config<'a>>,
    plugins: &'a [ExtensionPlugin],
    /// By installed folder: how the host's configuration names that plugin.
    specs: BTreeMap<&'a str, String>,
}

#[derive(Serialize)]
struct Config<'a> {
    plugins: Vec<&'a str>,
    /// Holds its `opencode.json`.
    project: String,
}

/// The inner error is the module's own.
pub fn run(extension: &Extension, around: &Surroundings) -> Result<Result<ExtensionSuite, String>> {
    let rig = &around.rig;
    let config = |index: usize| Config {
        plugins: rig.projects[index].plugins().map(|it| it.name.as_str()).collect(),
        project: paths::project(index),
    };
    let context = Context {
        module: extension.module.path(),
        tier: &extension.tier,
        plugin: extension.plugin.as_deref(),
        name: &extension.name,
        host_version: &rig.host,
        is_v1: rig.host.generation() == Generation::V1,
        agent_url: format!("http://{}", helpers::ADDRESS),
        host_env: &around.env,
        default_config: &extension.default_config,
        configs: extension.configs.iter().enumerate().map(|(index, name)| (name.as_str(), config(index))).collect(),
        plugins: &extension.plugins,
        specs: extension
            .plugins
            .iter()
            .map(|it| (it.package_dir.as_str(), Package::of_plugin(&it.entry, false).spec))
            .collect(),
    };
    files::write(format!("{FOLDER}/context.json"), serde_json::to_vec(&context)?)?;
    HARNESS.extract(FOLDER)?;
    helpers::serve(around)?;

    let seconds = rig.timeouts.extension.0.ceil() as u64;
    let env = around.env.clone().into_iter().filter(|(name, _)| !name.starts_with("OPENCODE_")).collect();
    let ran = script::run(&Script {
        command: format!("exec node {FOLDER}/run.mjs"),
        folder: paths::kept(&extension.module.folder),
        env,
        seconds,
    })?;
    let result = match (ran.code, files::read_text(format!("{FOLDER}/result.json"), LARGEST_RESULT)) {
        (Some(0), Ok(json)) => parse(&json),
        (None, _) => Err(format!("the module did not finish in {seconds} s")),
        (Some(0), Err(_)) => Err("the module ended without returning a result".to_owned()),
        (Some(code), _) => Err(format!("the module ended with status {code}\n{}", text::last_lines(&ran.output, 8))),
    };
    around.journal.lock().log.push(ran.output.as_bytes());
    Ok(result)
}

fn parse(json: &str) -> Result<ExtensionSuite, String> {
    match crate::agent::json::parse::<ExtensionSuite>(json.as_bytes()) {
        Ok(suite) if suite.results.is_empty() => Err("the module returned a suite with no results".to_owned()),
        Ok(suite) => Ok(suite),
        Err(error) => {
            Err(format!("the module returned {}, which is not a suite's summary: {error}", text::clip(json, 120)))
        }
    }
}
