//! Which plugin and manifest a command takes, and which evidence the gate takes for them.

use serde_json::json;

use crate::lab::{Lab, Ran, setup};

const COMMIT: &str = "git add -A; git -c user.name=t -c user.email=t@t.invalid commit -qm change";
const FAILING_SCENARIO: &str = "scenarios: [{ name: greets, steps: [{ prompt: hi, expect: { request: { contains: never sent } } }] }]\ntimeouts: { expect: 1 }";

fn tarball(lab: &Lab, ran: &Ran) -> String {
    let environment = &ran.report().facts.environment;
    let packed = environment.plugins.values().next().unwrap().artifact.packed.as_ref().unwrap();
    lab.path(&format!("reports/runs/{}/{}", environment.run_id, packed.tarball)).display().to_string()
}

fn gate_in(lab: &Lab, folder: &str, tarball: &str) -> Ran {
    let mut gate = lab.command(&["gate", "--tarball", tarball, "--out"]);
    lab.finish(gate.arg(lab.path("reports")).current_dir(lab.path(folder)))
}

#[test]
fn a_folder_named_alone_brings_its_manifest() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup("")).manifest("", FAILING_SCENARIO);
    lab.run(&[".", "--suite", "greets"]).exits(1).says("never sent");
    lab.shell("mkdir inner; mv index.js package.json lab.config.yaml inner");
    lab.cli(&["discover", "inner"]).exits(0).says("Scenario greets");

    lab.package("other", json!({}), "");
    lab.cli(&["validate", "inner", "other"]).exits(0).says("plugin was tested without").says("lab.config.yaml");
    lab.manifest("", "").shell("sed -i 's|path: \\.|path: other|' lab.config.yaml");
    lab.cli(&["validate", "other"]).exits(0).says("other was tested without");
}

#[test]
#[ignore = "slow"]
fn the_gate_refuses_a_run_that_passed_over_the_manifest() {
    let lab = Lab::new();
    let ran =
        lab.package(".", json!({}), &setup("")).manifest("", FAILING_SCENARIO).run(&[".", "--name", "it"]).exits(0);
    gate_in(&lab, "", &tarball(&lab, &ran)).exits(1).says("without its manifest");
}

#[test]
fn in_the_plugins_checkout_the_gate_takes_only_its_commit() {
    let lab = Lab::new();
    lab.package("repo/notes", json!({}), &setup("")).package("unrelated", json!({}), "");
    lab.shell(&format!("for it in repo unrelated; do (cd $it; git init -q; {COMMIT}); done"));
    let tarball = tarball(&lab, &lab.run(&["repo/notes"]).exits(0));
    gate_in(&lab, "repo", &tarball).exits(0);
    lab.write("repo/notes/index.js", setup("throw new Error();"));
    gate_in(&lab, "repo", &tarball).exits(0).says("uncommitted changes");

    lab.shell(&format!("cd repo; {COMMIT}; git clone -q --no-local --depth 1 . ../shallow; mkdir ../shallow/docs"));
    for folder in ["repo", "repo/notes", "shallow", "shallow/docs"] {
        gate_in(&lab, folder, &tarball).exits(1).says("this checkout is at");
    }
    for folder in ["", "unrelated"] {
        gate_in(&lab, folder, &tarball).exits(0).says("compared with no checkout");
    }
    lab.shell("cd repo; git checkout -q HEAD~");
    gate_in(&lab, "repo", &tarball).exits(0);
}

#[test]
fn at_a_monorepos_root_the_plugin_is_found_or_the_choices_are_named() {
    let lab = Lab::new();
    let root =
        json!({ "name": "opencode-all", "private": true, "workspaces": ["packages/*"], "scripts": { "build": "x" } });
    lab.write("package.json", root.to_string()).package("packages/core", json!({}), "export {};");
    lab.cli(&["discover"]).exits(2).says("packages/core");

    let plugin = json!({ "engines": { "opencode": ">=2" } });
    lab.package("packages/notes", plugin.clone(), &setup("")).package("examples/demo", plugin.clone(), &setup(""));
    lab.run(&["--tier", "smoke"]).passes_cleanly().passed("package.notes.metadata").says("packages/notes was tested");
    lab.manifest("", FAILING_SCENARIO).shell("mv lab.config.yaml packages/notes");
    lab.cli(&["discover", "."]).exits(0).says("Scenario greets");

    lab.package("packages/tasks", json!({ "devDependencies": { "@opencode-ai/plugin": "1" } }), &setup(""));
    let ran = lab.run(&[]).exits(2).says("packages/notes").says("packages/tasks");
    assert!(!ran.text.contains("core"), "{}", ran.text);
    lab.write("index.js", setup("")).cli(&["discover"]).exits(0).says("opencode-all (directory)");
    lab.shell("rm package.json index.js");
    lab.cli(&["discover"]).exits(2).says("packages/tasks");
}

#[test]
fn a_variable_that_may_be_another_programs_is_named() {
    let lab = Lab::new();
    lab.package(".", json!({}), "");
    for (name, value, code) in [
        ("PROFILE", "production", 0),
        ("PROFILE", "gitdamnt", 2),
        ("OPENCODE_VERSION", "dev", 2),
        ("OPENCODE_VERSION", "2.2.5", 0),
        ("LAB_MANIFEST_FILE", "gone.yaml", 2),
    ] {
        lab.finish(lab.command(&["discover"]).env(name, value)).exits(code).says(&format!("variable {name}"));
    }
    lab.cli(&["discover", "--profile", "production"]).exits(2).says("unknown profile");
    lab.write("profiles/staging/lab.config.yaml", "");
    lab.finish(lab.command(&["discover"]).env("PROFILE", "production")).exits(2).says("variable PROFILE");
}
