//! The output folder: one folder for each run, and copies of the latest run's reports.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::bundle::{self, Published};
use super::run_dir::{self, RunDir, State};
use crate::bad_input;
use crate::report::Report;

/// Marks a folder as the lab's output, and is the lock on it.
pub const MARKER: &str = crate::stage::OUT_MARKER;
const RUNS: &str = "runs";
const GITIGNORE: &str = "# Written by lab-ci.\n*\n";

#[derive(Debug)]
pub struct OutDir {
    path: PathBuf,
}

impl OutDir {
    pub fn open(path: &Path) -> Result<OutDir> {
        let prepare = || {
            fs::create_dir_all(path)?;
            File::options().create(true).append(true).open(path.join(MARKER))?;
            if !path.join(".gitignore").exists() {
                fs::write(path.join(".gitignore"), GITIGNORE)?;
            }
            path.canonicalize()
        };
        Ok(OutDir { path: prepare().with_context(|| format!("cannot write to the output folder {}", path.display()))? })
    }

    /// An output folder, or one run's bundle such as a downloaded artifact. Nothing is created.
    pub fn existing(path: &Path) -> Result<OutDir> {
        match path.canonicalize() {
            Ok(path) if path.is_dir() => Ok(OutDir { path }),
            _ => bad_input!("there is no folder {}: `lab-ci run` writes it", path.display()),
        }
    }

    /// Absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn begin_run(&self) -> Result<RunDir> {
        let _lock = self.lock()?;
        for run in self.runs().filter(|run| run_dir::state(run) == State::Abandoned) {
            // Another user's leftovers must not stop this run.
            let _ = fs::remove_dir_all(run);
        }
        RunDir::create(&self.path.join(RUNS)).with_context(|| format!("cannot start a run in {}", self.path.display()))
    }

    /// Everything is written before anything is replaced, so a full disk leaves the earlier reports as they were.
    pub fn publish(&self, run: RunDir, report: &Report) -> Result<Published> {
        anyhow::ensure!(report.facts.environment.run_id == run.id(), "the report is not that of run {}", run.id());
        let context = || format!("cannot write the reports to {}", self.path.display());
        bundle::seal(run.path(), report).with_context(context)?;
        let pending = |run: &Path, name: &str| run.join(format!(".latest-{name}"));
        for name in bundle::REPORTS {
            fs::copy(run.path().join(name), pending(run.path(), name)).with_context(context)?;
        }
        let _lock = self.lock()?;
        let run = run.keep().with_context(context)?;
        for name in bundle::REPORTS {
            fs::rename(pending(&run, name), self.path.join(name)).with_context(context)?;
        }
        Ok(Published { bundle: run })
    }

    /// The latest run's folder, and its report as the top of this folder has it.
    pub fn latest(&self) -> Result<(PathBuf, Report)> {
        let report = Report::load(&self.path)?;
        let id = &report.facts.environment.run_id;
        let run = self.path.join(RUNS).join(id);
        if run_dir::is_id(id) && run.is_dir() {
            Ok((run, report))
        } else if self.path.join(bundle::CHECKSUMS).is_file() {
            Ok((self.path.clone(), report))
        } else {
            bad_input!("{} has a report, but not the folder of its run {id:?}", self.path.display())
        }
    }

    /// Removes what the lab wrote, except runs that are still going, and then the folder if it is empty.
    pub fn reset(&self) -> Result<()> {
        if !self.path.join(MARKER).exists() {
            bad_input!("{} is not an output folder of lab-ci, so nothing was removed", self.path.display());
        }
        let _lock = self.lock()?;
        let (running, ended): (Vec<_>, Vec<_>) = self.runs().partition(|run| run_dir::state(run) == State::Running);
        for run in ended {
            fs::remove_dir_all(&run).with_context(|| format!("cannot remove {}", run.display()))?;
        }
        let mut files = bundle::REPORTS.to_vec();
        if running.is_empty() {
            let is_ours = fs::read_to_string(self.path.join(".gitignore")).is_ok_and(|it| it == GITIGNORE);
            files.extend(is_ours.then_some(".gitignore"));
            files.push(MARKER);
        }
        for file in files.iter().map(|name| self.path.join(name)) {
            match fs::remove_file(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                other => other.with_context(|| format!("cannot remove {}", file.display()))?,
            }
        }
        // These fail, as they should, on a folder that holds anything else.
        let _ = fs::remove_dir(self.path.join(RUNS));
        let _ = fs::remove_dir(&self.path);
        Ok(())
    }

    fn runs(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.path.join(RUNS)).into_iter().flatten().flatten();
        entries.filter(|it| it.file_name().to_str().is_some_and(run_dir::is_id)).map(|it| it.path())
    }

    fn lock(&self) -> Result<File> {
        let file = File::options().create(true).append(true).open(self.path.join(MARKER));
        file.and_then(|it| it.lock().map(|()| it)).with_context(|| format!("cannot lock {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::evidence::samples::{green, publish};

    fn names(folder: &Path) -> Vec<String> {
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).sorted().collect()
    }

    #[test]
    fn runs_at_once_each_keep_a_folder_and_the_copies_agree() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| publish(folder.path(), green()));
            }
        });
        assert_eq!(names(&folder.path().join(RUNS)).len(), 8);
        let (run, _) = OutDir::existing(folder.path()).unwrap().latest().unwrap();
        for name in bundle::REPORTS {
            assert_eq!(fs::read(run.join(name)).unwrap(), fs::read(folder.path().join(name)).unwrap());
        }
    }

    #[test]
    fn dropped_and_killed_runs_go_and_a_live_one_stays() {
        let folder = tempfile::tempdir().unwrap();
        let out = OutDir::open(folder.path()).unwrap();
        let live = out.begin_run().unwrap();
        let killed = folder.path().join("runs/2020-01-01T00-00-00-000Z");
        fs::create_dir(&killed).unwrap();
        fs::write(killed.join(run_dir::UNFINISHED), "").unwrap();
        drop(out.begin_run().unwrap());
        assert_eq!(names(&folder.path().join(RUNS)), [live.id()]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_leaves_the_earlier_reports() {
        let folder = tempfile::tempdir().unwrap();
        let earlier = publish(folder.path(), green());
        let out = OutDir::open(folder.path()).unwrap();
        let run = out.begin_run().unwrap();
        std::os::unix::fs::symlink("/dev/full", run.path().join(bundle::HTML)).unwrap();
        let mut facts = green();
        facts.environment.run_id = run.id().to_owned();
        let error = out.publish(run, &Report::new(facts)).unwrap_err();
        assert!(format!("{error:#}").contains("No space left"), "{error:#}");
        assert_eq!(out.latest().unwrap().0, earlier.bundle);
        assert_eq!(names(&folder.path().join(RUNS)).len(), 1);
    }

    #[test]
    fn reset_spares_what_the_lab_did_not_write() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("runs/mine")).unwrap();
        fs::write(folder.path().join(".gitignore"), "mine").unwrap();
        assert!(OutDir::existing(folder.path()).unwrap().reset().is_err());
        publish(folder.path(), green());
        OutDir::existing(folder.path()).unwrap().reset().unwrap();
        assert_eq!(names(folder.path()), [".gitignore", "runs"]);
        assert_eq!(names(&folder.path().join(RUNS)), ["mine"]);

        let own = folder.path().join("reports");
        publish(&own, green());
        OutDir::existing(&own).unwrap().reset().unwrap();
        assert!(!own.exists());
    }
}
