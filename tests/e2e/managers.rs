//! Package managers, old and new, and whose fault a failed install is.

use std::process::Command;

use serde_json::{Value, json};

use crate::lab::{Lab, Ran, setup};

const PACKAGE_ONLY: [&str; 2] = ["--suite", "package-inspection"];
const PINS: [&str; 5] = ["npm@10.9.11", "bun@1.5.0", "pnpm@10.34.10", "yarn@1.22.22", "yarn@4.12.0"];

/// A package whose build succeeds only if the user agent of the manager that runs it starts with `agent`.
fn built_by(lab: &Lab, folder: &str, agent: &str, mut extra: Value) {
    extra["scripts"] = json!({ "build": "node build.cjs" });
    let build = format!(
        "const agent = process.env.npm_config_user_agent; if (!agent.startsWith('{agent}')) throw new Error(agent);
        Object.keys(require('./package.json').devDependencies ?? {{}}).forEach((name) => require(name));"
    );
    lab.package(folder, extra, &setup("")).write(&format!("{folder}/build.cjs"), build);
}

fn inspect(lab: &Lab, arguments: &[&str]) -> Ran {
    lab.run(&[arguments, &PACKAGE_ONLY].concat())
}

/// Installs these releases of Node.js and npm. Gives a `PATH` that finds them first.
fn toolchain(lab: &Lab, node: &str, npm: &str) -> String {
    let (prefix, arch) = (lab.outside("node"), if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" });
    let prefix = prefix.display();
    lab.shell(&format!(
        "npm install --prefix '{prefix}/download' node-linux-{arch}@{node}; npm install -g --force --prefix '{prefix}' npm@{npm}
        mv '{prefix}'/download/node_modules/node-linux-*/bin/node '{prefix}/bin'"
    ));
    format!("{prefix}/bin:{}", std::env::var("PATH").unwrap())
}

/// Has each release write its own lockfile, then builds with the release pinned and with the lockfile alone.
fn each_release_builds(lab: &Lab, path: &str, releases: &[(&str, &str)]) {
    let shell = |script: &str| lab.shell(&format!("PATH='{path}'; {script}"));
    for (index, (manager, release)) in releases.iter().enumerate() {
        let prefix = lab.outside(&format!("manager-{index}"));
        let prefix = prefix.display();
        shell(&format!("npm install -g --force --allow-scripts=bun --prefix '{prefix}' {release}"));
        let version = shell(&format!("'{prefix}/bin/{manager}' --version"));
        let (version, dependency) = (version.trim(), json!({ "ms": "2.1.3" }));
        let folders = [format!("locked-{manager}-{index}"), format!("pinned-{manager}-{index}")];
        built_by(lab, &folders[0], manager, json!({ "devDependencies": dependency }));
        let pinned = json!({ "devDependencies": dependency, "packageManager": format!("{manager}@{version}") });
        built_by(lab, &folders[1], &format!("{manager}/{version}"), pinned);
        for folder in &folders {
            shell(&format!(
                "cd {folder}; registry=$(npm config get registry); [ {manager} != yarn ] || touch yarn.lock
                CI= YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_NPM_REGISTRY_SERVER=$registry npm_config_registry=$registry \
                '{prefix}/bin/{manager}' install; rm -rf node_modules .pnp.* .yarn; ls *lock*"
            ));
        }
        let arguments = [&[folders[0].as_str(), &folders[1]], &PACKAGE_ONLY[..]].concat();
        lab.finish(lab.run_command(&arguments).env("PATH", path)).passes_cleanly();
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_the_newest_release_of_each_manager_builds() {
    let lab = Lab::new();
    let path = toolchain(&lab, "24", "latest");
    let releases =
        [("npm", "npm@latest"), ("bun", "bun@latest"), ("pnpm", "pnpm@latest"), ("yarn", "@yarnpkg/cli-dist@latest")];
    each_release_builds(&lab, &path, &releases);

    // These rest on the sandbox's own npm: its list of versions, and its install of a tarball's dependencies.
    lab.package("plain", json!({ "dependencies": { "ms": "2.1.3" } }), &setup(""));
    let mut run = lab.run_command(&["plain", "--opencode", "latest,~1.19"]);
    lab.finish(run.env("PATH", &path).args(PACKAGE_ONLY)).passes_cleanly();
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_the_oldest_release_of_each_manager_builds() {
    let releases =
        [("npm", "npm@8.19.4"), ("bun", "bun@1.1.45"), ("pnpm", "pnpm@7.33.7"), ("yarn", "@yarnpkg/cli-dist@3.8.7")];
    each_release_builds(&Lab::new(), &std::env::var("PATH").unwrap(), &releases);
}

#[test]
fn dev_engines_and_a_pinned_npm_choose_the_manager() {
    let lab = Lab::new();
    let engines = |manager: Value| json!({ "devEngines": { "packageManager": manager } });
    built_by(&lab, "by-bun", "bun/1.", engines(json!({ "name": "bun", "version": "^1.3.0" })));
    built_by(&lab, "by-pnpm", "pnpm/9.", engines(json!([{ "name": "pnpm", "version": "9" }, { "name": "npm" }])));
    built_by(&lab, "by-npm", "npm/10.9.11", json!({ "packageManager": PINS[0] }));
    inspect(&lab, &["by-bun", "by-pnpm", "by-npm"]).passes_cleanly();
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_of_two_lockfiles_one_that_agrees_is_taken() {
    let lab = Lab::new();
    built_by(&lab, ".", "bun", json!({ "devDependencies": { "ms": "2.1.2" } }));
    lab.shell("npx --yes bun@1.5.0 install --lockfile-only; npm install --package-lock-only");
    assert!(lab.read("bun.lock").contains(r#""lockfileVersion": 2"#));
    inspect(&lab, &[]).passes_cleanly().says("installed from bun.lock, not from package-lock.json");

    built_by(&lab, ".", "npm", json!({ "devDependencies": { "ms": "2.1.3" } }));
    inspect(&lab, &[]).exits(1).says("frozen-lockfile");
    lab.shell("npm install --package-lock-only");
    inspect(&lab, &[]).passes_cleanly().says("installed from package-lock.json, not from bun.lock; a frozen");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_prebuilt_package_is_neither_installed_nor_built() {
    let lab = Lab::new();
    for pin in PINS {
        for scripts in [json!({ "build": "false" }), json!({ "prepack": "false", "prepare": "false" })] {
            let missing = json!({ "@lab-test/not-published": "1.0.0" });
            let package = json!({ "packageManager": pin, "scripts": scripts, "devDependencies": missing });
            inspect(lab.package(".", package, &setup("")), &[".", "--type", "package"]).passes_cleanly();
        }
    }
}

#[test]
fn a_pack_script_makes_a_folder_one_to_build() {
    let lab = Lab::new();
    lab.package(".", json!({ "main": "built.js", "scripts": { "prepack": "cp index.js built.js" } }), &setup(""));
    inspect(&lab, &[]).passes_cleanly();
}

/// A registry that answers every request with this status.
fn registry_answering(status: u16) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let _ = request.respond(tiny_http::Response::from_string("{}").with_status_code(status));
        }
    });
    url
}

/// A run of a package that `pin` builds, whose one dependency comes from a registry that answers with `status`.
fn with_refused_dependency(lab: &Lab, pin: &str, status: u16) -> Command {
    let url = registry_answering(status);
    built_by(lab, ".", "", json!({ "packageManager": pin, "devDependencies": { "@team/tool": "1.0.0" } }));
    lab.write(".npmrc", format!("@team:registry={url}\n")).write(
        ".yarnrc.yml",
        format!("unsafeHttpWhitelist: [127.0.0.1]\nnpmScopes: {{ team: {{ npmRegistryServer: '{url}' }} }}\n"),
    );
    lab.run_command(&PACKAGE_ONLY)
}

#[test]
fn a_registry_that_wants_a_login_is_not_the_plugins_fault() {
    let lab = Lab::new();
    for pin in PINS {
        lab.finish(&mut with_refused_dependency(&lab, pin, 401)).exits(3).says("wants a login");
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_dependency_that_the_registry_lacks_is_named() {
    let lab = Lab::new();
    for pin in PINS {
        let ran = lab.finish(&mut with_refused_dependency(&lab, pin, 404)).exits(1).says("has no @team/tool");
        assert!(!ran.text.contains("install.scripts"), "{}", ran.text);
    }
}

#[test]
fn a_failure_on_too_old_a_node_is_not_the_plugins_fault() {
    let lab = Lab::new();
    let run = |package: Value| inspect(lab.package(".", package, &setup("")), &[]);
    let building = |node: &str, build: &str| json!({ "engines": { "node": node }, "scripts": { "build": build } });
    run(building(">=999", "false")).exits(3).says("asks for Node.js >=999").says("on the PATH");
    run(building(">=999", "true")).passes_cleanly();
    run(building(">=18", "false")).exits(1);
    run(json!({ "devEngines": { "runtime": { "name": "node", "version": ">=999" } } })).exits(3).says("devEngines");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_manager_that_needs_a_newer_node_gets_it() {
    let lab = Lab::new();
    let path = toolchain(&lab, "20", "10");
    built_by(&lab, ".", "pnpm", json!({ "packageManager": "pnpm@11.29.1" }));
    lab.finish(lab.run_command(&PACKAGE_ONLY).env("PATH", path)).passes_cleanly().says("pnpm@11.29.1 asks for >=22");
}

fn long_a_build_gets_the_node_that_it_asks_for(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let needing = |folder: &str, version: &str, mut package: Value| {
        package["scripts"] = json!({ "build": format!("node --version | grep -x 'v{version}'") });
        lab.package(folder, package, &setup(""));
    };
    needing("by-engines", "24.11.1", json!({ "engines": { "node": "~24.11.0" } }));
    needing("by-runtime", "24.11.1", json!({ "devEngines": { "runtime": { "name": "node", "version": "24.11.1" } } }));
    needing("by-file", "24.11.1", json!({ "engines": { "node": ">=18" } }));
    lab.write("by-file/.nvmrc", "\u{feff}v24.11.1\r\n");
    let ran = inspect(&lab, &["by-engines", "by-runtime", "by-file"]).passes_cleanly();
    let own = ran.report().facts.environment.node_version.clone();
    ran.says("by-file: it was built with Node.js 24.11.1, as .nvmrc asks for v24.11.1");

    needing("content", own.trim().trim_start_matches('v'), json!({ "engines": { "node": ">=18" } }));
    assert!(!inspect(&lab, &["content"]).passes_cleanly().text.contains("built with"));
    // On the version that it asks for, a failure is the plugin's.
    inspect(lab.write("content/.nvmrc", "24.11.1"), &["content"]).exits(1);
}

slow_in_both_sandboxes!(long_a_build_gets_the_node_that_it_asks_for);

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_an_old_node_a_new_one_and_one_that_a_dependency_demands() {
    let lab = Lab::new();
    for major in ["16", "26"] {
        let build = format!("node --version | grep '^v{major}'");
        lab.package(major, json!({ "scripts": { "build": build }, "devDependencies": { "ms": "2.1.3" } }), &setup(""));
        inspect(lab.write(&format!("{major}/.nvmrc"), major), &[major]).passes_cleanly();
    }
    lab.package("strict/tool", json!({ "engines": { "node": "24.11.1" } }), "").shell("cd strict; npm pack ./tool");
    built_by(&lab, "strict", "npm", json!({ "devDependencies": { "tool": "file:tool-1.0.0.tgz" } }));
    inspect(lab.write("strict/.npmrc", "engine-strict=true"), &["strict"])
        .passes_cleanly()
        .says("as a dependency asks");
}

#[test]
fn a_failed_install_blames_what_failed_and_not_what_was_warned_of() {
    let lab = Lab::new();
    with_refused_dependency(&lab, PINS[1], 404);
    let mut package: Value = serde_json::from_str(&lab.read("package.json")).unwrap();
    package["optionalDependencies"] = json!({ "@team/optional-one": "1.0.0" });
    let ran = inspect(lab.write("package.json", format!("{package:#}")), &[]).exits(1).says("has no @team/tool");
    let finding = ran.report().facts.results().find_map(|(_, result)| result.finding.clone()).unwrap();
    assert!(!finding.message.contains("optional-one") && finding.remedy.contains("name and version"), "{finding:?}");
    let line = finding.location.unwrap().line as usize;
    assert!(lab.read("package.json").lines().nth(line - 1).unwrap().contains("@team/tool"));

    built_by(&lab, "stale", "npm", json!({ "devDependencies": { "ms": "2.1.2" } }));
    lab.shell("cd stale; npm install --package-lock-only; sed -i s/2.1.2/2.1.3/ package.json");
    inspect(&lab, &["stale"]).exits(1).says("commit the lockfile");
}
