//! The probes change nothing that a plugin can see, and do not show in what the lab says.

use serde_json::json;

use crate::lab::{Lab, setup};

#[test]
fn a_probed_copy_finds_every_feature_of_the_language_as_it_is() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/language", ".");
    for host in ["2.2.5", "1.19.5"] {
        let ran = lab.run(&["--opencode", host, "--suite", "scenarios"]).passes_cleanly();
        let ran = ran.passed("scenario.checks-itself");
        // Only the probed copy measures this, so the untouched tarball cannot have passed in its place.
        let coverage = &ran.report().facts.coverage[0];
        let mut functions = coverage.files.iter().flat_map(|file| &file.functions);
        let has_passed = functions.any(|function| function.name == "everyFeatureWorks" && function.ran);
        assert!(has_passed && coverage.unprobed.is_empty(), "{}", ran.text);
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_those_features_give_no_finding_in_a_whole_run() {
    let lab = Lab::new();
    let ran = lab.copy("tests/fixtures/language", ".").run(&["--strict"]).passes_cleanly();
    assert_eq!(ran.report().facts.notes, [""; 0]);
}

#[test]
fn a_finding_quotes_the_authors_code_and_no_probe() {
    let lab = Lab::new();
    let body = "\ntry { [1].filter((one) => one > 1).frob(fs.existsSync('/none')); } catch {}\n";
    let ran = lab.package(".", json!({}), &setup(body)).run(&["--opencode", "2.2.5", "--suite", "runtime"]).exits(0);
    let ran = ran.says(r#"(In '[1].filter((one) => one > 1).frob(fs.existsSync("/none"))'"#).says("index.js:3");
    assert!(!lab.everything_reported().contains("__lab"), "{}", ran.text);
}
