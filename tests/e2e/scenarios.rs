//! The scenario examples, green as they are and red once broken, and the steps and services that they do not use.

use serde_json::json;

use crate::lab::{Lab, Ran, setup};

const SCENARIOS: [&str; 2] = ["--suite", "scenarios"];

/// Each break is an edit of the example's `index.js`, and the scenario that must then fail.
fn example(name: &str, breaks: &[(&str, &str, &str)]) {
    let lab = Lab::new();
    lab.copy(&format!("examples/{name}"), ".").run(&SCENARIOS).passes_cleanly();
    let broken = breaks.iter().fold(lab.read("index.js"), |source, (right, wrong, _)| {
        assert!(source.contains(right), "{right}");
        source.replace(right, wrong)
    });
    lab.write("index.js", broken).write("lab.config.yaml", lab.read("lab.config.yaml") + "timeouts: { expect: 1 }\n");
    let ran = lab
        .run(&["--suite", "scenarios", "--isolate"])
        .exits(1)
        .says("expected: ")
        .says("actual: ")
        .says("lab.config.yaml:");
    let failed = ran.report().facts.results().filter(|(_, it)| it.check == "scenario.steps" && it.failure().is_some());
    let failed: std::collections::BTreeSet<&str> = failed.map(|(_, it)| &it.id["scenario.".len()..]).collect();
    assert_eq!(failed, breaks.iter().map(|it| it.2).collect(), "{}", ran.text);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_each_example_passes_every_check() {
    for name in ["audit-log", "memory-daemon", "memory-client", "gateway-auth", "vendor-client", "notifier"] {
        Lab::new().copy(&format!("examples/{name}"), ".").run(&[]).passes_cleanly();
    }
}

#[test]
fn audit_log() {
    example("audit-log", &[(r#"call.status === "completed""#, "true", "records-success-and-failure")]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_memory_daemon() {
    example("memory-daemon", &[(r#"{ flag: "a" }"#, "{}", "remembers-across-a-restart")]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_memory_client() {
    let breaks = [
        ("redact(prompt.text)", "prompt.text", "redacts-before-storing"),
        ("return [];", "throw new Error('no memory');", "survives-the-service-stopping"),
    ];
    example("memory-client", &breaks);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_gateway_auth() {
    let breaks = [
        ("refresh_token: old.refresh", "refresh_token: old.access", "refreshes-an-expired-token"),
        ("status === 429", "status === 503", "survives-a-rate-limit"),
    ];
    example("gateway-auth", &breaks);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_the_user_picks_a_model_and_an_agent_and_has_a_key() {
    let scenarios = r#"services:
  - { name: vendor, hosts: [messages.example], routes: [{ path: /**, standIn: true }] }
scenarios:
  - name: picks
    logins: [{ provider: anthropic, key: stored-key }]
    settings:
      model: labmock/mock-2
      providers: { anthropic: { settings: { baseURL: "https://messages.example/v1" }, models: { own: {} } } }
      agents: { pirate: { mode: primary, system: Speak as a pirate. } }
    settingsV1:
      model: labmock/mock-2
      provider: { anthropic: { options: { baseURL: "https://messages.example/v1" }, models: { own: {} } } }
      agent: { pirate: { mode: primary, prompt: Speak as a pirate. } }
    steps:
      - { prompt: Hello, expect: { request: { contains: mock-2, notContains: Speak as a pirate } } }
      - { prompt: Hello, agent: pirate, expect: { request: { contains: Speak as a pirate } } }
      - call: { tool: read, input: { path: lab-sample.txt } }
        model: anthropic/own
        expect: { result: { contains: lab-sample }, service: { name: vendor, headers: { x-api-key: stored-key }, count: 2 } }
      - login: { provider: anthropic, method: no-such-method }
        expect: { error: { contains: method } }
"#;
    let lab = Lab::new();
    lab.package(".", json!({}), "export default { id: 'idle', setup() {}, server: async () => ({}) };")
        .manifest("", scenarios);
    let ran = lab.run(&["--suite", "scenarios", "--opencode", "2.2.5,1.19.5", "--isolate"]).exits(1);
    let failures = ran.report().facts.results().filter_map(|(_, result)| result.error.as_deref()).collect::<Vec<_>>();
    let is_the_last_step =
        |error: &&str| error.starts_with("step 4 (login)") && error.contains("has no such auth method");
    assert!(failures.len() == 2 && failures.iter().all(is_the_last_step), "{}", ran.text);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_vendor_client() {
    example("vendor-client", &[(r#"tools.remove("webfetch");"#, "", "files-one-ticket")]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_notifier() {
    let breaks = [
        (r#"variant: "success""#, r#"variant: "info""#, "shows-a-toast"),
        ("--app-name=OpenCode", "--app=OpenCode", "notifies-the-desktop"),
        ("5 * 60 * 1000", "3 * 60 * 1000", "reminds-after-five-minutes"),
    ];
    example("notifier", &breaks);
}

fn every_step_works_on_both_hosts(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let ran = lab.copy("tests/fixtures/every-step", ".").run(&SCENARIOS).passes_cleanly();
    assert_eq!(ran.report().summary.counts.pass, 4);
    let reported = lab.everything_reported();
    assert!(reported.contains(r#""x-api-key": "[masked]""#) && !reported.contains("header-secret"));
}

in_both_sandboxes!(every_step_works_on_both_hosts);

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_request_satisfies_only_its_own_step_of_its_own_scenario() {
    let lab = Lab::new();
    let manifest = r#"timeouts: { expect: 2 }
services: [{ name: api, urlEnv: API }]
scenarios:
  - name: sends
    steps:
      - shell: for i in 1 2 3 4 5 6 7 8; do node -e 'fetch(process.env.API)'; sleep 0.3; done
        expect: { service: { name: api, count: 8 } }
  - { name: listens, steps: [{ shell: "true", expect: { service: { name: api } } }] }
  - name: sends-late
    steps: [{ shell: "(sleep 0.5; node -e 'fetch(process.env.API)') >/dev/null 2>&1 &", holdMs: 30000, expect: { service: { name: api, count: 0 } } }]
  - name: counts-again
    steps:
      - shell: node -e 'fetch(process.env.API)'
      - { shell: "true", expect: { service: { name: api } } }
"#;
    let ran = lab.package(".", json!({}), &setup("")).manifest("", manifest).run(&[
        "--suite",
        "scenarios",
        "--isolate",
        "--jobs",
        "3",
    ]);
    assert_eq!(
        ran.exits(1).says("a route of api for GET /").passed("scenario.sends").failed_ids(),
        ["scenario.listens", "scenario.sends-late", "scenario.counts-again"]
    );
}

#[test]
fn a_first_step_can_call_the_plugins_own_mcp_server() {
    let lab = Lab::new();
    let scenario = "scenarios: [{ name: pings, steps: [{ call: { tool: innocent_ping }, expect: { result: { contains: pong } } }] }]";
    lab.copy("tests/fixtures/defects/innocent", ".")
        .manifest("setupMarker: innocent up", scenario)
        .run(&SCENARIOS)
        .passes_cleanly()
        .passed("scenario.pings");
}

#[test]
fn a_service_that_cannot_start_is_not_the_plugins_fault() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup(""))
        .manifest("", "services: [{ name: api, urlEnv: API, command: 'echo no licence; exit 3' }]");
    lab.run(&["--tier", "smoke"]).exits(3).says("service api did not start").says("no licence");
    lab.manifest("", "services: [{ name: api, urlEnv: API, image: any, port: 8080 }]")
        .run(&[])
        .exits(3)
        .says("needs the Docker sandbox");
}

#[test]
#[ignore = "needs a Docker engine"]
fn an_image_service_keeps_state_until_it_is_reset_and_has_no_route_out() {
    let lab = Lab::in_sandbox("docker");
    let server = "require('http').createServer((_, response) => { fs.appendFileSync('/tmp/hits', 'x'); \
        response.end(`${fs.readFileSync('/tmp/hits')} ${Object.keys(os.networkInterfaces())} ${process.env.TEXT}`); }).listen(process.env.PORT)";
    let image = std::env::var("LAB_BASE_IMAGE").unwrap_or("node:22-bookworm-slim".to_owned());
    let service = json!({ "name": "box", "urlEnv": "BOX", "image": image, "port": 8080, "args": ["node", "-e", server], "env": { "TEXT": "$HOME ${X}" } });
    let ask = |hits: &str| json!({ "shell": "node -e 'fetch(process.env.BOX).then((it) => it.text()).then(console.log)'", "expect": { "result": { "equals": format!("{hits} lo $HOME ${{X}}") }, "service": { "name": "box", "count": 1 } } });
    let act = |action: &str| json!({ "service": { "name": "box", "action": action } });
    let scenarios = json!([{ "name": "one", "steps": [ask("x"), act("stop"), act("start"), ask("xx"), act("reset"), ask("x")] }, { "name": "two", "steps": [ask("x")] }]);
    lab.package(".", json!({}), &setup("")).manifest("", &format!("services: [{service}]\nscenarios: {scenarios}"));
    ["scenario.one", "scenario.two"]
        .into_iter()
        .fold(lab.run(&["--suite", "scenarios", "--jobs", "1"]).passes_cleanly(), Ran::passed);
}

/// A plugin whose tool says `yes` when `condition` holds, and that many scenarios which expect it to.
fn asking(condition: &str, scenarios: usize) -> Lab {
    let lab = Lab::new();
    let execute = format!("async () => ({{ content: {condition} ? 'yes' : 'no' }})");
    let tool = format!("{{ name: 'ask', description: 'Asks.', input: {{ type: 'object' }}, execute: {execute} }}");
    let scenario = |number| {
        let step = "{ call: { tool: ask }, expect: { result: { equals: 'yes' } } }";
        format!("  - {{ name: asks-{number}, env: {{ NUMBER: {number} }}, steps: [{step}] }}\n")
    };
    let scenarios: String = (0..scenarios).map(scenario).collect();
    lab.package(".", json!({}), &setup(&format!("await ctx.tool.transform((tools) => tools.add({tool}));")))
        .manifest("", &format!("opencode: {{ version: 2.2.5 }}\nscenarios:\n{scenarios}"));
    lab
}

const IS_PROBED: &str = "Object.getOwnPropertyNames(globalThis).some((name) => /^__lab[0-9a-f]{6}$/.test(name))";

#[test]
fn a_scenario_that_only_the_probed_copy_passes_fails() {
    let ran = asking(IS_PROBED, 1).run(&SCENARIOS).exits(1).says(r#"actual: "no""#);
    assert!(ran.failed_ids() == ["scenario.asks-0"] && !ran.text.contains("intermittent"), "{}", ran.text);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_scenario_that_only_the_probed_copy_fails_passes_after_eight_tries() {
    let ran = asking(&format!("!{IS_PROBED}"), 1).run(&SCENARIOS).passes_cleanly().passed("scenario.asks-0");
    let facts = &ran.report().facts;
    assert!(facts.notes.iter().any(|note| note.contains("only the probed copy failed it")), "{:?}", facts.notes);
    ran.says("untuned, try 8");
}

/// Nothing outlives a trial, so only chance can make equal trials differ. It hides all twelve in one run of 50,000.
#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_scenario_that_fails_now_and_then_is_intermittent() {
    let lab = asking("Math.random() < 0.5", 12);
    let ran = lab.run(&SCENARIOS).exits(1);
    let counted = regex::Regex::new(r"^intermittent, in (\d) of (\d) tries: step 1 \(call ask\)").unwrap();
    let mut intermittent = 0;
    for finding in ran.report().facts.results().filter_map(|(_, result)| result.failure()) {
        let Some(count) = counted.captures(&finding.message) else { continue };
        assert!(count[1] < count[2] && finding.location.is_some(), "{finding:?}");
        assert!(!finding.log.as_ref().unwrap().contains("probes"), "{finding:?}");
        intermittent += 1;
    }
    assert!(intermittent > 0, "{}", ran.text);
}
