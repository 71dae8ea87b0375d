//! The manifest that `lab-ci init` writes.

use serde_json::json;

use crate::lab::{Lab, setup};

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_it_is_green_as_written_and_red_once_a_result_changes() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/to-initialise", ".").cli(&["init", "--sandbox", "native"]).exits(0);
    let manifest = lab.read("lab.config.yaml");
    for part in
        [r#"expectedWrites: [".notes"]"#, "\n    hosts: [\"api.notes.example\"]", r#"#   output: ["notes are ready"]"#]
    {
        assert!(manifest.contains(part), "{part} is not in:\n{manifest}");
    }
    assert_eq!(lab.shell("ls -A"), ".github\nindex.js\nlab.config.yaml\nlab.snapshots\npackage.json\n");

    let declared = manifest.replace("# allow:", "allow:").replace("#   output:", "  output:");
    lab.write("lab.config.yaml", declared).run(&[]).passes_cleanly().passed("changes.snapshot");
    assert!(lab.read(".github/workflows/lab-ci-weekly.yml").contains("opencode: latest"));

    lab.write("index.js", lab.read("index.js").replace("Saved", "Lost"));
    lab.run(&["--suite", "changes"]).exits(1).says("Lost");
}

#[test]
fn a_build_that_fails_gives_a_plain_manifest_and_the_reason() {
    let lab = Lab::new();
    lab.package(".", json!({ "scripts": { "build": "echo no compiler; exit 1" } }), &setup(""));
    lab.cli(&["init", "--sandbox", "native"]).exits(0).says("is no snapshot").says("no compiler");
    assert!(!lab.path("lab.snapshots").exists());
    lab.cli(&["validate"]).exits(0);
}
