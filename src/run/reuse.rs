//! Keeps the trace of a trial that goes the same way in every run: a control, or the survey of one tarball.

use std::time::SystemTime;

use anyhow::Result;

use super::lane::Lane;
use super::supplier::SandboxSupplier;
use crate::cache::Shelf;
use crate::judge::control;
use crate::plan::Planned;
use crate::programs::trial::Trial;
use crate::trace::motive::Depth;
use crate::trace::{Story, Trace};

/// Runs the trial, unless a trace of it that is no older than `since` serves.
pub fn observe(lane: &mut Lane, supplier: &SandboxSupplier, planned: &Planned, since: SystemTime) -> Result<Trace> {
    let (trial, builder) = (&planned.trial, supplier.builder);
    let depth = trial.visits[0].depth;
    if !planned.is_control() && depth != Depth::Survey {
        return lane.run(trial);
    }
    let plugins: Vec<_> = trial.plugins().map(|plugin| supplier.digests(&plugin.name)).collect();
    // The host puts the date in its system text.
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    let sandbox = (builder.sandboxes.name(), builder.sandboxes.toolchain(), builder.sandboxes.arch());
    let key = (crate::identity::of_this_build()?, &planned.key, plugins, sandbox, today);
    let mut fresh = None;
    let kept = builder.cache.obtain(Shelf::Trials, &key, since, |file| {
        let seen = fresh.insert(lane.run(trial)?);
        let is_sound = if depth == Depth::Survey { seen.forms().is_some() } else { is_sound_control(trial, seen) };
        anyhow::ensure!(is_sound, "the trial is not worth keeping");
        std::io::Write::write_all(file, &serde_json::to_vec(seen.story())?)?;
        Ok(None)
    });
    match fresh {
        Some(seen) => Ok(seen),
        None => Ok(serde_json::from_slice::<Story>(&std::fs::read(kept?.path)?)?.into()),
    }
}

fn is_sound_control(trial: &Trial, seen: &Trace) -> bool {
    let attempts = seen.visits.iter().flat_map(|visit| {
        visit.turns.iter().map(|turn| &turn.attempt).chain(visit.calls.iter().map(|call| &call.attempt))
    });
    control::problem(trial, seen).is_none() && !{ attempts }.any(|attempt| attempt.ending.is_fatal())
}
