//! The commands around `run`.

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use crate::lab::{Lab, repository, setup};

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_shards_make_one_run_that_the_gate_accepts() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/cases/healthy-tool", ".");
    let matrix: Value = serde_json::from_str(&lab.cli(&["matrix", "--shards", "2"]).exits(0).text).unwrap();
    assert_eq!(matrix, json!({ "include": [{ "shard": "1/2" }, { "shard": "2/2" }] }));
    for (shard, out) in [("1/2", "one"), ("2/2", "two")] {
        lab.run(&["--shard", shard, "--out", out]).exits(0);
    }
    lab.cli(&["merge", "one"]).exits(3).says("shard 2 of 2 is missing");
    lab.cli(&["merge", "one", "two"])
        .passes_cleanly()
        .passed("model.tools-run")
        .passed("load-order.duplicate-entry")
        .passed("failure-isolation.broken-last");
    lab.cli(&["logs"]).exits(0).says("logs/shard-2/");
    lab.shell("\"$LAB_CI\" gate --out reports --tarball one/runs/*/tarballs/*/*.tgz");
}

#[test]
#[ignore = "slow"]
fn watch_runs_again_on_a_change() {
    let lab = Lab::new();
    let (mut child, mut lines) =
        lab.start(&mut lab.package(".", json!({}), &setup("")).run_command(&["--tier", "smoke", "--watch"]));
    let mut next_run = || {
        assert!(lines.any(|it| it.contains("Watching for changes")));
        lab.cli(&["report"])
    };
    next_run().says("Passed");
    lab.write("index.js", setup("throw new Error('saved too soon');"));
    next_run().says("saved too soon");
    kill(nix::unistd::Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(lab.shell("ls reports/runs | wc -l").trim(), "2");
}

fn long_watch_keeps_its_sandboxes_and_its_build(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let manifest = |config: &str| {
        let plugins = json!([{ "name": "plugin", "source": { "type": "package", "path": "." } }]);
        json!({ "version": 1, "plugins": plugins, "configs": [{ "name": config, "plugins": ["plugin"] }] }).to_string()
    };
    // The message tells one build from another, and one sandbox from another by when its first process began.
    let code = setup(
        "const fs = await import('node:fs');
         const built = fs.readFileSync(new URL('built.txt', import.meta.url), 'utf8');
         throw new Error(`built ${built} in ${fs.readFileSync('/proc/1/stat', 'utf8').split(' ')[21]}.`);",
    );
    let package =
        |files: Value| json!({ "files": files, "scripts": { "build": "date +%s%N | tr -d '\\n' > built.txt" } });
    lab.package(".", package(json!(["index.js", "built.txt"])), &code).write("lab.config.json", manifest("one"));
    let (mut child, mut lines) = lab.start(&mut lab.run_command(&["--tier", "smoke", "--jobs", "1", "--watch"]));
    let mut next_run = || {
        assert!(lines.any(|it| it.contains("Watching for changes")));
        let report = lab.cli(&["report"]).text;
        let found = regex::Regex::new(r"built (\d+) in (\d+)").unwrap().captures(&report).expect(&report);
        (found[1].to_owned(), found[2].to_owned())
    };
    let first = next_run();
    lab.write("lab.config.json", manifest("two"));
    assert_eq!(next_run(), first);

    lab.package(".", package(json!(["index.js", "built.txt", "lab.config.json"])), &code);
    let with_manifest = next_run();
    assert!(with_manifest.0 != first.0 && with_manifest.1 == first.1);
    lab.write("lab.config.json", manifest("three"));
    assert_ne!(next_run().0, with_manifest.0, "the tarball holds the manifest");
    kill(nix::unistd::Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

slow_in_both_sandboxes!(long_watch_keeps_its_sandboxes_and_its_build);

#[test]
#[ignore = "slow"]
fn watch_keeps_the_dependencies_and_runs_first_what_failed_or_covers_the_edit() {
    let lab = Lab::new();
    let source = lab.copy("tests/fixtures/notes", ".").read("index.js");
    let build = json!({ "main": "dist/index.js", "files": ["dist"], "scripts": { "build": "mkdir dist && cp index.js dist" }, "devDependencies": { "is-number": "7.0.0" } });
    let scenarios = "opencode: { version: 2.2.5 }\nscenarios:
  - { name: adds, steps: [{ call: { tool: note_add, input: { text: a } }, expect: { result: { contains: saved } } }] }
  - { name: lists, steps: [{ call: { tool: note_list, input: { tag: a } }, expect: { result: { contains: no notes } } }] }";
    lab.package(".", build, &source).manifest("expectedWrites: [notes.json]", scenarios);
    let (mut child, mut lines) = lab.start(&mut lab.run_command(&["--suite", "scenarios", "--jobs", "1", "--watch"]));
    let mut first_look = || {
        let run: Vec<String> = lines.by_ref().take_while(|line| !line.contains("Watching for changes")).collect();
        run.iter().find(|line| line.contains("first look")).unwrap_or_else(|| panic!("{run:#?}")).clone()
    };
    assert!(first_look().contains("scenario adds on 2.2.5 shows no failure"));
    lab.write("index.js", source.replace("no notes", "nothing"));
    assert!(first_look().contains("scenario lists on 2.2.5 fails"));
    lab.write("index.js", source.replace("no notes", "nothing").replace("saved as", "saved, as"));
    assert!(first_look().contains("scenario lists on 2.2.5 fails"));
    assert!(lab.everything_reported().contains("Kept the dependencies of the previous build"));
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id() as i32), nix::sys::signal::SIGINT).unwrap();
    child.wait().unwrap();
}

fn the_shell_has_the_host_its_tools_and_the_plugin(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    lab.package(".", json!({}), "")
        .cli(&["doctor", "--sandbox", sandbox])
        .exits(0)
        .says(&format!("ok    {sandbox} sandbox"));
    let script = "opencode --version; git --version; rg --version; cat opencode.json; exit 5";
    let ran =
        lab.finish(lab.program("sh").args(["-c", &format!("echo '{script}' | \"$LAB_CI\" shell --sandbox {sandbox}")]));
    ran.exits(1).says("2.2.5").says("git version").says("ripgrep").says("plugin@1.0.0");
}

in_both_sandboxes!(the_shell_has_the_host_its_tools_and_the_plugin);

#[test]
fn clean_removes_only_what_the_lab_made() {
    let lab = Lab::cold("native");
    lab.package(".", json!({}), "")
        .write("reports/mine.txt", "mine")
        .write(".env", "KEY=abc")
        .write(".npmignore", ".env");
    std::fs::write(lab.cache().join("mine.txt"), "mine").unwrap();
    lab.run(&["--suite", "package-inspection"]).exits(0);
    lab.cli(&["stage"]).exits(0).says("left out .env");
    let staged = lab.shell("cd reports/staging/plugin && find . -type f | LC_ALL=C sort");
    assert_eq!(staged, "./.npmignore\n./index.js\n./package.json\n./reports/mine.txt\n");
    lab.cli(&["clean"]).exits(0);
    assert_eq!(lab.shell("ls -A reports; cd \"$LAB_CACHE_DIR\"; find . -type f"), "mine.txt\n./mine.txt\n");
}

#[test]
fn explain_takes_the_ids_of_a_report() {
    let lab = Lab::new();
    for (id, part) in [
        ("package.my.plugin.metadata", "package.metadata\n"),
        ("load-order.order.a_b", "Remedy"),
        ("runtime.log-snapshot", "retired"),
    ] {
        lab.cli(&["explain", id]).exits(0).says(part);
    }
    lab.cli(&["explain", "runtime.clenup"]).exits(2).says("did you mean `runtime.cleanup`?");
    lab.cli(&["explain", "write-boundaries"]).exits(2).says("did you mean `runtime.write-boundaries`?");
    lab.cli(&["completions", "bash"]).exits(0).says("--opencode");
}

#[test]
fn the_makefile_passes_the_old_variables_as_text() {
    let lab = Lab::new();
    let make = |arguments: &[&str]| {
        lab.finish(
            lab.program("make").args(["-sf"]).arg(repository("Makefile")).arg("LAB_CI=printf '[%s]'").args(arguments),
        )
        .exits(0)
    };
    make(&["test-plugin", "PLUGIN=a b;c", "NAME=n", "TIER=smoke"]).says("[run][a b;c][--tier][smoke][--name][n]");
    make(&["test", "CONFIG=baseline"]).says("[run][--examples][--config][baseline][--tier][all]");
    make(&["test-checkpoint"]).says("[--profile][gitdamnit][--config][checkpoint-orchestrator]");
}
