//! Several hosts, hosts that cannot run, and the ways of living with a known failure.

use lab_ci::report::SkipKind;
use serde_json::json;

use crate::lab::{Lab, case, setup};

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
fn a_plugin_that_cannot_load_offline_is_neither_failed_nor_passed() {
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
fn an_advisory_host_does_not_block_and_a_range_is_recorded() {
    let lab = Lab::new();
    lab.package(".", json!({}), &needs_2_2())
        .manifest("", "opencode: { versions: [2.2.5, { version: '~2.1.0', advisory: true }] }");
    let ran = lab.run(&["--tier", "smoke"]).exits(0).says("(advisory)").says("too old");
    let advisory = &ran.report().facts.environment.hosts[1];
    assert!(advisory.requested == "~2.1.0" && advisory.version.starts_with("2.1."));
}

#[test]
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
    let ran = Lab::new().run(&[&case("old-shape-on-v2"), "--tier", "security"]).exits(1).says("--opencode 1.19.5");
    assert_eq!(ran.failed_ids(), ["runtime.plugins-active"]);
}

#[test]
fn bisect_finds_where_a_v1_plugin_stops_loading() {
    let lab = Lab::new();
    let range = ["--good", "1.18.33", "--bad", "2.2.5", "--tier", "smoke", "--sandbox", "native"];
    lab.cli(&[&["bisect", &case("old-shape-on-v2")], &range[..]].concat())
        .exits(0)
        .says("First bad version: 2.")
        .says("Last good version: 1.");
}
