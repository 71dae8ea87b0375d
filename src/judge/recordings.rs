//! Gets a plugin's behaviour from replays of a script, with no more of them than it takes to tell a change from noise.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge, MissingTrials, Settled};
use crate::behaviour::script::{self, Part, Script};
use crate::behaviour::{Behaviour, EffectKind, compare, noise};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::Planner;
use crate::plan::replays::Side;
use crate::programs::scripting;
use crate::programs::trial::Work;
use crate::protocol::deed::DeedKind;
use crate::protocol::event::{Event, Flow};
use crate::protocol::inside::InsideEvent;
use crate::protocol::rig::PluginEntry;
use crate::trace::motive::Depth;

/// By the key of a replay: what the plugin did in it. The judge is asked again after every trial.
pub(super) type Behaviours = RefCell<HashMap<String, Behaviour>>;

pub(super) struct Recorded {
    /// What its runs agree on.
    pub behaviour: Behaviour,
    pub first_run: Rc<Finished>,
}

impl Recorded {
    /// By point of the probes: the action in which it first ran.
    pub fn first_hits(&self) -> HashMap<u32, usize> {
        let mut hits = HashMap::new();
        for (index, moment) in script::moments(&self.first_run.seen).enumerate() {
            let events = moment.iter().flat_map(|taken| taken.events());
            let points = events.filter_map(crate::pick!(Event::Inside(InsideEvent::Covered { points, .. }) => points));
            for point in points.flatten() {
                hits.entry(*point).or_insert(index);
            }
        }
        hits
    }

    /// False wherever the lab cannot see the state, as in a database or the host's storage.
    pub fn leaves_the_same_state_as(&self, other: &Recorded) -> bool {
        let is_hidden = |side: &Recorded| {
            side.behaviour.0.iter().flatten().any(|effect| effect.kind == EffectKind::File && effect.lines.is_empty())
                || side.first_run.seen.inside.deeds.iter().any(|deed| deed.kind == DeedKind::Store)
        };
        let differences = compare::differences(&self.behaviour, &other.behaviour);
        let is_of_state = |kind| matches!(kind, EffectKind::File | EffectKind::Removal | EffectKind::Posts);
        !is_hidden(self) && !is_hidden(other) && !differences.iter().any(|difference| is_of_state(difference.kind))
    }

    /// What of the script it tells nothing of.
    pub fn gaps(&self, script: &Script) -> Vec<String> {
        let left = script.actions.len() - self.behaviour.0.len();
        let mut overflows = self.first_run.seen.events().filter_map(crate::pick!(Event::Overflowed(flow) => flow));
        let is_compared = |flow: &Flow| {
            matches!(
                flow,
                Flow::Output
                    | Flow::Toasts
                    | Flow::Requests
                    | Flow::Contents
                    | Flow::Deeds
                    | Flow::Timers
                    | Flow::Receipts
            )
        };
        let gaps = [
            (left > 0).then(|| format!("OpenCode stopped before the last {left} actions")),
            overflows.any(is_compared).then(|| "the plugin printed, wrote or sent more than the lab keeps".to_owned()),
        ];
        gaps.into_iter().flatten().collect()
    }

    pub fn has_loaded(&self, plugin: &str, part: Part) -> bool {
        match part {
            Part::Terminal => self.first_run.seen.is_active_in_terminal(plugin),
            _ => super::assessment::is_active(&self.first_run, plugin),
        }
    }
}

/// `None` if that version has nothing that the host could load.
pub(super) fn side_of<'p>(
    planner: &Planner<'p>,
    host: &'p HostVersion,
    config: &'p Config,
    plugin: &str,
) -> Option<Side<'p>> {
    let mut server = planner.setup(host, config, Depth::Full);
    server.plugins.retain(|entry| entry.name == plugin);
    let terminal = planner.terminal_entries(host, config).into_iter().find(|entry| entry.name == plugin);
    (!server.plugins.is_empty() || terminal.is_some()).then_some(Side { server, terminal, upgrade: None })
}

impl Judge<'_> {
    /// One for each part of the plugin that loads, from the trials of its probed copy.
    pub(super) fn scripts(&self, side: &Side, failing_commands: bool) -> Settled<Vec<Script>> {
        let (setup, tuned) = (&side.server, !self.isolate);
        let of_server = || {
            let [entry] = &setup.plugins[..] else { return Ok(Vec::new()) };
            let needed = [self.planner.study(setup, tuned), self.planner.control(setup, tuned)];
            let [study, control] = &MissingTrials::of_all(needed.map(|planned| self.need(planned)))?[..] else {
                unreachable!()
            };
            let loads = super::assessment::is_active(study, &entry.name);
            Ok(Vec::from_iter(loads.then(|| scripting::of_exercise(&study.seen, &control.seen, failing_commands))))
        };
        let of_vendor = || {
            let Some(planned) = setup.plugins.first().and_then(|_| self.first_with_vendor(setup)) else {
                return Ok(Vec::new());
            };
            let needs_catalogue = matches!(&planned.trial.work, Work::Vendor(plan) if plan.needs_catalogue());
            let part = if needs_catalogue { Part::VendorWithCatalogue } else { Part::Vendor };
            Ok(vec![scripting::of_vendor_trial(&self.need(planned)?.seen, part)])
        };
        let of_search = || match setup.plugins[..] {
            [_] => Ok(Vec::from_iter(self.kept_by_search(self.planner, setup, failing_commands)?)),
            _ => Ok(Vec::new()),
        };
        let of_terminal = || {
            let Some(entry) = &side.terminal else { return Ok(Vec::new()) };
            let probed = PluginEntry { probed: true, ..entry.clone() };
            let tour = self.need(self.planner.terminal(setup, Some(&probed), tuned))?;
            Ok(Vec::from_iter(tour.seen.is_active_in_terminal(&entry.name).then(|| scripting::of_tour(&tour.seen))))
        };
        Ok(MissingTrials::of_all([of_server(), of_search(), of_vendor(), of_terminal()])?.concat())
    }

    /// The error says why the lab could not make it.
    pub(super) fn record(&self, side: &Side, script: &Script, runs: u32) -> Settled<Result<Recorded, String>> {
        let replays = (1..=runs).map(|number| self.planner.replay(side, script, number));
        let all = replays.chain([self.planner.replay(&side.control(), script, 1)]);
        let mut runs = MissingTrials::of_all(all.map(|planned| self.need(planned)))?;
        if let Some(cause) = runs.iter().find_map(|run| run.seen.not_started()) {
            return Ok(Err(cause.clone()));
        }
        let control = runs.pop().expect("it was asked for");
        if let Some(cause) = super::control::problem(&control.planned.trial, &control.seen) {
            return Ok(Err(cause));
        }
        let mut known = self.behaviours.borrow_mut();
        let usual = known
            .entry(control.planned.key.clone())
            .or_insert_with(|| Behaviour::of(&control.seen, script.part))
            .clone();
        let own = |run: &Rc<Finished>| {
            known
                .entry(run.planned.key.clone())
                .or_insert_with(|| Behaviour::of(&run.seen, script.part).beyond(&usual))
                .clone()
        };
        Ok(Ok(Recorded { behaviour: noise::agreed(runs.iter().map(own)), first_run: runs[0].clone() }))
    }

    /// Each rung says how often each side runs. The next is taken only while something still differs.
    pub(super) fn climb<const SIDES: usize, T>(
        &self,
        sides: [&Side; SIDES],
        script: &Script,
        rungs: &[[u32; SIDES]],
        compare: impl Fn(&[Recorded]) -> (T, bool),
    ) -> Settled<Result<(T, Vec<Recorded>), String>> {
        for (index, rung) in rungs.iter().enumerate() {
            let recorded =
                MissingTrials::of_all(sides.iter().zip(rung).map(|(side, runs)| self.record(side, script, *runs)))?;
            let recorded: Vec<Recorded> = match recorded.into_iter().try_collect() {
                Ok(recorded) => recorded,
                Err(cause) => return Ok(Err(cause)),
            };
            let (outcome, differs) = compare(&recorded);
            if !differs || index + 1 == rungs.len() {
                return Ok(Ok((outcome, recorded)));
            }
        }
        unreachable!("there is a rung")
    }
}
