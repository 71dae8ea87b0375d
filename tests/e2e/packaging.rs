//! Repositories as people keep them: each package manager, workspaces, hooks, and every kind of source.

use serde_json::json;

use crate::lab::{Lab, Ran, setup};

const SMOKE: [&str; 2] = ["--tier", "smoke"];

fn digest(ran: &Ran) -> Vec<String> {
    ran.report().facts.environment.plugins.values().map(|it| it.artifact.packed.clone().unwrap().sha256).collect()
}

/// Lockfiles name their registry, so each is made here rather than kept in the repository.
fn lock(lab: &Lab, folder: &str, manager: &str) {
    let install = match manager {
        "npm" => "npm install --ignore-scripts",
        "bun" => "npx --yes bun@1.3.14 install --ignore-scripts",
        "pnpm" => "npx --yes pnpm@10 install --ignore-scripts --no-frozen-lockfile",
        "yarn" => "npx --yes yarn@1.22.22 install --ignore-scripts --registry \"$(npm config get registry)\"",
        _ => {
            "touch yarn.lock; YARN_NPM_REGISTRY_SERVER=\"$(npm config get registry)\" npx --yes -p @yarnpkg/cli-dist@4.12.0 yarn install --no-immutable"
        }
    };
    lab.shell(&format!("cd {folder}; {install}; find . -name node_modules -prune -exec rm -rf {{}} +; rm -f .pnp.*"));
}

fn each_manager_installs_builds_and_packs(sandbox: &'static str) {
    let lab = Lab::in_sandbox(sandbox);
    let managers = ["npm", "bun", "pnpm", "yarn", "berry"];
    for manager in managers {
        let scripts = json!({ "build": "node build.cjs", "prepare": "git config core.hooksPath .hooks" });
        let package = json!({ "main": "dist/index.js", "files": ["dist"], "scripts": scripts, "devDependencies": { "left-pad": "1.2.0" } });
        lab.package(manager, package, &setup("")).write(
            &format!("{manager}/build.cjs"),
            format!(
                "const fs = require('fs');
                if (require('left-pad/package.json').version !== '1.2.0') throw new Error('the lockfile was not used');
                if (!process.env.npm_config_user_agent.startsWith('{}')) throw new Error(process.env.npm_config_user_agent);
                fs.mkdirSync('dist'); fs.copyFileSync('index.js', 'dist/index.js');",
                manager.replace("berry", "yarn/4")
            ),
        );
        lock(&lab, manager, manager);
        lab.write(&format!("{manager}/dist/stale.js"), "");
    }
    // They share one id, so they are only packaged here.
    let ran =
        lab.run(&[&managers[..], &["--suite", "package-inspection", "--opencode", "2.2.5"]].concat()).passes_cleanly();
    for plugin in ran.report().facts.environment.plugins.values() {
        assert_eq!(
            plugin.dist.files.iter().map(|it| it.path.as_str()).collect::<Vec<_>>(),
            ["dist/index.js", "package.json"]
        );
    }

    lab.write("pnpm/index.js", setup("/* changed */")).run(&["pnpm", "--tier", "smoke"]).passes_cleanly();
    lab.cli(&["logs", "build"]).says("Reused the result of 'pnpm install");
    lab.shell("sed -i s/1.2.0/1.3.0/ pnpm/package.json");
    lab.run(&["pnpm", "--tier", "smoke"]).exits(1).says("frozen-lockfile");
}

slow_in_both_sandboxes!(each_manager_installs_builds_and_packs);

#[test]
#[ignore = "slow"]
fn a_workspace_member_gets_its_built_sibling() {
    let lab = Lab::new();
    lab.write("package.json", r#"{ "name": "root", "private": true }"#)
        .write("pnpm-workspace.yaml", "packages: [packages/*]\n");
    let core = json!({ "name": "@lab-test/core", "main": "built.js", "scripts": { "build": "cp index.js built.js" } });
    lab.package("packages/core", core, "export const id = 'from.core';");
    let plugin = json!({ "dependencies": { "@lab-test/core": "workspace:*" } });
    lab.package("packages/member", plugin, "import { id } from '@lab-test/core'; export default { id, setup() {} };");
    lock(&lab, ".", "pnpm");
    let ran = lab.run(&["packages/member", "--tier", "smoke"]).passes_cleanly().says("must be published too");
    assert_eq!(ran.report().facts.inventory[0].id.as_deref(), Some("from.core"));

    lab.shell(r#"sed -i 's/"version"/"private":true,&/' packages/core/package.json"#);
    assert_eq!(lab.run(&["packages/member", "--tier", "smoke"]).exits(1).failed_ids(), ["install.member.pack"]);
}

#[test]
fn install_scripts_run_only_when_allowed() {
    let lab = Lab::new();
    lab.package("vendor/noisy", json!({ "scripts": { "postinstall": "touch $HOME/ran" } }), "");
    lab.shell("cd vendor && npm pack --silent ./noisy");
    let package = json!({ "files": [], "trustedDependencies": ["noisy"], "scripts": { "postinstall": "touch generated", "build": "test -e generated && test ! -e $HOME/ran" }, "devDependencies": { "noisy": "file:vendor/noisy-1.0.0.tgz" } });
    lab.package(".", package, &setup(""));
    for (keys, code) in [
        ("", 0),
        ("build: { install: npm install }", 0),
        ("build: { install: bun install }", 0),
        ("install: { scripts: true }", 1),
    ] {
        lab.manifest(keys, "").cli(&["build", "--sandbox", "native"]).exits(code);
    }
}

#[test]
#[ignore = "slow"]
fn a_secret_fails_only_if_it_would_be_published() {
    let lab = Lab::new();
    let secret = uuid::Uuid::new_v4().simple().to_string();
    let looks = json!({ "build": "test ! -e .env && test -e credentials.ts && test -e logo.png && ! grep -q authToken .npmrc && test ! -e link" });
    lab.package(".", json!({ "scripts": looks }), &setup(""))
        .write("credentials.ts", "export {};")
        .write("logo.png", "png");
    lab.write(".env", format!("API_KEY={secret}\n"))
        .write(".npmrc", format!("//registry.invalid/:_authToken={secret}\n"));
    lab.shell("echo private >../outside && ln -s ../outside link");
    lab.write(
        "bunfig.toml",
        format!("[install]\nregistry = {{ url = 'https://registry.invalid', token = '{secret}' }}\n"),
    );
    let ran = lab.run(&SMOKE).exits(1).says("would include .env").says("would include bunfig.toml");
    assert!(
        ran.report()
            .facts
            .results()
            .filter(|(_, it)| it.finding.is_some())
            .map(|(_, it)| &it.check)
            .eq(["package.no-secrets"])
    );

    lab.write(".npmignore", ".env\nbunfig.toml\n").run(&SMOKE).passes_cleanly();

    let token = format!("npm_{secret}QZXW");
    let leak =
        lab.write("config.js", format!("export const token = '{token}';")).run(&SMOKE).exits(1).says("config.js");
    assert!(
        leak.report().facts.environment.plugins["plugin"].artifact.packed.is_none(),
        "the tarball must not be kept"
    );
    assert!(![ran.text, leak.text, lab.everything_reported()].concat().contains(&secret));
}

#[test]
fn a_named_file_must_be_packed_and_the_server_is_tested_without_it() {
    let lab = Lab::new();
    let exports = json!({ ".": { "types": "./index.d.ts", "default": "./index.js" }, "./tui": "./panel.js" });
    let package = |files: &[&str]| lab.package(".", json!({ "exports": exports, "files": files }), &setup(""));
    lab.write("panel.js", "").write("index.d.ts", "");
    let ran = package(&["index.*"]).run(&SMOKE).exits(1).says("panel.js").passed("runtime.plugins-active");
    assert_eq!(ran.failed_ids(), ["package.plugin.named-files"]);
    package(&["*.js"]).run(&SMOKE).exits(0).says("names ./index.d.ts");
    package(&["*.js", "*.ts"]).run(&SMOKE).passes_cleanly().passed("package.plugin.named-files");
}

#[test]
#[ignore = "slow"]
fn an_ignored_file_that_the_build_did_not_write_warns_and_closes_a_clean_gate() {
    let lab = Lab::new();
    let package = json!({ "main": "lib/index.js", "files": ["lib"], "scripts": { "build": "cp -p index.js lib" } });
    lab.package(".", package, &setup("")).write(".gitignore", "lib\n*.log\n").write("unpacked.log", "");
    lab.write("lib/index.js", setup("")).write("lib/old $(name).js", "");
    lab.shell("git init -q; git add .; git -c user.name=t -c user.email=t@t.invalid commit -qm one");
    let gate = |ran: &Ran, options: &[&str]| {
        let environment = &ran.report().facts.environment;
        let packed = environment.plugins["plugin"].artifact.packed.as_ref().unwrap();
        let tarball = format!("reports/runs/{}/{}", environment.run_id, packed.tarball);
        lab.cli(&[&["gate", "--tarball", &tarball], options].concat())
    };
    let ran = lab.run(&[]).exits(0).says("holds lib/old $(name).js, which git ignores");
    assert!(ran.report().facts.results().any(|(_, it)| it.check == "package.no-stale-files" && it.warning().is_some()));
    gate(&ran, &[]).exits(0);
    gate(&ran, &["--require-clean"]).exits(1).says("lib/old $(name).js");

    lab.shell("rm lib/old*");
    let ran = lab.run(&[]).passes_cleanly().passed("package.plugin.no-stale-files");
    gate(&ran, &["--require-clean"]).exits(0);
}

#[test]
fn a_manifest_names_a_plugin_file_or_the_project_that_holds_it() {
    let lab = Lab::new();
    lab.write(".opencode/plugins/it.ts", setup("")).write(".opencode/plugin/other.js", setup(""));
    let build = || lab.cli(&["build", "--sandbox", "native"]);
    build().exits(0).says("it: local-it").says("other: local-other");
    lab.manifest("", "");
    build().exits(0).says("it: local-it");
    lab.shell("mv .opencode/plugins/it.ts .opencode/plugins/guard.ts");
    build().exits(2).says("has no plugin file named it");
    lab.shell("sed -i 's|path: \\.|path: .opencode/plugins/guard.ts|' lab.config.yaml");
    build().exits(0).says("it: local-it");
}

#[test]
fn two_runs_pack_the_same_bytes_and_leave_the_source_alone() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup(""));
    let commit = lab.shell("git init -qb trunk; git add .; git -c user.name=t -c user.email=t@t.invalid commit -qm one; git rev-parse HEAD");
    let first = lab.run(&SMOKE).passes_cleanly();
    let second = lab.run(&["--tier", "smoke", "--refresh"]).passes_cleanly();
    assert_eq!(digest(&first), digest(&second));
    let plugin = &second.report().facts.environment.plugins["plugin"];
    assert_eq!(
        (plugin.commit.as_deref(), plugin.branch.as_deref(), plugin.dirty),
        (Some(commit.trim()), Some("trunk"), Some(false))
    );
    assert_eq!(lab.shell("git status --porcelain; ls reports/runs | wc -l").trim(), "2");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_manifest_with_every_field_and_every_kind_of_source() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/every-field", ".").shell("npm pack --silent ./packed");
    let ran = lab.finish(lab.run_command(&[]).env("PREBUILT_DIR", "prebuilt")).exits(0);
    let plugins = &ran.report().facts.environment.plugins;
    assert!(plugins.values().map(|it| it.source_type.as_str()).eq(["directory", "tarball", "package", "npm"]));
    assert_eq!(plugins["prebuilt"].commit.as_deref(), Some("0123abc"));
    // The markers are built from the merged options, and the agents come from the template and the settings.
    [
        "runtime.lifecycle-setup",
        "runtime.lifecycle-cleanup",
        "runtime.tools-registered",
        "own.sees-settings",
        "global.has-plugins",
    ]
    .into_iter()
    .fold(ran, Ran::passed);
}

#[test]
fn once_built_a_run_needs_no_network() {
    let lab = Lab::new();
    lab.copy("tests/fixtures/cases/healthy-dependency", ".").cli(&["build", "--sandbox", "native"]).exits(0);
    lab.finish(lab.program("unshare").args(["-rn", env!("CARGO_BIN_EXE_lab-ci"), "run", "--tier", "smoke"]))
        .passes_cleanly();
}

#[test]
fn a_finding_gives_its_line_and_no_report_quotes_a_secret() {
    let lab = Lab::new();
    let (body, password) = ("TUlJRXZRSUJBREFOQmdrcWhraUc5dzBCQVFFRkFBU0NCS2N3Z2dTakFn", "correct-horse");
    let key = format!("-----BEGIN {0} KEY-----\n{body}\n{body}\n-----END {0} KEY-----", "RSA PRIVATE");
    let failing =
        format!("// a key\nconst key = `{key}`;\nexport default {{ id: 'it', setup() {{ key.missing(); }} }};");
    lab.write("index.js", failing).write(".env.test", format!("PORT=1\n# URL=postgres://me:{password}@db.invalid\n"));
    let package =
        json!({ "name": "it", "version": "1.0.0", "type": "module", "main": "index.js", "bin": { "it": "gone.js" } });
    lab.write("package.json", format!("\u{feff}{package:#}").replace('\n', "\r\n"));
    let ran = lab.finish(lab.run_command(&SMOKE).env("GITHUB_ACTIONS", "true")).exits(1);
    let ran = ran.says("--> .env.test:2").says("--> package.json:7").says("--> index.js:6").says("key (line 2)");
    let everything = ran.text + &lab.everything_reported();
    assert!(!everything.contains(body) && !everything.contains(password));
    lab.cli(&["stage"]).exits(0).says("left out .env.test");
}

#[test]
fn the_default_options_of_an_export_are_not_files() {
    let lab = Lab::new();
    let exports = json!({ "./server": { "config": { "notes": "./notes.md" }, "import": "./index.js" } });
    lab.package(".", json!({ "exports": exports }), &setup(""));
    lab.run(&["--suite", "package-inspection"]).passes_cleanly().passed("package.plugin.named-files");
}
