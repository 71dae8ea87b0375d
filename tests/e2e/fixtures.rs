//! The table of fixtures. `fixtures/findings.tsv` lists all that each one must give, and nothing else may be found.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use lab_ci::report::{CheckResult, Finding, Status, Suite};
use serde_json::{Value, json};

use crate::lab::repository;

pub struct Row {
    /// The names of the runs that have it.
    pub runs: Vec<String>,
    pub fixture: String,
    pub check: String,
    pub level: String,
    pub evidence: String,
}

/// Fixtures that share one `lab-ci run`.
pub struct Batch {
    pub name: &'static str,
    pub rows: Vec<Row>,
}

pub const RUNS: [&str; 18] = [
    "v2",
    "v1",
    "verdicts-v2",
    "verdicts-v1",
    "use-v2",
    "use-v1",
    "hangs",
    "neighbours",
    "order",
    "terminal-v2",
    "terminal-v1",
    "terminal-hangs",
    "invocations-v1",
    "vendor-v2",
    "vendor-v1",
    "vendor-hangs",
    "search-v2",
    "search-v1",
];

pub fn table() -> Vec<Row> {
    let row = |line: &str| {
        let (runs, fixture, check, level, evidence) = line.split('\t').map(str::to_owned).collect_tuple().unwrap();
        let runs = runs.split(',').map(str::to_owned).collect_vec();
        assert!(runs.iter().all(|run| RUNS.contains(&run.as_str())), "no test has the run of: {line}");
        Row { runs, fixture, check, level, evidence }
    };
    fs::read_to_string(repository("tests/fixtures/findings.tsv")).unwrap().lines().skip(1).map(row).collect()
}

fn name_of(fixture: &str) -> &str {
    fixture.rsplit('/').next().unwrap()
}

/// A fixture is one package, or two in `a` and `b`. `declared.json` holds its part of the manifest.
fn plugins_of(fixture: &str) -> Vec<Value> {
    let folder = repository("tests/fixtures").join(fixture);
    let plugin = |part: &str| {
        let mut plugin: Value =
            fs::read(folder.join("declared.json")).map_or(json!({}), |it| serde_json::from_slice(&it).unwrap());
        plugin["name"] = format!("{}{}", name_of(fixture), part.replace('/', ".")).into();
        plugin["source"] = json!({ "type": "directory", "path": folder.join(plugin["source"]["path"].as_str().unwrap_or(&format!(".{part}"))) });
        plugin
    };
    if folder.join("a").exists() { vec![plugin("/a"), plugin("/b")] } else { vec![plugin("")] }
}

impl Row {
    pub fn name(&self) -> &str {
        name_of(&self.fixture)
    }

    /// The other levels are `clean`, and `listed` for a text that the inventory has.
    pub fn is_finding(&self) -> bool {
        ["fail", "warn"].contains(&self.level.as_str())
    }

    fn describes(&self, result: &CheckResult, finding: &Finding) -> bool {
        let is_of_fixture = match &result.plugin {
            Some(plugin) => plugin.split('.').next() == Some(self.name()),
            None => format!("{} ", finding.reproduce).contains(&format!(" --config {} ", self.name())),
        };
        is_of_fixture
            && result.check == self.check
            && (result.status == Status::Fail) == (self.level == "fail")
            && finding.message.to_lowercase().contains(&self.evidence.to_lowercase())
    }
}

impl Batch {
    pub fn named(name: &'static str) -> Batch {
        Batch { name, rows: table().into_iter().filter(|row| row.runs.iter().any(|run| run == name)).collect() }
    }

    /// Of the `wanted` checks, each gets the first fixture that trips it here, and is then no longer wanted.
    pub fn covering(name: &'static str, wanted: &mut BTreeSet<String>) -> Batch {
        let mut batch = Batch::named(name);
        let mut chosen = BTreeSet::new();
        for row in &batch.rows {
            if wanted.contains(&row.check) && chosen.insert(row.fixture.clone()) {
                let trips =
                    |check: &String| batch.rows.iter().any(|it| it.fixture == row.fixture && it.check == *check);
                wanted.retain(|check| !trips(check));
            }
        }
        batch.rows.retain(|row| chosen.contains(&row.fixture));
        batch
    }

    pub fn host(&self) -> &'static str {
        if self.name.ends_with("v1") { "1.19.5" } else { "2.2.5" }
    }

    pub fn tier(&self) -> &'static str {
        match self.name {
            "order" => "integration",
            "vendor-v2" | "vendor-hangs" => "model",
            _ => "all",
        }
    }

    pub fn manifest(&self) -> String {
        let fixtures = self.rows.iter().map(|row| row.fixture.as_str()).unique().collect_vec();
        let config = |fixture: &&str| json!({ "name": name_of(fixture), "plugins": plugins_of(fixture).iter().map(|it| &it["name"]).collect_vec() });
        let timeouts = match self.name {
            "v2" => json!({ "tool": 2, "orphans": 1 }),
            "verdicts-v2" => json!({ "tool": 2 }),
            "vendor-hangs" => json!({ "turn": 10 }),
            "hangs" => json!({ "setup": 10, "cleanup": 4, "turn": 8 }),
            "terminal-hangs" => json!({ "setup": 8, "cleanup": 5, "turn": 6 }),
            _ => json!({}),
        };
        let plugins = fixtures.iter().flat_map(|fixture| plugins_of(fixture)).collect_vec();
        let mut configs = fixtures.iter().filter(|it| !it.ends_with("in-no-configuration")).map(config).collect_vec();
        if configs.is_empty() {
            configs.push(json!({ "name": "baseline" }));
        }
        json!({ "version": 1, "timeouts": timeouts, "plugins": plugins, "configs": configs }).to_string()
    }

    pub fn recording(&self) -> PathBuf {
        repository(&format!("tests/fixtures/traces/{}.json.zst", self.name))
    }

    #[track_caller]
    pub fn assert_found(&self, suites: &[Suite]) {
        let results = suites.iter().flat_map(|suite| &suite.results);
        let findings = results.filter_map(|result| Some((result, result.finding.as_ref()?))).collect_vec();
        let is_found = |row: &Row| findings.iter().any(|(result, finding)| row.describes(result, finding));
        let missed = self.rows.iter().filter(|row| row.is_finding() && !is_found(row));
        let missed = missed.map(|row| format!("missed: {} {} {:?}", row.fixture, row.check, row.evidence));
        let extra =
            findings.iter().filter(|(result, finding)| !self.rows.iter().any(|row| row.describes(result, finding)));
        let extra = extra.map(|(it, finding)| {
            format!("false alarm: {:?} {} {:?}: {}", it.plugin, it.id, it.status, finding.message)
        });
        let wrong = missed.chain(extra).join("\n");
        assert!(wrong.is_empty(), "in the run {}:\n{wrong}", self.name);
    }
}
