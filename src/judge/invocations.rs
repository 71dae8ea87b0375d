//! Judges each plugin alone in `opencode run`, over ACP, in Node, by the search and by its `bin`. Each runs only if what
//! the plugin did under the server could matter there, or if `--suite` asks for it.

use std::rc::Rc;

use itertools::Itertools;

use super::assessment::{Assessment, study_of};
use super::confirm::{Confirmed, Inquiry};
use super::{Finished, Judge, MissingTrials, Row, Settled, Verdicts};
use crate::causes::display;
use crate::checks::invocations::{
    UnderServe, acp_exchange, loads_in_node, run_completes, run_keeps_writes, runs_in_node,
};
use crate::checks::search::no_crashes;
use crate::checks::{About, Family, Judged, Judgement, Member, QUIET_OUTPUT, Results, blocker, installer};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::plan::{Planned, Setup};
use crate::programs::trial::Work;
use crate::protocol::action::ScriptedCall;
use crate::protocol::clue::Clue;
use crate::protocol::ending::Ending;
use crate::protocol::look::{Invoked, Response};
use crate::protocol::rig::PluginEntry;
use crate::report::SkipKind;
use crate::trace::Trace;

/// One plugin, with its verdict under the server.
pub(super) struct Case<'c> {
    pub setup: Setup<'c>,
    pub served: UnderServe<'c>,
    pub assessment: &'c Assessment,
}

/// An outcome, with the trial that it rests on.
pub(super) type Evidence = (&'static About, Judgement, Option<Rc<Finished>>);

type InvocationChecks<'c> = &'c dyn Fn(&Finished, &Ending, &Invoked) -> Settled<Results>;

impl Case<'_> {
    pub fn of_server(&self) -> &Trace {
        &self.assessment.study.as_ref().unwrap_or(&self.assessment.trial).seen
    }
}

/// `about` is the check that a trouble of the lab's is told under.
pub(super) fn evidence_of(confirmed: &Confirmed, about: &'static About) -> Vec<Evidence> {
    let skipped = |cause: &String| Judged { about, outcome: Judgement::Skip(SkipKind::Lab, cause.clone()) };
    let all = confirmed.judged.iter().cloned().chain(confirmed.lab_error.iter().map(skipped));
    all.map(|judged| (judged.about, judged.outcome.clone(), Some(confirmed.trial_of(&judged).clone()))).collect()
}

fn has_hook(seen: &Trace, matters: impl Fn(&str) -> bool) -> bool {
    seen.inside.hooks.iter().any(|(name, has_fired)| *has_fired && matters(name))
}

/// Whether a prompt that calls no tool gets to a hook of the plugin's.
fn has_hook_on_every_turn(seen: &Trace) -> bool {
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
        if family == Family::Search && self.searching.is_none()
            || family == Family::Installer && self.installer_plan(entry).is_none()
        {
            return Ok(Vec::new());
        }
        let assessment = self.assess(&setup, std::slice::from_ref(&member), &[]).map_err(|needs| match family {
            Family::Search => needs.and_possible(self.possible_search(&setup)),
            _ => needs.and_likely(self.likely_invocation(&setup, family)),
        })?;
        let answer_in = |trial: &Finished| trial.seen.visits.first().map(|visit| visit.answer.clone());
        let studied = [Member { study: study_of(assessment.study.as_deref(), &entry.name), ..member }];
        let served = UnderServe {
            view: self.view(&setup, &studied, &assessment.trial, &assessment.control.seen),
            has_printed: assessment
                .judged
                .iter()
                .any(|it| it.about.id == QUIET_OUTPUT.id && !it.outcome.issues().is_empty()),
            keeps_answer: answer_in(&assessment.trial) == answer_in(&assessment.control),
        };
        let about = match family {
            Family::RunCommand => &run_completes::ABOUT,
            Family::Acp => &acp_exchange::ABOUT,
            Family::Search => &no_crashes::ABOUT,
            Family::Installer => &installer::runs::ABOUT,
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
                self.confirmed(&case, about, Work::Acp, &|_, ending, exchange| {
                    Ok(Judged { about, outcome: acp_exchange::judge(ending, exchange, &case.served) }.into())
                })
            }
            Family::Acp => {
                skip(Judgement::not_applicable("nothing that the plugin does could reach an editor's streams"))
            }
            Family::Search => self.search(&case),
            Family::Installer => self.installer(&case),
            _ => Ok([self.in_node(&case)?].into_iter().chain(self.use_in_node(&case)?).collect()),
        }
    }

    /// While the server's verdict waits for a replay.
    fn likely_invocation(&self, setup: &Setup, family: Family) -> Option<Planned> {
        let (study, control) =
            (self.early_study(setup)?, self.done.get(&self.planner.control(setup, !self.isolate).key)?);
        let work = match family {
            Family::RunCommand if has_hook_on_every_turn(&study.seen) => Work::RunCommand,
            Family::Acp if could_disturb_acp(setup.host, &study.seen, &control.seen) => Work::Acp,
            _ => return None,
        };
        Some(self.planner.invocation(setup, work, !self.isolate))
    }

    fn confirmed(
        &self,
        case: &Case,
        about: &'static About,
        work: Work,
        checks: InvocationChecks,
    ) -> Settled<Vec<Evidence>> {
        let planned = |setup: &Setup, tuned| self.planner.invocation(setup, work.clone(), tuned);
        let confirmed = self.confirm(&Inquiry {
            first_pass: vec![planned(&case.setup, !self.isolate)],
            replays: &|_| vec![planned(&case.setup, false)],
            control_of: &|trial| (!trial.tuned).then(|| planned(&case.setup.with(Vec::new()), false)),
            checks: &|trial, _| match trial.seen.invocation().map(|taken| (&taken.attempt.ending, &taken.response)) {
                Some((ending, Response::Invoked(invoked))) => checks(trial, ending, invoked),
                _ => Ok(Results::default()),
            },
            ..Inquiry::PLAIN
        })?;
        Ok(evidence_of(&confirmed, about))
    }

    fn run_command(&self, case: &Case) -> Settled<Vec<Evidence>> {
        self.confirmed(case, &run_completes::ABOUT, Work::RunCommand, &|run, ending, invoked| {
            let completes = Results::from(Judged {
                about: &run_completes::ABOUT,
                outcome: run_completes::judge(ending, invoked, &case.served),
            });
            if !ending.is_done() || !has_hook(case.of_server(), |hook| hook == "event") {
                return Ok(completes);
            }
            let outcome = run_keeps_writes::judge(&self.lost_writes(case, run)?, &case.served);
            Ok(completes.and(Judged { about: &run_keeps_writes::ABOUT, outcome }.into()))
        })
    }

    fn lost_writes(&self, case: &Case, run: &Finished) -> Settled<Vec<String>> {
        let (control, member) = (&case.assessment.control.seen, case.served.member());
        if run_keeps_writes::lost(case.of_server().writes(), &run.seen, control, member).is_empty() {
            return Ok(Vec::new());
        }
        let [late, first] = [Work::LateWrites, Work::RunCommand]
            .map(|work| self.need(self.planner.invocation(&case.setup, work, !self.isolate)));
        let (late, first) = (late?, first?);
        let lost_in = |run: &Finished| {
            run_keeps_writes::lost(run_keeps_writes::after_the_turn(&late.seen), &run.seen, control, member)
        };
        // It is a race, so a write counts only if the first pass lost it too.
        let at_first = lost_in(&first);
        Ok(lost_in(run).into_iter().filter(|path| at_first.contains(path)).collect())
    }

    fn in_node(&self, case: &Case) -> Settled<Evidence> {
        let about = &loads_in_node::ABOUT;
        if case.served.member().declared.allow.bun_only {
            return Ok((about, Judgement::not_applicable("the manifest says that it needs Bun"), None));
        }
        let Some(planned) = self.planner.in_node(&case.setup, None) else {
            return Ok((about, Judgement::not_applicable("its entry is not compiled JavaScript"), None));
        };
        let trial = self.need(planned)?;
        let not_started = || Judgement::Skip(SkipKind::Lab, trial.seen.not_started().cloned().unwrap_or_default());
        Ok((
            about,
            trial.seen.invocation().map_or_else(not_started, |import| loads_in_node::judge(&import.attempt.ending)),
            Some(trial),
        ))
    }

    /// Only if the plugin was seen to use Bun.
    fn use_in_node(&self, case: &Case) -> Settled<Option<Evidence>> {
        let uses_bun = case.of_server().clues().any(|clue| matches!(clue, Clue::UsedBun));
        let calls = case.of_server().visits.iter().flat_map(|visit| visit.own_calls()).unique_by(|call| &call.tool);
        let calls = calls.map(|call| ScriptedCall::new(&call.tool, call.input.clone())).collect();
        let planned = self.planner.in_node(&case.setup, Some(calls));
        let Some(planned) = planned.filter(|_| uses_bun && !case.served.member().declared.allow.bun_only) else {
            return Ok(None);
        };
        let trial = self.need(planned)?;
        let not_started = || Judgement::Skip(SkipKind::Lab, trial.seen.not_started().cloned().unwrap_or_default());
        let outcome =
            trial.seen.invocation().map_or_else(not_started, |taken| runs_in_node::judge(taken, &case.served.view));
        Ok(Some((&runs_in_node::ABOUT, outcome, Some(trial))))
    }
}

/// Where the host shares its streams with plugins: whether this one prints, listens on a port or keeps a child.
fn could_disturb_acp(host: &HostVersion, seen: &Trace, control: &Trace) -> bool {
    let is_usual =
        |text: &str| control.output.iter().any(|usual| display::normalised(&usual.text) == display::normalised(text));
    let prints = seen.output.iter().any(|line| line.stream == "stdout" && !is_usual(&line.text));
    let listens = seen.visits.iter().any(|visit| !visit.ports.is_empty());
    host.facts().shares_stdout && (prints || listens || seen.long_lived().any(|child| !child.is_mcp_server))
}
