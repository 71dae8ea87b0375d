//! Whether a tarball may be released: the latest run must prove that exactly these bytes passed everything.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::chain::Evidence;
use super::checkout::{self, Standing};
use super::{OutDir, bundle};
use crate::checks::authored::SCENARIO;
use crate::digest;
use crate::report::reach::Reach;
use crate::report::{Facts, PluginInfo, Report, SkipKind, Status, Verdict, wording};

/// What the caller demands beyond a green, complete and unaltered run.
#[derive(Debug, Default)]
pub struct Requirements {
    pub clean: bool,
    pub tag: bool,
    pub hosts: Vec<String>,
    /// The least percentage of the plugin's functions that must have run.
    pub min_coverage: Option<f64>,
    /// Where the release is made. If that is in the plugin's checkout, it must be at the tested commit.
    pub folder: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Decision {
    /// The gate is open when there are none.
    pub refusals: Vec<String>,
    /// What was tested, and what its green verdict leaves out.
    pub notes: Vec<String>,
}

/// Whatever cannot be read is a refusal too.
pub fn decide(out: &Path, tarball: &Path, required: &Requirements) -> Decision {
    examine(out, tarball, required)
        .unwrap_or_else(|error| Decision { refusals: vec![format!("{error:#}")], notes: Vec::new() })
}

fn examine(out: &Path, tarball: &Path, required: &Requirements) -> Result<Decision> {
    let out = OutDir::existing(out)?;
    let (run, report) = out.latest()?;
    let facts = &report.facts;
    let sha256 = digest::of_file(tarball).with_context(|| format!("cannot read {}", tarball.display()))?;
    let evidence = Evidence::of(&report, &run);

    let mut refusals = alterations(out.path(), &run, &report)?;
    refusals.extend(redness(facts));
    refusals.extend(omissions(facts));
    refusals.extend(scenarios_never_run(facts));
    refusals.extend(evidence.problems().iter().map(|it| format!("the evidence is inconsistent: {it}")));
    refusals.extend(missing_hosts(facts, &required.hosts));

    let mut notes = Vec::new();
    let is_tested = |plugin: &&PluginInfo| plugin.artifact.packed.as_ref().is_some_and(|it| it.sha256 == sha256);
    match facts.environment.plugins.values().find(is_tested) {
        Some(plugin) if plugin.is_local() => refusals.push(format!(
            "{} is a plugin file, not a package: the lab made this tarball only to test it",
            plugin.name
        )),
        Some(plugin) => {
            let (name, version, run) = (&plugin.package_name, &plugin.version, &facts.environment.run_id);
            notes.push(format!("run {run} tested this tarball: {name}@{version}, SHA-256 {sha256}"));
            refusals.extend(unproven_hosts(facts, plugin));
            refusals.extend(provenance(plugin, required));
            refusals.extend(
                plugin
                    .unused_manifest
                    .iter()
                    .map(|file| format!("{} was tested without its manifest {file}; run that manifest", plugin.name)),
            );
            match required.folder.as_ref().map(|folder| checkout::standing(folder, plugin)) {
                Some(Standing::AtOtherCommit { tested, head }) => {
                    refusals.push(format!("the run tested commit {tested}, and this checkout is at {head}; run again"))
                }
                Some(Standing::AtTestedCommit { has_edits: true }) => {
                    notes.push("this checkout has uncommitted changes, which the tarball may not hold".to_owned())
                }
                Some(Standing::Unrelated) => notes.push("the tested commit was compared with no checkout".to_owned()),
                Some(Standing::AtTestedCommit { has_edits: false }) | None => {}
            }
            let reach = Reach::of(facts, &plugin.name);
            notes.extend([Some(reach.figures()), reach.never_ran_line(), reach.unprobed_line()].into_iter().flatten());
            refusals.extend(required.min_coverage.and_then(|minimum| too_little_coverage(&reach, minimum)));
        }
        None => {
            refusals.push(format!("{} (SHA-256 {sha256}) is not a tarball that this run tested", tarball.display()))
        }
    }
    notes.extend(allowances(&report));
    Ok(Decision { refusals, notes })
}

fn alterations(out: &Path, run: &Path, report: &Report) -> Result<Vec<String>> {
    let mut found = bundle::damage(run)?;
    let differs = |name: &&&str| fs::read(out.join(name)).ok() != fs::read(run.join(name)).ok();
    found.extend(bundle::REPORTS.iter().filter(differs).map(|name| format!("{name} differs from the run's own copy")));
    if Report::new(report.facts.clone()) != *report {
        found.push("the report's verdict or summary does not follow from its results".to_owned());
    }
    let recorded = fs::read(run.join(bundle::EVIDENCE_JSON)).ok().and_then(|it| serde_json::from_slice(&it).ok());
    if recorded != Some(Evidence::of(report, run)) {
        found.push(format!("{} does not follow from the report and the tarballs", bundle::EVIDENCE_JSON));
    }
    Ok(found)
}

fn redness(facts: &Facts) -> Option<String> {
    let failed = facts.results().filter(|(_, it)| it.status == Status::Fail).map(|(_, it)| &it.id);
    match facts.verdict() {
        Verdict::Pass => None,
        Verdict::Fail => Some(format!("the run failed: {}", failed.unique().join(", "))),
        Verdict::Error if facts.lab_errors.is_empty() => Some("the run tested nothing".to_owned()),
        Verdict::Error => Some(format!("the lab could not finish the run: {}", facts.lab_errors.join("; "))),
    }
}

fn omissions(facts: &Facts) -> Vec<String> {
    let requested = &facts.environment.requested;
    let mut found = Vec::new();
    if !requested.is_full_tier() {
        found.push(format!("the run was at the {} tier, not the full one", requested.tier));
    }
    if !requested.all {
        found.push("the run did not cover every configuration".to_owned());
    }
    found.extend(requested.suite.iter().map(|suite| format!("the run covered only the suite {suite}")));
    found.extend(
        requested
            .shard
            .map(|it| format!("this is shard {} of {}: gate what `lab-ci merge` writes", it.index, it.count)),
    );
    found.extend(requested.omitted_hosts.iter().map(|host| format!("the run left out the manifest's OpenCode {host}")));
    if facts.environment.hosts.iter().all(|it| it.advisory) {
        found.push("the run had no host that could fail it: each one is advisory".to_owned());
    }
    let skipped = facts.results().filter(|(_, it)| it.skip_kind == Some(SkipKind::Lab));
    let reasons =
        skipped.map(|(_, it)| format!("the lab had to skip {}: {}", it.id, it.notes.as_deref().unwrap_or("")));
    found.extend(reasons.unique());
    found
}

fn scenarios_never_run(facts: &Facts) -> Vec<String> {
    let results = facts.results().map(|(_, result)| result).filter(|result| result.check == SCENARIO.id);
    let results = results.collect_vec();
    let has_run = |id: &String| {
        let skips = results.iter().filter(|result| result.id == *id).map(|result| result.skip_kind);
        skips.into_iter().any(|skip| matches!(skip, None | Some(SkipKind::Ignored)))
    };
    let never_run = results.iter().map(|result| &result.id).unique().filter(|id| !has_run(id));
    never_run.map(|id| format!("{id} ran on no host")).collect()
}

fn missing_hosts(facts: &Facts, required: &[String]) -> Vec<String> {
    let is_binding = |version: &str| facts.environment.hosts.iter().any(|it| it.version == version && !it.advisory);
    (required.iter().filter(|it| !is_binding(it)))
        .map(|version| format!("OpenCode {version} is required, and the run did not test it or held it advisory"))
        .collect()
}

/// A plugin that no configuration lists is packed, and the run is green, though no host ever loaded it.
fn unproven_hosts(facts: &Facts, plugin: &PluginInfo) -> Vec<String> {
    let passed_on = |host: &str| {
        facts.results().any(|(_, it)| {
            it.status == Status::Pass && it.host.as_deref() == Some(host) && it.plugin.as_ref() == Some(&plugin.name)
        })
    };
    (facts.environment.hosts.iter().filter(|it| !it.advisory && !passed_on(&it.version)))
        .map(|host| format!("no check of {} passed on OpenCode {}", plugin.name, host.version))
        .collect()
}

fn too_little_coverage(reach: &Reach, minimum: f64) -> Option<String> {
    let functions = reach.functions();
    let shortfall = if functions.total == 0 {
        "the run measured none".to_owned()
    } else if !functions.reaches(minimum) {
        format!("{} ran", wording::share(functions))
    } else if !reach.unprobed().is_empty() {
        // The file that is left out may be nearly all of the plugin.
        format!("the figure leaves out {}", wording::counted(reach.unprobed().len(), "unprobed file"))
    } else {
        return None;
    };
    Some(format!("{minimum}% of the functions of {} must have run, and {shortfall}", reach.plugin))
}

fn provenance(plugin: &PluginInfo, required: &Requirements) -> Vec<String> {
    let PluginInfo { name, package_name, version, .. } = plugin;
    let mut found = Vec::new();
    match plugin.dirty {
        Some(true) if required.clean => found.push(format!(
            "{name} had uncommitted changes or untracked files when it was tested; commit them and run again"
        )),
        None if required.clean => {
            found.push(format!("{name} did not come from a git checkout, so it is not known to be clean"))
        }
        _ => {}
    }
    if required.clean && !plugin.stale_files.is_empty() {
        found.push(format!(
            "{name} packs files that git ignores and the run's build did not write, so its commit does not account for them: {}",
            plugin.stale_files.iter().take(10).join(", ")
        ));
    }
    let tags = [format!("v{version}"), version.clone(), format!("{package_name}@{version}")];
    if required.tag && !tags.iter().any(|tag| plugin.tags.contains(tag)) {
        found.push(format!(
            "at the time of the run the commit had none of the tags {}; tag it, then run again",
            tags.join(", ")
        ));
    }
    found
}

fn allowances(report: &Report) -> Vec<String> {
    let facts = &report.facts;
    let hosts = facts.environment.hosts.iter().map(|host| {
        let findings = facts.results().filter(|(_, it)| it.host.as_ref() == Some(&host.version));
        let excused = findings.filter(|(_, it)| it.finding.as_ref().is_some_and(|it| it.advisory)).count();
        match host.advisory {
            true => {
                format!("advisory host OpenCode {}: {} not counted", host.version, wording::counted(excused, "failure"))
            }
            false => format!("host OpenCode {}", host.version),
        }
    });
    let ignores = facts.ignores.iter().map(|it| {
        let plugin = it.plugin.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        format!("ignored {}{plugin} ({}): {}", it.check, wording::counted(it.matched, "finding"), it.reason)
    });
    let warnings = report.warnings.iter().map(|it| format!("warning {}", it.result.id)).unique();
    hosts.chain(ignores).chain(warnings).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::samples::{green, publish};
    use crate::report::samples::{self, TARBALL, TARBALL_BYTES};
    use crate::report::{Coverage, HostInfo, IgnoreRecord, Shard, Unprobed};

    struct Run {
        out: tempfile::TempDir,
        bundle: PathBuf,
    }

    impl Run {
        fn of(edit: impl FnOnce(&mut Facts)) -> Run {
            let (out, mut facts) = (tempfile::tempdir().unwrap(), green());
            edit(&mut facts);
            fs::write(out.path().join("release.tgz"), TARBALL_BYTES).unwrap();
            Run { bundle: publish(out.path(), facts).bundle, out }
        }

        fn decide(&self, required: &Requirements) -> Decision {
            decide(self.out.path(), &self.out.path().join("release.tgz"), required)
        }

        fn refusals(&self) -> String {
            self.decide(&Requirements::default()).refusals.join("\n")
        }
    }

    fn plugin(facts: &mut Facts) -> &mut PluginInfo {
        facts.environment.plugins.get_mut("notes").unwrap()
    }

    type Edit = fn(&mut Facts);

    #[test]
    fn opens_for_a_green_run_and_for_its_bundle_alone() {
        let run = Run::of(|_| {});
        let required = Requirements { clean: true, tag: true, hosts: vec!["2.2.5".into()], ..Default::default() };
        assert_eq!(run.decide(&required).refusals, [""; 0]);
        assert_eq!(decide(&run.bundle, &run.bundle.join(TARBALL), &required).refusals, [""; 0]);
    }

    #[test]
    fn refuses_a_run_that_proves_too_little() {
        let cases: [(Edit, &str); 14] = [
            (|it| it.suites[0].results.push(samples::failed("runtime.x", "")), "the run failed: runtime.x"),
            (|it| it.lab_errors.push("no engine".into()), "no engine"),
            (|it| it.suites.clear(), "tested nothing"),
            (|it| it.environment.requested.tier = "smoke".into(), "smoke tier"),
            (|it| it.environment.requested.all = false, "every configuration"),
            (|it| it.environment.requested.suite = Some("runtime".into()), "only the suite"),
            (|it| it.environment.requested.shard = Some(Shard { index: 1, count: 2 }), "shard 1 of 2"),
            (|it| it.environment.requested.omitted_hosts.push("1.19.5".into()), "left out"),
            (|it| it.environment.hosts[0].advisory = true, "each one is advisory"),
            (|it| it.suites[0].results.push(samples::skipped("runtime.x", SkipKind::Lab)), "had to skip runtime.x"),
            (|it| it.environment.hosts.push(samples::host("2.1.2")), "no check of notes passed on OpenCode 2.1.2"),
            (|it| plugin(it).artifact.installed = None, "inconsistent"),
            (|facts| plugin(facts).unused_manifest = Some("lab.config.yaml".into()), "without its manifest"),
            (|it| plugin(it).source_type = "local".into(), "not a package"),
        ];
        for (edit, expected) in cases {
            let refusals = Run::of(edit).refusals();
            assert!(refusals.contains(expected), "expected {expected:?} in {refusals:?}");
        }
    }

    #[test]
    fn requirements_apply_only_when_asked_for() {
        let required = Requirements { clean: true, tag: true, hosts: vec!["2.2.5".into()], ..Default::default() };
        let advisory: Edit = |it| {
            it.environment.hosts = vec![HostInfo { advisory: true, ..samples::host("2.2.5") }, samples::host("2.1.2")];
            it.suites[0].results[0].host = Some("2.1.2".into());
        };
        let cases: [(Edit, &str); 5] = [
            (|it| plugin(it).dirty = Some(true), "uncommitted"),
            (|it| plugin(it).stale_files = vec!["lib/index.js".into()], "lib/index.js"),
            (|it| plugin(it).dirty = None, "not known to be clean"),
            (|it| plugin(it).tags = vec!["v1.0.1".into()], "none of the tags"),
            (advisory, "2.2.5 is required"),
        ];
        for (edit, expected) in cases {
            let run = Run::of(edit);
            assert_eq!(run.refusals(), "");
            assert!(run.decide(&required).refusals.concat().contains(expected), "{expected}");
        }
    }

    #[test]
    fn a_minimum_needs_a_whole_measure_of_this_plugin() {
        let cases: [(Edit, f64, &str); 6] = [
            (|_| {}, 66.6, ""),
            (|_| {}, 67.0, "66% (2 of 3) ran"),
            (|it| it.coverage.clear(), 0.0, "the run measured none"),
            (|it| it.coverage[0] = Coverage::new("notes".into(), Vec::new(), Vec::new()), 0.0, "the run measured none"),
            (|it| it.coverage[0].plugin = "another".into(), 1.0, "the run measured none"),
            (
                |it| it.coverage[0].unprobed.push(Unprobed { file: "a.js".into(), reason: String::new() }),
                1.0,
                "the figure leaves out 1 unprobed file",
            ),
        ];
        for (edit, minimum, expected) in cases {
            let run = Run::of(|facts| {
                facts.coverage.push(samples::coverage(&["save", "load"]));
                edit(facts);
            });
            assert_eq!(run.refusals(), "");
            let refusal =
                run.decide(&Requirements { min_coverage: Some(minimum), ..Default::default() }).refusals.concat();
            assert_eq!(refusal.rsplit("must have run, and ").next(), Some(expected));
        }
    }

    #[test]
    fn an_edited_verdict_is_caught_even_with_fresh_checksums() {
        let run = Run::of(|it| it.suites[0].results.push(samples::failed("runtime.x", "")));
        let mut report = Report::load(&run.bundle).unwrap();
        report.verdict = Verdict::Pass;
        bundle::seal(&run.bundle, &report).unwrap();
        let refusals = decide(&run.bundle, &run.bundle.join(TARBALL), &Requirements::default()).refusals;
        assert_eq!(
            refusals,
            ["the report's verdict or summary does not follow from its results", "the run failed: runtime.x"]
        );
    }

    #[test]
    fn any_changed_file_is_refused() {
        let names = bundle::REPORTS.into_iter().map(|name| (true, name));
        let in_bundle = bundle::REPORTS.into_iter().chain([TARBALL, "logs/notes.log"]).map(|name| (false, name));
        for (is_copy, name) in names.chain([(true, "release.tgz")]).chain(in_bundle) {
            let run = Run::of(|_| {});
            let file = if is_copy { run.out.path() } else { &run.bundle }.join(name);
            fs::write(&file, [fs::read(&file).unwrap(), b" ".to_vec()].concat()).unwrap();
            assert!(run.refusals().contains(name), "{}: {}", file.display(), run.refusals());
        }
    }

    #[test]
    fn prints_ignores_and_advisory_hosts() {
        let run = Run::of(|it| {
            it.environment.hosts.push(HostInfo { advisory: true, ..samples::host("2.3.0") });
            it.ignores.push(IgnoreRecord {
                check: "runtime.x".into(),
                plugin: None,
                reason: "known".into(),
                matched: 1,
            });
        });
        let Decision { refusals, notes } = run.decide(&Requirements::default());
        assert_eq!(refusals, [""; 0]);
        assert_eq!(
            notes[3..],
            ["advisory host OpenCode 2.3.0: 0 failures not counted", "ignored runtime.x (1 finding): known"]
        );
    }
}
