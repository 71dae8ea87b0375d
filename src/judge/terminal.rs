//! Judges each plugin's `./tui` entry alone. The untouched tarball and the probed copy tour a tuned host, and what may
//! have come of the tuning is confirmed on an untuned one, beside a control.

use std::rc::Rc;

use itertools::Itertools;

use super::{Finished, Judge, MissingTrials, Row, Settled, Verdicts};
use crate::causes::display;
use crate::checks::{Judged, Judgement, Member, Severity, Study, View, blocker, terminal};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::Setup;
use crate::protocol::observation::Observation;
use crate::protocol::steps::{Gap, GapKind};
use crate::protocol::terminal::{CallbackKind, Mishap, PartSeen, TerminalSeen};
use crate::protocol::trial::{PluginEntry, Trial};
use crate::report::{Inventory, Picture, SkipKind, TerminalInventory};

struct Toured {
    judged: Vec<Judged>,
    trial: Rc<Finished>,
    lab_error: Option<String>,
}

impl Judge<'_> {
    pub(super) fn terminal(&self, host: &HostVersion, config: &Config) -> Settled<Verdicts> {
        let (whole, entries) =
            (self.planner.setup(host, config, self.selection.depth()), self.planner.terminal_entries(host, config));
        let tours = MissingTrials::of_all(entries.iter().map(|entry| self.tour(&whole, entry)))?;
        let (mut verdicts, mut active) = (Verdicts::default(), Vec::new());
        for (entry, Toured { judged, trial, lab_error }) in entries.iter().zip(&tours) {
            let row = |judged: &Judged| Row::new(judged.clone(), &config.name).of(Some(&entry.name)).seen_in(trial);
            verdicts.rows.extend(judged.iter().map(|judged| Row { may_repeat: true, ..row(judged) }));
            verdicts.lab_errors.extend(lab_error.clone().map(|cause| (host.clone(), cause)));
            let Some(seen) = trial.seen.terminal.as_ref().filter(|seen| seen.is_active(&entry.name)) else { continue };
            let picture = |screen| Picture { plugin: entry.name.clone(), host: host.to_string(), screen };
            verdicts.pictures.extend(seen.screens.iter().cloned().map(picture));
            verdicts.inventory.push(self.terminal_inventory(host, entry, seen));
            if !self.was_probed_in_terminal(&entry.name, host) {
                verdicts.notes.push(format!(
                    "{} on {host}: its probed copy does not load in the terminal, so coverage leaves that out",
                    entry.name
                ));
            }
            active.push((self.member(entry), seen));
        }
        if active.len() > 1 {
            let outcome = terminal::shared_keys(&active);
            verdicts.rows.push(Row::new(Judged { about: terminal::KEYS_FREE, outcome }, &config.name).on(host));
        }
        Ok(verdicts)
    }

    fn was_probed_in_terminal(&self, plugin: &str, host: &HostVersion) -> bool {
        let is_probed = |trial: &Trial| trial.host == *host && trial.terminal.iter().any(|entry| entry.probed);
        let probed = self.done().filter(|finished| is_probed(&finished.planned.trial));
        probed.filter_map(|finished| finished.seen.terminal.as_ref()).any(|seen| seen.is_active(plugin))
    }

    fn tour(&self, whole: &Setup, entry: &PluginEntry) -> Settled<Toured> {
        let name = &entry.name;
        let server = whole.with(whole.plugins.iter().filter(|plugin| plugin.name == *name).cloned().collect());
        let probed = PluginEntry { probed: true, ..entry.clone() };
        let [trial, study] =
            self.need_all([entry, &probed].map(|entry| self.planner.terminal(&server, Some(entry), !self.isolate)))?;
        let members = [Member { study: Study::Seen(&study.seen.inside), ..self.member(entry) }];
        let judge = |trial: &Finished, control: &Observation| {
            View { control, ..self.view(&server, &members, trial, trial) }.judge(terminal::ALL).conclude()
        };
        let mut judged = judge(&trial, &Observation::default());
        if !judged[0].fails() && judged[0].outcome.issues().iter().any(|issue| issue.is_certain) {
            // It has no form for this host, and need not have one. So the other checks do not apply.
            judged.truncate(1);
        }
        let is_doubtful = judged
            .iter()
            .flat_map(|it| it.outcome.issues())
            .any(|issue| issue.severity == Severity::Fail && !issue.is_certain)
            || !judged.iter().any(Judged::fails) && judge(&study, &Observation::default()).iter().any(Judged::fails);
        let has_verdict = trial.seen.terminal.as_ref().is_some_and(|seen| seen.is_active(name))
            || judged[0].outcome.issues().iter().any(|issue| issue.is_certain);
        if has_verdict && !is_doubtful {
            return Ok(Toured { judged, trial, lab_error: None });
        }

        let only_loads = |outcome| vec![Judged { about: terminal::LOADS, outcome }];
        if let [of_server] = &server.plugins[..] {
            // What a broken server part does to the interface has its finding there.
            let alone = self.assess(&server, &[self.member(of_server)], &[])?;
            if !alone.leaves_host_usable() {
                return Ok(Toured { judged: only_loads(blocker(&alone.judged)), trial, lab_error: None });
            }
        }
        let control = self.planner.terminal(&server.with(Vec::new()), None, false);
        let first = trial;
        let [trial, control] = self.need_all([self.planner.terminal(&server, Some(entry), false), control])?;
        if let Some(cause) = problem_of_control(&control.seen).or(trial.seen.not_started.clone()) {
            return Ok(Toured {
                judged: only_loads(Judgement::Skip(SkipKind::Lab, cause.clone())),
                trial,
                lab_error: Some(cause),
            });
        }
        let checks = |tried: &Rc<Finished>| Ok(judge(tried, &control.seen));
        let judged = self.with_intermittent(checks(&trial)?, &[&first, &study], &trial, &checks)?;
        let is_untested = !trial.seen.terminal.as_ref().is_some_and(|seen| seen.is_active(name)) && !judged[0].fails();
        let cause = format!(
            "{name} was not tested in the terminal of {}, because it does not load in a sandbox: see {}",
            whole.host,
            terminal::LOADS.id
        );
        Ok(Toured { judged, trial, lab_error: is_untested.then_some(cause) })
    }

    fn terminal_inventory(&self, host: &HostVersion, entry: &PluginEntry, seen: &TerminalSeen) -> Inventory {
        let (part, built) = (&seen.parts[&entry.name], &self.planner.built[&entry.name]);
        let names = |kind| part.names(kind).cloned().collect();
        let keys =
            part.bindings.iter().map(|binding| format!("{} ({})", binding.key, binding.command)).unique().collect();
        let packed_bytes = built.packaging.tarball.iter().flat_map(|tarball| tarball.sizes.values().copied());
        let gaps = gaps(entry, seen, part);
        Inventory {
            plugin: entry.name.clone(),
            host: host.to_string(),
            id: part.id.clone(),
            load_ms: part.load_ms,
            terminal: Some(TerminalInventory {
                slots: names(CallbackKind::Slot),
                routes: names(CallbackKind::Route),
                commands: names(CallbackKind::Command),
                keys,
            }),
            installed_bytes: packed_bytes.chain(built.dependencies.iter().map(|archive| archive.bytes)).sum(),
            not_exercised: gaps.iter().map(|gap| format!("{}: {}", gap.subject(), gap.reason)).collect(),
            gaps,
            ..Inventory::default()
        }
    }
}

fn gaps(entry: &PluginEntry, seen: &TerminalSeen, part: &PartSeen) -> Vec<Gap> {
    let mut gaps = seen.gaps.clone();
    for place in part.registered.difference(&part.entered) {
        let (kind, reason) = match place.kind {
            CallbackKind::Slot => (GapKind::Slot, "no screen of the lab's drew it"),
            CallbackKind::Route => (GapKind::Route, "it was not opened"),
            CallbackKind::Command if entry.commands.get(&place.name).is_some_and(|usage| usage.skip) => {
                (GapKind::TerminalCommand, "the manifest skips it")
            }
            CallbackKind::Command => (GapKind::TerminalCommand, "it has no id, or no screen of the lab's offered it"),
            CallbackKind::Import | CallbackKind::Setup | CallbackKind::Cleanup => continue,
        };
        gaps.push(Gap::new(kind, &place.name, if seen.is_toured { reason } else { "the interface stopped before it" }));
    }
    for trouble in &seen.troubles {
        if let (Some(route), Mishap::ThrewWithoutData(error)) = (&trouble.place, &trouble.mishap) {
            let error = crate::text::clip(&display::shorten(&display::core(error)), 160);
            gaps.push(Gap::new(
                GapKind::Route,
                &route.name,
                format!("opened with no data, it ended in an error: {error}"),
            ));
        }
    }
    gaps
}

fn problem_of_control(seen: &Observation) -> Option<String> {
    let problem = match &seen.terminal {
        _ if seen.not_started.is_some() => return seen.not_started.clone(),
        Some(terminal) if terminal.is_toured && terminal.has_quit => return None,
        Some(terminal) if terminal.is_toured => "did not quit",
        Some(terminal) if terminal.is_ready => "stopped answering",
        _ => "did not start, or did not load the lab's own plugins",
    };
    Some(format!("with no plugin, OpenCode's terminal interface {problem}"))
}
