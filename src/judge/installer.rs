//! Judges a package's `bin`.

use itertools::Itertools;

use super::confirm::Inquiry;
use super::invocations::{Case, Evidence, evidence_of};
use super::{Finished, Judge, Settled};
use crate::checks::installer::{installs, keeps_settings, runs};
use crate::checks::{Issue, Judged, Results};
use crate::plan::Setup;
use crate::programs::installer::{self, InstallerPlan};
use crate::programs::trial::Work;
use crate::protocol::rig::PluginEntry;
use crate::trace::Trace;
use crate::trace::installation::{has_installed, plugin_files};

impl Judge<'_> {
    /// `None` if the package has no command that the lab runs.
    pub(super) fn installer_plan(&self, entry: &PluginEntry) -> Option<InstallerPlan> {
        let tarball = self.planner.built[&entry.name].packaging.tarball.as_ref()?;
        let commands = installer::commands(&tarball.package, &tarball.readme);
        (!commands.is_empty()).then(|| InstallerPlan {
            plugin: entry.clone(),
            commands,
            has_comments: true,
            upgrade: None,
        })
    }

    fn first_program(&self, plan: &InstallerPlan) -> String {
        let tarball = self.planner.built[&plan.plugin.name].packaging.tarball.as_ref();
        let file = tarball.and_then(|tarball| tarball.package.programs().remove(&plan.commands[0][0]));
        format!("{}/{}", plan.plugin.package_folder(), file.unwrap_or_default())
    }

    /// An installer may leave settings with comments alone, and then gets plain ones.
    fn plans_to_judge(&self, setup: &Setup) -> Settled<Vec<InstallerPlan>> {
        let Some(plan) = self.installer_plan(&setup.plugins[0]) else { return Ok(Vec::new()) };
        let first = self.need(self.planner.installer(setup, plan.clone(), !self.isolate))?;
        let is_idle = !has_installed(&first.seen, &plan.plugin.package) && !first.seen.met_a_deadline();
        let plain = is_idle.then(|| InstallerPlan { has_comments: false, ..plan.clone() });
        Ok([plan].into_iter().chain(plain).collect())
    }

    pub(super) fn installer(&self, case: &Case) -> Settled<Vec<Evidence>> {
        let plans = self.plans_to_judge(&case.setup)?;
        let registered = case.of_server().visits.iter().map(|visit| &visit.registered);
        let added = registered
            .flat_map(|all| all.tools.iter().filter(|tool| all.builtin_tools.iter().all(|other| other.id != tool.id)));
        let tools = added
            .map(|tool| &tool.id)
            .counts()
            .into_iter()
            .filter(|(_, count)| *count == 1)
            .map(|(id, _)| id)
            .sorted()
            .collect_vec();
        let (program, last) = (self.first_program(&plans[0]), &plans[plans.len() - 1]);
        let checks = |trial: &Finished, _: &Trace| {
            let had_comments = matches!(&trial.planned.trial.work, Work::Installer(plan) if plan.has_comments);
            let judged = [
                Judged { about: &runs::ABOUT, outcome: runs::judge(&trial.seen) },
                Judged {
                    about: &keeps_settings::ABOUT,
                    outcome: keeps_settings::judge(&trial.seen, &program, had_comments),
                },
                Judged {
                    about: &installs::ABOUT,
                    outcome: installs::judge(&trial.seen, &program, &last.plugin.package, &tools),
                },
            ];
            Ok(judged.into_iter().map(Results::from).fold(Results::default(), Results::and))
        };
        let planned = |plan: &InstallerPlan, tuned| self.planner.installer(&case.setup, plan.clone(), tuned);
        let confirmed = self.confirm(&Inquiry {
            first_pass: plans.iter().map(|plan| planned(plan, !self.isolate)).collect(),
            replays: &|_| vec![planned(last, false)],
            checks: &checks,
            ..Inquiry::PLAIN
        })?;
        Ok(evidence_of(&confirmed, &runs::ABOUT))
    }

    /// What is wrong once the new version's `bin` has run after the old one's.
    pub(super) fn installer_upgrade(&self, setup: &Setup, old: &Setup) -> Settled<Option<Issue>> {
        let ([new], [old]) = (&setup.plugins[..], &old.plugins[..]) else { return Ok(None) };
        let Some(plan) = self.plans_to_judge(setup)?.pop() else { return Ok(None) };
        let run = |plan: InstallerPlan| self.need(self.planner.installer(setup, plan, !self.isolate));
        let fresh = run(plan.clone())?;
        let tarball = self.planner.built[&new.name].packaging.tarball.iter();
        let mut documented =
            tarball.flat_map(|tarball| installer::documented(&tarball.package, &tarball.readme)).flatten();
        let has_its_own_way = documented.any(|word| crate::pattern!("^(--)?(update|upgrade|force)$").is_match(&word));
        if has_its_own_way || plugin_files(&fresh.seen).next().is_none() {
            return Ok(None);
        }
        let upgraded = run(InstallerPlan { plugin: old.clone(), upgrade: Some(new.clone()), ..plan.clone() })?;
        Ok(installs::stale_copy(&upgraded.seen, &fresh.seen, &self.first_program(&plan)))
    }
}
