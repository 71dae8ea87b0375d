//! Several hosts, hosts that cannot run, and the ways of living with a known failure.

use lab_ci::report::SkipKind;
use serde_json::json;

use crate::lab::{Lab, Ran, case, setup};

/// 2.1.2 has no `ctx.session.instructions`.
fn needs_2_2() -> String {
    setup("if (!ctx.session.instructions) throw new Error('this host is too old');")
}

fn a_host_that_cannot_start_is_never_a_pass(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    // Too few threads for any host.
    let ran = lab
        .package(".", json!({}), &setup(""))
        .finish(lab.run_command(&["--tier", "smoke"]).env("LAB_PIDS", "2"))
        .exits(3);
    assert!(
        ran.report().failures.iter().all(|it| it.result.id == "runtime.server-boot" && it.result.plugin.is_none()),
        "{}",
        ran.text
    );
    assert!(!ran.report().failures.is_empty());
}

in_both_sandboxes!(a_host_that_cannot_start_is_never_a_pass);

#[test]
#[ignore = "slow"]
fn the_older_v2_host_takes_every_step() {
    Lab::new().run(&[&case("healthy-tool"), "--opencode", "2.1.2", "--tier", "model"]).exits(0);
}

#[test]
fn with_no_sandbox_nothing_runs() {
    let lab = Lab::new();
    let script = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$LAB_CI\" run \"$0\"";
    lab.finish(lab.program("unshare").args(["-r", "sh", "-c", script, &case("healthy-tool")]))
        .exits(3)
        .says("no sandbox is available")
        .says("sysctl");
}

#[test]
fn a_package_with_no_server_part_is_not_a_pass() {
    let lab = Lab::new();
    lab.package(".", json!({ "main": null, "exports": { "./tui": "./tui.js" }, "files": ["tui.js"] }), "")
        .write("tui.js", "")
        .shell("rm index.js");
    lab.run(&["--tier", "smoke"]).exits(3).says("plugin was not tested");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_plugin_that_cannot_load_offline_is_neither_failed_nor_passed() {
    let lab = Lab::new();
    let ran = lab
        .package(".", json!({}), &setup("await fetch('https://licence.invalid/');"))
        .run(&["--tier", "smoke"])
        .exits(3);
    assert!(ran.says("the lab is offline").says("licence.invalid").failed_ids().is_empty());

    let retries = "while (!(await fetch('https://licence.invalid/').catch(() => Bun.sleep(200))));";
    let ran = lab.write("index.js", setup(retries)).manifest("", "timeouts: { setup: 10 }").run(&[
        "--tier",
        "smoke",
        "--isolate",
    ]);
    assert!(ran.exits(3).says("still trying to reach licence.invalid").failed_ids().is_empty());
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_an_advisory_host_does_not_block_and_a_range_is_recorded() {
    let lab = Lab::new();
    lab.package(".", json!({}), &needs_2_2())
        .manifest("", "opencode: { versions: [2.2.5, { version: '~2.1.0', advisory: true }] }");
    let ran = lab.run(&["--tier", "smoke"]).exits(0).says("(advisory)").says("too old");
    let advisory = &ran.report().facts.environment.hosts[1];
    assert!(advisory.requested == "~2.1.0" && advisory.version.starts_with("2.1."));
}

#[test]
#[ignore = "slow"]
fn an_ignore_skips_its_finding_and_a_stale_one_is_reported() {
    let lab = Lab::new();
    let ignores = "ignore: [{ check: runtime.cleanup, reason: known }, { check: runtime.no-network, reason: gone }]";
    let ran = lab
        .copy("tests/fixtures/cases/cleanup-throws", ".")
        .manifest("", ignores)
        .run(&[])
        .exits(0)
        .says("lab.config.yaml:4");
    assert!(ran.report().warnings.iter().map(|it| &it.result.id).eq(["manifest.stale-ignore"]));
    assert!(
        ran.report()
            .facts
            .results()
            .any(|(_, it)| it.id == "runtime.cleanup" && it.skip_kind == Some(SkipKind::Ignored))
    );
}

#[test]
fn a_failure_is_reported_whichever_suite_it_blocks() {
    let ran = Lab::new()
        .run(&[&case("old-shape-on-v2"), "--tier", "security", "--opencode", "2.2.5"])
        .exits(1)
        .says("--opencode 1.19.5");
    assert_eq!(ran.failed_ids(), ["runtime.plugins-active"]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_bisect_finds_where_a_v1_plugin_stops_loading() {
    let lab = Lab::new();
    let range = ["--good", "1.18.33", "--bad", "2.2.5", "--tier", "smoke", "--sandbox", "native"];
    lab.cli(&[&["bisect", &case("old-shape-on-v2")], &range[..]].concat())
        .exits(0)
        .says("First bad version: 2.")
        .says("Last good version: 1.");
}

fn hosts_of(ran: &Ran) -> Vec<&str> {
    ran.report().facts.environment.hosts.iter().map(|host| host.version.as_str()).collect()
}

#[test]
fn with_no_host_named_each_form_is_tested() {
    let ran = Lab::new().run(&[&case("healthy-both-hosts"), "--tier", "smoke"]).passes_cleanly();
    assert_eq!(hosts_of(&ran), ["2.2.5", "1.19.5"]);
    assert!(ran.report().facts.notes.concat().contains("is written for both V2 and V1"));
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_missing_v2_form_is_the_verdicts_scope_unless_v2_is_named() {
    let lab = Lab::new();
    let source = "export const Plugin = async () => ({ 'tool.execute.after': async () => {} });";
    let ran = lab.package(".", json!({}), source).run(&["--suite", "runtime"]).passes_cleanly();
    let ran = ran.says("for OpenCode 1.x only");
    assert_eq!(hosts_of(&ran), ["1.19.5"]);
    assert_eq!(ran.report().facts.inventory[0].in_v2, [r#"tool.execute.after: `ctx.tool.hook("execute.after")`"#]);
    lab.run(&["--tier", "smoke", "--opencode", "2.2.5"]).exits(1).says("no V2 form");

    let ran = lab.package(".", json!({}), source).cli(&["init", "--sandbox", "native"]).exits(0);
    assert!(!ran.text.contains("does not pass"), "{}", ran.text);
    assert!(lab.read("lab.config.yaml").contains("versions: [1.19.5]"));
    lab.run(&["--tier", "smoke"]).passes_cleanly();
}

#[test]
#[ignore = "slow"]
fn a_run_in_which_no_prompt_is_answered_is_never_a_pass() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/cases/prompt-hook-throws", ".");
    lab.manifest("", "ignore: [{ check: model.run-completes, reason: known }]");
    lab.run(&["--tier", "model", "--opencode", "2.2.5"]).exits(3).says("no prompt was answered");
}

#[test]
fn a_path_in_an_error_is_never_opened() {
    let (lab, elsewhere) = (Lab::new(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&elsewhere, "words that only this file has\n").unwrap();
    // The first frames lead out of the package, and the last is true.
    let frames = "at setup (${import.meta.dirname}/../../../../../..PATH:1)\\n at PATH:1";
    let frames = frames.replace("PATH", elsewhere.path().to_str().unwrap());
    let source = setup(&format!("throw new Error(`bad\\n {frames}`);"));
    let ran = lab.package(".", json!({}), &source).run(&["--tier", "smoke", "--opencode", "2.2.5"]).exits(1);
    let findings = ran.report().facts.results().filter_map(|(_, result)| result.finding.as_ref()).collect::<Vec<_>>();
    let [finding] = findings[..] else { panic!("{}", ran.text) };
    assert!(finding.location.as_ref().is_some_and(|place| place.file.ends_with("index.js")), "{}", ran.text);
    assert!(
        finding.excerpt.as_ref().is_some_and(|excerpt| excerpt.lines.concat().contains("throw new Error")),
        "{}",
        ran.text
    );
    assert!(!serde_json::to_string(ran.report()).unwrap().contains("words that only this file has"));
}
