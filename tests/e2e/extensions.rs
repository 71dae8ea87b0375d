//! Modules written against OpenCode Plugin Lab's extension API.

use crate::lab::{Lab, Ran};

fn modules_run_and_a_broken_one_fails_alone(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let broken = [
        ("throws", "export function run() { throw new Error('bad module'); }"),
        ("hangs", "export const run = () => new Promise(() => setInterval(() => {}, 1000));"),
        ("nonsense", "export const run = () => 42;"),
        ("empty", "export const run = () => ({ suite: 'empty', results: [] });"),
    ];
    broken.iter().for_each(|(name, source)| _ = lab.write(&format!("{name}.mjs"), source));
    let suites = broken.map(|(name, _)| format!("{{ name: {name}, module: {name}.mjs }}")).join(", ");
    lab.copy("tests/fixtures/cases/healthy-tool", ".").copy("tests/fixtures/extension", "../elsewhere/deep");

    let ran = lab
        .manifest("expectTools: [echo_text], tests: [../elsewhere/deep/api.mjs]", "")
        .run(&["--suite", "extensions"])
        .exits(1)
        .says("one is not two");
    assert_eq!(ran.failed_ids(), ["api.fails"]);
    assert!(ran.report().skipped.iter().map(|it| &it.reason).eq(["not today", "cannot tell"]));
    ["api.arguments", "api.exec", "api.server", "api.inline-config"].into_iter().fold(ran, Ran::passed);

    let ran = lab
        .manifest("", &format!("timeouts: {{ extension: 3 }}\nglobalSuites: [{suites}]"))
        .run(&["--suite", "extensions"])
        .exits(1);
    assert_eq!(ran.failed_ids(), ["extension.module"; 4]);
    ["bad module", "did not finish in 3 s", "returned 42", "no results"].into_iter().fold(ran, Ran::says);
}

in_both_sandboxes!(modules_run_and_a_broken_one_fails_alone);
