//! Compares what one version of a plugin does on the hosts of a run.

use itertools::Itertools;

use super::changes::{Against, Compared, RUNGS};
use super::recordings::side_of;
use super::{Judge, MissingTrials, Settled, Verdicts};
use crate::behaviour::compare;
use crate::behaviour::outline::Outline;
use crate::checks::Family;
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::selection::Unit;
use crate::report::Change;

impl Judge<'_> {
    /// Each host beside the one before it. A shard compares only the hosts on which it has the plugin's configuration.
    pub(super) fn across_hosts(&self, work: &[(HostVersion, Vec<Unit>)]) -> Settled<Verdicts> {
        let mut answers = Vec::new();
        for plugin in self.selection.plugins.iter().filter(|_| self.selection.families.contains(&Family::Changes)) {
            let Some(config) = self.config_with(plugin.name()) else { continue };
            let has_config = |unit: &Unit| matches!(unit, Unit::Config(other) if other.name == config.name);
            let hosts = work.iter().filter(|(_, units)| units.iter().any(has_config)).map(|(host, _)| host).sorted();
            for (older, newer) in hosts.tuple_windows() {
                answers.push(if older.generation() == newer.generation() {
                    self.within_generation(plugin.name(), config, [older, newer])
                } else {
                    Ok(self.across_generations(plugin.name(), config, [older, newer]))
                });
            }
        }
        Ok(MissingTrials::of_all(answers)?.into_iter().collect())
    }

    fn within_generation(&self, plugin: &str, config: &Config, hosts: [&HostVersion; 2]) -> Settled<Verdicts> {
        let [Some(older), Some(newer)] = hosts.map(|host| side_of(self.planner, host, config, plugin)) else {
            return Ok(Verdicts::default());
        };
        let versions = hosts.map(ToString::to_string);
        let compare = |script| {
            let climbed = self.climb([&older, &newer], &script, &RUNGS, |sides| {
                let [older, newer] =
                    [0, 1].map(|index| sides[index].behaviour.without_versions(&[&versions[0], &versions[1]]));
                let mut differences = compare::differences(&older, &newer);
                // A plugin that does not load has its finding.
                differences.retain(|_| sides[1].has_loaded(plugin, script.part));
                (differences.clone(), !differences.is_empty())
            })?;
            let (plugin, host, against) = (plugin.to_owned(), hosts[1].clone(), Against::Host(hosts[0].clone()));
            Ok(climbed.ok().map(|(differences, _)| Compared {
                plugin,
                host,
                against,
                script,
                differences,
                gaps: Vec::new(),
                first_hits: Default::default(),
            }))
        };
        let compared = MissingTrials::of_all(self.scripts(&older, true)?.into_iter().map(compare))?;
        Ok(Verdicts { compared: compared.into_iter().flatten().collect(), ..Verdicts::default() })
    }

    /// From the trials that the run has anyway.
    fn across_generations(&self, plugin: &str, config: &Config, hosts: [&HostVersion; 2]) -> Verdicts {
        let outline = |host| {
            let setup =
                side_of(self.planner, host, config, plugin).filter(|side| !side.server.plugins.is_empty())?.server;
            Outline::of(
                &self.early_study(&setup)?.seen,
                &self.done.get(&self.planner.control(&setup, !self.isolate).key)?.seen,
            )
        };
        let [Some(v1), Some(v2)] = hosts.map(outline) else { return Verdicts::default() };
        let only_on = [(hosts[0], hosts[1], v1.beyond(&v2)), (hosts[1], hosts[0], v2.beyond(&v1))];
        let changes = only_on
            .into_iter()
            .filter(|(.., deeds)| !deeds.is_empty())
            .map(|(here, there, deeds)| Change::only_on(plugin, &here.to_string(), &there.to_string(), &deeds));
        Verdicts { across_generations: changes.collect(), ..Verdicts::default() }
    }
}
