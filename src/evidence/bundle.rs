//! A finished run's folder is its bundle: reports, evidence, logs, tarballs and their checksums.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::chain::Evidence;
use super::run_dir::UNFINISHED;
use crate::digest::{self, FileDigests};
use crate::report::{Report, html, junit, load, markdown};

pub const JSON: &str = load::FILE_NAME;
pub const MARKDOWN: &str = "test-report.md";
pub const JUNIT: &str = "junit.xml";
pub const HTML: &str = "report.html";
pub const EVIDENCE_JSON: &str = "rc-evidence.json";
pub const EVIDENCE_MARKDOWN: &str = "rc-evidence.md";
pub const CHECKSUMS: &str = "SHA256SUMS";
/// The JSON report is last, because replacing its copy is what makes a run the latest.
pub const REPORTS: [&str; 6] = [MARKDOWN, JUNIT, HTML, EVIDENCE_JSON, EVIDENCE_MARKDOWN, JSON];

#[derive(Clone, Debug)]
pub struct Published {
    /// The run's folder, as an absolute path.
    pub bundle: PathBuf,
}

/// Writes the reports and the evidence, then the checksum of every file in the folder.
pub(super) fn seal(folder: &Path, report: &Report) -> Result<()> {
    fs::write(folder.join(JSON), serde_json::to_string_pretty(report)? + "\n")?;
    fs::write(folder.join(MARKDOWN), markdown::render(report, markdown::Options::COMPLETE))?;
    fs::write(folder.join(JUNIT), junit::render(report)?)?;
    fs::write(folder.join(HTML), html::render(report))?;
    write_evidence(folder, &Evidence::of(report, folder))?;
    let lines: String = digests(folder)?.iter().map(|(path, digest)| format!("{digest}  {path}\n")).collect();
    Ok(fs::write(folder.join(CHECKSUMS), lines)?)
}

pub fn write_evidence(folder: &Path, evidence: &Evidence) -> Result<()> {
    fs::write(folder.join(EVIDENCE_JSON), serde_json::to_string_pretty(evidence)? + "\n")?;
    Ok(fs::write(folder.join(EVIDENCE_MARKDOWN), evidence.markdown())?)
}

fn digests(folder: &Path) -> Result<FileDigests> {
    let mut digests = FileDigests::new();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        let path = entry.path().strip_prefix(folder)?.to_string_lossy().into_owned();
        if entry.file_type().is_file() && path != CHECKSUMS && path != UNFINISHED {
            digests.insert(path, digest::of_file(entry.path())?);
        }
    }
    Ok(digests)
}

/// How the folder differs from its checksums, one sentence for each file.
pub fn damage(folder: &Path) -> Result<Vec<String>> {
    let sums = folder.join(CHECKSUMS);
    let sums = fs::read_to_string(&sums).with_context(|| format!("cannot read {}", sums.display()))?;
    let recorded: FileDigests =
        sums.lines().filter_map(|it| it.split_once("  ")).map(|(sum, path)| (path.into(), sum.into())).collect();
    let actual = digests(folder)?;
    let changed = recorded.iter().filter_map(|(path, digest)| match actual.get(path) {
        None => Some(format!("{path} is missing from the bundle")),
        Some(found) => (found != digest).then(|| format!("{path} was changed after the run")),
    });
    let unlisted = REPORTS.iter().filter(|it| !recorded.contains_key(**it));
    Ok(changed.chain(unlisted.map(|name| format!("{CHECKSUMS} does not list {name}"))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::samples::{green, publish};
    use crate::report::samples::TARBALL;

    #[test]
    #[cfg(target_os = "linux")]
    fn sha256sum_accepts_the_checksums_of_every_file() {
        let folder = tempfile::tempdir().unwrap();
        let bundle = publish(folder.path(), green()).bundle;
        let checked = duct::cmd!("sha256sum", "--strict", "-c", CHECKSUMS).dir(&bundle).read().unwrap();
        let files = walkdir::WalkDir::new(&bundle).into_iter().flatten().filter(|it| it.file_type().is_file());
        assert_eq!(checked.lines().count(), files.count() - 1);
        assert!(checked.contains(TARBALL) && checked.contains("logs/notes.log"));
    }

    #[test]
    fn names_changed_and_missing_files() {
        let folder = tempfile::tempdir().unwrap();
        let bundle = publish(folder.path(), green()).bundle;
        assert_eq!(damage(&bundle).unwrap(), [""; 0]);
        fs::write(bundle.join(JUNIT), "").unwrap();
        fs::remove_file(bundle.join("logs/notes.log")).unwrap();
        let expected = ["junit.xml was changed after the run", "logs/notes.log is missing from the bundle"];
        assert_eq!(damage(&bundle).unwrap(), expected);
    }
}
