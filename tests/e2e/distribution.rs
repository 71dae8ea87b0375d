//! Installing the lab from npm.

use std::collections::HashMap;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::lab::{Lab, case, repository};

/// Holds Node, npm and the system's programs, and not Rust.
fn path_without_rust() -> std::ffi::OsString {
    let path = std::env::var_os("PATH").unwrap();
    let has_rust = |folder: &std::path::PathBuf| ["cargo", "rustc"].iter().any(|it| folder.join(it).exists());
    std::env::join_paths(std::env::split_paths(&path).filter(|folder| !has_rust(folder))).unwrap()
}

fn as_an_author(lab: &Lab, script: &str) -> Command {
    let mut command = lab.program("sh");
    command.args(["-ec", script]).env("PATH", path_without_rust()).env_remove("LAB_CI");
    command
}

/// A project whose parent holds the tarballs in `packages`.
fn project_beside_the_tarballs() -> Lab {
    let lab = Lab::new();
    let mut pack = lab.program(repository("scripts/npm-packages").to_str().unwrap());
    lab.finish(pack.args([env!("CARGO_BIN_EXE_lab-ci"), "../packages"])).exits(0);
    lab.write("package.json", r#"{ "private": true }"#);
    lab
}

fn passes_on_exit_codes_and_signals(lab: &Lab, launcher: &str) {
    lab.finish(&mut as_an_author(lab, &format!("{launcher} explain 'no such $id'"))).exits(2).says("`no such $id`");
    for sent in [Signal::SIGINT, Signal::SIGTERM] {
        let endless = format!("exec {launcher} run --sandbox native '{}'", case("setup-never-ends"));
        let (mut child, mut lines) = lab.start(&mut as_an_author(lab, &endless));
        assert!(lines.any(|line| line.contains("in the native sandbox")));
        kill(Pid::from_raw(child.id() as i32), sent).unwrap();
        assert!(lines.any(|line| line.contains("interrupted")));
        assert_eq!(child.wait().unwrap().code(), Some(128 + sent as i32));
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_the_tarballs_install_and_run_with_no_rust() {
    let lab = project_beside_the_tarballs();
    let run = |script: &str| lab.finish(&mut as_an_author(&lab, script));
    run("npm install --offline --omit=optional ../packages/*-lab-ci-[0-9]*.tgz").exits(0);
    run("npx --offline lab-ci --version").exits(3).says("which holds the binary, is not installed");

    run("npm install --offline --ignore-scripts ../packages/*.tgz").exits(0);
    run("npx --no @gitdamnit/lab-ci -- schema").exits(0).says("expectedWrites");
    run("npx lab-ci run --examples").exits(0).passed("runtime.plugins-active");
    passes_on_exit_codes_and_signals(&lab, "node_modules/.bin/lab-ci");

    run("npm install --prefix ../tools --no-save typescript@5.9.3 bun@1.5.0").exits(0);
    let check = "../tools/node_modules/.bin/tsc --noEmit --strict --module nodenext suite.mts";
    let import = "import { Suite } from '@gitdamnit/lab-ci/harness/lib/suite.mjs';";
    lab.write("suite.mts", format!("{import} new Suite('notes').summary().absent;"));
    run(check).exits(2).says("Property 'absent' does not exist");

    let tarball = |pattern: &str| format!("file:{}", lab.shell(&format!("ls ../packages/{pattern}")).trim_end());
    let platform = format!("@gitdamnit/lab-ci-linux-{}", lab.shell("node -p process.arch").trim_end());
    let package = json!({
        "dependencies": { "@gitdamnit/lab-ci": tarball("*-lab-ci-[0-9]*.tgz") },
        "overrides": { platform: tarball("*-linux-*.tgz") },
    });
    lab.write("package.json", package.to_string()).shell("rm -r node_modules package-lock.json");
    run("BUN_INSTALL_CACHE_DIR=../bun-cache ../tools/node_modules/.bin/bun install").exits(0);
    // With `--bun`, the launcher runs in Bun, which also puts itself on the PATH as `node`.
    let bunx = "../tools/node_modules/.bin/bunx --no-install --bun lab-ci";
    run(&format!("{bunx} run --examples --tier smoke")).exits(0).passed("runtime.plugins-active");
    passes_on_exit_codes_and_signals(&lab, bunx);
}

/// Takes each package once, and refuses the launcher's first upload. Gives the names that it took, in order.
fn unreliable_registry() -> (String, Receiver<String>) {
    let (server, (took, names)) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = server.server_addr().to_string();
    std::thread::spawn(move || {
        let (mut documents, mut has_refused) = (HashMap::<String, String>::new(), false);
        for mut request in server.incoming_requests() {
            let (name, is_upload) = (request.url().to_owned(), *request.method() == tiny_http::Method::Put);
            let (status, body) = match documents.get(&name) {
                Some(_) if is_upload => (403, "{}".to_owned()),
                Some(document) => (200, document.clone()),
                None if !is_upload => (404, "{}".to_owned()),
                None if name.ends_with("lab-ci") && !std::mem::replace(&mut has_refused, true) => {
                    (400, "{}".to_owned())
                }
                None => {
                    documents.insert(name.clone(), std::io::read_to_string(request.as_reader()).unwrap());
                    took.send(name).unwrap();
                    (201, "{}".to_owned())
                }
            };
            request.respond(tiny_http::Response::from_string(body).with_status_code(status)).unwrap();
        }
    });
    (address, names)
}

#[test]
#[ignore = "needs jq"]
fn publishing_to_npm_goes_on_where_it_stopped() {
    let lab = Lab::new();
    let (pack, publish) = (repository("scripts/npm-packages"), repository("npm/publish.sh"));
    let (pack, publish) = (pack.to_str().unwrap(), publish.to_str().unwrap());
    // Only the headers are read: those of a Mach-O file for arm64, and of an ELF file for x64.
    lab.write("mac", b"\xcf\xfa\xed\xfe\x0c\0\0\x01").write("linux", b"\x7fELF\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x3e\0");
    for (binary, code) in [("mac", 0), ("linux", 0), (pack, 2)] {
        lab.finish(lab.program(pack).args([binary, "packages"])).exits(code);
    }
    let (address, names) = unreliable_registry();
    lab.write("npmrc", format!("//{address}/:_authToken=token-of-this-test\n"));
    for code in [1, 0, 0] {
        let mut command = lab.program(publish);
        command
            .env("npm_config_registry", format!("http://{address}/"))
            .env("npm_config_userconfig", lab.path("npmrc"));
        lab.finish(command.env("npm_config_cache", lab.outside("npm")).arg("packages")).exits(code);
    }
    let expected = ["lab-ci-linux-x64", "lab-ci-darwin-arm64", "lab-ci"].map(|name| format!("/@gitdamnit%2f{name}"));
    assert_eq!(names.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "needs jq"]
fn publishing_a_release_again_replaces_no_published_asset() {
    let lab = Lab::new();
    lab.write("gh", "#!/bin/sh\nif [ $2 = list ]; then cat releases; else printf '%s ' $2 >>calls; fi\n");
    lab.shell("chmod +x gh");
    let script = format!("PATH=.:$PATH '{}' v1.1.0 dist", repository(".github/publish-release.sh").display());
    for (tag, is_draft, calls) in
        [("v1.0.0", false, "create upload edit "), ("v1.1.0", true, "upload edit "), ("v1.1.0", false, "")]
    {
        lab.write("releases", json!([{ "tagName": tag, "isDraft": is_draft }]).to_string()).write("calls", "");
        lab.shell(&script);
        assert_eq!(lab.read("calls"), calls);
    }
    lab.shell(&format!("rm releases; ! {script}"));
    assert_eq!(lab.read("calls"), "");
}
