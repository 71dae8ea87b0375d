//! Published runs for unit tests.

use std::fs;
use std::path::Path;

use super::{OutDir, Published};
use crate::report::samples::{self, TARBALL, TARBALL_BYTES};
use crate::report::{Facts, Report};

pub fn green() -> Facts {
    samples::facts(vec![samples::passed("runtime.plugins-active")])
}

pub fn publish(folder: &Path, mut facts: Facts) -> Published {
    let out = OutDir::open(folder).unwrap();
    let run = out.begin_run().unwrap();
    for (path, bytes) in [(TARBALL, TARBALL_BYTES), ("logs/notes.log", run.id().as_bytes())] {
        let path = run.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    facts.environment.run_id = run.id().to_owned();
    out.publish(run, &Report::new(facts)).unwrap()
}
