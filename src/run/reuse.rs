//! Keeps the trace of a trial that goes the same way in every run: a control, the survey of one tarball, the lesson in
//! what it reads, or a trial of an old version. Of a search it keeps the inputs.

use std::time::SystemTime;

use anyhow::Result;

use super::lane::Lane;
use super::supplier::SandboxSupplier;
use crate::cache::Shelf;
use crate::judge::control;
use crate::plan::Planned;
use crate::programs::scripting;
use crate::programs::search::SearchPlan;
use crate::programs::trial::{Trial, Work};
use crate::trace::motive::Depth;
use crate::trace::{Story, Trace};

/// Runs the trial, unless a trace of it that is no older than `since` serves.
pub fn observe(lane: &mut Lane, supplier: &SandboxSupplier, planned: &Planned, since: SystemTime) -> Result<Trace> {
    let (trial, builder) = (&planned.trial, supplier.builder);
    let depth = trial.visits[0].depth;
    let is_a_lesson = matches!(&trial.work, Work::Search(plan) if plan.is_a_lesson());
    if !planned.is_of_the_past() && depth != Depth::Survey && !is_a_lesson {
        return match &trial.work {
            Work::Search(plan) if plan.seconds.is_none() => search(lane, supplier, planned, plan, since),
            _ => lane.run(trial),
        };
    }
    let plugins: Vec<_> = trial.plugins().map(|plugin| supplier.digests(&plugin.build_name())).collect();
    // The host puts the date in its system text.
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    let sandbox = (builder.sandboxes.name(), builder.sandboxes.toolchain(), builder.sandboxes.arch());
    let key = (crate::identity::of_this_build()?, &planned.key, plugins, sandbox, today);
    let mut fresh = None;
    let kept = builder.cache.obtain(Shelf::Trials, &key, since, |file| {
        let seen = fresh.insert(lane.run(trial)?);
        let is_sound = match depth {
            Depth::Survey => seen.forms().is_some(),
            _ if planned.is_control() => is_sound_control(trial, seen),
            _ => {
                seen.not_started().is_none() && trial.replay().is_none_or(|replay| replay.script.is_played_out_in(seen))
            }
        };
        anyhow::ensure!(is_sound, "the trial is not worth keeping");
        std::io::Write::write_all(file, &serde_json::to_vec(seen.story())?)?;
        Ok(None)
    });
    match fresh {
        Some(seen) => Ok(seen),
        None => Ok(serde_json::from_slice::<Story>(&std::fs::read(kept?.path)?)?.into()),
    }
}

/// The plugin always runs anew, but only on what its first search has kept.
fn search(
    lane: &mut Lane,
    supplier: &SandboxSupplier,
    planned: &Planned,
    plan: &SearchPlan,
    since: SystemTime,
) -> Result<Trace> {
    let plugins: Vec<_> = planned.trial.plugins().map(|plugin| supplier.digests(&plugin.build_name())).collect();
    let (key, mut fresh) = ((crate::identity::of_this_build()?, "kept inputs", &planned.key, plugins), None);
    let kept = supplier.builder.cache.obtain(Shelf::Trials, &key, since, |file| {
        let seen = fresh.insert(lane.run(&planned.trial)?);
        anyhow::ensure!(seen.not_started().is_none() && seen.crash.is_none(), "the search was cut short");
        std::io::Write::write_all(file, &serde_json::to_vec(&scripting::of_search(seen, true).actions)?)?;
        Ok(None)
    });
    let Some(seen) = fresh else {
        let work = Work::Search(Box::new(plan.replaying(serde_json::from_slice(&std::fs::read(kept?.path)?)?)));
        return lane.run(&Trial { work, ..planned.trial.clone() });
    };
    Ok(seen)
}

fn is_sound_control(trial: &Trial, seen: &Trace) -> bool {
    let attempts = seen.visits.iter().flat_map(|visit| {
        visit.turns.iter().map(|turn| &turn.attempt).chain(visit.calls.iter().map(|call| &call.attempt))
    });
    control::problem(trial, seen).is_none()
        && seen.crash.is_none()
        && !{ attempts }.any(|attempt| attempt.ending.is_fatal())
}
