//! Judges each plugin alone in `opencode run`, over ACP and in Node. Each runs only if what the plugin did under the
//! server could matter there, or if `--suite` asks for it.

use std::rc::Rc;

use super::assess::{Assessment, study_of};
use super::{Finished, Judge, MissingTrials, Row, Settled, Verdicts};
use crate::causes::display;
use crate::checks::invocations::{UnderServe, acp_exchange, loads_in_node, run_completes, run_keeps_writes};
use crate::checks::{About, Family, Judged, Judgement, Member, QUIET_OUTPUT, blocker};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::Setup;
use crate::protocol::observation::{Invocation, Observation};
use crate::protocol::trial::{PluginEntry, UNSCRIPTED, Work};
use crate::report::SkipKind;

/// One plugin, with its verdict under the server.
struct Case<'c> {
    setup: Setup<'c>,
    served: UnderServe<'c>,
    assessment: &'c Assessment,
}

/// An outcome, with the trial that it rests on.
type Evidence = (&'static About, Judgement, Option<Rc<Finished>>);

impl Case<'_> {
    fn of_server(&self) -> &Observation {
        &self.assessment.study.as_ref().unwrap_or(&self.assessment.trial).seen
    }
}

fn has_hook(seen: &Observation, matters: impl Fn(&str) -> bool) -> bool {
    seen.inside.hooks.iter().any(|(name, has_fired)| *has_fired && matters(name))
}

/// Whether a prompt that calls no tool gets to a hook of the plugin's.
pub(super) fn has_hook_on_every_turn(seen: &Observation) -> bool {
    let occasional = crate::pattern!(r"^(tool|permission|shell|command)\.|compact|retry|title|^config$");
    has_hook(seen, |hook| !occasional.is_match(hook))
}

impl Judge<'_> {
    pub(super) fn invocations(&self, host: &HostVersion, config: &Config, family: Family) -> Settled<Verdicts> {
        let whole = self.planner.setup(host, config, self.selection.depth());
        let plugins = whole.plugins.iter().filter(|_| family != Family::Desktop || host.facts().has_node_desktop);
        let each = MissingTrials::of_all(plugins.map(|entry| Ok((entry, self.invoke(&whole, entry, family)?))))?;
        let mut verdicts = Verdicts::default();
        for (entry, all) in each {
            for (about, outcome, trial) in all {
                if let Judgement::Skip(SkipKind::Lab, cause) = &outcome {
                    verdicts.lab_errors.extend(trial.is_some().then(|| (host.clone(), cause.clone())));
                }
                let row = Row::new(Judged { about, outcome }, &config.name).on(host).of(Some(&entry.name));
                verdicts.rows.push(Row { trial, may_repeat: true, ..row });
            }
        }
        Ok(verdicts)
    }

    fn invoke(&self, whole: &Setup, entry: &PluginEntry, family: Family) -> Settled<Vec<Evidence>> {
        let (setup, member) = (whole.with(vec![entry.clone()]), self.member(entry));
        let assessment = self.assess(&setup, std::slice::from_ref(&member), &[])?;
        let answer_in = |trial: &Finished| trial.seen.visits.first().map(|visit| visit.model.answer.clone());
        let studied = [Member { study: study_of(assessment.study.as_ref(), &entry.name), ..member }];
        let served = UnderServe {
            view: self.view(&setup, &studied, &assessment.trial, &assessment.control),
            has_printed: assessment
                .judged
                .iter()
                .any(|it| it.about.id == QUIET_OUTPUT.id && !it.outcome.issues().is_empty()),
            keeps_answer: answer_in(&assessment.trial) == answer_in(&assessment.control),
        };
        let about = match family {
            Family::RunCommand => &run_completes::ABOUT,
            Family::Acp => &acp_exchange::ABOUT,
            _ => &loads_in_node::ABOUT,
        };
        let skip = |outcome| Ok(vec![(about, outcome, None)]);
        if assessment.judged.iter().any(Judged::fails) {
            return skip(blocker(&assessment.judged));
        }
        if !assessment.is_active(&entry.name) || !assessment.leaves_host_usable() {
            return skip(Judgement::not_applicable("it does not work alone under the server"));
        }
        let (case, is_asked_for) =
            (Case { setup, served, assessment: &assessment }, self.selection.filters.suite.is_some());
        match family {
            Family::RunCommand if is_asked_for || has_hook_on_every_turn(case.of_server()) => self.run_command(&case),
            Family::RunCommand => skip(Judgement::not_applicable("no hook of the plugin's runs in every turn")),
            Family::Acp
                if is_asked_for || could_disturb_acp(whole.host, case.of_server(), &assessment.control.seen) =>
            {
                let (outcome, trial) = self.confirmed(&case, about, Work::Acp, acp_exchange::judge)?;
                Ok(vec![(about, outcome, Some(trial))])
            }
            Family::Acp => {
                skip(Judgement::not_applicable("nothing that the plugin does could reach an editor's streams"))
            }
            _ => self.in_node(&case).map(|evidence| vec![evidence]),
        }
    }

    /// Whatever the tuned host finds is looked for again on an untuned one, beside a control.
    fn confirmed(
        &self,
        case: &Case,
        about: &'static About,
        work: Work,
        check: impl Fn(&Invocation, &UnderServe) -> Judgement,
    ) -> Settled<(Judgement, Rc<Finished>)> {
        let judge = |trial: &Finished| match &trial.seen.invocation {
            Some(invocation) => check(invocation, &case.served),
            None => Judgement::Skip(SkipKind::Lab, trial.seen.not_started.clone().unwrap_or_default()),
        };
        let first = self.need(self.planner.invocation(&case.setup, work.clone(), !self.isolate))?;
        if first.seen.invocation.is_some() && judge(&first).issues().is_empty() {
            return Ok((judge(&first), first));
        }
        let setups = [&case.setup, &case.setup.with(Vec::new())];
        let [trial, control] =
            self.need_all(setups.map(|setup| self.planner.invocation(setup, work.clone(), false)))?;
        let outcome = match judge(&control).issues().first() {
            Some(issue) => Judgement::Skip(SkipKind::Lab, format!("with no plugin, {}", issue.message)),
            None => {
                let checks = |tried: &Rc<Finished>| Ok(vec![Judged { about, outcome: judge(tried) }]);
                self.with_intermittent(checks(&trial)?, &[&first], &trial, &checks)?.remove(0).outcome
            }
        };
        Ok((outcome, trial))
    }

    fn run_command(&self, case: &Case) -> Settled<Vec<Evidence>> {
        let (outcome, run) = self.confirmed(case, &run_completes::ABOUT, Work::RunCommand, |run, served| {
            run_completes::judge(run, UNSCRIPTED, served)
        })?;
        let has_ended = run.seen.invocation.as_ref().is_some_and(|it| it.ending.is_done());
        let mut all = vec![(&run_completes::ABOUT, outcome, Some(run.clone()))];
        if has_ended && has_hook(case.of_server(), |hook| hook == "event") {
            let (lost, trial) = self.lost_writes(case, run)?;
            all.push((&run_keeps_writes::ABOUT, run_keeps_writes::judge(&lost, &case.served), Some(trial)));
        }
        Ok(all)
    }

    /// Each step costs a trial, and is taken only for what the one before it left in doubt.
    fn lost_writes(&self, case: &Case, run: Rc<Finished>) -> Settled<(Vec<String>, Rc<Finished>)> {
        let lost = |served: &Observation, run: &Finished| {
            run_keeps_writes::lost(served, &run.seen, &case.assessment.control.seen, case.served.member())
        };
        if lost(case.of_server(), &run).is_empty() {
            return Ok((Vec::new(), run));
        }
        let late = self.need(self.planner.invocation(&case.setup, Work::LateWrites, !self.isolate))?;
        let at_first = lost(&late.seen, &run);
        if at_first.is_empty() {
            return Ok((at_first, run));
        }
        // It is a race, so a write counts only if it is lost twice.
        let again = self.need(self.planner.invocation(&case.setup, Work::RunCommand, false))?;
        Ok((lost(&late.seen, &again).into_iter().filter(|path| at_first.contains(path)).collect(), again))
    }

    fn in_node(&self, case: &Case) -> Settled<Evidence> {
        let about = &loads_in_node::ABOUT;
        if case.served.member().declared.allow.bun_only {
            return Ok((about, Judgement::not_applicable("the manifest says that it needs Bun"), None));
        }
        let Some(planned) = self.planner.in_node(&case.setup) else {
            return Ok((about, Judgement::not_applicable("its entry is not compiled JavaScript"), None));
        };
        let trial = self.need(planned)?;
        let not_started = || Judgement::Skip(SkipKind::Lab, trial.seen.not_started.clone().unwrap_or_default());
        Ok((about, trial.seen.invocation.as_ref().map_or_else(not_started, loads_in_node::judge), Some(trial)))
    }
}

/// Where the host shares its streams with plugins: whether this one prints, listens on a port or keeps a child.
pub(super) fn could_disturb_acp(host: &HostVersion, seen: &Observation, control: &Observation) -> bool {
    let is_usual =
        |text: &str| control.output.iter().any(|usual| display::normalised(&usual.text) == display::normalised(text));
    let prints = seen.output.iter().any(|line| line.stream == "stdout" && !is_usual(&line.text));
    let listens = seen.visits.iter().any(|visit| !visit.ports.is_empty());
    host.facts().shares_stdout && (prints || listens || seen.long_lived.iter().any(|child| !child.is_mcp_server))
}
