//! Judges each plugin's `./tui` entry alone. The untouched tarball and the probed copy each tour the interface.

use itertools::Itertools;

use super::confirm::{Confirmed, Inquiry};
use super::{Finished, Judge, MissingTrials, Row, Settled, Verdicts};
use crate::causes::display;
use crate::checks::{
    Family, HOST_SURVIVES, Issue, Judged, Judgement, Member, Occasion, Results, Severity, Study, View, blocker,
    terminal,
};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::Setup;
use crate::programs::trial::Trial;
use crate::protocol::rig::PluginEntry;
use crate::protocol::terminal::{CallbackKind, Mishap};
use crate::report::{Inventory, Picture, SkipKind, TerminalInventory};
use crate::trace::Trace;
use crate::trace::gap::{Gap, GapKind};
use crate::trace::terminal::{PartSeen, TerminalSeen};

impl Judge<'_> {
    pub(super) fn terminal(&self, host: &HostVersion, config: &Config) -> Settled<Verdicts> {
        let (whole, entries) =
            (self.planner.setup(host, config, self.selection.depth()), self.planner.terminal_entries(host, config));
        let tours = MissingTrials::of_all(entries.iter().map(|entry| self.tour(&whole, config, entry)))?;
        let (mut verdicts, mut active) = (Verdicts::default(), Vec::new());
        for (entry, tour @ Confirmed { judged, trial, lab_error, .. }) in entries.iter().zip(&tours) {
            let row = |judged: &Judged| Row {
                may_repeat: true,
                selector: (judged.about.family != Family::Terminal).then(|| Family::Terminal.name().to_owned()),
                ..Row::new(judged.clone(), &config.name).of(Some(&entry.name)).seen_in(tour.trial_of(judged))
            };
            verdicts.rows.extend(judged.iter().map(row));
            verdicts.lab_errors.extend(lab_error.clone().map(|cause| (host.clone(), cause)));
            let Some(seen) = trial.seen.terminal.as_ref().filter(|seen| seen.is_active(&entry.name)) else { continue };
            let picture = |screen| Picture { plugin: entry.name.clone(), host: host.to_string(), screen };
            verdicts.pictures.extend(seen.screens.iter().cloned().map(picture));
            verdicts.inventory.push(self.terminal_inventory(host, entry, &trial.seen, seen));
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

    fn tour(&self, whole: &Setup, config: &Config, entry: &PluginEntry) -> Settled<Confirmed> {
        let name = &entry.name;
        let server = whole.with(whole.plugins.iter().filter(|plugin| plugin.name == *name).cloned().collect());
        let [plain, probed] = [false, true].map(|probed| {
            self.planner.terminal(&server, Some(&PluginEntry { probed, ..entry.clone() }), !self.isolate)
        });
        let judge = |trial: &Finished, control: &Trace| {
            let study = if trial.is_untouched() {
                self.done.get(&probed.key).map(|study| &study.seen)
            } else {
                Some(&trial.seen)
            };
            let members = [Member { study: study.map_or(Study::NotPlanned, Study::Seen), ..self.member(entry) }];
            let view = View { occasion: Occasion::Tour, ..self.view(&server, &members, trial, control) };
            let controls = [self.planner.control(&server, !self.isolate)];
            let results = self.judge_away(&view, "in the terminal interface", controls, &|| {
                self.found_by_exercise(&server, &config.name)
            })?;
            // It has no form for this host, and need not have one. So the other checks do not apply.
            let is_formless = results
                .issues()
                .any(|(id, issue)| id == terminal::LOADS.id && issue.is_certain && issue.severity == Severity::Warn);
            Ok(results.without(|id| is_formless && id != terminal::LOADS.id || id == HOST_SURVIVES.id))
        };
        let fails = |results: &Results| results.issues().any(|(_, issue)| issue.severity == Severity::Fail);
        let checks = |trial: &Finished, control: &Trace| {
            let results = judge(trial, control)?;
            if trial.is_untouched() {
                // No setting of the host's leads to a warning about an interface that has loaded.
                let is_trusted =
                    |issue: &Issue| issue.severity == Severity::Warn && trial.seen.is_active_in_terminal(name);
                let trusted = results
                    .filter_map(|issue| Some(Issue { is_certain: issue.is_certain || is_trusted(&issue), ..issue }));
                return Ok(
                    trusted.filter_map_in_passing(|issue| Some(Issue { is_certain: issue.is_from_inside, ..issue }))
                );
            }
            // The probed copy only has the untouched tarball looked at again.
            let adds_a_doubt = fails(&results) && !fails(&judge(&*self.need(plain.clone())?, control)?);
            let doubt = |issue: Issue| {
                (issue.is_from_inside || adds_a_doubt && issue.severity == Severity::Fail)
                    .then_some(Issue { is_certain: issue.is_from_inside, ..issue })
            };
            Ok(results.only_issues().filter_map(doubt))
        };
        let has_verdict = |trial: &Finished, results: &Results| {
            trial.seen.is_active_in_terminal(name)
                || results.issues().any(|(id, issue)| id == terminal::LOADS.id && issue.is_certain)
        };
        let only_loads = |outcome| vec![Judged { about: terminal::LOADS, outcome }];
        if let ([of_server], Some(trial)) = (&server.plugins[..], self.done.get(&plain.key)) {
            let results = checks(trial, &Trace::default())?;
            // What a broken server part does to the interface has its finding there.
            if !has_verdict(trial, &results) || results.issues().any(|(_, issue)| !issue.is_certain) {
                let alone = self.assess(&server, &[self.member(of_server)], &[])?;
                if !alone.leaves_host_usable() {
                    return Ok(Confirmed {
                        judged: only_loads(blocker(&alone.judged)),
                        trial: trial.clone(),
                        control: None,
                        shown_in: Default::default(),
                        lab_error: None,
                    });
                }
            }
        }
        let confirmed = self.confirm(&Inquiry {
            first_pass: vec![plain.clone(), probed.clone()],
            replays: &|_| vec![self.planner.terminal(&server, Some(entry), false)],
            control_of: &|trial| (!trial.tuned).then(|| self.planner.terminal(&server.with(Vec::new()), None, false)),
            checks: &checks,
            insists: &|first| !has_verdict(&first[0].trial, &first[0].results),
            shares_host: false,
        })?;
        if let Some(cause) = &confirmed.lab_error {
            return Ok(Confirmed { judged: only_loads(Judgement::Skip(SkipKind::Lab, cause.clone())), ..confirmed });
        }
        let is_explained = |judged: &Judged| {
            judged.about.id == terminal::LOADS.id
                && judged.outcome.issues().iter().any(|issue| issue.severity == Severity::Fail || issue.is_certain)
        };
        let is_untested =
            !confirmed.trial.seen.is_active_in_terminal(name) && !confirmed.judged.iter().any(is_explained);
        let cause = format!(
            "{name} was not tested in the terminal of {}, because it does not load in a sandbox: see {}",
            whole.host,
            terminal::LOADS.id
        );
        Ok(Confirmed { lab_error: is_untested.then_some(cause), ..confirmed })
    }

    fn terminal_inventory(
        &self,
        host: &HostVersion,
        entry: &PluginEntry,
        trace: &Trace,
        seen: &TerminalSeen,
    ) -> Inventory {
        let (part, built) = (&seen.parts[&entry.name], &self.planner.built[&entry.name]);
        let names = |kind| part.names(kind).cloned().collect();
        let keys =
            part.bindings.iter().map(|binding| format!("{} ({})", binding.key, binding.command)).unique().collect();
        let packed_bytes = built.packaging.tarball.iter().flat_map(|tarball| tarball.sizes.values().copied());
        let gaps = trace.gaps().cloned().chain(gaps(entry, seen, part)).collect_vec();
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
    let mut gaps = Vec::new();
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
