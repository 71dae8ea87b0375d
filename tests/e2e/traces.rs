//! What follows from every check seeing every trace: findings in scenarios, their transcripts, hosts that serve several
//! programs, and a clock that is moved.

use itertools::Itertools;
use serde_json::json;

use crate::lab::{Lab, Ran, setup};

const NOT_USED_AGAIN: &str = "the host is not used again";

/// A plugin with one tool, `act`. `before` runs in its setup.
fn with_tool(before: &str, body: &str) -> String {
    let input = "{ type: 'object', properties: { word: { type: 'string' } } }";
    let tool =
        format!("{{ name: 'act', description: 'Acts.', input: {input}, execute: async ({{ word }}) => {{ {body} }} }}");
    setup(&format!("{before} await ctx.tool.transform((tools) => tools.add({tool}));"))
}

/// Each calls `act` with its own name, and expects that result.
fn scenarios(names: &[&str], result: &str) -> String {
    let scenario = |name: &&str| {
        let call = json!({ "call": { "tool": "act", "input": { "word": name } }, "expect": { "result": { "equals": result } } });
        json!({ "name": name, "steps": [{ "prompt": format!("Begin {name}.") }, call] })
    };
    format!("scenarios: {}", json!(names.iter().map(scenario).collect_vec()))
}

fn findings(ran: &Ran) -> Vec<(&str, &lab_ci::report::Finding)> {
    let results = ran.report().facts.results();
    results
        .filter_map(|(_, result)| Some((result.check.as_str(), result.finding.as_ref()?)))
        .sorted_by_key(|(id, _)| *id)
        .collect()
}

#[test]
fn a_fault_that_only_a_scenario_reaches_is_found_like_any_other() {
    let lab = Lab::new();
    let body = "if (word === 'rare') { fs.writeFileSync(ctx.location.directory + '/stray.txt', 'x'); try { misspelt(); } catch {} } return { content: 'fine' };";
    lab.package(".", json!({}), &with_tool("", body))
        .manifest("", &scenarios(&["usual"], "fine"))
        .run(&[])
        .passes_cleanly();

    let ran = lab.manifest("", &scenarios(&["usual", "rare"], "fine")).run(&[]).exits(1).passed("scenario.rare");
    let found = findings(&ran);
    assert_eq!(
        found.iter().map(|(id, _)| *id).collect_vec(),
        ["runtime.no-swallowed-errors", "runtime.write-boundaries"]
    );
    for (_, finding) in found {
        assert!(finding.message.contains("in the scenario rare"), "{}", finding.message);
        assert!(finding.transcript.iter().any(|line| line.text.contains("Begin rare.")), "{:?}", finding.transcript);
    }
}

#[test]
fn a_failing_scenario_comes_with_its_transcript() {
    let lab = Lab::new();
    let note = "await ctx.session.hook('context', (request) => { request.system.push({ type: 'text', text: '<b>A note</b> of the plugin' }); });";
    lab.package(".", json!({}), &with_tool(note, "return { content: 'wrong answer' };"));
    lab.manifest("", &(scenarios(&["one"], "right answer") + "\ntimeouts: { expect: 1 }"));
    let ran = lab.run(&["--suite", "scenarios"]).exits(1);
    let [("scenario.steps", finding)] = findings(&ran)[..] else { panic!("{}", ran.text) };
    let place = |part: &str| {
        let has_it = |line: &lab_ci::report::TranscriptLine| line.detail.as_ref().unwrap_or(&line.text).contains(part);
        finding
            .transcript
            .iter()
            .position(has_it)
            .unwrap_or_else(|| panic!("{part} is not in {:#?}", finding.transcript))
    };
    assert!(["Begin one.", "A note", "wrong answer"].map(place).is_sorted(), "{:#?}", finding.transcript);
    assert!(ran.text.contains(&finding.transcript.last().unwrap().text), "{}", ran.text);
    let page = lab.read("reports/report.html");
    assert!(page.contains("Begin one.") && page.contains("&lt;b&gt;A note") && !page.contains("<b>A note"));
}

/// Gives the run, and for how many scenarios a host was started, with the tarball and with the probed copy together.
fn on_one_lane(lab: &Lab, version: &str) -> (Ran, usize) {
    lab.manifest(
        "allow: { output: [host-id] }, expectedWrites: [.plugin-mark, ~/.plugin-mark]",
        &scenarios(&["one", "two", "three"], "clean"),
    );
    let ran = lab.run(&["--suite", "scenarios", "--jobs", "1", "--opencode", version, "-v"]).exits(0);
    let logs = lab.everything_reported();
    let hosts =
        regex::Regex::new(r"host-id \d+").unwrap().find_iter(&logs).map(|found| found.as_str()).unique().count();
    // A host that had let something through would have failed a scenario, which is then replayed on a stock host.
    let trials = &ran.report().facts.trials;
    assert_eq!(trials.iter().filter(|trial| trial.label.starts_with("scenario")).count(), 6, "{trials:#?}");
    (ran, hosts)
}

/// Tells one process from another, even in a sandbox that numbers them alike.
const SAY_HOST: &str = "console.error('host-id ' + Math.round(performance.timeOrigin));";

#[test]
fn a_host_serves_several_scenarios_and_none_sees_another() {
    let lab = Lab::new();
    let paths = "[ctx.location.directory, process.env.HOME, '/tmp'].map((folder) => folder + '/.plugin-mark')";
    let body = format!(
        "const paths = {paths}; const seen = paths.filter((path) => fs.existsSync(path)); \
        for (const path of paths) fs.writeFileSync(path, word); \
        if (calls++) seen.push('the module'); return {{ content: seen.join() || 'clean' }};"
    );
    lab.package(".", json!({}), &(with_tool(SAY_HOST, &body) + "let calls = 0;"));
    let (ran, hosts) = on_one_lane(&lab, "2.2.5");
    assert_eq!(hosts, 2, "{}", ran.text);
}

#[test]
#[ignore = "slow"]
fn a_host_of_the_first_generation_does_too() {
    let lab = Lab::new();
    let tool = "{ description: 'Acts.', args: {}, execute: async () => (calls++ ? 'the module' : 'clean') }";
    lab.package(
        ".",
        json!({}),
        &format!(
            "let calls = 0; export const Plugin = async () => {{ {SAY_HOST} return {{ tool: {{ act: {tool} }} }}; }};"
        ),
    );
    let (ran, hosts) = on_one_lane(&lab, "1.19.5");
    assert_eq!(hosts, 2, "{}", ran.text);
}

#[test]
#[ignore = "slow"]
fn a_host_that_holds_anything_of_a_scenario_is_not_used_again() {
    for (left, is_there, leave) in [
        ("globalThis.__mark", "globalThis.__mark", "globalThis.__mark = 1"),
        ("Bun.sleep", "false", "void Bun.sleep(60000)"),
        ("process.env.MARK", "process.env.MARK", "process.env.MARK = '1'"),
        ("rows in the table kv", "await ctx.storage.get('mark')", "await ctx.storage.set('mark', 1)"),
    ] {
        let lab = Lab::new();
        let body = format!("const seen = {is_there}; {leave}; return {{ content: seen ? 'seen' : 'clean' }};");
        lab.package(".", json!({}), &with_tool(SAY_HOST, &body));
        let (ran, hosts) = on_one_lane(&lab, "2.2.5");
        assert_eq!(hosts, 6, "{}", ran.says(NOT_USED_AGAIN).text);
        ran.says(left);
    }
}

#[test]
fn what_a_moved_clock_shows_is_confirmed_in_real_time() {
    let lab = Lab::new();
    let fires = |body: &str| {
        with_tool(
            &format!("const began = performance.now(); setTimeout(() => {{ {body} }}, 4900).unref();"),
            "return { content: 'fine' };",
        )
    };
    // `performance.now` keeps the real time, so no user meets the first of these.
    lab.package(".", json!({}), &fires("if (performance.now() - began < 4800) console.error('fired early');"));
    lab.run(&["--suite", "runtime"]).passes_cleanly();
    lab.package(".", json!({}), &fires("console.error('fired');"));
    let ran = lab.run(&["--suite", "runtime"]).exits(0).says("fired");
    assert_eq!(findings(&ran).iter().map(|(id, _)| *id).collect_vec(), ["runtime.quiet-output"]);
}

#[test]
#[ignore = "slow"]
fn what_a_scenario_wrote_before_a_restart_is_gone_in_the_next() {
    let lab = Lab::new();
    let body = "const path = process.env.HOME + '/.plugin-mark'; const was = fs.existsSync(path); \
        if (word === 'write') fs.writeFileSync(path, ''); return { content: was ? 'there' : 'absent' };";
    let call = |word: &str| json!({ "call": { "tool": "act", "input": { "word": word } }, "expect": { "result": { "equals": "there" } } });
    let write = json!({ "call": { "tool": "act", "input": { "word": "write" } } });
    let listed = json!([{ "name": "keeps", "steps": [write, { "restart": true }, call("read")] }, { "name": "relies", "steps": [call("read")] }]);
    lab.package(".", json!({}), &with_tool("", body))
        .manifest("", &format!("scenarios: {listed}\ntimeouts: {{ expect: 1 }}"));
    let ran = lab.run(&["--suite", "scenarios", "--jobs", "1"]).exits(1).passed("scenario.keeps");
    assert_eq!(ran.failed_ids(), ["scenario.relies"]);
}

#[test]
fn a_host_that_ends_just_after_the_last_step_is_a_failure_and_secrets_stay_out_of_its_transcript() {
    let lab = Lab::new();
    let body = "setTimeout(() => process.exit(7), 90); return { content: 'fine' };";
    let step = json!({ "call": { "tool": "act", "input": { "word": "go", "apiKey": "not-for-any-report" } }, "expect": { "result": { "equals": "fine" } } });
    lab.package(".", json!({}), &with_tool("", body))
        .manifest("", &format!("scenarios: [{{ name: one, steps: [{step}] }}]"));
    let ran = lab.run(&["--suite", "scenarios"]).exits(1).says("status 7");
    assert!(
        !ran.text.contains("not-for-any-report") && !lab.read("reports/report.html").contains("not-for-any-report")
    );
}
