//! Plugins where users meet them: in the terminal interface, in `opencode run`, in an editor and in Node.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use lab_ci::checks::{Family, registry};
use lab_ci::report::Report;

use crate::lab::{Lab, Ran, eventually};

fn shows(report: &Report, host: &str, title: &str, text: &str) -> bool {
    let mut pictures = report.facts.pictures.iter();
    pictures
        .any(|picture| picture.host == host && picture.screen.title == title && picture.screen.text().contains(text))
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_healthy_plugin_passes_in_run_acp_and_node() {
    // What it prints gets it an exchange over ACP.
    let lab = Lab::new();
    lab.copy("tests/fixtures/sets/surfaces/v1-run-loses-write-ok", ".").manifest("setupMarker: started", "");
    lab.write("index.js", format!("console.log('started');\n{}", lab.read("index.js")));
    let ran = lab.run(&["--opencode", "1.19.5"]).passes_cleanly();
    registry::all()
        .filter(|about| [Family::RunCommand, Family::Acp, Family::Desktop].contains(&about.family))
        .map(|about| about.id)
        .fold(ran, Ran::passed);
}

fn the_terminal_example_is_pictured_and_passes_the_gate(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let ran = lab.copy("examples/sidebar-pins", ".").run(&[]).passes_cleanly().passed("scenario.pins-a-note");
    let has_no_route = |id: &str| id == "terminal.routes-open";
    let ran = registry::all()
        .filter(|about| about.family == Family::Terminal)
        .map(|about| about.id)
        .filter(|id| !has_no_route(id))
        .fold(ran, Ran::passed);
    let report = ran.report();
    for host in ["2.2.5", "1.19.5"] {
        assert!(shows(report, host, "session", "Pins (0)") && shows(report, host, "command pins.add", "Pin a note"));
        assert!(shows(report, host, "scenario pins-a-note, step 4", "Write the changelog"));
    }
    assert!(report.facts.inventory.iter().all(|it| it.terminal.as_ref().unwrap().keys == ["ctrl+y (pins.add)"]));
    let functions = report.facts.coverage[0].functions;
    assert!(functions.total > 0 && functions.ran == functions.total, "{functions:?}");
    assert!(lab.shell("cat reports/runs/*/screens/sidebar-pins-2-2-5-session.svg").contains(">Pins (0)</text>"));
    assert!(lab.read("reports/report.html").contains(">Pins (0)</text>"));
    lab.shell("\"$LAB_CI\" gate --out reports --tarball reports/runs/*/tarballs/*/*.tgz");
    lab.run(&["--tier", "smoke"]).exits(3).says("has only a terminal part");
}

#[test]
fn a_scenario_fails_with_the_screen_that_it_saw() {
    let lab = Lab::new();
    let steps = "[{ terminalCommand: healthy.hello, expect: { screen: { contains: HELLO-TOAST } } }, { expect: { screen: { contains: GOODBYE } } }]";
    lab.copy("tests/fixtures/sets/surfaces/tui-healthy", ".")
        .manifest("", &format!("timeouts: {{ expect: 2 }}\nscenarios: [{{ name: greets, steps: {steps} }}]"));
    let ran = lab
        .run(&["--opencode", "2.2.5", "--suite", "greets"])
        .exits(1)
        .says("step 2 (expect)")
        .says("= screen: ")
        .says("HOME-WIDGET");
    assert_eq!(ran.failed_ids(), ["scenario.greets"]);
    lab.write(
        "lab.config.yaml",
        lab.read("lab.config.yaml").replace("terminalCommand: healthy.hello", "press: ctrl+enter"),
    );
    lab.cli(&["validate"]).exits(2).says("`ctrl+enter` is no key");
}

fn opencode_opens_in_the_shell_with_the_plugin(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let size = nix::pty::Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
    let ends = nix::pty::openpty(&size, None).unwrap();
    lab.copy("tests/fixtures/sets/surfaces/tui-healthy", ".");
    let arguments = ["shell", "--sandbox", sandbox, "--opencode", "2.2.5"];
    let mut shell = lab.command(&arguments).stdin(ends.slave.try_clone().unwrap()).stdout(ends.slave).spawn().unwrap();
    let (mut keyboard, written) = (File::from(ends.master), Arc::new(Mutex::new(Vec::new())));
    let (mut output, shared) = (keyboard.try_clone().unwrap(), written.clone());
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = output.read(&mut buffer) {
            shared.lock().unwrap().extend(&buffer[..count]);
        }
    });
    let mut then = |awaited: &str, keys: &str| {
        eventually(awaited, || String::from_utf8_lossy(&written.lock().unwrap()).contains(awaited));
        keyboard.write_all(keys.as_bytes()).unwrap();
    };
    then("$ ", "stty size; opencode; exit\r");
    then("30 100", "");
    then("HOME-WIDGET", "\x03");
    assert!(shell.wait().unwrap().success());
}

in_both_sandboxes!(opencode_opens_in_the_shell_with_the_plugin);
slow_in_both_sandboxes!(the_terminal_example_is_pictured_and_passes_the_gate);
