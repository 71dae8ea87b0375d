//! Whatever goes wrong around a run, it ends with the right exit code, leaves nothing, and keeps earlier reports.

use std::fs;
use std::process::Child;

use base64::Engine;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::lab::{Lab, case, eventually, setup};

const PACKAGE_ONLY: [&str; 2] = ["--suite", "package-inspection"];

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

fn names_in(folder: std::path::PathBuf) -> Vec<String> {
    fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().file_name().into_string().unwrap()).collect()
}

/// A `sleep` that no other test runs, to find the sandbox's processes by.
struct Sleep(String);

impl Sleep {
    fn new() -> Sleep {
        Sleep(format!("600.{}", uuid::Uuid::new_v4().as_u128() % 1_000_000_000))
    }

    fn is_running(&self) -> bool {
        let commands = names_in("/proc".into()).into_iter().flat_map(|id| fs::read(format!("/proc/{id}/cmdline")));
        commands.into_iter().any(|it| it == format!("sleep\0{}\0", self.0).as_bytes())
    }

    fn in_setup(&self) -> String {
        setup(&format!("child_process.spawnSync('sleep', ['{}']);", self.0))
    }
}

/// The only earlier run, and all that it wrote.
struct Earlier(String);

impl Earlier {
    fn make(lab: &Lab) -> Earlier {
        lab.run(&[&case("healthy-tool"), "--suite", "package-inspection"]).exits(0);
        Earlier(names_in(lab.path("reports/runs")).remove(0))
    }

    fn assert_nothing_else_is_left(&self, lab: &Lab, scratch: &[String]) {
        lab.shell(&format!("cd reports/runs/{} && sha256sum --quiet -c SHA256SUMS", self.0));
        assert_eq!(names_in(lab.cache().join("tmp")), [""; 0]);
        assert_eq!(names_in(lab.outside("tmp")), [""; 0]);
        for id in scratch.iter().filter(|_| lab.sandbox == "docker") {
            assert_eq!(lab.shell(&format!("docker ps --all --quiet --filter label=lab-ci.run={id}")), "");
        }
    }
}

fn a_signal_ends_every_phase(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let (earlier, sleep) = (Earlier::make(&lab), Sleep::new());
    let silent_registry = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (phase, sent) in
        ["start", "download", "build", "trial"].into_iter().flat_map(|it| [(it, Signal::SIGINT), (it, Signal::SIGTERM)])
    {
        let scripts = if phase == "build" { json!({ "build": format!("sleep {}", sleep.0) }) } else { json!({}) };
        let mut command = lab.package(".", json!({ "scripts": scripts }), &sleep.in_setup()).run_command(&["-v"]);
        if phase == "download" {
            command
                .args(["--opencode", "2.0.21"])
                .env("npm_config_registry", format!("http://{}", silent_registry.local_addr().unwrap()));
        }
        let (mut child, mut lines) = lab.start(&mut command);
        match phase {
            "start" => eventually("the run", || !names_in(lab.cache().join("tmp")).is_empty()),
            "download" => assert!(lines.any(|it| it.contains("npm install"))),
            _ => eventually(phase, || sleep.is_running()),
        }
        let scratch = names_in(lab.cache().join("tmp"));
        signal(&child, sent);
        assert!(lines.any(|it| it.contains("interrupted")), "{phase}");
        assert_eq!(child.wait().unwrap().code(), Some(128 + sent as i32), "{phase}");
        eventually("the plugin's process to end", || !sleep.is_running());
        earlier.assert_nothing_else_is_left(&lab, &scratch);
        assert_eq!(names_in(lab.path("reports/runs")), std::slice::from_ref(&earlier.0), "{phase}");
    }
}

fn the_next_run_tidies_up_after_a_killed_one(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let (earlier, sleep) = (Earlier::make(&lab), Sleep::new());
    let (mut child, _lines) = lab.start(&mut lab.package(".", json!({}), &sleep.in_setup()).run_command(&[]));
    eventually("the trial", || sleep.is_running());
    let scratch = names_in(lab.cache().join("tmp"));
    signal(&child, Signal::SIGKILL);
    child.wait().unwrap();
    eventually("the sandbox to end by itself", || !sleep.is_running());
    lab.run(&PACKAGE_ONLY).exits(0);
    earlier.assert_nothing_else_is_left(&lab, &scratch);
    assert_eq!(names_in(lab.path("reports/runs")).len(), 2);
}

fn long_two_runs_share_a_cache_and_an_output_folder(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    lab.copy("tests/fixtures/cases/healthy-dependency", ".");
    std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| lab.run(&["--tier", "smoke"]).exits(0))).map(|it| it.join().unwrap())
    });
    lab.shell("for run in reports/runs/*; do (cd $run && sha256sum --quiet -c SHA256SUMS); done; test $(ls reports/runs | wc -l) = 2");

    for shelf in ["packages", "dependencies"].map(|it| lab.cache().join(it)) {
        names_in(shelf.clone()).iter().for_each(|entry| fs::write(shelf.join(entry).join("data"), "damaged").unwrap());
    }
    lab.run(&["--tier", "smoke"]).passes_cleanly().says("is damaged and will be made again");
}

/// Knows every package, and answers each tarball request with `tarball`.
fn registry(promised: Vec<u8>, tarball: Vec<u8>) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let integrity =
        base64::prelude::BASE64_STANDARD.encode(lab_ci::digest::hash::<sha2::Sha512>(promised.as_slice()).unwrap());
    let dist = json!({ "tarball": format!("{url}/it.tgz"), "integrity": format!("sha512-{integrity}") });
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let name = request.url()[1..].replace("%2f", "/");
            let versions =
                ["1.3.0", "2.0.32"].map(|it| (it.to_owned(), json!({ "name": name, "version": it, "dist": dist })));
            let packument = json!({ "name": name, "dist-tags": { "latest": "1.3.0" }, "versions": serde_json::Map::from_iter(versions) });
            let body = if name.ends_with(".tgz") { tarball.clone() } else { packument.to_string().into_bytes() };
            let _ = request.respond(tiny_http::Response::from_data(body));
        }
    });
    url
}

fn long_a_faulty_registry_is_not_the_plugins_fault(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let earlier = Earlier::make(&lab);
    lab.package("right", json!({}), "")
        .package("wrong", json!({}), "")
        .shell("TMPDIR=/tmp npm pack --silent ./right ./wrong");
    let [right, wrong] = ["right", "wrong"].map(|it| fs::read(lab.path(&format!("{it}-1.0.0.tgz"))).unwrap());
    let closed = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let cut = right[..right.len() / 2].to_vec();
    lab.package("built", json!({ "scripts": { "build": "true" }, "devDependencies": { "left-pad": "1.3.0" } }), "");
    for (url, cause) in
        [(closed, "ECONNREFUSED"), (registry(right.clone(), wrong), "EINTEGRITY"), (registry(right, cut), "registry")]
    {
        let run = |arguments: &[&str]| lab.finish(lab.run_command(arguments).env("npm_config_registry", &url)).exits(3);
        run(&[&case("healthy-dependency"), "--suite", "package-inspection"]).says(cause);
        run(&["built", "--suite", "package-inspection"]).says(cause);
        run(&["right", "--tier", "smoke", "--opencode", "2.0.32"]).says("cannot download OpenCode 2.0.32");
    }
    earlier.assert_nothing_else_is_left(&lab, &[]);
}

in_both_sandboxes!(a_signal_ends_every_phase, the_next_run_tidies_up_after_a_killed_one);
slow_in_both_sandboxes!(
    long_two_runs_share_a_cache_and_an_output_folder,
    long_a_faulty_registry_is_not_the_plugins_fault
);

#[test]
fn a_full_disk_keeps_the_earlier_report() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup(""));
    let script = r#"mkdir ../disk && mount -t tmpfs -o size=2m none ../disk
        run() { "$LAB_CI" run --suite package-inspection "$@"; }
        run --out ../disk/reports && before=$(cd ../disk && find reports -type f -exec sha256sum {} + | sort)
        head -c 3m /dev/zero >../disk/filler 2>/dev/null
        run --out ../disk/reports; echo "reports: $?"
        test "$before" = "$(cd ../disk && find reports -type f -exec sha256sum {} + | sort)" && echo unchanged
        LAB_CACHE_DIR=../disk/cache run --out ../elsewhere; echo "cache: $?"; ls ../disk/cache/tmp | wc -l"#;
    let ran = lab.finish(lab.program("unshare").args(["-rm", "sh", "-c", script]));
    ran.says("No space left").says("reports: 3\nunchanged").says("cache: 3\n0");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_the_engine_stops_mid_run() {
    let lab = Lab::in_sandbox("docker");
    let (earlier, sleep, state) = (Earlier::make(&lab), Sleep::new(), lab.outside("engine"));
    let (state, socket) = (state.display(), format!("unix://{}/docker.sock", state.display()));
    let options = "--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false";
    let start = format!(
        "mkdir {state}; TMPDIR= exec dockerd --host {socket} --pidfile {state}/pid --data-root {state}/data --exec-root {state}/exec {options} >/dev/null 2>&1"
    );
    let mut engine = lab.program("sh").args(["-c", &start]).spawn().unwrap();
    let outcome = std::panic::catch_unwind(|| {
        eventually("the engine", || {
            lab.program("docker").args(["--host", &socket, "version"]).output().unwrap().status.success()
        });
        lab.shell(&format!("docker save \"${{LAB_BASE_IMAGE:-node:22-bookworm-slim}}\" | docker --host {socket} load"));
        lab.package(".", json!({}), &sleep.in_setup()).manifest("", "timeouts: { setup: 600 }");
        let started = lab.start(lab.run_command(&["--tier", "smoke"]).env("DOCKER_HOST", &socket));
        eventually("the trial", || sleep.is_running());
        std::panic::AssertUnwindSafe(started)
    });
    signal(&engine, Signal::SIGTERM);
    engine.wait().unwrap();
    let (mut child, lines) = outcome.unwrap().0;
    lines.for_each(drop);
    assert_eq!(child.wait().unwrap().code(), Some(3));
    lab.cli(&["report"]).says("the sandbox stopped");
    assert!(!sleep.is_running());
    earlier.assert_nothing_else_is_left(&lab, &[]);
    lab.shell(&format!("grep -o '{state}/[^ ]*' /proc/mounts | sort -r | xargs -r umount"));
}
