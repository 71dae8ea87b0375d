//! Manifests and tarballs that are wrong, odd or hostile. None of this starts a sandbox.

use std::fs;

use serde_json::json;

use crate::lab::{Lab, repository};

#[test]
fn every_error_is_shown_at_its_line() {
    let lab = Lab::new();
    let manifest = r#"{
  // comments are fine
  "version": 1,
  "plugins": [{ "name": "a", "source": { "type": "directory", "path": "${LAB_TEST_UNSET}" },
    "expectTool": [] }],
  "configs": [{ "name": "one", "plugins": ["b"] }],
  "defaultConfig": "onee",
}"#;
    let ran = lab.write("lab.config.json", manifest).run(&[]).exits(2);
    insta::assert_snapshot!(ran.text.replace(&lab.path("").display().to_string(), ""));
    assert!(!lab.path("reports").exists());
}

#[test]
fn an_expectation_that_cannot_fail_is_an_error() {
    let lab = Lab::new();
    for (step, message) in [
        ("{ prompt: hi, expect: {} }", "this expectation is empty"),
        ("{ prompt: hi, expect: }", "expects nothing"),
        ("{ prompt: hi, expect: { request: { contains: '' } } }", "this expectation is empty"),
        ("{ prompt: hi, expect: { request: { contians: x } } }", "did you mean `contains`?"),
        ("{ prompt: hi, expect: { file: [{ path: a, exist: false }] } }", "did you mean `exists`?"),
        ("{ prompt: hi, expect: { result: { notContains: x } } }", "goes only with call, shell"),
        ("{ prompt: hi, expect: { service: { name: api, count: 0 } } }", "unknown service `api`"),
        ("{ shell: ls, expect: { result: done } }", "expected an object (its keys: contains, "),
        ("{ prompt: hi, shell: ls, expect: { log: { contains: x } } }", "one action"),
    ] {
        lab.manifest("", &format!("scenarios:\n  - name: s\n    steps:\n      - {step}\n"))
            .cli(&["validate"])
            .exits(2)
            .says(message)
            .says("lab.config.yaml:");
    }
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let lab = Lab::new();
    let clean = lab.manifest("", "# é\n").cli(&["discover"]).exits(0).text;
    lab.write("lab.config.yaml", format!("\u{feff}{}", lab.read("lab.config.yaml").replace('\n', "\r\n")));
    assert_eq!(lab.cli(&["discover"]).text, clean);
    lab.write("lab.config.yaml", b"version: 1\nname: caf\xe9\n").cli(&["discover"]).exits(2).says("UTF-8");
    lab.write("twice.json", r#"{ "version": 1, "version": 1 }"#)
        .cli(&["discover", "--manifest", "twice.json"])
        .exits(2)
        .says("duplicate key");
}

#[test]
fn neither_of_two_manifests_is_passed_over() {
    let lab = Lab::new();
    lab.manifest("", "").write("lab.config.json", "{}").run(&[]).exits(2).says("lab.config.json and lab.config.yaml");
}

#[test]
fn a_manifest_past_the_limits_is_refused() {
    let lab = Lab::new();
    let bomb: String =
        (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9))).collect();
    for (name, text, cause) in [
        ("bomb.yaml", format!("a0: &a0 [x]\n{bomb}"), "aliases expand"),
        ("deep.yaml", "[".repeat(100_000), "nests deeper"),
        ("deep-value.yaml", format!("a: {}", "[".repeat(100_000)), "nests deeper"),
        ("nested.yaml", "- ".repeat(100), "nests deeper"),
        ("deep.json", "[".repeat(100_000), "nesting"),
        ("large.json", " ".repeat(2 << 20), "1 MiB"),
    ] {
        lab.write(name, text).run(&["--manifest", name]).exits(2).says(cause);
    }
    lab.run(&["--manifest", "/dev/zero"]).exits(2).says("1 MiB");
}

#[test]
fn a_tarball_that_reaches_outside_or_expands_hugely_is_refused() {
    let lab = Lab::new();
    for (name, link, size, cause) in [
        ("package/../../escape", "", 0, "outside the package"),
        ("/tmp/escape", "", 0, "outside the package"),
        ("package/link", "../../etc", 0, "points outside"),
        ("package/link", "/etc/passwd", 0, "points outside"),
        ("package/huge", "", 1 << 40, "1 GiB"),
    ] {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
        header.set_entry_type(if link.is_empty() { tar::EntryType::Regular } else { tar::EntryType::Symlink });
        header.set_size(size);
        header.set_cksum();
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        archive.append(&header, std::io::empty()).unwrap();
        lab.write("bad.tgz", archive.into_inner().unwrap().finish().unwrap()).run(&["bad.tgz"]).exits(2).says(cause);
    }
    lab.write("bad.tgz", "not gzip").run(&["bad.tgz"]).exits(2).says("not a whole gzipped tar");
}

#[test]
fn bad_arguments_exit_2() {
    let lab = Lab::new();
    lab.run(&[]).exits(2).says("no package.json");
    lab.package(".", json!({}), "");
    for (arguments, cause) in [
        (&["npm:left-pad@1.3.0"][..], "--allow-remote"),
        (&["npm:github:a/b", "--allow-remote"], "not an npm reference"),
        (&["--opencode", "newest"], "not a version"),
        (&["--opencode", "1.2.0"], "not one that the lab drives"),
        (&["--opencode", "3.0.0"], "not one that the lab drives"),
        (&["--config", "plugn"], "did you mean `plugin`?"),
        (&["--suite", "load-ordre"], "did you mean `load-order`?"),
        (&["--shard", "3/2"], "I/N"),
        (&["--out", "."], "own folder"),
    ] {
        lab.run(arguments).exits(2).says(cause);
    }
    lab.finish(lab.run_command(&[]).env("LAB_MEMORY", "lots")).exits(2).says("LAB_MEMORY");
}

#[test]
fn the_profile_is_valid_and_names_the_variable_for_a_missing_source() {
    let lab = Lab::new();
    let at_home =
        |arguments: &[&str]| lab.finish(lab.command(arguments).env("HOME", lab.path("")).env("PROFILE", "gitdamnit"));
    at_home(&["validate"]).exits(0).says("3 plugins, 5 configurations, 3 scenarios");
    at_home(&["run", "--config", "stranger-danger"]).exits(2).says("set STRANGER_DANGER_DIR");
}

#[test]
fn the_schema_file_is_current() {
    let committed = fs::read_to_string(repository("schema/lab.config.schema.json")).unwrap();
    assert!(Lab::new().cli(&["schema"]).text == committed, "run: cargo run -- schema >schema/lab.config.schema.json");
}
