//! How much of a plugin ran, and where a finding lies, in the author's TypeScript.

use lab_ci::report::{FileCoverage, Share};
use serde_json::json;

use crate::lab::{Lab, Ran, setup};

/// The fixture, in a folder of a repository.
fn typescript_project() -> Lab {
    let lab = Lab::new();
    lab.copy("tests/fixtures/coverage", "packages/voice").shell("git init -q");
    lab
}

fn in_bundle(ran: &Ran, name: &str) -> String {
    format!("reports/runs/{}/{name}", ran.report().facts.environment.run_id)
}

fn lines_ending(source: &str, comment: &str) -> Vec<u32> {
    (1..).zip(source.lines()).filter(|(_, line)| line.ends_with(comment)).map(|(number, _)| number).collect()
}

fn functions(file: &FileCoverage) -> Vec<(&str, u32, u32, bool)> {
    file.functions.iter().map(|it| (it.name.as_str(), it.line, it.end_line, it.ran)).collect()
}

#[test]
fn coverage_is_exact_through_a_source_map_and_the_gate_holds_to_it() {
    let lab = typescript_project();
    let ran = lab.run(&["packages/voice"]).passes_cleanly().says("66% of functions and 72% of lines ran");
    let [coverage] = &ran.report().facts.coverage[..] else { panic!("{}", ran.text) };
    let [index, voice] = &coverage.files[..] else { panic!("{coverage:?}") };
    for (file, path) in [(index, "packages/voice/src/index.ts"), (voice, "packages/voice/src/voice.ts")] {
        let source = lab.read(path);
        assert_eq!((file.path.as_str(), file.source.as_ref()), (path, Some(&source)));
        assert_eq!(file.lines_ran, lines_ending(&source, "// ran"), "{path}");
        assert_eq!(file.lines_missed, lines_ending(&source, "// missed"), "{path}");
    }
    assert_eq!(functions(index), [("setup", 18, 33, true), ("", 20, 32, true), ("execute", 25, 30, true)]);
    assert_eq!(functions(voice), [("shout", 3, 6, true), ("whisper", 8, 11, false), ("", 10, 10, false)]);
    assert!(ran.report().facts.inventory[0].added_request_bytes.is_some_and(|bytes| bytes > 0));
    assert!(lab.read(&in_bundle(&ran, "lcov.info")).contains("\nSF:packages/voice/src/voice.ts\nFN:3,shout\n"));

    let tarball = lab.shell(&format!("ls {}", in_bundle(&ran, "tarballs/*/*.tgz")));
    let gate = |minimum| lab.cli(&["gate", "--tarball", tarball.trim_end(), "--min-coverage", minimum]);
    gate("66").exits(0).says("functions 66% (4 of 6), lines 72% (8 of 11)");
    gate("67").exits(1).says("66% (4 of 6) ran");
    gate("101").exits(2).says("from 0 to 100");
}

#[test]
#[ignore = "slow"]
fn a_finding_points_at_the_typescript_line() {
    let (lab, path) = (typescript_project(), "packages/voice/src/voice.ts");
    // Bun inlines `loud`, but not in the probed copy, so the two word this error differently.
    let faulty = "  return (loud as any).exclaim();";
    lab.write(path, lab.read(path).replace("  return `${loud}!`; // ran", faulty));
    let ran = lab.run(&["packages/voice", "--suite", "model-path"]).exits(1).says("packages/voice/src/voice.ts:5");
    let finding = ran.report().facts.results().find_map(|(_, result)| result.failure()).unwrap();
    let location = finding.location.as_ref().unwrap();
    assert_eq!((location.file.as_str(), location.line), (lab.path(path).to_str().unwrap(), 5));
    assert!(lab.read("reports/test-report.md").contains(&format!("\n5 | {faulty}\n")));
    assert!(lab.read("reports/report.html").contains(&format!("5 | </span>{faulty}\n")));
}

#[test]
fn a_file_that_cannot_be_probed_runs_as_it_is_and_is_reported() {
    let lab = Lab::new();
    let body =
        "const { answer } = await import('./latin1.js'); if (answer() !== 42) throw new Error('it did not run');";
    lab.package(".", json!({}), &setup(body)).write("latin1.js", b"// caf\xe9\nexport const answer = () => 42;\n");
    let ran = lab.run(&[]).exits(0).says("latin1.js (it is not UTF-8)").says("not counting 1 unprobed file");
    assert_eq!(ran.report().facts.coverage[0].functions, Share { ran: 1, total: 1 });
    for report in ["reports/test-report.md", "reports/report.html"] {
        assert!(lab.read(report).contains("latin1.js"), "{report}");
    }
}

#[test]
#[ignore = "needs genhtml, from lcov"]
fn genhtml_reads_the_tracefile() {
    let lab = typescript_project();
    let ran = lab.run(&["packages/voice", "--suite", "model-path"]).exits(0);
    let said = lab.shell(&format!("genhtml --output-directory html {} 2>&1", in_bundle(&ran, "lcov.info")));
    assert!(said.contains("(8 of 11 lines)") && said.contains("(4 of 6 functions)"), "{said}");
    assert!(!said.contains("WARNING"), "{said}");
    assert!(lab.shell("cat $(find html -name voice.ts.gcov.html)").contains("export function whisper"));
}

/// That many functions with `between` after each statement, and a plugin that calls one of them.
fn bundle(functions: usize, between: &str) -> String {
    let function =
        |number| format!("function f{number}(a){{if(a)a++;{between}else a--;{between}return[a].map(b=>b+1)}}{between}");
    let names: Vec<String> = (0..functions).map(|number| format!("f{number}")).collect();
    let plugin = "export default{id:'big',setup(){all[1](1)}};";
    format!("{}const all=[{}];{between}{plugin}", (0..functions).map(function).collect::<String>(), names.join(","))
}

#[test]
fn minified_code_has_no_figure_for_its_lines() {
    let lab = Lab::new();
    let entry = "import plugin from './bundle.js';\nexport default plugin;\n";
    lab.package(".", json!({}), entry).write("bundle.js", bundle(10, ""));
    let ran = lab.run(&["--opencode", "2.2.5", "--suite", "model-path"]).passes_cleanly();
    let ran = ran.says("14% of functions ran (lines not measured in minified code)");
    let coverage = &ran.report().facts.coverage[0];
    assert_eq!((coverage.functions, coverage.lines), (Share { ran: 3, total: 21 }, Share::default()));
    for report in ["reports/test-report.md", "reports/report.html"] {
        let text = lab.read(report);
        assert!(text.contains("lines not measured in minified code") && !text.contains("% of lines"), "{report}");
    }
    assert!(lab.read(&in_bundle(&ran, "lcov.info")).contains("FNH:3\nDA:1,0\nLF:1\nLH:0\n"));
}

#[test]
fn a_bundle_counts_the_authors_modules_and_not_its_dependencies() {
    let lab = Lab::new();
    let modules = "// node_modules/pad/index.js\nfunction pad() {}\n\n// index.ts\nfunction unused() {\n  return pad();\n}\n\
        export default { id: 'bundled', setup() {} };\n";
    let ran = lab.package(".", json!({}), modules).run(&["--opencode", "2.2.5", "--suite", "model-path"]);
    ran.passes_cleanly().says("50% of functions and 50% of lines ran");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_a_bundle_of_five_megabytes_keeps_its_coverage() {
    const FUNCTIONS: usize = 80_000;
    for between in ["", "\n"] {
        let (lab, text) = (Lab::new(), bundle(FUNCTIONS, between));
        assert!(text.len() > 5_000_000);
        let ran = lab.package(".", json!({}), &text).run(&["--opencode", "2.2.5", "--suite", "model-path"]).exits(0);
        assert_eq!(ran.report().facts.coverage[0].functions, Share { ran: 3, total: 2 * FUNCTIONS + 1 });
    }
}
