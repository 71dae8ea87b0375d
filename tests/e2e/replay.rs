//! The judge and the checks against traces that a real host gave, with no sandbox. `LAB_RECORD=1 cargo test --test
//! e2e findings:: -- --include-ignored --skip docker` records them again.

use std::collections::BTreeMap;
use std::fs::{self, File};

use std::path::Path;

use flate2::Compression;

use flate2::write::GzEncoder;
use itertools::Itertools;
use lab_ci::build::Built;
use lab_ci::build::packaging::Packaging;
use lab_ci::checks::registry;
use lab_ci::host::HostVersion;
use lab_ci::judge::results::{FindingSource, Policy};
use lab_ci::judge::{Finished, Judge};
use lab_ci::manifest::{Manifest, Plugin, Source};
use lab_ci::package_json::PackageJson;
use lab_ci::plan::Planner;
use lab_ci::plan::selection::{Filters, Selection};
use lab_ci::programs::trial::Trial;
use lab_ci::protocol::event::{ErrorKind, Event, HostError};
use lab_ci::report::Suite;
use lab_ci::stage::tarball::Tarball;
use lab_ci::trace::Story;
use lab_ci::trace::motive::{Motive, Stage, StepKind};

use crate::fixtures::{Batch, RUNS};
use crate::lab::Lab;

/// These runs have no saved traces, so only their tests in the real host judge them.
const NOT_SAVED: [&str; 7] =
    ["search-v2", "search-v1", "verdicts-v2", "verdicts-v1", "use-v1", "terminal-hangs", "vendor-hangs"];

/// By [`name_of`].
type Recording = BTreeMap<String, Story>;

/// Unlike a trial's key, it stays the same when trials gain a field.
fn name_of(label: &str, trial: &Trial) -> String {
    format!("{label} {:?}", trial.visits.iter().map(|visit| &visit.steps).collect_vec())
}

/// Adds the traces that a run with `-vv` left in its logs.
pub fn record(batch: &Batch, lab: &Lab) {
    if NOT_SAVED.contains(&batch.name) {
        return;
    }
    let mut recording = if batch.recording().exists() { recording_of(batch) } else { Recording::new() };
    let is_whole = batch.rows.len() == Batch::named(batch.name).rows.len();
    for entry in walkdir::WalkDir::new(lab.path("reports/runs")).into_iter().flatten() {
        if entry.path().to_string_lossy().ends_with(".trace.json") {
            let (label, trial, seen): (String, Trial, Story) =
                serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
            let name = name_of(&label, &trial);
            // The control of one fixture did not look for the markers that the others declare.
            if is_whole || !label.starts_with("control") || !recording.contains_key(&name) {
                recording.insert(name, Story { log: String::new(), ..seen });
            }
        }
    }
    // Most of a trace is in every other, so the window must hold many.
    let mut file = zstd::Encoder::new(File::create(batch.recording()).unwrap(), 9).unwrap();
    file.long_distance_matching(true).and_then(|()| file.window_log(27)).unwrap();
    std::io::copy(&mut serde_json::to_vec(&recording).unwrap().as_slice(), &mut file).unwrap();
    file.finish().unwrap();
}

fn recording_of(batch: &Batch) -> Recording {
    let json = zstd::decode_all(File::open(batch.recording()).unwrap()).unwrap();
    serde_json::from_slice(&json).expect("traces have changed; record them again")
}

/// A further try that was not recorded goes as the first did.
fn recorded<'r>(recording: &'r Recording, label: &str, trial: &Trial) -> Option<&'r Story> {
    let first_try = label.split(", try ").next().unwrap();
    [label, first_try].into_iter().find_map(|label| recording.get(&name_of(label, trial)))
}

/// The plugin's folder as it is, in place of a build.
fn packed(plugin: &Plugin, path: &Path) -> Built {
    let Source::Folder(folder) = &plugin.source else { panic!("a fixture is a folder") };
    let mut archive = tar::Builder::new(GzEncoder::new(File::create(path).unwrap(), Compression::none()));
    archive.append_dir_all("package", folder).unwrap();
    archive.into_inner().unwrap().finish().unwrap();
    let mut packaging = Packaging::new(plugin, PackageJson::in_folder(folder).unwrap());
    packaging.accept(Tarball::read(path).unwrap());
    let (source_digest, staged_digest, log) = Default::default();
    Built { packaging, provenance: Default::default(), source_digest, staged_digest, dependencies: None, log }
}

/// Gives the report's suites, and the labels of the trials that the judge asked for.
fn replay(batch: &Batch, recording: &Recording) -> (Vec<Suite>, Vec<String>) {
    let lab = Lab::cold("native");
    lab.write("lab.config.json", batch.manifest());
    let manifest = Manifest::load(&lab.path("lab.config.json"), &|id| registry::find(id).is_some()).unwrap();
    let build = |plugin: &Plugin| (plugin.name().to_owned(), packed(plugin, &lab.path(plugin.name())));
    let built: BTreeMap<String, Built> = manifest.plugins.iter().map(build).collect();
    let filters = Filters { tier: clap::ValueEnum::from_str(batch.tier(), false).unwrap(), ..Filters::default() };
    let selection = Selection::new(&manifest, &filters).unwrap();
    let planner = Planner {
        manifest: &manifest,
        built: &built,
        support: &BTreeMap::new(),
        forms: &BTreeMap::new(),
        is_old: false,
    };
    let work = [(HostVersion::exact(batch.host()).unwrap(), selection.units.clone())];

    let (mut judge, mut asked) = (Judge::new(&planner, &selection, false, None), Vec::new());
    loop {
        let wanted = judge.standing(&work).wanted.into_values().collect_vec();
        if wanted.is_empty() {
            break;
        }
        // A trial that is only likely to be needed may not have run.
        let known = wanted.iter().filter_map(|it| Some((it, recorded(recording, &it.label, &it.trial)?))).collect_vec();
        let first = name_of(&wanted[0].label, &wanted[0].trial);
        assert!(!known.is_empty(), "{}: the judge asks for `{first}`; record the traces again", batch.name);
        for (planned, seen) in known {
            asked.push(planned.label.clone());
            judge.accept(Finished {
                planned: planned.clone(),
                seen: seen.clone().into(),
                start_ms: 0,
                duration_ms: 0,
                log: String::new(),
            });
        }
    }
    let mut rows = judge.verdicts(&work, &|_| Vec::new()).rows;
    rows.retain(|row| row.host.is_some());
    let policy = Policy {
        manifest: &manifest,
        built: &built,
        hosts: &[],
        strict: false,
        is_whole: false,
        command: "lab-ci run",
        against: None,
        started_at: Default::default(),
        earlier: None,
        locate: &|_, _, _| FindingSource::default(),
    };
    (policy.apply(rows).0, asked)
}

/// Without the fixtures whose verdict rests on a build.
fn unbuilt(name: &'static str) -> Batch {
    let mut batch = Batch::named(name);
    let is_of_packaging = |check: &str| registry::of_packages().any(|listed| listed.about.id == check);
    let built =
        batch.rows.iter().filter(|row| is_of_packaging(&row.check)).map(|row| row.fixture.clone()).collect_vec();
    let has_build = |fixture: &str| {
        let package = PackageJson::in_folder(&crate::lab::repository("tests/fixtures").join(fixture));
        package.is_ok_and(|package| !package.scripts.is_empty())
    };
    batch.rows.retain(|row| !built.contains(&row.fixture) && !has_build(&row.fixture));
    batch
}

#[test]
fn saved_traces_give_the_findings_of_the_table() {
    for name in RUNS.into_iter().filter(|name| !NOT_SAVED.contains(name)) {
        let batch = unbuilt(name);
        batch.assert_found(&replay(&batch, &recording_of(&batch)).0);
    }
}

#[test]
fn a_plugin_that_does_not_load_costs_no_further_trials() {
    let mut batch = Batch::named("v2");
    batch.rows.retain(|row| row.name() == "files-omit-a-module");
    let (_, asked) = replay(&batch, &recording_of(&batch));
    assert!(asked.len() == 3 && asked.iter().all(|label| !label.contains("untuned")), "{asked:?}");
}

/// The untouched tarball of `tool-crashes` does not crash, except in the try with this number.
fn crashing_only_in_try(number: usize) -> (Batch, Recording) {
    let mut batch = Batch::named("v2");
    batch.rows.retain(|row| row.name() == "tool-crashes");
    let mut recording = recording_of(&batch);
    let untouched = recording.keys().filter(|name| name.starts_with("tool-crashes, untuned")).cloned().collect_vec();
    for name in untouched {
        recording.insert(name.replacen(" [", &format!(", try {number} ["), 1), recording[&name].clone());
        let of_own_tools = recording
            .get_mut(&name)
            .unwrap()
            .taken
            .iter_mut()
            .filter(|taken| taken.motive == Motive::Step(StepKind::OwnTools));
        for event in of_own_tools.flat_map(|taken| &mut taken.during) {
            if let Event::CallEnded { attempt, .. } = event {
                *attempt = Default::default();
            }
        }
    }
    (batch, recording)
}

#[test]
fn what_only_the_probed_copy_shows_is_no_finding() {
    let (mut batch, recording) = crashing_only_in_try(100);
    batch.rows[0].level = "clean".to_owned();
    batch.assert_found(&replay(&batch, &recording).0);
}

#[test]
fn what_the_tarball_does_in_one_try_of_several_is_intermittent() {
    let (mut batch, recording) = crashing_only_in_try(5);
    batch.rows[0].evidence = "intermittent, in 1 of 5 tries".to_owned();
    batch.assert_found(&replay(&batch, &recording).0);
}

#[test]
fn a_turn_that_the_lab_ends_by_closing_its_project_is_no_finding() {
    let batch = unbuilt("v1");
    let mut recording = recording_of(&batch);
    // Worded unlike the record of the control's own aborted turn, which would excuse it.
    for (_, seen) in recording.iter_mut().filter(|(name, _)| name.starts_with("healthy-both-hosts")) {
        let (message, cause, subject) = ("process".to_owned(), "The operation was aborted".to_owned(), String::new());
        let closing = seen.taken.iter_mut().find(|taken| taken.stage == Stage::Cleanup);
        if let Some(taken) = closing {
            taken.during.push(Event::Error(HostError { kind: ErrorKind::Error, message, cause, subject }));
        }
    }
    batch.assert_found(&replay(&batch, &recording).0);
}
