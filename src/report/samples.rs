//! Reports and text for unit tests.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::trace::gap::{Gap, GapKind};

pub const TARBALL: &str = "tarballs/notes/notes-1.0.0.tgz";
pub const TARBALL_BYTES: &[u8] = b"the bytes that were tested";

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Any characters, mixed with what means something to Markdown, XML, HTML, a terminal or the Actions runner.
pub fn hostile_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "\n", "\n", "\r", "\r\n", " ", " ", "\t", "\0", "\x1b[31m", "\x1b]", "\u{85}", "\u{2028}", "\u{202e}",
        "\u{fffe}", "\u{ffff}", "`", "```", "\n```\n", "~~~", "|", "\\", "\\|", "*a*", "_a_", "# ", "1. ", "- ", "> ",
        "(", ")", ".", "$a$", "@octocat", "#12", "www.example.com", "https://example.com", "[a](b)", "![a](b)",
        "<script>", "</details>", "</code>", "<!--", "]]>", "&amp;", "&#64;", "\"", "'", "\" onclick=\"", "::", ":",
        ",", "%", "%0A", "\n::error::x", "##[error]", "EOF", "a=b", "word",
    ];
    let piece = prop_oneof![
        4 => prop::sample::select(PIECES).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

pub fn passed(id: &str) -> CheckResult {
    CheckResult {
        id: id.into(),
        check: id.into(),
        tier: "runtime".into(),
        status: Status::Pass,
        duration_ms: 5,
        error: None,
        detail: None,
        notes: None,
        plugin: Some("notes".into()),
        host: Some("2.2.5".into()),
        skip_kind: None,
        finding: None,
    }
}

pub fn warned(id: &str, message: &str) -> CheckResult {
    let finding = Finding {
        is_new: None,
        message: message.into(),
        remedy: "Mend `index.js`, or declare it in lab.config.json.".into(),
        reproduce: "lab-ci run --suite runtime".into(),
        location: Some(Location { file: "/repo/src/index.js".into(), line: 7 }),
        excerpt: Some(Excerpt {
            path: "src/index.js".into(),
            line: 7,
            column: 10,
            first_line: 6,
            lines: vec!["function close() {".into(), "  handle.close();".into()],
        }),
        screen: None,
        transcript: Vec::new(),
        scenario: None,
        declarations: Vec::new(),
        log: Some("logs/notes.log".into()),
        advisory: false,
    };
    CheckResult { finding: Some(finding), ..passed(id) }
}

pub fn failed(id: &str, message: &str) -> CheckResult {
    CheckResult { status: Status::Fail, error: Some(message.into()), ..warned(id, message) }
}

pub fn skipped(id: &str, kind: SkipKind) -> CheckResult {
    CheckResult { status: Status::Skipped, skip_kind: Some(kind), notes: Some("a reason".into()), ..passed(id) }
}

pub fn host(version: &str) -> HostInfo {
    HostInfo { version: version.into(), requested: version.into(), advisory: false }
}

pub fn suite(name: &str, results: Vec<CheckResult>) -> Suite {
    Suite {
        suite: name.into(),
        meta: SuiteMeta { tier: "runtime".into(), config: None },
        started_at: Default::default(),
        finished_at: Default::default(),
        counts: Counts::default(),
        results,
    }
}

fn plugin() -> PluginInfo {
    let (version, files_digest) = ("1.0.0".to_owned(), "f".repeat(64));
    let artifact = Artifact {
        source_digest: "a".repeat(64),
        staged_digest: "b".repeat(64),
        staged_version: version.clone(),
        packed: Some(Packed {
            tarball: TARBALL.into(),
            version: version.clone(),
            sha256: crate::digest::of_bytes(TARBALL_BYTES),
            files_digest: files_digest.clone(),
        }),
        installed: Some(Installed { version: version.clone(), files_digest, differences: Vec::new() }),
    };
    PluginInfo {
        name: "notes".into(),
        package_name: "notes".into(),
        source_type: "directory".into(),
        commit: Some("c".repeat(40)),
        dirty: Some(false),
        tags: vec!["v1.0.0".into()],
        version,
        artifact,
        ..Default::default()
    }
}

/// Of a file with the functions `save`, `load` and `wipe`, one a line, of which those in `ran` have run.
pub fn coverage(ran: &[&str]) -> Coverage {
    let mut file = FileCoverage { path: "src/index.js".into(), ..Default::default() };
    for (line, name) in (1..).zip(["save", "load", "wipe"]) {
        let ran = ran.contains(&name);
        file.functions.push(FunctionCoverage { name: name.into(), line, column: 0, end_line: line, ran });
        if ran { &mut file.lines_ran } else { &mut file.lines_missed }.push(line);
        file.source.get_or_insert_default().push_str(&format!("const {name} = () => store.{name}();\n"));
    }
    Coverage::new("notes".into(), vec![file], Vec::new())
}

/// A full-tier run of one plugin on one host.
pub fn facts(results: Vec<CheckResult>) -> Facts {
    let environment = Environment {
        sandbox: "docker".into(),
        hosts: vec![host("2.2.5")],
        requested: Requested { tier: "all".into(), all: true, ..Default::default() },
        plugins: [("notes".to_owned(), plugin())].into(),
        ..Default::default()
    };
    let inventory = Inventory {
        plugin: "notes".into(),
        host: "2.2.5".into(),
        tools: vec![ToolEntry { id: "note_save".into(), code_mode: false }],
        ..Default::default()
    };
    let trial = TrialRecord {
        label: "notes".into(),
        host: "2.2.5".into(),
        timeline: vec![Span { name: "setup".into(), start_ms: 0, duration_ms: 9, ok: true }],
        log_tail: "INFO loaded".into(),
        ..Default::default()
    };
    let suites = vec![suite("runtime/notes", results)];
    Facts { environment, suites, inventory: vec![inventory], trials: vec![trial], ..Default::default() }
}

pub fn report(results: Vec<CheckResult>) -> Report {
    Report::new(facts(results))
}

/// A report with `text` in every field that holds free text.
pub fn saying(text: &str) -> Report {
    fn fill(value: &mut serde_json::Value, text: &str) {
        use serde_json::Value;
        let is_typed = |key: &str| matches!(key, "status" | "skipKind" | "kind") || key.ends_with("At");
        match value {
            Value::String(string) => *string = text.to_owned(),
            Value::Array(items) => items.iter_mut().for_each(|it| fill(it, text)),
            Value::Object(fields) => fields.iter_mut().filter(|it| !is_typed(it.0)).for_each(|it| fill(it.1, text)),
            _ => {}
        }
    }
    let mut facts = facts(vec![failed("a", ""), warned("b", ""), skipped("c", SkipKind::Lab)]);
    facts.environment.requested.config = Some(String::new());
    facts.coverage = vec![coverage(&["save"])];
    facts.coverage[0].unprobed.push(Unprobed { file: String::new(), reason: String::new() });
    facts.inventory[0].gaps.push(Gap::new(GapKind::Tool, "", ""));
    for list in [&mut facts.lab_errors, &mut facts.notes, &mut facts.inventory[0].not_exercised] {
        list.push(String::new());
    }
    let mut value = serde_json::to_value(facts).unwrap();
    fill(&mut value, text);
    Report::new(serde_json::from_value(value).unwrap())
}
