//! Judges a configuration: each plugin alone, which says whose a finding is, and then the plugins together.

use std::rc::Rc;

use itertools::Itertools;

use super::assess::Assessment;
use super::{Judge, Row};
use crate::checks::layout::LOADS_IN_RUNTIME;
use crate::checks::{Judged, Member, NO_COLLISIONS, Outcome, PLUGINS_ACTIVE, RUN_COMPLETES, SERVER_BOOT, blocker};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::Setup;
use crate::protocol::trial::Depth;
use crate::report::SkipKind;

/// A configuration's plugins, alone and together.
pub struct Group<'a> {
    pub alone: Vec<(Setup<'a>, Rc<Assessment<'a>>)>,
    /// The plugins that can share a host.
    pub setup: Setup<'a>,
    pub members: Vec<Member<'a>>,
    /// Set when there are two or more of those.
    pub together: Option<Rc<Assessment<'a>>>,
}

impl<'a> Group<'a> {
    /// The best evidence of how the sharing plugins load in their configured order.
    pub fn reference(&self) -> Option<&Rc<Assessment<'a>>> {
        self.together
            .as_ref()
            .or_else(|| self.alone.iter().find(|(setup, _)| setup.plugins == self.setup.plugins).map(|(_, it)| it))
    }

    /// The skip for whatever needs a plugin that does not work at all.
    pub fn blocker(&self, only_if_all: bool) -> Option<Outcome> {
        let works = |setup: &Setup| {
            self.reference().is_some_and(|it| it.is_active(&setup.plugins[0].name) && it.leaves_host_usable())
        };
        let broken = self.alone.iter().filter(|(setup, _)| !works(setup)).collect_vec();
        let (_, first) = broken.first().filter(|_| !only_if_all || broken.len() == self.alone.len())?;
        Some(blocker(&first.judged.iter().chain(self.together.iter().flat_map(|it| &it.judged)).cloned().collect_vec()))
    }
}

impl<'a> Judge<'a> {
    pub(super) fn group(&self, whole: &Setup<'a>) -> Option<Group<'a>> {
        let assess_alone = |entry: &crate::protocol::trial::PluginEntry| {
            let setup = whole.with(vec![entry.clone()]);
            self.assess(&setup, &self.members(&setup), &[]).map(|it| (setup, it))
        };
        // Collected first, so that every missing trial is asked for at once.
        let Some(alone) = whole.plugins.iter().map(assess_alone).collect_vec().into_iter().collect::<Option<Vec<_>>>()
        else {
            if whole.plugins.len() > 1 {
                self.foresee(self.planner.main(whole, !self.isolate));
            }
            return None;
        };
        let sharing = alone.iter().filter(|(_, it)| it.leaves_host_usable() && it.judged.len() > 1).collect_vec();
        let setup = whole.with(sharing.iter().map(|(setup, _)| setup.plugins[0].clone()).collect());
        let members = self
            .members(&setup)
            .into_iter()
            .zip(&sharing)
            .map(|(member, (_, it))| Member { alone: it.visit(), ..member })
            .collect_vec();
        let known = alone.iter().flat_map(|(_, it)| it.issues()).cloned().collect_vec();
        let together = if members.len() > 1 { Some(self.assess(&setup, &members, &known)?) } else { None };
        for (setup, assessment) in &alone {
            let name = &setup.plugins[0].name;
            let is_active = assessment.is_active(name) || together.as_ref().is_some_and(|it| it.is_active(name));
            if !is_active && !assessment.judged.iter().any(Judged::fails) {
                let cause = format!(
                    "{name} was not tested on {}, because it does not load in a sandbox: see {}",
                    whole.host, PLUGINS_ACTIVE.id
                );
                self.lab_error(whole.host, cause);
            }
        }
        Some(Group { alone, setup, members, together })
    }

    pub(super) fn config(&self, host: &'a HostVersion, config: &'a Config) -> Option<()> {
        let row = |judged: Judged, plugin: Option<&str>| Row {
            host: Some(host),
            plugin: plugin.map(str::to_owned),
            ..Row::new(judged, &config.name)
        };
        let whole = self.planner.setup(host, config, self.selection.depth());
        if config.members.is_empty() {
            let control = self.assess(&whole, &[], &[])?;
            let applies =
                |it: &&Judged| !matches!(it.outcome, Outcome::Skip(SkipKind::NotApplicable, _)) && it.is_about_host();
            control
                .judged
                .iter()
                .filter(applies)
                .for_each(|it| self.record(Row { trial: Some(control.trial), ..row(it.clone(), None) }));
            return Some(());
        }
        for (name, _) in config.members.iter().filter(|(name, _)| whole.plugins.iter().all(|it| it.name != *name)) {
            let abouts = [PLUGINS_ACTIVE].into_iter().chain((whole.depth == Depth::Full).then_some(RUN_COMPLETES));
            abouts.for_each(|about| self.record(row(Judged { about, outcome: self.unpackaged(name) }, Some(name))));
        }
        let group = self.group(&whole)?;
        for (setup, alone) in &group.alone {
            let name = setup.plugins[0].name.as_str();
            // A plugin may need another one. Then only its trial with the others says anything about it.
            let assessment =
                group.together.as_ref().filter(|it| it.is_active(name) && !alone.is_active(name)).unwrap_or(alone);
            let is_listed = self.verdicts.borrow().rows.iter().any(|it| {
                it.plugin.as_deref() == Some(name) && it.trial.is_some_and(|it| std::ptr::eq(it, alone.trial))
            });
            if Rc::ptr_eq(assessment, alone) && (config.members.len() == 1 || !is_listed) {
                let plugin = |it: &Judged| Some(name).filter(|_| !(it.about.id == SERVER_BOOT.id && it.fails()));
                alone
                    .judged
                    .iter()
                    .for_each(|it| self.record(Row { trial: Some(alone.trial), ..row(it.clone(), plugin(it)) }));
            }
            self.take_inventory(setup, alone);
        }
        match &group.together {
            Some(together) => {
                let reported = group.alone.iter().filter(|(setup, it)| {
                    it.is_active(&setup.plugins[0].name) || !together.is_active(&setup.plugins[0].name)
                });
                let known = reported.flat_map(|(_, it)| it.issues()).map(|it| &it.key).collect_vec();
                for Judged { about, outcome } in &together.judged {
                    let new = outcome.issues().iter().filter(|it| !known.contains(&&it.key)).cloned().collect_vec();
                    let outcome = match outcome {
                        Outcome::Found(_) if new.is_empty() => Outcome::Skip(
                            SkipKind::Blocked,
                            "it finds only what is reported for a plugin alone".to_owned(),
                        ),
                        Outcome::Found(_) => Outcome::Found(new),
                        other => other.clone(),
                    };
                    self.record(Row { trial: Some(together.trial), ..row(Judged { about, outcome }, None) });
                }
            }
            None if config.members.len() > 1 => {
                let outcome = group
                    .blocker(false)
                    .unwrap_or(Outcome::Skip(SkipKind::Blocked, "a plugin could not be packaged".to_owned()));
                self.record(row(Judged { about: NO_COLLISIONS, outcome }, None));
            }
            None => {}
        }
        Some(())
    }

    pub(super) fn install(&self, host: &'a HostVersion) -> Option<()> {
        static UNCONFIGURED: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::default);
        for plugin in &self.selection.plugins {
            let name = plugin.name();
            let row = |outcome| Row {
                host: Some(host),
                ..Row::of_package(Judged { about: &LOADS_IN_RUNTIME, outcome }, name)
            };
            let Some(entry) = self.planner.entry(name, &plugin.declared.options) else {
                self.record(row(self.unpackaged(name)));
                continue;
            };
            if entry.shim.is_some() {
                self.record(row(Outcome::not_applicable("it is loaded through a shim, not by its package's name")));
                continue;
            }
            let candidates = self.selection.config.map_or(&self.planner.manifest.configs[..], std::slice::from_ref);
            let config = crate::manifest::widest(
                candidates.iter().filter(|it| it.members.iter().any(|(member, _)| member == name)),
            );
            let mut setup = self.planner.setup(host, config.unwrap_or(&UNCONFIGURED), self.selection.depth());
            if config.is_none() {
                setup.plugins = vec![entry];
            }
            let Some(group) = self.group(&setup) else { continue };
            let (_, alone) = group.alone.iter().find(|(it, _)| it.plugins[0].name == name).expect("it is a member");
            let outcome = if alone.is_active(name) || group.together.as_ref().is_some_and(|it| it.is_active(name)) {
                Outcome::pass("the host loaded it by name")
            } else {
                alone
                    .judged
                    .iter()
                    .find(|it| it.fails())
                    .map_or_else(|| blocker(&alone.judged), |it| it.outcome.clone())
            };
            self.record(Row { trial: Some(alone.trial), ..row(outcome) });
            self.record_failures(&group, config.unwrap_or(&UNCONFIGURED));
        }
        Some(())
    }

    /// For a suite that a broken plugin blocks: makes sure that the cause is in the report, whatever was selected.
    pub(super) fn record_failures(&self, group: &Group<'a>, config: &'a Config) {
        let is_reported = self
            .selection
            .units
            .iter()
            .any(|it| matches!(it, crate::plan::selection::Unit::Config(it) if it.name == config.name));
        let alone = group.alone.iter().map(|(setup, it)| (Some(setup.plugins[0].name.clone()), it));
        for (plugin, assessment) in alone.chain(group.together.iter().map(|it| (None, it))).filter(|_| !is_reported) {
            for judged in assessment.judged.iter().filter(|it| it.fails()) {
                self.record(Row {
                    host: Some(group.setup.host),
                    plugin: plugin.clone(),
                    trial: Some(assessment.trial),
                    ..Row::new(judged.clone(), &config.name)
                });
            }
        }
    }
}
