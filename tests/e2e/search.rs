//! The search for inputs, and the steps of a scenario that go with it.

use serde_json::json;

use crate::lab::{Lab, Ran, setup};

const ON_V2: [&str; 4] = ["--opencode", "2.2.5", "--suite", "search"];

/// It crashes only three comparisons deep.
const GUARD: &str = "await ctx.tool.hook('execute.before', ({ tool, input }) => {
    if (tool !== 'shell') return;
    const [program, verb, ...flags] = input.command.split(' ');
    if (program !== 'touch') return;
    if (!/^(notes|memos)\\.txt$/.test(verb)) return;
    if (flags.includes('--force')) flags.removeAll();
    if (process.env.GUARD_MODE === 'strict') {
      flags.push('a');
      flags.push('b');
      flags.push('c');
    }
  });";

fn turns(ran: &Ran) -> usize {
    let mut results = ran.report().facts.results().map(|(_, result)| result);
    let evidence = results.find(|result| result.id == "search.no-crashes").unwrap().detail.clone().unwrap();
    evidence.as_str().unwrap().trim_end_matches(" turns").parse().unwrap()
}

#[test]
#[ignore = "slow"]
fn a_finding_is_a_scenario_that_fails_until_the_plugin_is_mended() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup(GUARD));
    let ran = lab.run(&ON_V2).exits(1).says("touch notes.txt --force").says("removeAll is not a function");
    let scenario = ran.report().facts.results().find_map(|(_, result)| result.failure()?.scenario.clone()).unwrap();
    assert_eq!(scenario.matches("call:").count(), 1, "{scenario}");
    assert_eq!(lab.run(&ON_V2).exits(1).failed_ids(), ["search.no-crashes"], "the kept inputs find it again");

    let as_a_test = ["--opencode", "2.2.5", "--suite", "scenarios"];
    lab.manifest("", &scenario).run(&as_a_test).exits(1).says("removeAll is not a function");
    lab.package(".", json!({}), &setup(&GUARD.replace("removeAll", "pop"))).run(&as_a_test).exits(0);
}

#[test]
#[ignore = "slow"]
fn it_runs_no_shell_command_and_a_guessed_setting_is_no_finding() {
    let lab = Lab::new();
    let body = "const file = `${process.env.HOME}/.config/tidy.json`;
        await ctx.tool.hook('execute.before', ({ tool, input }) => {
          if (fs.existsSync(file)) JSON.parse(fs.readFileSync(file, 'utf8')).rules.includes(tool);
          if (tool === 'shell' && input.command.startsWith('touch was-run')) input.timeout = 1000;
          if (fs.existsSync('was-run')) wasRun();
          if (process.getuid() === 0) {
            input.a = 1;
            input.b = 2;
            input.c = 3;
          }
        });";
    lab.package(".", json!({}), &setup(body));
    let ran = lab
        .run(&[&ON_V2[..], &["-vv"]].concat())
        .passes_cleanly()
        .says("3 lines never ran, because `process.getuid() === 0` was always false");
    let reported = lab.everything_reported();
    assert!(reported.contains("touch was-run lab-sample") && reported.contains("rules.includes"), "{}", ran.text);
    assert!(!reported.contains("wasRun is not defined"));
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_it_learns_options_settings_output_and_replies_from_what_is_read() {
    let lab = Lab::new();
    let body = "const file = `${process.env.HOME}/.config/teams.json`;
        const settings = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {};
        const state = child_process.spawnSync('teamd', { encoding: 'utf8' }).stdout ?? '';
        const greet = (name) => greetByName(name);
        const execute = async () => {
          const isOn = ctx.options.sync === true;
          const isEager = settings.mode === 'eager';
          const isUp = state.includes('running');
          const reply = await fetch('https://api.teams.example/v1/members').then((it) => it.json(), () => null);
          const names = reply?.team?.members?.map((member) => member.name.trim()) ?? [];
          return { content: isOn && isEager && isUp && names.length > 0 ? greet(names[0]) : 'nobody' };
        };
        await ctx.tool.transform((tools) => tools.add({ name: 'greet', description: 'Greets.', input: { type: 'object' }, execute }));";
    lab.package(".", json!({}), &setup(body));
    let ran = lab.run(&ON_V2).exits(1).says("greetByName is not defined");
    let scenario = ran.report().facts.results().find_map(|(_, result)| result.failure()?.scenario.clone()).unwrap();
    assert!(
        ["eager", "running", "/v1/members", r#"{"sync":true}"#].iter().all(|it| scenario.contains(it)),
        "{scenario}"
    );
    lab.manifest("options: { sync: true }", &scenario);
    lab.run(&["--opencode", "2.2.5", "--suite", "scenarios"]).exits(1).says("greetByName is not defined");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_exploring_goes_on_where_the_usual_search_stops() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup(&GUARD.replace("removeAll", "pop")));
    let usual = turns(&lab.run(&ON_V2).passes_cleanly());
    assert!(turns(&lab.run(&[&ON_V2[..], &["--explore", "20s"]].concat()).passes_cleanly()) > usual);
}

#[test]
fn a_time_that_is_none_is_refused() {
    for time in ["soon", "0s", "2h", "20"] {
        Lab::new().cli(&["run", "--explore", time]).exits(2).says("from 1s to 1h");
    }
}

fn undo_bin_and_run(host: &str) {
    let lab = Lab::new();
    let steps = "scenarios:
  - name: all
    files: { notes/a.txt: kept }
    models: [other/big-1]
    steps:
      - { prompt: lab-stays, model: other/big-1, expect: { file: { path: notes/a.txt, content: { equals: kept } } } }
      - { prompt: lab-undone }
      - { undo: true }
      - { prompt: third, expect: { request: { contains: lab-stays, notContains: lab-undone } } }
      - { bin: \"greet 'a b'\", expect: { result: { equals: hello a b } } }
      - { run: lab-runs, expect: { request: { contains: lab-runs }, result: { contains: OK } } }";
    let index = lab.copy("tests/fixtures/cases/healthy-both-hosts", ".").read("index.js");
    lab.package(".", json!({ "bin": { "greet": "greet.js" } }), &index);
    lab.write("greet.js", "#!/usr/bin/env node\nconsole.log('hello', process.argv[2]);").manifest("", steps);
    lab.run(&["--opencode", host, "--suite", "scenarios"]).exits(0).passed("scenario.all");
}

#[test]
#[ignore = "slow"]
fn undo_bin_and_run_on_v2() {
    undo_bin_and_run("2.2.5");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_undo_bin_and_run_on_v1() {
    undo_bin_and_run("1.19.5");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_an_installer_that_keeps_the_old_copy_fails_the_upgrade() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/upgraded-installer", ".");
    let ran = lab.run(&["new", "--against", "old", "--opencode", "1.19.5", "--suite", "changes"]).exits(1);
    assert_eq!(
        ran.says("leaves the old version's ~/.config/opencode/plugins/motto.js").failed_ids(),
        ["changes.upgrade"]
    );
}
