//! Expectations that cannot fail are refused, or the run says so.

use itertools::Itertools;
use serde_json::json;

use crate::lab::{Lab, Ran, setup};

const IDLE: &str = "manifest.idle-expectation";
/// It has a tool and a provider that it does not register.
const PLUGIN: &str = "const SWITCHED_OFF = ['note_wipe', 'acme'];\n\
    export default { id: 'notes', setup() {}, server: async () => ({}) };";

/// Each with its host and its line in the manifest.
fn idle_warnings(ran: &Ran) -> Vec<(&str, u32, &str)> {
    let results = ran.report().facts.results().map(|(_, result)| result).filter(|result| result.check == IDLE);
    let described = results.map(|result| {
        let finding = result.finding.as_ref().unwrap();
        (result.host.as_deref().unwrap_or(""), finding.location.as_ref().unwrap().line, finding.message.as_str())
    });
    described.sorted().collect()
}

#[test]
fn what_is_known_before_the_run_is_refused_at_its_line() {
    let lab = Lab::new();
    let validate = |expect: &str| {
        let scenario = format!(
            "services: [{{ name: api, urlEnv: API }}]\nscenarios:\n  - name: s\n    generation: v2\n    steps:\n      \
             - {{ shell: ls, expect: {{ log: {{ contains: x }} }} }}\n      - {{ shell: ls, expect: {expect} }}\n"
        );
        lab.manifest("", &scenario).cli(&["validate"])
    };
    for (expect, message) in [
        ("null", "`expect` is null"),
        ("{ result: null, file: { path: a } }", "`result` is null"),
        ("{ result: { equals: null, notContains: x } }", "`equals` is null"),
        ("{ file: [{ path: a, json: null }] }", "`json` is null"),
        ("{ toast: { notContains: x } }", "no toast passes through the server of V2"),
        ("{ log: { matches: 'saved|' } }", "matches every text"),
        ("{ file: { path: '*.tmp', exists: false } }", "no glob or variable"),
        ("{ service: { name: api, path: v1/notes, count: 0 } }", "no request has the path"),
        ("{ service: { name: api, path: '/notes?all', count: 0 } }", "no request has the path"),
        ("{ service: { name: api, method: POTS, count: 0 } }", "did you mean `POST`?"),
    ] {
        validate(expect).exits(2).says(message).says("lab.config.yaml:10:");
    }
    for expect in [
        "{ error: null, result: { equals: 'null' } }",
        "{ error: { matches: '.*' }, log: { matches: '^$' } }",
        "{ file: { path: a, json: { next: null }, jsonLines: { contains: { next: null }, last: { next: null } } } }",
        "{ service: { name: api, method: post, path: '**', count: 0 } }",
    ] {
        validate(expect).exits(0);
    }
}

#[test]
fn a_name_that_nothing_has_warns_and_one_that_is_switched_off_does_not() {
    let scenarios = "scenarios:
  - name: absences
    steps:
      - { prompt: Hi, expect: { tools: { notOffered: note_wipe }, event: { type: session.deleted, count: 0 }, providers: { notListed: acme } } }
      - { prompt: Hi, expect: { tools: { notOffered: webfecth } } }
      - { prompt: Hi, expect: { event: { type: session.delted, count: 0 } } }
      - { prompt: Hi, expect: { models: { notListed: labmok/mock-1 } } }
      - { command: reveiw, expect: { error: { notContains: TypeError } } }
      - { prompt: Hi, expect: { toast: { notContains: error } } }
";
    let lab = Lab::new();
    lab.package(".", json!({}), PLUGIN).manifest("", scenarios);
    let ran = lab.run(&["--suite", "scenarios", "--opencode", "2.2.5,1.19.5"]).exits(0);
    let on_both = [
        (8, "a tool `webfecth`; did you mean `webfetch`?"),
        (9, "no event `session.delted`; did you mean `session.deleted`?"),
        (10, "a provider `labmok`; did you mean `labmock`?"),
        (11, "no command `reveiw`"),
    ];
    let expected = itertools::iproduct!(["1.19.5", "2.2.5"], on_both).chain([("2.2.5", (12, "no toast passes"))]);
    for ((host, line, message), (wanted_host, (wanted_line, part))) in idle_warnings(&ran).into_iter().zip_eq(expected)
    {
        assert!((host, line) == (wanted_host, wanted_line) && message.contains(part), "{part}: {}", ran.text);
    }
}

#[test]
fn a_scenario_that_no_host_takes_warns_and_shuts_the_gate() {
    let lab = Lab::new();
    let scenario =
        "scenarios: [{ name: old, generation: v1, steps: [{ shell: 'true', expect: { file: { path: . } } }] }]\n";
    let ran = lab.package(".", json!({}), &setup("")).manifest("", scenario).run(&[]).exits(0);
    assert_eq!(idle_warnings(&ran), [("", 4, "the scenario old ran on no host: the scenario is for V1 only")]);
    let tarball = lab.shell("ls reports/runs/*/tarballs/*/*.tgz");
    lab.cli(&["gate", "--tarball", tarball.trim_end()]).exits(1).says("scenario.old ran on no host");
    lab.run(&["--suite", "old"]).exits(3);

    lab.manifest("", &format!("{scenario}opencode: {{ versions: [2.2.5, 1.19.5] }}"));
    lab.run(&["--opencode", "2.2.5"]).passes_cleanly();
}
