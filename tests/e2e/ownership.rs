//! The lab changes and removes only what it wrote.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::lab::{Lab, setup};

const QUICK: [&str; 2] = ["--suite", "package-inspection"];
const COMMIT: &str = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm first";
const THEIR_RUN: &str = "reports/runs/2020-01-01T00-00-00-000Z/results.txt";

#[test]
fn reports_of_other_tools_are_neither_replaced_nor_removed() {
    let lab = Lab::new();
    lab.package(".", json!({}), &setup(""));
    let theirs = ["reports/junit.xml", "reports/report.html", "reports/test-report.md", THEIR_RUN];
    for path in theirs {
        lab.write(path, "theirs");
    }
    let before = lab.shell("find reports | sort");
    lab.run(&QUICK).exits(2).says("test-report.md, junit.xml, report.html, which lab-ci did not write").says("--out");
    lab.cli(&["merge", "nowhere"]).exits(2).says("did not write");
    lab.cli(&["stage"]).exits(0);
    lab.cli(&["reset"]).exits(0);
    assert_eq!(lab.shell("find reports | sort"), before);
    assert_eq!(theirs.map(|path| lab.read(path)), ["theirs"; 4]);

    lab.write("reports/staging/site.html", "theirs").cli(&["stage"]).exits(2).says("did not write");
    assert_eq!(lab.shell("ls -A reports/staging"), "site.html\n");
}

#[test]
fn a_plugin_may_keep_source_in_the_output_folder() {
    let lab = Lab::new();
    lab.package(".", json!({}), "export { default } from './reports/plugin.js';").write("reports/plugin.js", setup(""));
    lab.write(THEIR_RUN, "theirs").shell(COMMIT);
    let packed = || lab.shell("npm pack --dry-run --json --offline | grep '\"path\"'");
    let before = packed();
    let plugin = |ran: crate::lab::Ran| ran.report().facts.environment.plugins["plugin"].clone();
    let first = plugin(lab.run(&["--tier", "smoke"]).exits(0).passed("runtime.plugins-active"));
    assert_eq!((packed(), lab.shell("git status --porcelain")), (before, String::new()));

    // With the user's own rules there, git sees the lab's files; they are still no part of the source.
    lab.write("reports/.gitignore", "*.tmp\n.gitignore\n");
    let second = plugin(lab.run(&QUICK).exits(0));
    assert_eq!(first.artifact.packed.unwrap().sha256, second.artifact.packed.unwrap().sha256);
    assert_eq!((first.dirty, second.dirty), (Some(false), Some(false)));
    assert_eq!(plugin(lab.write("reports/new.js", "").run(&QUICK).exits(0)).dirty, Some(true));

    lab.write("reports/junit.xml", "theirs").run(&QUICK).exits(2).says("junit.xml, which lab-ci did not write");
    lab.cli(&["reset"]).exits(0);
    let left = lab.shell("find reports -type f | LC_ALL=C sort");
    assert_eq!(
        left,
        format!("reports/.gitignore\nreports/junit.xml\nreports/new.js\nreports/plugin.js\n{THEIR_RUN}\n")
    );
}

#[test]
fn staging_into_the_project_hides_nothing_and_does_not_stage_itself() {
    let lab = Lab::new();
    lab.package(".", json!({}), "").shell("git init -q");
    for _ in 0..2 {
        lab.cli(&["stage", "--out", "."]).exits(0);
    }
    assert_eq!(lab.shell("ls -A staging/plugin"), "index.js\npackage.json\n");
    assert_eq!(lab.shell("git status --porcelain"), "?? index.js\n?? package.json\n");
    lab.cli(&["reset", "--out", "."]).exits(0);
    assert_eq!(lab.shell("LC_ALL=C ls -A"), ".git\nindex.js\npackage.json\n");
}

#[test]
fn a_link_in_the_output_folder_is_not_written_through() {
    let lab = Lab::new();
    lab.package(".", json!({}), "").write("notes.txt", "mine");
    for name in [".lab-ci-out", "junit.xml"] {
        lab.shell(&format!("rm -rf reports && mkdir reports && ln -s ../notes.txt reports/{name}"));
        lab.run(&QUICK).exits(2).says(name);
    }
    assert_eq!(lab.read("notes.txt"), "mine");
}

#[test]
fn a_name_that_is_not_utf8_is_left_out_aloud() {
    let lab = Lab::new();
    let folder = lab.package(".", json!({}), "").path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("menu.txt"), "").unwrap();
    lab.cli(&["stage"]).exits(0).says(r#""caf\xE9": its name is not UTF-8"#);
    assert_eq!(lab.shell("ls -A reports/staging/plugin"), "index.js\npackage.json\n");
}

#[test]
fn output_that_cannot_be_written_exits_3() {
    let lab = Lab::new();
    for command in ["schema", "explain", "--help"] {
        let ran = lab.finish(lab.command(&[command]).stdout(fs::File::create("/dev/full").unwrap()));
        assert!(!ran.exits(3).says("cannot write to standard output: No space left").text.contains("panicked"));
    }
}

#[test]
fn a_cache_in_the_project_neither_takes_its_files_nor_joins_them() {
    let lab = Lab::new();
    let key = "0123456789abcdef".repeat(2);
    let theirs = ["tmp/lab-ci-notes/todo.md", "tmp/lab-ci-0123456789ab/a", &format!("packages/{key}/lock")];
    lab.package(".", json!({}), "").shell("mkdir tools");
    for path in theirs {
        lab.write(path, "theirs");
    }
    let files = || lab.shell("find . -type f | LC_ALL=C sort");
    let before = files();
    let in_project =
        |arguments: &[&str]| lab.finish(lab.command(arguments).env("LAB_CACHE_DIR", lab.path(""))).exits(0);
    // What a killed command left, and a copy of it that the user keeps.
    lab.write("tmp/lab-ci-killed/.lab-ci-cache", "lab-ci-killed").shell("cp -r tmp/lab-ci-killed tmp/lab-ci-kept");
    in_project(&["stop"]);
    assert!(!lab.path("tmp/lab-ci-killed").exists());
    lab.shell("rm tmp/lab-ci-kept/.lab-ci-cache");

    in_project(&["stage"]);
    assert_eq!(lab.shell("cd reports/staging/plugin; find . -type f | LC_ALL=C sort"), before);
    in_project(&["clean"]);
    assert_eq!(files(), before);
    assert!(lab.path("tools").exists());
}
