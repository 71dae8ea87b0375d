//! Importing a user's session. The exports are those of the real hosts, with the plugin `notes`.

use crate::lab::{Lab, repository};

const FAULT: &str = "[tag].join";

fn export(generation: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/fixtures/exports/{generation}.json"))).unwrap()
}

fn replays_its_fault(generation: &str, host: &str) {
    let lab = Lab::new();
    lab.copy("tests/fixtures/notes", ".").write("../bug.json", export(generation));
    let ran = lab.run(&["--import", "../bug.json", "--opencode", host]).exits(1).says("step 8").says(FAULT);
    assert!(ran.failed_ids().contains(&"scenario.imported-bug"), "{}", ran.text);

    let scenario = lab.cli(&["import", "../bug.json"]).exits(0).text;
    let mended = lab.read("index.js").replace(FAULT, "[tag]?.join");
    lab.write("index.js", mended.replace("return Object.groupBy", "return 'Notes: ' + Object.groupBy"));
    lab.manifest("expectedWrites: [notes.json]", &scenario);
    lab.run(&["--suite", "scenarios", "--opencode", host]).passes_cleanly().passed("scenario.imported-bug");
}

#[test]
#[ignore = "slow"]
fn an_export_of_v2_replays_its_fault() {
    replays_its_fault("v2", "2.2.5");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn long_an_export_of_v1_replays_its_fault() {
    replays_its_fault("v1", "1.19.5");
}

#[test]
fn the_scenario_is_valid_masked_and_says_what_it_lacks() {
    for generation in ["v1", "v2"] {
        let (lab, token) = (Lab::new(), format!("ghp_{}", "a1".repeat(18)));
        let of_a_user = export(generation)
            .replace("/lab/work/projects/project-1", "/home/zoë k/shop")
            .replace("Look at it", &format!("See /home/zoë k/shop/b.md and /home/zoë k/x, with {token}"))
            .replace("echo hi", "touch was-run; DB_PASSWORD=hunter22 migrate");
        lab.write("a bug é.json", format!("\u{feff}{}", of_a_user.replace('\n', "\r\n")));
        let ran = lab.cli(&["import", "a bug é.json"]).exits(0).says("See ./b.md and ~/x, with [masked]");
        let ran = ran.says("# Left out: a call of read in step 2").says("note_list failed for the user").says("two");
        assert!(!["zoë", &token, "hunter22"].iter().any(|secret| ran.text.contains(secret)), "{}", ran.text);
        assert!(!lab.path("was-run").exists());
        lab.copy("tests/fixtures/notes", ".").manifest("", &ran.text).cli(&["validate"]).exits(0);
    }
}

#[test]
fn what_is_no_export_is_refused() {
    let (lab, whole) = (Lab::new(), export("v1"));
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        (&b""[..], "the file is empty"),
        (br#"{ "name": "notes" }"#, "it is not what `opencode export`"),
        (br#"{ "info": { "directory": "/a" }, "messages": 1 }"#, "it is not what `opencode export`"),
        (br#"{ "info": { "directory": "/a" }, "messages": [] }"#, "no prompt"),
        (&whole.as_bytes()[..5000], "cut short"),
        ("[".repeat(200_000).as_bytes(), "not JSON"),
        (&utf16, "not saved as UTF-8"),
        (&vec![b' '; (32 << 20) + 1], "the limit of 32 MiB"),
    ] {
        lab.write("bug.json", content).cli(&["import", "bug.json"]).exits(2).says(cause);
    }
}
