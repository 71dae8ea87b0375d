//! Tests in code, through `@gitdamnit/lab-ci/test` as npm installs it.

use std::fs;

use crate::lab::{Lab, Ran, eventually, repository};

const RUNNERS: [&str; 3] =
    ["npx vitest run .vitest.", "../tools/node_modules/.bin/bun test .bun.", "node --test example.node.test.js"];

/// A plugin's folder, with the lab's tarballs and `more` as development dependencies.
fn plugin_with_the_client(sandbox: &'static str, more: &str) -> Lab {
    let lab = Lab::in_sandbox(sandbox);
    let mut pack = lab.program(repository("scripts/npm-packages").to_str().unwrap());
    lab.finish(pack.args([env!("CARGO_BIN_EXE_lab-ci"), "../packages"])).exits(0);
    lab.copy("tests/fixtures/notes", ".").copy("tests/fixtures/client", ".");
    run(&lab, &format!("npm install --save-dev ../packages/*.tgz {more}")).exits(0);
    lab
}

fn run(lab: &Lab, script: &str) -> Ran {
    lab.finish(lab.program("sh").args(["-ec", script]))
}

/// The command lines of those that have the lab's cache among their variables.
fn processes_of(lab: &Lab) -> Vec<String> {
    let cache = lab.cache().display().to_string();
    let read = |path: std::path::PathBuf| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
    let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let own = folders.filter(|folder| read(folder.join("environ")).is_some_and(|all| all.contains(&cache)));
    own.filter_map(|folder| read(folder.join("cmdline"))).collect()
}

fn leaves_nothing(lab: &Lab) {
    let is_empty = |folder: std::path::PathBuf| fs::read_dir(folder).is_ok_and(|mut all| all.next().is_none());
    eventually("the lab to tidy up", || processes_of(lab).is_empty() && is_empty(lab.cache().join("tmp")));
}

#[test]
#[ignore = "slow"]
fn the_example_passes_in_each_runner_until_the_answer_changes() {
    let lab = plugin_with_the_client("native", "vitest@3.2.4");
    run(&lab, "npm install --prefix ../tools --no-save typescript@5.9.3 bun@1.5.0").exits(0);
    RUNNERS.iter().for_each(|runner| drop(run(&lab, runner).exits(0)));
    let check = "--noEmit --strict --skipLibCheck --target es2022 --module nodenext *.vitest.test.ts";
    run(&lab, &format!("../tools/node_modules/.bin/tsc {check}")).exits(0);
    run(&lab, "TESTED_OPENCODE=2.2.5 node --test steps.node.test.js").exits(0).says("pass 5");

    lab.write("index.js", lab.read("index.js").replace("saved as", "kept as"));
    RUNNERS.iter().for_each(|runner| drop(run(&lab, runner).exits(1).says("kept as note 1")));
    leaves_nothing(&lab);
    is_killed_in_a_step(&lab);
}

fn is_killed_in_a_step(lab: &Lab) {
    let script = "import { open } from '@gitdamnit/lab-ci/test';
        const host = await open({ opencode: '2.2.5' });
        host.shell('sleep 1000');
        setTimeout(() => process.kill(0, 'SIGKILL'), 500);";
    lab.write("../killed.mjs", script);
    run(lab, "setsid --wait node --input-type=module <../killed.mjs; echo $?").exits(137);
    leaves_nothing(lab);
}

fn long_steps_work_on_v1_and_a_killed_runner_leaves_nothing(sandbox: &'static str) {
    let lab = plugin_with_the_client(sandbox, "");
    run(&lab, "TESTED_OPENCODE=1.19.5 node --test steps.node.test.js").exits(0).says("pass 5");
    is_killed_in_a_step(&lab);
}
slow_in_both_sandboxes!(long_steps_work_on_v1_and_a_killed_runner_leaves_nothing);

#[test]
fn the_clients_types_come_from_todays_schema() {
    let committed = fs::read_to_string(repository("schema/test-client.schema.json")).unwrap();
    let is_same = Lab::new().cli(&["drive", "--schema"]).text == committed;
    assert!(is_same, "run: cargo run -- drive --schema >schema/test-client.schema.json");
}
