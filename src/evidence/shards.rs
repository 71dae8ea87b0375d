//! Gathers the bundles of a run's shards into one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{OutDir, Published, bundle};
use crate::report::{Facts, Report, merge};

/// Each of `folders` is a shard's output folder or bundle, or holds those. One that cannot be used is a lab error
/// in the merged report, so that the summary and the comment say so.
pub fn join(folders: &[PathBuf], out: &OutDir) -> Result<(Report, Published)> {
    let run = out.begin_run()?;
    let (mut shards, mut unusable) = (Vec::new(), Vec::new());
    for folder in folders.iter().flat_map(|it| shard_folders(it)) {
        if folder.canonicalize().is_ok_and(|it| it == out.path()) {
            crate::bad_input!("{} is both a shard and the output: choose another --out", folder.display());
        }
        match read(&folder) {
            Ok((bundle, facts)) => shards.push(import(&bundle, facts, run.path())?),
            Err(error) => unusable.push(format!("cannot use the shard in {}: {error:#}", folder.display())),
        }
    }
    let mut facts = merge::merge(shards);
    facts.lab_errors.extend(unusable);
    facts.environment.run_id = run.id().to_owned();
    let report = Report::new(facts);
    let published = out.publish(run, &report)?;
    Ok((report, published))
}

fn shard_folders(folder: &Path) -> Vec<PathBuf> {
    let has_report = |folder: &Path| folder.join(bundle::JSON).is_file();
    let children = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let shards = children.filter(|it| has_report(it)).sorted().collect_vec();
    if has_report(folder) || shards.is_empty() { vec![folder.to_owned()] } else { shards }
}

/// Merging writes new checksums, so damage has to be caught here.
fn read(folder: &Path) -> Result<(PathBuf, Facts)> {
    let (bundle, _) = OutDir::existing(folder)?.latest()?;
    let damage = bundle::damage(&bundle)?;
    ensure!(damage.is_empty(), "{}", damage.join("; "));
    let facts = Report::load(&bundle)?.facts;
    Ok((bundle, facts))
}

/// Copies a shard's files into `run`, its logs under a folder of their own, and points its facts at them.
fn import(bundle: &Path, mut facts: Facts, run: &Path) -> Result<Facts> {
    let logs = format!("logs/shard-{}/", merge::index(&facts));
    copy_files(&bundle.join("logs"), &run.join(&logs))?;
    copy_files(&bundle.join("tarballs"), &run.join("tarballs"))?;
    let findings = facts.suites.iter_mut().flat_map(|it| &mut it.results).filter_map(|it| it.finding.as_mut());
    for path in findings.filter_map(|it| it.log.as_mut()).chain(facts.trials.iter_mut().map(|it| &mut it.log)) {
        *path = path.replacen("logs/", &logs, 1);
    }
    Ok(facts)
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        let context = || format!("cannot copy {}", entry.path().display());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).with_context(context)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), target).with_context(context)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::gate;
    use crate::evidence::samples::publish;
    use crate::report::samples::{self, TARBALL};
    use crate::report::{Shard, Verdict};

    fn two_shards(folder: &Path) -> [Published; 2] {
        [1, 2].map(|index| {
            let mut facts = samples::facts(vec![samples::warned(&format!("runtime.{index}"), "")]);
            facts.environment.requested.shard = Some(Shard { index, count: 2 });
            publish(&folder.join(format!("shards/{index}")), facts)
        })
    }

    fn joined(folder: &Path) -> (Report, Published) {
        join(&[folder.join("shards")], &OutDir::open(&folder.join("merged")).unwrap()).unwrap()
    }

    #[test]
    fn the_merged_bundle_has_every_log_and_passes_the_gate() {
        let folder = tempfile::tempdir().unwrap();
        let shards = two_shards(folder.path());
        let (report, Published { bundle }) = joined(folder.path());
        for ((_, result), shard) in report.facts.results().zip_eq(&shards) {
            let log = bundle.join(result.finding.as_ref().unwrap().log.as_ref().unwrap());
            assert_eq!(fs::read(log).unwrap(), fs::read(shard.bundle.join("logs/notes.log")).unwrap());
        }
        assert_eq!(gate::decide(&bundle, &bundle.join(TARBALL), &Default::default()).refusals, [""; 0]);
    }

    #[test]
    fn a_damaged_shard_is_not_sealed_again_as_sound() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(two_shards(folder.path())[1].bundle.join(TARBALL), "other").unwrap();
        let (report, _) = joined(folder.path());
        assert_eq!(report.verdict, Verdict::Error);
        assert!(report.facts.lab_errors.concat().contains("was changed after the run"));
    }
}
