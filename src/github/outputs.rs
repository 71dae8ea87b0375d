//! The step's outputs, in the form of the `GITHUB_OUTPUT` file.

use serde::Serialize;

use crate::evidence::{Published, bundle};
use crate::report::{Report, Verdict, reach};

#[derive(Serialize)]
struct Tarball<'a> {
    plugin: &'a str,
    path: String,
    sha256: &'a str,
}

pub fn render(report: &Report, published: &Published) -> String {
    let path = |name: &str| published.bundle.join(name).display().to_string();
    let plugins = &report.facts.environment.plugins;
    let tarballs: Vec<_> = (plugins.iter())
        .filter_map(|(plugin, info)| Some((plugin, info.artifact.packed.as_ref()?)))
        .map(|(plugin, packed)| Tarball { plugin, path: path(&packed.tarball), sha256: &packed.sha256 })
        .collect();
    // With several plugins, naming one as "the" tarball would invite publishing the wrong one.
    let only = tarballs.first().filter(|_| plugins.len() == 1);
    let result = match report.verdict {
        Verdict::Pass => "pass",
        Verdict::Fail => "fail",
        Verdict::Error => "error",
    };
    let counts = report.summary.counts;
    let coverage = reach::all_functions(&report.facts).percent();
    let has_tracefile = published.bundle.join(bundle::LCOV).is_file();
    let outputs = [
        ("result", result.to_owned()),
        ("passed", counts.pass.to_string()),
        ("failed", counts.fail.to_string()),
        ("skipped", counts.skipped.to_string()),
        ("warnings", report.summary.warnings.to_string()),
        ("changes", report.facts.changes.len().to_string()),
        ("coverage", coverage.map(|percent| percent.to_string()).unwrap_or_default()),
        ("lcov", if has_tracefile { path(bundle::LCOV) } else { String::new() }),
        ("report", path(bundle::JSON)),
        ("junit", path(bundle::JUNIT)),
        ("html", path(bundle::HTML)),
        ("bundle", published.bundle.display().to_string()),
        ("tarball", only.map(|it| it.path.clone()).unwrap_or_default()),
        ("tarball-sha256", only.map(|it| it.sha256.to_owned()).unwrap_or_default()),
        ("tarballs", serde_json::to_string(&tarballs).expect("plain data serialises")),
    ];
    outputs.iter().map(|(name, value)| entry(name, value)).collect()
}

fn entry(name: &str, value: &str) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}\n");
    }
    let delimiter = uuid::Uuid::new_v4();
    format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::evidence::samples::{green, publish};
    use crate::report::samples::{self, hostile_text, seeded};

    #[test]
    fn the_tarball_is_named_only_for_a_single_plugin() {
        let published = Published { bundle: "/out".into() };
        let mut report = samples::report(vec![samples::failed("a", "x")]);
        let outputs = render(&report, &published);
        assert!(outputs.starts_with("result=fail\npassed=0\nfailed=1\n"));
        assert!(outputs.contains("\ntarball=/out/tarballs/notes/notes-1.0.0.tgz\n"));
        report.facts.environment.plugins.insert("unpacked".into(), Default::default());
        assert!(render(&report, &published).contains("\ntarball=\ntarball-sha256=\ntarballs=[{\"plugin\":\"notes\""));
    }

    #[test]
    fn coverage_is_empty_unless_it_was_measured() {
        let outputs = |coverage| {
            let (folder, facts) = (tempfile::tempdir().unwrap(), crate::report::Facts { coverage, ..green() });
            render(&Report::new(facts.clone()), &publish(folder.path(), facts))
        };
        assert!(outputs(Vec::new()).contains("\ncoverage=\nlcov=\n"));
        let measured = outputs(vec![samples::coverage(&["save"])]);
        assert!(measured.contains("\ncoverage=33\nlcov=/") && measured.contains("/lcov.info\n"), "{measured}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_cannot_set_another_output(value in hostile_text()) {
            let entry = entry("name", &value);
            let (first, rest) = entry.split_once('\n').unwrap();
            let read = match first.strip_prefix("name<<") {
                Some(delimiter) => rest.split_once(&format!("\n{delimiter}\n")).unwrap(),
                None => (first.strip_prefix("name=").unwrap(), rest),
            };
            prop_assert_eq!(read, (value.as_str(), ""));
        }
    }
}
