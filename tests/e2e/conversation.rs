//! The steps of a scenario that shape a conversation and its surroundings, and the expectations that go with them.

use serde_json::json;

use crate::lab::{Lab, setup};

#[test]
#[ignore = "slow"]
fn each_step_works_on_both_hosts() {
    let lab = Lab::new();
    let ran = lab.copy("tests/fixtures/conversation-steps", ".").run(&["--suite", "scenarios"]).passes_cleanly();
    assert_eq!(ran.report().summary.counts.pass, 4);
}

#[test]
#[ignore = "slow"]
fn each_expectation_can_fail() {
    let lab = Lab::new();
    let manifest = r#"timeouts: { expect: 0.5, turn: 8 }
scenarios:
  - name: expects
    programs: { say: { readsStdin: true } }
    steps:
      - prompt: The deploy day is Friday.
        expect:
          messages: { contains: the deploy day is Monday }
          providers: { notListed: labmock }
          models: { listed: labmock/absent }
          event: { type: session.created, json: { absent: true } }
  - name: calls
    programs: { say: { readsStdin: true } }
    steps:
      - shell: echo loud | say a b
        expect:
          toast: { contains: Hello }
          program:
            - { name: say, args: [a b] }
            - { name: say, stdin: { contains: quiet } }
            - { name: say, line: { notContains: b } }
  - { name: chooses, steps: [{ prompt: Hi, choose: Tea, expect: { request: { contains: Hi } } }] }
  - { name: elsewhere, generation: v1, steps: [{ shell: "false", expect: { result: { contains: never } } }] }
"#;
    let ran = lab.package(".", json!({}), &setup("")).manifest("", manifest).run(&["--suite", "scenarios"]).exits(1);
    assert_eq!(ran.failed_ids(), ["scenario.expects", "scenario.calls", "scenario.chooses"]);
    ran.says(r#"the nearest is "The deploy day is Friday""#)
        .says("the provider labmock not to be listed")
        .says("the model labmock/absent to be listed")
        .says(r#"at least 1 event(s) session.created holding {"absent":true}"#)
        .says(r#"the toasts to contain "Hello""#)
        .says(r#"0 matching, of 1 call(s): ["a", "b"]"#)
        .says(r#"with input that contains "quiet""#)
        .says(r#"the arguments of say not to contain "b""#)
        .says(r#"no question was left to choose "Tea" for"#);
}

#[test]
fn a_step_that_cannot_work_is_refused_before_any_run() {
    let lab = Lab::new();
    let manifest = r#"scenarios:
  - name: wrong
    home: { ../outside: x }
    programs: { bin/say: {}, say: {} }
    steps:
      - { prompt: Hi, reply: [{ abort: true }, { text: a, status: 500 }], expect: { models: {} } }
      - { shell: "true", attach: a.txt, expect: { program: [{ name: sey }, { name: say, stdin: { contains: a } }] } }
"#;
    let ran = lab.package(".", json!({}), &setup("")).manifest("", manifest).cli(&["validate"]).exits(2);
    ran.says("relative to the home folder")
        .says("with no folder")
        .says("an abort ends the turn")
        .says("a reply takes one of")
        .says("this expectation is empty")
        .says("`attach` goes only with prompt")
        .says("sey")
        .says("`stdin` needs a program with `readsStdin: true`");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_what_a_scenario_ran_counts_as_exercised() {
    let lab = Lab::new();
    let tool = "{ name: 'open', description: 'Opens.', input: { type: 'object' }, execute: async () => ({ content: 'open' }) }";
    lab.package(".", json!({}), &setup(&format!("await ctx.tool.transform((tools) => tools.add({tool}));")));
    let skip = "tools: { open: { skip: true } }";
    lab.manifest(skip, "").run(&["--suite", "model-path"]).exits(0).says("not exercised in it: tool open");
    let scenario =
        "scenarios: [{ name: opens, steps: [{ call: { tool: open }, expect: { result: { equals: open } } }] }]";
    let ran = lab.manifest(skip, scenario).run(&[]).exits(0).says("100% of functions");
    assert_eq!(ran.report().facts.inventory[0].gaps, []);
}

#[test]
#[ignore = "slow"]
fn toasts_are_listed_and_an_error_in_a_plain_turn_warns() {
    let lab = Lab::new();
    let plugin = r#"export const Plugin = async ({ client }) => ({
  async "chat.message"() {
    const toasts = [["info", "Thinking"], ["error", "Index is out of date"], ["error", "As declared"]];
    for (const [variant, message] of toasts) await client.tui.showToast({ body: { variant, message } });
  },
});"#;
    lab.package(".", json!({}), plugin).manifest("allow: { toasts: [declared] }", "");
    let ran = lab.run(&["--opencode", "1.19.5", "--suite", "runtime"]).exits(0).says("As declared");
    let warnings: Vec<_> =
        ran.report().warnings.iter().map(|it| (it.result.id.as_str(), it.message.as_str())).collect();
    assert_eq!(warnings, [("runtime.no-error-toasts", "it showed an error toast: Index is out of date")]);
    assert_eq!(
        ran.report().facts.inventory[0].toasts,
        ["error: Index is out of date", "error: As declared", "info: Thinking"]
    );
}
