//! Compares each plugin with its old version and with its snapshot, and records a new snapshot.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::recordings::{Recorded, side_of};
use super::{Judge, MissingTrials, Row, Settled, Verdicts};
use crate::behaviour::compare::{self, Difference};
use crate::behaviour::script::{Part, Script};
use crate::behaviour::snapshot::{Recording, Snapshot};
use crate::behaviour::{Behaviour, EffectKind, noise};
use crate::checks::changes::{no_silent_break, snapshot, upgrade};
use crate::checks::{About, Family, Judged, Judgement};
use crate::host::{Generation, HostVersion};
use crate::manifest::Config;
use crate::plan::Planner;
use crate::plan::replays::Side;
use crate::report::SkipKind;

/// How often the old and the new side run. The old one's first two runs may come from the cache, and its third is
/// there to meet the same load as the new one's.
pub(super) const RUNGS: [[u32; 2]; 3] = [[1, 1], [2, 1], [3, 2]];
const RUNS_FOR_A_SNAPSHOT: u32 = 3;

/// What the plugins are compared with.
#[derive(Default)]
pub struct Baselines<'a> {
    pub old: Option<&'a Planner<'a>>,
    /// By plugin.
    pub snapshots: BTreeMap<String, Snapshot>,
    pub updates_snapshots: bool,
}

#[derive(Clone, PartialEq)]
pub enum Against {
    OldVersion,
    Snapshot,
    /// The same version on that host.
    Host(HostVersion),
}

/// One script, on two sides.
pub struct Compared {
    pub plugin: String,
    pub host: HostVersion,
    pub against: Against,
    pub script: Script,
    pub differences: Vec<Difference>,
    /// What of the script the new side tells nothing of.
    pub gaps: Vec<String>,
    /// By point of the new version's probes: the action in which it first ran.
    pub first_hits: HashMap<u32, usize>,
}

/// One plugin on one host.
struct Subject<'s> {
    name: &'s str,
    host: &'s HostVersion,
    config: &'s Config,
    version: &'s str,
    side: Side<'s>,
}

impl Subject<'_> {
    fn row(&self, about: &'static About, outcome: Judgement) -> Row {
        let row = Row::new(Judged { about, outcome }, &self.config.name).on(self.host).of(Some(self.name));
        Row { selector: Some(Family::Changes.name().to_owned()), ..row }
    }

    /// Those that it has on this host, each with its name.
    fn parts(side: &Side) -> Vec<(Part, &'static str)> {
        let server = (!side.server.plugins.is_empty()).then_some((Part::Server, "a server part"));
        server.into_iter().chain(side.terminal.is_some().then_some((Part::Terminal, "a terminal part"))).collect()
    }

    fn unloaded_parts(&self, scripts: &[Script]) -> impl Iterator<Item = &'static str> {
        Subject::parts(&self.side)
            .into_iter()
            .filter(|(part, _)| scripts.iter().all(|script| script.part != *part))
            .map(|(_, name)| name)
    }

    fn compared(&self, against: Against, script: &Script, differences: Vec<Difference>, new: &Recorded) -> Compared {
        let (plugin, host, gaps, script) = (self.name.to_owned(), self.host.clone(), new.gaps(script), script.clone());
        Compared { plugin, host, against, script, differences, gaps, first_hits: new.first_hits() }
    }
}

fn version_of<'p>(planner: &Planner<'p>, plugin: &str) -> &'p str {
    planner.built[plugin].packaging.tarball.as_ref().map_or("", |tarball| &tarball.package.version)
}

impl Judge<'_> {
    pub(super) fn changes(&self, host: &HostVersion, config: &Config) -> Settled<Verdicts> {
        // A plugin is compared in one configuration only.
        let is_compared_here = |name: &str| self.config_with(name).is_some_and(|widest| widest.name == config.name);
        let mut answers = Vec::new();
        for (name, _) in config.members.iter().filter(|(name, _)| is_compared_here(name)) {
            let Some(side) = side_of(self.planner, host, config, name) else { continue };
            let subject = Subject { name, host, config, version: version_of(self.planner, name), side };
            answers.extend(self.baselines.old.map(|old| self.against_old(&subject, old)));
            let with_it = self
                .planner
                .manifest
                .configs
                .iter()
                .filter(|other| other.members.iter().any(|(member, _)| member == name));
            let usual = crate::manifest::widest(with_it).unwrap_or(config);
            let elsewhere = format!("its snapshot is of the configuration {}", usual.name);
            answers.extend(match self.baselines.snapshots.get(name) {
                _ if usual.name != config.name && self.baselines.updates_snapshots => {
                    Some(Ok(Verdicts { unrecorded: vec![(name.clone(), elsewhere)], ..Verdicts::default() }))
                }
                Some(_) if usual.name != config.name => {
                    Some(Ok(vec![subject.row(&snapshot::ABOUT, Judgement::not_applicable(&elsewhere))].into()))
                }
                _ if self.baselines.updates_snapshots => Some(self.record_snapshot(&subject)),
                snapshot => snapshot.map(|snapshot| self.against_snapshot(&subject, snapshot)),
            });
        }
        Ok(MissingTrials::of_all(answers)?.into_iter().collect())
    }

    fn against_old(&self, subject: &Subject, old: &Planner) -> Settled<Verdicts> {
        let (name, host, mut verdicts) = (subject.name, subject.host, Verdicts::default());
        let mut not_compared =
            |why: &str| verdicts.uncompared.push((name.to_owned(), format!("on OpenCode {host}, {why}")));
        let Some(old_side) = side_of(old, host, subject.config, name) else {
            // The run tells of an old version that could not be built.
            old.built[name]
                .packaging
                .installable()
                .into_iter()
                .for_each(|_| not_compared("the old version has no part to load"));
            return Ok(verdicts);
        };
        let (scripts, versions) = (self.scripts(&subject.side, true)?, [version_of(old, name), subject.version]);
        subject
            .unloaded_parts(&scripts)
            .for_each(|part| not_compared(&format!("the new version has {part} that does not load")));
        let lost_parts =
            Subject::parts(&old_side).into_iter().filter(|part| !Subject::parts(&subject.side).contains(part));
        let generations = [Generation::V1, Generation::V2].map(HostVersion::default_of);
        let had_form = generations.iter().filter(|host| old.forms.contains_key(name) && old.has_form(name, host));
        let lost = lost_parts.map(|(_, part)| part.to_owned()).chain(self.lost_forms(name, had_form)).collect_vec();
        lost.iter().for_each(|part| not_compared(&format!("the new version no longer has {part}")));
        let compare = |script: &Script| {
            self.climb([&old_side, &subject.side], script, &RUNGS, |sides| {
                let [old, new] = [0, 1].map(|index| sides[index].behaviour.without_versions(&versions));
                let differences = sides[0].has_loaded(name, script.part).then(|| compare::differences(&old, &new));
                (differences.clone(), differences.is_some_and(|differences| !differences.is_empty()))
            })
        };
        let outcomes = MissingTrials::of_all(scripts.iter().map(compare))?;
        let mut compared = Vec::new();
        for (script, outcome) in scripts.iter().zip(outcomes) {
            match outcome {
                Ok((Some(differences), sides)) => {
                    if script.part == Part::Server {
                        verdicts
                            .rows
                            .push(subject.row(&upgrade::ABOUT, self.upgrade(subject, old, &old_side, script, &sides)?));
                    }

                    compared.push(subject.compared(Against::OldVersion, script, differences, &sides[1]))
                }
                Ok((None, _)) if script.part == Part::Terminal => {
                    not_compared("the old version does not load in the terminal")
                }
                Ok((None, _)) => not_compared("the old version does not load"),
                Err(cause) => not_compared(&cause),
            }
        }
        if !compared.is_empty() || !lost.is_empty() {
            let differences = compared.iter().flat_map(|compared| &compared.differences).collect_vec();
            let outcome = no_silent_break::judge(&differences, &lost, versions[0], versions[1]);
            verdicts.rows.insert(0, subject.row(&no_silent_break::ABOUT, outcome));
        }
        Ok(Verdicts { compared, ..verdicts })
    }

    /// When the lab picks the hosts, a plugin that has lost its form for a generation no longer meets that one.
    fn lost_forms<'h>(&self, plugin: &str, earlier: impl Iterator<Item = &'h HostVersion>) -> Vec<String> {
        let lost = earlier.filter(|host| !self.planner.has_form(plugin, host));
        lost.map(|host| format!("a form for {:?}", host.generation())).unique().collect()
    }

    pub(super) fn is_unchanged(&self, old: &Planner, plugin: &str) -> bool {
        [old, self.planner]
            .iter()
            .map(|planner| planner.built[plugin].packaging.tarball.as_ref().map(|tarball| &tarball.files))
            .all_equal()
    }

    fn upgrade(
        &self,
        subject: &Subject,
        old: &Planner,
        old_side: &Side,
        script: &Script,
        sides: &[Recorded],
    ) -> Settled<Judgement> {
        if self.is_unchanged(old, subject.name) {
            return Ok(Judgement::not_applicable("both versions have the same files"));
        }
        if let Some(issue) = self.installer_upgrade(&subject.side.server, &old_side.server)? {
            return Ok(issue.into());
        }
        if script.restart().is_none() || old_side.server.plugins.is_empty() {
            return Ok(Judgement::not_applicable("it keeps nothing over a restart"));
        }
        // Then the new version has met that state already, after a restart of its own.
        if sides[0].leaves_the_same_state_as(&sides[1]) {
            return Ok(Judgement::pass("both versions keep the same state"));
        }
        let upgraded = Side { upgrade: subject.side.server.plugins.first().cloned(), ..old_side.clone() };
        let versions = [version_of(old, subject.name), subject.version];
        let judged = self.climb([old_side, &subject.side, &upgraded], script, &[[1, 1, 1], [2, 2, 2]], |sides| {
            let outcome = upgrade::judge(
                script,
                [0, 1, 2].map(|index| sides[index].behaviour.without_versions(&versions)).each_ref(),
            );
            let has_issues = !outcome.issues().is_empty() && sides[0].has_loaded(subject.name, script.part);
            (outcome, has_issues)
        })?;
        Ok(judged.map_or_else(|cause| Judgement::Skip(SkipKind::Lab, cause), |(outcome, _)| outcome))
    }

    /// What the side does in the recording's script that the recording does not say.
    fn departures(
        &self,
        subject: &Subject,
        recording: &Recording,
    ) -> Settled<Result<(Vec<Difference>, Recorded), String>> {
        let hosts = [&recording.host, subject.host].map(ToString::to_string);
        let versions = [&recording.version, subject.version, &hosts[0], &hosts[1]];
        let expected = recording.behaviour.without_versions(&versions);
        let climbed = self.climb([&subject.side], &recording.script, &[[1], [RUNS_FOR_A_SNAPSHOT]], |sides| {
            let differences = compare::differences(&expected, &sides[0].behaviour.without_versions(&versions));
            (differences.clone(), !differences.is_empty())
        })?;
        Ok(climbed.map(|(differences, mut sides)| (differences, sides.remove(0))))
    }

    fn against_snapshot(&self, subject: &Subject, Snapshot(all): &Snapshot) -> Settled<Verdicts> {
        let (host, row) = (subject.host, |outcome| subject.row(&snapshot::ABOUT, outcome));
        let akin = all.iter().map(|recording| &recording.host).filter(|other| other.generation() == host.generation());
        let lost = self.lost_forms(subject.name, all.iter().map(|recording| &recording.host));
        let Some(recorded_on) = akin.max_by_key(|other| *other == host) else {
            if !lost.is_empty() {
                return Ok(vec![row(snapshot::judge(&[], &lost, true))].into());
            }
            return Ok(
                vec![row(Judgement::not_applicable("the snapshot has nothing of this generation of OpenCode"))].into()
            );
        };
        let recordings = all.iter().filter(|recording| recording.host == *recorded_on).collect_vec();
        let outcomes = MissingTrials::of_all(recordings.iter().map(|recording| self.departures(subject, recording)))?;
        let against = if recorded_on == host { Against::Snapshot } else { Against::Host(recorded_on.clone()) };
        let mut compared = Vec::new();
        for (recording, outcome) in recordings.iter().zip(outcomes) {
            match outcome {
                Ok((differences, new)) => {
                    compared.push(subject.compared(against.clone(), &recording.script, differences, &new))
                }
                Err(cause) => {
                    let rows = vec![row(Judgement::Skip(SkipKind::Lab, cause.clone()))];
                    return Ok(Verdicts { rows, lab_errors: vec![(host.clone(), cause)], ..Verdicts::default() });
                }
            }
        }
        let differences = compared.iter().flat_map(|compared| {
            compared.differences.iter().map(|difference| (compared.script.occasion(difference.moment), difference))
        });
        let rows = vec![row(snapshot::judge(&differences.collect_vec(), &lost, recorded_on == host))];
        Ok(Verdicts { rows, compared, ..Verdicts::default() })
    }

    fn record_snapshot(&self, subject: &Subject) -> Settled<Verdicts> {
        let (Subject { name, host, side, .. }, mut verdicts) = (subject, Verdicts::default());
        let scripts = self.scripts(side, false)?;
        let unloaded =
            subject.unloaded_parts(&scripts).map(|part| format!("it has {part} that does not load on OpenCode {host}"));
        verdicts.unrecorded.extend(unloaded.map(|cause| (name.to_string(), cause)));
        if scripts != self.scripts(side, true)? {
            verdicts.notes.push(format!(
                "{name}: a command that ends in an error on OpenCode {host} is left out of the snapshot."
            ));
        }
        let earlier = self.baselines.snapshots.get(*name).into_iter().flat_map(|snapshot| &snapshot.0);
        let record = |script: &Script| {
            // One that still holds is kept to the letter, with whatever it has learnt to be noise.
            if let Some(same) =
                earlier.clone().find(|recording| recording.host == **host && recording.script == *script)
                && self.departures(subject, same)?.is_ok_and(|(differences, _)| differences.is_empty())
            {
                return Ok(Ok(same.clone()));
            }
            Ok(self.record(side, script, RUNS_FOR_A_SNAPSHOT)?.and_then(|recorded| {
                if !script.is_played_out_in(&recorded.first_run.seen) {
                    return Err(format!("OpenCode {host} did not get through the actions"));
                }
                let behaviour = without_failed_commands(recorded.behaviour, script);
                Ok(Recording {
                    host: (*host).clone(),
                    version: subject.version.to_owned(),
                    script: script.clone(),
                    behaviour,
                })
            }))
        };
        for outcome in MissingTrials::of_all(scripts.iter().map(record))? {
            match outcome {
                Ok(recording) => verdicts.recordings.push((name.to_string(), recording)),
                Err(cause) => verdicts.unrecorded.push((name.to_string(), cause)),
            }
        }
        if verdicts.unrecorded.is_empty() {
            verdicts.rows.push(subject.row(&snapshot::ABOUT, Judgement::pass("it was recorded")));
        }
        Ok(verdicts)
    }
}

/// The script has none that failed in the exercise. One that fails only later, or beside the vendor, must not have to.
fn without_failed_commands(mut behaviour: Behaviour, script: &Script) -> Behaviour {
    for (_, effects) in behaviour.0.iter_mut().enumerate().filter(|(index, _)| script.is_command(*index)) {
        if effects.iter().any(|effect| effect.kind == EffectKind::Failure) {
            *effects = effects.iter().map(noise::unsure).collect();
        }
    }
    behaviour
}
