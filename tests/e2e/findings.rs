//! Every check against a plugin that trips it. `fixtures/findings.tsv` lists all that each fixture must give, and
//! nothing else may be found.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use lab_ci::checks::registry;
use lab_ci::report::{Report, Status};
use serde_json::{Value, json};

use crate::lab::{Lab, Ran, repository};

struct Row {
    run: String,
    fixture: String,
    check: String,
    level: String,
    evidence: String,
}

fn table() -> Vec<Row> {
    let row = |line: &str| {
        let (run, fixture, check, level, evidence) = line.split('\t').map(str::to_owned).collect_tuple().unwrap();
        Row { run, fixture, check, level, evidence }
    };
    fs::read_to_string(repository("tests/fixtures/findings.tsv")).unwrap().lines().skip(1).map(row).collect()
}

fn name_of(fixture: &str) -> &str {
    fixture.rsplit('/').next().unwrap()
}

/// A fixture is one package, or two in `a` and `b`. `declared.json` holds its part of the manifest.
fn plugins_of(fixture: &str) -> Vec<Value> {
    let folder = repository("tests/fixtures").join(fixture);
    let plugin = |part: &str| {
        let mut plugin: Value =
            fs::read(folder.join("declared.json")).map_or(json!({}), |it| serde_json::from_slice(&it).unwrap());
        plugin["name"] = format!("{}{}", name_of(fixture), part.replace('/', ".")).into();
        plugin["source"] = json!({ "type": "directory", "path": folder.join(plugin["source"]["path"].as_str().unwrap_or(&format!(".{part}"))) });
        plugin
    };
    if folder.join("a").exists() { vec![plugin("/a"), plugin("/b")] } else { vec![plugin("")] }
}

fn run(lab: &Lab, name: &str, more: Value, arguments: &[&str]) -> Ran {
    let rows = table().into_iter().filter(|it| it.run == name).collect_vec();
    let fixtures = rows.iter().map(|it| it.fixture.as_str()).unique().collect_vec();
    let config = |fixture: &&str| json!({ "name": name_of(fixture), "plugins": plugins_of(fixture).iter().map(|it| &it["name"]).collect_vec() });
    let mut manifest = more;
    manifest["version"] = 1.into();
    manifest["plugins"] = fixtures.iter().flat_map(|it| plugins_of(it)).collect();
    manifest["configs"] = fixtures.iter().filter(|it| !it.ends_with("in-no-configuration")).map(config).collect();
    let ran = lab.write("lab.config.json", manifest.to_string()).run(arguments).exits(1);

    let findings = ran.report().facts.results().filter_map(|(_, it)| Some((it, it.finding.as_ref()?))).collect_vec();
    let is_described = |row: &Row, (result, finding): &(&lab_ci::report::CheckResult, &lab_ci::report::Finding)| {
        result.plugin.as_deref().is_none_or(|it| it.split('.').next() == Some(name_of(&row.fixture)))
            && result.check == row.check
            && (result.status == Status::Fail) == (row.level == "fail")
            && finding.message.to_lowercase().contains(&row.evidence.to_lowercase())
    };
    let missed = rows.iter().filter(|row| row.level != "clean" && !findings.iter().any(|it| is_described(row, it)));
    let missed = missed.map(|it| format!("missed: {} {} {:?}", it.fixture, it.check, it.evidence));
    let extra = findings.iter().filter(|it| !rows.iter().any(|row| is_described(row, it)));
    let wrong = missed
        .chain(extra.map(|(it, finding)| {
            format!("false alarm: {:?} {} {:?}: {}", it.plugin, it.id, it.status, finding.message)
        }))
        .join("\n");
    assert!(wrong.is_empty(), "{wrong}");
    for row in rows.iter().filter(|it| it.level == "clean") {
        assert!(
            ran.report().facts.inventory.iter().any(|it| it.plugin == name_of(&row.fixture)),
            "{} was not loaded",
            row.fixture
        );
    }
    ran
}

fn cleanly_passed(report: &Report) -> BTreeSet<&str> {
    let of_plugins = report.facts.results().filter(|(suite, _)| !suite.ends_with("/baseline")).map(|(_, it)| it);
    of_plugins.filter(|it| it.status == Status::Pass && it.finding.is_none()).map(|it| it.check.as_str()).collect()
}

#[test]
fn on_v2() {
    let ran = run(&Lab::new(), "v2", json!({ "timeouts": { "tool": 2, "orphans": 1 } }), &[]);
    let passed = cleanly_passed(ran.report());
    let ids = registry::PACKAGE.iter().map(|it| it.about.id).chain(registry::TRIAL.iter().map(|it| it.about.id));
    // That one takes two healthy plugins, which the examples are.
    assert_eq!(
        ids.filter(|id| !passed.contains(id)).collect_vec(),
        ["runtime.no-collisions"],
        "no healthy plugin passes"
    );

    let innocent = ran.report().facts.inventory.iter().find(|it| it.plugin == "innocent").unwrap();
    assert_eq!((innocent.tools.len(), innocent.commands.join(" ")), (7, "strict".to_owned()));
    let mut results = ran.report().facts.results().map(|(_, it)| it);
    let hooks = results.find(|it| it.plugin.as_deref() == Some("healthy-tool") && it.id == "model.tool-hooks").unwrap();
    assert_eq!(hooks.detail, Some(json!("6 calls")), "the lab's five and the plugin's own");
    assert!(innocent.state.iter().any(|it| it == "~/.local/share/innocent.json"));
    assert!(innocent.hooks.iter().map(|it| (it.name.as_str(), it.fired)).eq([("session.prompt", true)]));
    assert!(
        ["asks_a_person: still waiting", "exits: the manifest skips it", "a timer of 3600 s"]
            .iter()
            .all(|it| innocent.not_exercised.concat().contains(it))
    );
    let (_, crash) = ran
        .report()
        .facts
        .results()
        .find(|(_, it)| it.plugin.as_deref() == Some("tool-crashes") && it.finding.is_some())
        .unwrap();
    let place = crash.finding.as_ref().unwrap().location.as_ref().unwrap();
    assert!(place.file.ends_with("tool-crashes/index.js") && place.line == 9, "{place:?}");
}

#[test]
fn on_v1() {
    run(&Lab::new(), "v1", json!({}), &["--opencode", "1.19.5"]);
}

#[test]
fn a_plugin_that_hangs_does_not_stop_the_others() {
    run(&Lab::new(), "hangs", json!({ "timeouts": { "setup": 10, "cleanup": 4, "turn": 8 } }), &["--jobs", "4"])
        .passed("model.tools-run");
}

#[test]
fn beside_broken_neighbours() {
    run(&Lab::new(), "neighbours", json!({}), &[]);
}

#[test]
fn in_another_order() {
    run(&Lab::new(), "order", json!({}), &["--tier", "integration"]);
}

fn the_examples_pass_from_any_folder(sandbox: &'static str) {
    let ran = Lab::in_sandbox(sandbox).run(&["--examples"]).passes_cleanly();
    let passed = cleanly_passed(ran.report());
    assert!(
        lab_ci::checks::layout::ALL.iter().all(|it| passed.contains(it.id)) && passed.contains("runtime.no-collisions")
    );
    // One snapshot for both sandboxes, so their verdicts cannot differ.
    let verdicts = ran
        .report()
        .facts
        .results()
        .map(|(suite, it)| format!("{suite} {} {} {:?}", it.id, it.plugin.as_deref().unwrap_or("-"), it.status));
    insta::assert_snapshot!("examples", verdicts.collect_vec().join("\n"));
}

fn watching_works_without_capabilities(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let ran = lab.copy("tests/fixtures/defects/habits", ".").run(&["--suite", "runtime", "--isolate"]).exits(0);
    ["192.0.2.1", "habits.invalid", "habits.json", "~/.habits"]
        .into_iter()
        .fold(ran, Ran::says)
        .passed("runtime.host-not-run-as-node");
    lab.run(&["--tier", "smoke", "--strict", "--isolate"]).exits(1);
}

in_both_sandboxes!(the_examples_pass_from_any_folder, watching_works_without_capabilities);

/// The checks whose defective plugin is made by a test in another module, which names it.
const TRIPPED_ELSEWHERE: [(&str, &str); 7] = [
    ("package.no-secrets", "packaging.rs"),
    ("runtime.server-boot", "hosts.rs"),
    ("online.model-reachable", "online.rs"),
    ("online.outbound-redaction", "online.rs"),
    ("scenario.steps", "scenarios.rs"),
    ("extension.module", "extensions.rs"),
    ("manifest.stale-ignore", "hosts.rs"),
];

#[test]
fn the_registry_the_fixtures_and_the_docs_agree() {
    let registered: BTreeSet<&str> = registry::all().map(|it| it.id).collect();
    let rows = table();
    let tripped = rows.iter().filter(|it| it.level != "clean").map(|it| it.check.as_str());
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
