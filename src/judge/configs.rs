//! Judges a configuration: each plugin alone, which says whose a finding is, and then the plugins together.

use std::rc::Rc;
use std::sync::LazyLock;

use itertools::Itertools;

use super::assessment::Assessment;
use super::{Judge, MissingTrials, Row, Settled, Verdicts};
use crate::checks::layout::LOADS_IN_RUNTIME;
use crate::checks::{
    Judged, Judgement, Member, NO_COLLISIONS, PLUGINS_ACTIVE, RUN_COMPLETES, SERVER_BOOT, blocker, registry,
};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::Setup;
use crate::plan::selection::Unit;
use crate::protocol::rig::PluginEntry;
use crate::report::SkipKind;
use crate::trace::motive::Depth;

static UNCONFIGURED: LazyLock<Config> = LazyLock::new(Config::default);

/// A configuration's plugins, alone and together.
pub struct Group<'a> {
    pub alone: Vec<(PluginEntry, Rc<Assessment>)>,
    /// The plugins that can share a host.
    pub setup: Setup<'a>,
    /// Set when there are two or more of those.
    pub together: Option<Rc<Assessment>>,
}

impl Group<'_> {
    /// The best evidence of how the sharing plugins load in their configured order.
    pub fn reference(&self) -> Option<&Rc<Assessment>> {
        let only = self.alone.iter().find(|(entry, _)| self.setup.plugins == std::slice::from_ref(entry));
        self.together.as_ref().or(only.map(|(_, assessment)| assessment))
    }

    /// The skip for whatever needs a plugin that does not work at all.
    pub fn blocker(&self, only_if_all: bool) -> Option<Judgement> {
        let works = |name: &str| self.reference().is_some_and(|it| it.is_active(name) && it.leaves_host_usable());
        let broken = self.alone.iter().filter(|(entry, _)| !works(&entry.name)).collect_vec();
        let (_, first) = broken.first().filter(|_| !only_if_all || broken.len() == self.alone.len())?;
        Some(blocker(&first.judged.iter().chain(self.together.iter().flat_map(|it| &it.judged)).cloned().collect_vec()))
    }

    /// A plugin may need another one. Then only its trial with the others says anything about it.
    fn needs_the_others(&self, name: &str, alone: &Assessment) -> bool {
        !alone.is_active(name) && self.together.as_ref().is_some_and(|together| together.is_active(name))
    }

    /// With no rows: what kept the lab from testing a plugin.
    pub fn remarks(&self) -> Verdicts {
        let (mut verdicts, host) = (Verdicts::default(), self.setup.host);
        for assessment in self.alone.iter().map(|(_, assessment)| assessment).chain(&self.together) {
            verdicts.lab_errors.extend(assessment.lab_error.clone().map(|cause| (host.clone(), cause)));
        }
        let excused = self.alone.iter().filter(|(_, assessment)| !assessment.judged.iter().any(Judged::fails));
        for (PluginEntry { name, .. }, assessment) in excused {
            let prompt = assessment.visit().and_then(|visit| visit.prompt.as_ref());
            let (why, check) = if !assessment.is_active(name) && !self.needs_the_others(name, assessment) {
                ("it does not load", PLUGINS_ACTIVE)
            } else if prompt.is_some_and(|prompt| !prompt.ending.is_done()) {
                ("no prompt is answered", RUN_COMPLETES)
            } else {
                continue;
            };
            let cause = format!("{name} was not tested on {host}, because {why} in a sandbox: see {}", check.id);
            verdicts.lab_errors.push((host.clone(), cause));
        }
        verdicts
    }
}

impl<'a> Judge<'a> {
    pub(super) fn group<'s>(&self, whole: &Setup<'s>) -> Settled<Group<'s>> {
        let assess_alone = |entry: &PluginEntry| {
            let assessment = self.assess(&whole.with(vec![entry.clone()]), &[self.member(entry)], &[])?;
            Ok((entry.clone(), assessment))
        };
        let likely = (whole.plugins.len() > 1).then(|| self.planner.main(whole, !self.isolate));
        let alone =
            MissingTrials::of_all(whole.plugins.iter().map(assess_alone)).map_err(|needs| needs.and_likely(likely))?;
        let sharing = alone.iter().filter(|(_, assessment)| assessment.leaves_host_usable());
        let mut group =
            Group { setup: whole.with(sharing.map(|(entry, _)| entry.clone()).collect()), alone, together: None };
        if group.setup.plugins.len() > 1 {
            let known = group.alone.iter().flat_map(|(_, assessment)| assessment.issues()).cloned().collect_vec();
            group.together = Some(self.assess(&group.setup, &self.members_of(&group), &known)?);
        }
        Ok(group)
    }

    /// The plugins that can share a host, each with what is known of it alone.
    pub(super) fn members_of<'g>(&'g self, group: &'g Group) -> Vec<Member<'g>> {
        let sharing = group.alone.iter().filter(|(entry, _)| group.setup.plugins.contains(entry));
        let member = |(entry, alone): &'g (PluginEntry, Rc<Assessment>)| Member {
            alone: alone.visit(),
            study: alone.study_of(&entry.name),
            ..self.member(entry)
        };
        sharing.map(member).collect()
    }

    pub(super) fn config(&self, host: &HostVersion, config: &Config) -> Settled<Verdicts> {
        let row = |judged: Judged, plugin: Option<&str>| Row::new(judged, &config.name).on(host).of(plugin);
        let whole = self.planner.setup(host, config, self.selection.depth());
        if config.members.is_empty() {
            return self.baseline(&whole, config);
        }
        let group = self.group(&whole)?;
        let mut verdicts = group.remarks();
        for (name, _) in config.members.iter().filter(|(name, _)| whole.plugins.iter().all(|it| it.name != *name)) {
            let abouts = [PLUGINS_ACTIVE].into_iter().chain((whole.depth == Depth::Full).then_some(RUN_COMPLETES));
            verdicts
                .rows
                .extend(abouts.map(|about| row(Judged { about, outcome: self.left_out(name, host) }, Some(name))));
        }
        for (entry, alone) in &group.alone {
            for judged in alone.judged.iter().filter(|_| !group.needs_the_others(&entry.name, alone)) {
                let is_the_hosts = judged.about.id == SERVER_BOOT.id && judged.fails();
                let row = row(judged.clone(), Some(entry.name.as_str()).filter(|_| !is_the_hosts))
                    .seen_in(alone.trial_of(judged));
                verdicts.rows.push(Row { may_repeat: config.members.len() > 1, ..row });
            }
            verdicts.inventory.extend(self.inventory(&whole, entry, alone));
        }
        match &group.together {
            Some(together) => {
                verdicts.rows.extend(only_new(&group, together).map(|it| row(it, None).seen_in(&together.trial)))
            }
            None if config.members.len() > 1 => {
                let absent = config.members.iter().find(|(name, _)| whole.plugins.iter().all(|it| it.name != *name));
                let outcome = group.blocker(false).or(absent.map(|(name, _)| self.left_out(name, host)));
                verdicts.rows.extend(outcome.map(|outcome| row(Judged { about: NO_COLLISIONS, outcome }, None)));
            }
            None => {}
        }
        Ok(verdicts)
    }

    /// The rows of a configuration with no plugin.
    fn baseline(&self, setup: &Setup, config: &Config) -> Settled<Verdicts> {
        let control = self.assess(setup, &[], &[])?;
        let applies = |judged: &&Judged| {
            let is_about_host =
                registry::of_traces().any(|check| check.is_about_host && check.about.id == judged.about.id);
            is_about_host && !matches!(judged.outcome, Judgement::Skip(SkipKind::NotApplicable, _))
        };
        let rows =
            control.judged.iter().filter(applies).map(|it| Row::new(it.clone(), &config.name).seen_in(&control.trial));
        let lab_errors = control.lab_error.iter().map(|cause| (setup.host.clone(), cause.clone())).collect();
        Ok(Verdicts { lab_errors, ..rows.collect_vec().into() })
    }

    /// The widest of the selected configurations that have the plugin.
    pub(super) fn config_with(&self, plugin: &str) -> Option<&'a Config> {
        let candidates = self.selection.config.map_or(&self.planner.manifest.configs[..], std::slice::from_ref);
        crate::manifest::widest(
            candidates.iter().filter(|config| config.members.iter().any(|(name, _)| name == plugin)),
        )
    }

    pub(super) fn install(&self, host: &HostVersion) -> Settled<Verdicts> {
        let each = MissingTrials::of_all(self.selection.plugins.iter().map(|plugin| self.install_one(host, plugin)))?;
        Ok(each.into_iter().collect())
    }

    fn install_one(&self, host: &HostVersion, plugin: &crate::manifest::Plugin) -> Settled<Verdicts> {
        let name = plugin.name();
        let row = |outcome| Row::of_package(Judged { about: &LOADS_IN_RUNTIME, outcome }, name).on(host);
        let Some(entry) =
            self.planner.entry(name, &plugin.declared.options).filter(|_| self.planner.has_form(name, host))
        else {
            return Ok(vec![row(self.left_out(name, host))].into());
        };
        if entry.shim.is_some() || entry.local_file.is_some() {
            return Ok(
                vec![row(Judgement::not_applicable("it is loaded from a file, not by its package's name"))].into()
            );
        }
        let config = self.config_with(name).unwrap_or(&UNCONFIGURED);
        let mut setup = self.planner.setup(host, config, self.selection.depth());
        if config.members.is_empty() {
            setup.plugins = vec![entry];
        }
        let group = self.group(&setup)?;
        let (_, alone) = group.alone.iter().find(|(entry, _)| entry.name == name).expect("it is a member");
        let outcome = if alone.is_active(name) || group.needs_the_others(name, alone) {
            Judgement::pass("the host loaded it by name")
        } else {
            alone.judged.iter().find(|it| it.fails()).map_or_else(|| blocker(&alone.judged), |it| it.outcome.clone())
        };
        let mut verdicts = self.failures_of(&group, config);
        verdicts.rows.insert(0, row(outcome).seen_in(&alone.trial));
        Ok(verdicts)
    }

    /// For a suite that a broken plugin blocks: makes sure that the cause is in the report, whatever was selected.
    pub(super) fn failures_of(&self, group: &Group, config: &Config) -> Verdicts {
        let mut verdicts = group.remarks();
        if self.selection.units.iter().any(|unit| matches!(unit, Unit::Config(it) if it.name == config.name)) {
            return verdicts;
        }
        let alone = group.alone.iter().map(|(entry, assessment)| (Some(entry.name.as_str()), assessment));
        for (plugin, assessment) in alone.chain(group.together.iter().map(|it| (None, it))) {
            let failed = assessment.judged.iter().filter(|judged| judged.fails());
            verdicts
                .rows
                .extend(failed.map(|it| Row::new(it.clone(), &config.name).of(plugin).seen_in(&assessment.trial)));
        }
        verdicts
    }
}

/// The results of the plugins together, without what is reported for one of them alone.
fn only_new<'g>(group: &'g Group, together: &'g Assessment) -> impl Iterator<Item = Judged> {
    let reported = group.alone.iter().filter(|(entry, alone)| !group.needs_the_others(&entry.name, alone));
    let known = reported.flat_map(|(_, alone)| alone.issues()).map(|issue| &issue.key).collect_vec();
    together.judged.iter().map(move |Judged { about, outcome }| {
        let new = outcome.issues().iter().filter(|issue| !known.contains(&&issue.key)).cloned().collect_vec();
        let outcome = match outcome {
            Judgement::Found(_) if new.is_empty() => {
                Judgement::Skip(SkipKind::Blocked, "it finds only what is reported for a plugin alone".to_owned())
            }
            Judgement::Found(_) => Judgement::Found(new),
            other => other.clone(),
        };
        Judged { about, outcome }
    })
}
