//! Every check against a plugin that trips it in the real host.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use lab_ci::checks::{Family, Occasion, registry};
use lab_ci::report::{Report, Status, markdown};
use serde_json::json;

use crate::fixtures::{Batch, RUNS, Row, table};
use crate::lab::{Lab, Ran, repository, setup};

fn is_recording() -> bool {
    std::env::var_os("LAB_RECORD").is_some()
}

fn run_batch(batch: &Batch) -> Ran {
    let (lab, mut arguments) = (Lab::new(), vec!["--opencode", batch.host(), "--tier", batch.tier()]);
    if batch.name.ends_with("hangs") {
        arguments.extend(["--jobs", "4"]);
    }
    arguments.extend(is_recording().then_some("-vv"));
    let ran = lab.write("lab.config.json", batch.manifest()).run(&arguments);
    if is_recording() {
        crate::replay::record(batch, &lab);
    }
    batch.assert_found(&ran.report().facts.suites);
    for row in batch.rows.iter().filter(|row| !row.is_finding()) {
        let inventory = ran.report().facts.inventory.iter().find(|it| it.plugin == row.name());
        let listed = json!(inventory.unwrap_or_else(|| panic!("{} was not loaded", row.fixture))).to_string();
        assert!(listed.contains(&row.evidence), "{:?} is not in {listed}", row.evidence);
    }
    assert_eq!(without_a_line(&ran), [""; 0], "these findings give no line");
    ran.exits(batch.rows.iter().any(|row| row.level == "fail").into())
}

/// Their fault lies in no line: in the package's name, or in something that is not there.
const OF_NO_LINE: [&str; 4] = ["v1-no-export", "v1-named-like-a-builtin", "old-shape-on-v2", "in-no-configuration"];

fn without_a_line(ran: &Ran) -> Vec<String> {
    let results = ran.report().facts.results().filter_map(|(_, it)| Some((it.plugin.as_deref()?, it)));
    let unplaced = results.filter(|(_, it)| it.finding.as_ref().is_some_and(|finding| finding.location.is_none()));
    let of_code = unplaced.filter(|(plugin, _)| !OF_NO_LINE.contains(plugin));
    of_code.map(|(plugin, it)| format!("{plugin} {}", it.check)).collect()
}

fn run(name: &'static str) -> Ran {
    let batch = Batch::named(name);
    if is_recording() {
        let _ = fs::remove_file(batch.recording());
    }
    run_batch(&batch)
}

/// `LAB_FIXTURE=NAME cargo test --test e2e one_fixture` tries one while it is being written.
#[test]
fn one_fixture() {
    let name = std::env::var("LAB_FIXTURE").unwrap_or("tool-crashes".to_owned());
    let mut batches = RUNS.map(Batch::named);
    batches.iter_mut().for_each(|batch| batch.rows.retain(|row| row.name() == name));
    let tried = batches.iter().filter(|batch| !batch.rows.is_empty()).map(run_batch).collect_vec();
    assert!(!tried.is_empty(), "findings.tsv has no fixture {name}");
}

fn cleanly_passed(report: &Report) -> BTreeSet<&str> {
    let of_plugins = report.facts.results().filter(|(suite, _)| !suite.ends_with("/baseline")).map(|(_, it)| it);
    of_plugins.filter(|it| it.status == Status::Pass && it.finding.is_none()).map(|it| it.check.as_str()).collect()
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_on_v2() {
    let ran = run("v2");
    let passed = cleanly_passed(ran.report());
    let of_exercise = registry::of_traces().filter(|check| check.holds_in(Occasion::Exercise));
    let ids = registry::of_packages().map(|check| check.about.id).chain(of_exercise.map(|check| check.about.id));
    let rows = table();
    let is_of_another_run = |id: &str| {
        rows.iter().any(|row| {
            row.check == id && row.runs.iter().any(|run| run.starts_with("use-") || run.starts_with("search-"))
        })
    };
    // That one takes two healthy plugins, which the examples are.
    assert_eq!(
        ids.filter(|id| !passed.contains(id) && !is_of_another_run(id)).collect_vec(),
        ["runtime.no-collisions"],
        "no healthy plugin passes"
    );

    let innocent = ran.report().facts.inventory.iter().find(|it| it.plugin == "innocent").unwrap();
    assert_eq!((innocent.tools.len(), innocent.commands.join(" ")), (7, "strict".to_owned()));
    let mut results = ran.report().facts.results().map(|(_, it)| it);
    let hooks = results.find(|it| it.plugin.as_deref() == Some("healthy-tool") && it.id == "model.tool-hooks").unwrap();
    assert_eq!(hooks.detail, Some(json!("7 calls")), "the lab's five, and the plugin's own twice");
    assert!(innocent.state.iter().any(|it| it == "~/.local/share/innocent.json"));
    assert!(innocent.hooks.iter().map(|it| (it.name.as_str(), it.fired)).eq([("session.prompt", true)]));
    for gap in ["asks_a_person: still waiting", "exits: the manifest skips it", "a timer of 600 s"] {
        assert!(innocent.not_exercised.concat().contains(gap), "{gap} is not in {:?}", innocent.not_exercised);
    }
    let (_, crash) = ran
        .report()
        .facts
        .results()
        .find(|(_, it)| it.plugin.as_deref() == Some("tool-crashes") && it.finding.is_some())
        .unwrap();
    let place = crash.finding.as_ref().unwrap().location.as_ref().unwrap();
    assert!(place.file.ends_with("tool-crashes/index.js") && place.line == 9, "{place:?}");
    let crashed = ran.report().facts.inventory.iter().find(|it| it.plugin == "tool-crashes").unwrap();
    assert!(crashed.not_exercised.is_empty(), "its tool ran: {:?}", crashed.not_exercised);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_on_v1() {
    run("v1");
}

/// Each step and rule of a real conversation.
fn in_use(name: &'static str) {
    let ran = run(name);
    let of_healthy =
        ran.report().facts.results().map(|(_, it)| it).filter(|it| it.plugin.as_deref() == Some("well-used"));
    let passed: BTreeSet<&str> =
        of_healthy.filter(|it| it.status == Status::Pass).map(|it| it.check.as_str()).collect();
    let batch = Batch::named(name);
    let tripped = batch.rows.iter().filter(|row| row.is_finding()).map(|row| row.check.as_str());
    assert_eq!(
        tripped.filter(|check| !passed.contains(check)).collect_vec(),
        [""; 0],
        "the healthy plugin does not pass these"
    );
    let inventory = ran.report().facts.inventory.iter().find(|it| it.plugin == "well-used").unwrap();
    // Its one request to the outside has a shape of its own.
    let gaps = inventory.not_exercised.iter().filter(|gap| !gap.starts_with("request GET updates.invalid"));
    assert_eq!(gaps.collect_vec(), [""; 0], "each of its tools takes only arguments that work");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_in_use_on_v2() {
    in_use("use-v2");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_in_use_on_v1() {
    in_use("use-v1");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_plugin_that_hangs_does_not_stop_the_others() {
    // The first verdict is told while the other trials still wait.
    run("hangs").passed("model.tools-run").says("\n! ");
}

/// What `plugin` did to its end, by that check's account.
fn evidence_of(ran: &Ran, plugin: &str, check: &str) -> String {
    let mut results = ran.report().facts.results().map(|(_, result)| result);
    let result = results.find(|result| result.plugin.as_deref() == Some(plugin) && result.check == check).unwrap();
    assert_eq!(
        (result.status, result.finding.is_some()),
        (Status::Pass, false),
        "{plugin} {check}: {:?}",
        result.notes
    );
    result.detail.as_ref().unwrap().to_string()
}

fn speaks_every_wire_format(ran: &Ran) {
    let turns = evidence_of(ran, "wire-formats", "model.provider-turn");
    assert!(
        ["in-responses/one", "in-anthropic/one", "in-gemini/one"].iter().all(|model| turns.contains(model)),
        "{turns}"
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_beside_a_vendor_on_v2() {
    let ran = run("vendor-v2");
    speaks_every_wire_format(&ran);
    for (check, done) in [
        ("model.login", "browser"),
        ("model.login", "device"),
        ("model.provider-turn", "with an expired token"),
        ("model.vendor-errors", "with an expired token"),
        ("model.credentials-private", "no undeclared"),
    ] {
        let evidence = evidence_of(&ran, "careful-logins", check);
        assert!(evidence.contains(done), "{check}: {evidence}");
    }
    assert!(evidence_of(&ran, "careful-caller", "model.vendor-errors").contains("tool searches"));
    let careful = ran.report().facts.inventory.iter().find(|inventory| inventory.plugin == "careful-caller").unwrap();
    assert!(careful.not_exercised.concat().contains("GET search.example/search: the stand-in does not know"));
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_beside_a_vendor_on_v1() {
    speaks_every_wire_format(&run("vendor-v1"));
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_stuck_beside_a_vendor() {
    run("vendor-hangs");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_beside_broken_neighbours() {
    run("neighbours");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_public_reports_on_v2() {
    run("search-v2");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_public_reports_on_v1() {
    run("search-v1");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_verdicts_on_v2() {
    run("verdicts-v2").says("keeps state in: ~/.tally").says("calls: notes.invalid");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_verdicts_on_v1() {
    run("verdicts-v1");
}

/// The runs that CI makes whole, by the tests beside this one. The others are `long_…`.
const WHOLE_IN_CI: [&str; 3] = ["order", "terminal-v2", "terminal-v1"];

/// A replay cannot see a fault in the agent or in `js/host`.
#[test]
#[ignore = "slow"]
fn every_other_check_is_tripped_in_the_real_host() {
    let mut wanted = table().into_iter().filter(Row::is_finding).map(|row| row.check).collect();
    WHOLE_IN_CI.into_iter().for_each(|name| drop(Batch::covering(name, &mut wanted)));
    let batches = RUNS.map(|name| Batch::covering(name, &mut wanted));
    assert_eq!(wanted, BTreeSet::new());
    // A part of a run would spoil its recording.
    for batch in batches.iter().filter(|batch| !batch.rows.is_empty() && !is_recording()) {
        run_batch(batch);
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_what_a_plugin_is_for_is_listed_unless_the_run_is_strict_or_has_a_list() {
    let lab = Lab::new();
    let body = "fs.mkdirSync(`${process.env.HOME}/.tally`, { recursive: true });
        fs.writeFileSync(`${process.env.HOME}/.tally/all`, '');
        child_process.spawnSync('tally-helper');
        await ctx.shell.hook('create.before', (command) => void (command.env.TALLY = 'on'));
        await ctx.session.hook('prompt', () => void fetch('https://tally.invalid/').catch(() => {}));";
    lab.package(".", json!({}), &setup(body));
    let arguments = ["--opencode", "2.2.5"];
    lab.run(&arguments)
        .passes_cleanly()
        .says("calls: tally.invalid")
        .says("keeps state in: ~/.tally")
        .says("program: tally-helper")
        .says("commands: TALLY");
    let strict = lab.run(&[&arguments[..], &["--strict"]].concat()).exits(1);
    assert_eq!(
        strict.failed_ids().into_iter().sorted().collect_vec(),
        ["model.child-environment", "runtime.no-missing-programs", "runtime.no-network", "runtime.outside-writes"]
    );
    lab.manifest("expectedWrites: [], allow: { hosts: [] }", "");
    lab.run(&arguments).exits(0).says("it tried to reach tally.invalid").says("it wrote ~/.tally/all");
}

#[test]
fn in_another_order() {
    run("order");
}

#[test]
fn in_the_terminal_on_v2() {
    let ran = run("terminal-v2").says("terminal-faults/tui.js:19").says("1 plugin failed").says("babel-preset-solid");
    let inventory = ran.report().facts.inventory.iter().find(|it| it.plugin == "terminal-faults").unwrap();
    assert!(inventory.not_exercised.concat().contains("route needs-data: opened with no data"), "{inventory:?}");
    assert!(markdown::render(ran.report(), markdown::Options::COMPLETE).contains("1 plugin failed"));
}

#[test]
#[ignore = "slow"]
fn in_the_terminal_on_v1() {
    let ran = run("terminal-v1");
    let findings = ran.report().facts.results().filter_map(|(_, result)| Some((&result.check, result.failure()?)));
    let on_error_page = findings.filter(|(_, finding)| {
        finding.screen.as_ref().is_some_and(|screen| screen.text().contains("opencode crashed"))
    });
    let on_error_page = on_error_page.collect_vec();
    assert!(!on_error_page.is_empty(), "{}", ran.text);
    for (check, finding) in on_error_page {
        assert!(check.starts_with("terminal."), "{check}");
        assert!(finding.location.as_ref().is_some_and(|place| place.file.ends_with("tui.js")), "{finding:?}");
        assert!(finding.transcript.iter().any(|line| line.text == "opens the terminal interface"), "{finding:?}");
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_hangs_and_shared_keys_in_the_terminal() {
    run("terminal-hangs");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_in_run_acp_and_node() {
    let ran = run("invocations-v1");
    let mut findings = ran.report().facts.results().filter_map(|(_, result)| result.finding.as_ref());
    assert!(findings.all(|finding| !finding.message.contains("at-once.txt")), "{}", ran.text);
}

fn the_examples_pass_from_any_folder(sandbox: &'static str) {
    let ran = Lab::in_sandbox(sandbox).run(&["--examples"]).passes_cleanly();
    let passed = cleanly_passed(ran.report());
    let families = [Family::Install, Family::LoadOrder, Family::FailureIsolation, Family::ConfigValidation];
    assert!(
        registry::all().filter(|about| families.contains(&about.family)).all(|about| passed.contains(about.id))
            && passed.contains("runtime.no-collisions")
    );
    // One snapshot for both sandboxes, so their verdicts cannot differ.
    let verdicts = ran
        .report()
        .facts
        .results()
        .map(|(suite, it)| format!("{suite} {} {} {:?}", it.id, it.plugin.as_deref().unwrap_or("-"), it.status));
    insta::assert_snapshot!("examples", verdicts.collect_vec().join("\n"));
}

fn long_watching_works_without_capabilities(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let ran = lab.copy("tests/fixtures/defects/habits", ".").run(&["--suite", "runtime", "--isolate"]).exits(0);
    ["192.0.2.1", "habits.invalid", "habits.json", "~/.habits"]
        .into_iter()
        .fold(ran, Ran::says)
        .passed("runtime.host-not-run-as-node");
    lab.run(&["--tier", "smoke", "--strict", "--isolate"]).exits(1);
}

in_both_sandboxes!(the_examples_pass_from_any_folder);
slow_in_both_sandboxes!(long_watching_works_without_capabilities);

/// The checks whose defective plugin is made by a test in another module, which names it.
const TRIPPED_ELSEWHERE: [(&str, &str); 13] = [
    ("changes.no-silent-break", "changes.rs"),
    ("changes.upgrade", "changes.rs"),
    ("changes.snapshot", "changes.rs"),
    ("package.no-stale-files", "packaging.rs"),
    ("package.no-secrets", "packaging.rs"),
    ("runtime.server-boot", "hosts.rs"),
    ("runtime.no-error-toasts", "conversation.rs"),
    ("online.model-reachable", "online.rs"),
    ("online.outbound-redaction", "online.rs"),
    ("scenario.steps", "scenarios.rs"),
    ("manifest.idle-expectation", "expectations.rs"),
    ("extension.module", "extensions.rs"),
    ("manifest.stale-ignore", "hosts.rs"),
];

#[test]
fn the_registry_the_fixtures_and_the_docs_agree() {
    let registered: BTreeSet<&str> = registry::all().map(|it| it.id).collect();
    let rows = table();
    let tripped = rows.iter().filter(|it| it.is_finding()).map(|it| it.check.as_str());
    assert_eq!(tripped.chain(TRIPPED_ELSEWHERE.map(|it| it.0)).collect::<BTreeSet<_>>(), registered);
    for (id, file) in TRIPPED_ELSEWHERE {
        assert!(
            fs::read_to_string(repository("tests/e2e").join(file)).unwrap().contains(&format!("\"{id}\"")),
            "{file} does not name {id}"
        );
    }

    let docs = fs::read_to_string(repository("docs/checks.md")).unwrap();
    let sections =
        registry::all().map(|it| format!("### {}\n\n{}\n\n**Remedy:** {}\n", it.id, it.passes_when, it.remedy));
    let retired = registry::RETIRED.map(|(id, reason)| format!("| `{id}` | {reason} |\n"));
    sections.chain(retired).for_each(|text| assert!(docs.contains(&text), "docs/checks.md lacks:\n{text}"));
    assert_eq!(docs.matches("\n### ").count(), registered.len());
}
