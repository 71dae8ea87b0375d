//! One visit of a trial beside its control: what the checks look at, and the questions that several of them ask.

use std::sync::LazyLock;

use itertools::Itertools;

use super::{Issue, Judged, Needs, Outcome, Severity, causes, registry};
use crate::host::HostVersion;
use crate::manifest::{Allow, PluginFile};
use crate::protocol::observation::{
    Attempt, CallSeen, Ending, ErrorKind, HostError, Observation, OutputLine, Stage, VisitSeen,
};
use crate::protocol::paths;
use crate::protocol::trial::{Depth, PluginEntry};
use crate::report::SkipKind;

static NOT_REACHED: LazyLock<VisitSeen> = LazyLock::new(|| VisitSeen { setup: Ending::Cut, ..VisitSeen::default() });

#[derive(Clone)]
pub struct Member<'a> {
    pub entry: PluginEntry,
    pub declared: &'a PluginFile,
    /// How it fared with no other plugin.
    pub alone: Option<&'a VisitSeen>,
}

#[derive(Clone)]
pub struct View<'a> {
    pub host: &'a HostVersion,
    pub depth: Depth,
    pub has_manifest: bool,
    pub members: &'a [Member<'a>],
    pub seen: &'a Observation,
    pub control: &'a Observation,
    pub visit_index: usize,
    /// Unset when no recording was planned; `Some(None)` when it failed.
    pub recorded: Option<Option<&'a VisitSeen>>,
    /// What fails with a second project open, when that was tried.
    pub second_project: Option<&'a [(&'static str, Issue)]>,
    /// What the checks before this one found. Like the above, each with its check's id.
    pub earlier: Vec<(&'static str, Issue)>,
}

pub(super) fn glob_matches(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern.contains(['*', '?', '[', '{'])
            && globset::Glob::new(pattern).is_ok_and(|it| it.compile_matcher().is_match(name))
}

impl<'a> View<'a> {
    pub fn judge(mut self) -> Vec<Judged> {
        let mut all: Vec<Judged> = Vec::new();
        for check in &registry::TRIAL {
            let outcome = match (check.needs, &self.seen.unwatched) {
                _ if self.depth == Depth::Load && check.about.id.starts_with("model.") => Outcome::Absent,
                (Needs::Prompted, _) if self.depth == Depth::Load => Outcome::Absent,
                (needs, _) if !self.reached(needs) => Outcome::Blocked,
                (Needs::Watched, Some(reason)) => Outcome::Skip(SkipKind::Lab, reason.clone()),
                _ => (check.run)(&self),
            };
            self.earlier.extend(outcome.issues().iter().map(|issue| (check.about.id, issue.clone())));
            all.push(Judged { about: &check.about, outcome });
        }
        // Only now, because the cause of a blocked check may come later in the list.
        let causes = all.clone();
        all.into_iter().map(|it| Judged { outcome: it.outcome.pointing_at(&causes), ..it }).collect()
    }

    fn reached(&self, needs: Needs) -> bool {
        let visit = self.visit();
        let loaded = visit.setup.is_done()
            && visit.markers_loaded
            && (self.members.is_empty() || self.active_members().next().is_some());
        match needs {
            Needs::Nothing => true,
            Needs::Boot | Needs::Watched => self.seen.not_started.is_none(),
            Needs::Alive => visit.setup != Ending::Cut,
            Needs::Opened => visit.setup.is_done(),
            Needs::Loaded => loaded,
            Needs::Exercised => loaded && visit.prompt.is_some(),
            Needs::Prompted => loaded && visit.prompt.as_ref().is_some_and(|it| it.ending.is_done()),
            Needs::Disposed => loaded && visit.cleanup.is_some(),
            Needs::CleanedUp => loaded && visit.cleanup == Some(Ending::Done),
            Needs::Stopped => self.seen.shutdown.is_some(),
        }
    }

    pub fn visit(&self) -> &'a VisitSeen {
        self.seen.visits.get(self.visit_index).unwrap_or(&NOT_REACHED)
    }

    pub fn control_visit(&self) -> &'a VisitSeen {
        self.control.visits.first().unwrap_or(&NOT_REACHED)
    }

    pub(super) fn active_members(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|it| self.visit().is_active(&it.entry.name))
    }

    /// Whether a member declares `name` in that list of its `allow`.
    pub(super) fn allows(&self, list: fn(&Allow) -> &Vec<String>, name: &str) -> bool {
        self.members.iter().flat_map(|it| list(&it.declared.allow)).any(|pattern| glob_matches(pattern, name))
    }

    pub(super) fn new_destinations(&self) -> impl Iterator<Item = &String> {
        self.seen.destinations.difference(&self.control.destinations).filter(|name| !name.contains(paths::SAMPLE))
    }

    pub(super) fn network_hint(&self) -> String {
        let names = self.new_destinations().take(3).join(", ");
        if names.is_empty() { names } else { format!(" (it tried to reach {names}, and the lab is offline)") }
    }

    pub(super) fn new_output(&self) -> impl Iterator<Item = &OutputLine> {
        let usual = self.control.output.iter().map(|it| causes::normalised(&it.text)).collect_vec();
        self.seen.output.iter().filter(move |line| !usual.contains(&causes::normalised(&line.text)))
    }

    /// A failure, unless the sandbox's lack of a network, a provider or a program explains the error.
    pub(super) fn issue(&self, what: &str, error: &str) -> Issue {
        let owner = self.members.iter().find(|it| error.contains(&format!("{}/", paths::kept(&it.entry.name))));
        let issue = Issue {
            key: causes::normalised(&causes::core(error)),
            trace: error.to_owned(),
            plugin: owner.map(|it| it.entry.name.clone()),
            ..Issue::fail(format!("{what}: {}", causes::brief(error)))
        };
        // Bun's shell prints the program's name, and throws only the status.
        let printed = self.new_output().find_map(|line| causes::missing_program(&line.text));
        let of_shell = printed.filter(|_| crate::pattern!(r"(?i)failed with exit code (1|127)\b").is_match(error));
        let excuse = match causes::missing_program(error).or(of_shell) {
            _ if causes::is_programming_error(error) => return issue,
            Some(name) => format!(" (the program `{name}` is not installed)"),
            None if causes::needs_a_provider(error) => " (the lab has only its own model)".to_owned(),
            None if causes::sounds_offline(error)
                && self.seen.destinations.difference(&self.control.destinations).next().is_some() =>
            {
                " (the lab is offline)".to_owned()
            }
            None => return issue,
        };
        Issue { severity: Severity::Warn, message: format!("{what}{excuse}: {}", causes::brief(error)), ..issue }
    }

    /// A plain error before a call, or a permission denied, is how a plugin says no.
    pub(super) fn is_refusal(&self, attempt: &Attempt) -> bool {
        let Ending::Failed(error) = &attempt.ending else { return false };
        let may_refuse =
            attempt.hook.as_deref().is_none_or(|hook| hook.ends_with("execute.before") || hook == "evaluate");
        // Only the recording knows an error's class.
        let mut recorded = self.recorded.flatten().into_iter().flat_map(|it| it.hook_errors.values());
        let is_plain = !recorded.any(|it| causes::is_of_an_engine_class(it) && causes::core(it) == causes::core(error));
        may_refuse && is_plain && !causes::is_programming_error(error)
    }

    pub(super) fn is_new_destination(&self, name: &String) -> bool {
        !self.control.destinations.contains(name)
    }

    pub(super) fn expect_done(&self, what: &str, attempt: &Attempt) -> Outcome {
        let place = attempt.hook.as_ref().map(|hook| format!(" in the {hook} hook")).unwrap_or_default();
        match &attempt.ending {
            Ending::Done => Outcome::pass(format!("{what} succeeded")),
            Ending::Failed(error) => self.issue(&format!("{what} failed{place}"), self.fuller(error)).into(),
            Ending::Hung(ms) => {
                Issue::fail(format!("{what} was stuck{place} for {}{}", causes::seconds(*ms), self.network_hint()))
                    .into()
            }
            Ending::Cut => Outcome::Blocked,
        }
    }

    /// The log's record of the same error, where that has the stack or the real reason.
    fn fuller(&self, error: &'a str) -> &'a str {
        let core = causes::core(error);
        let logged =
            self.seen.errors.iter().find(|it| causes::core(&it.cause) == core && it.cause.contains(paths::KEPT));
        logged.map_or(error, |it| &it.cause)
    }

    pub(super) fn expect_markers(&self, key: &str, marker: fn(&PluginFile) -> Option<&String>) -> Outcome {
        let declared = self.active_members().filter_map(|it| Some((it, marker(it.declared)?))).collect_vec();
        if declared.is_empty() {
            return Outcome::not_applicable(&format!("no `{key}` is declared"));
        }
        // The host's own log must not stand in for the plugin.
        let is_logged =
            |text: &String| self.seen.markers_logged.contains(text) && !self.control.markers_logged.contains(text);
        let unseen = declared.iter().filter(|(_, text)| !self.seen.markers_printed.contains(*text) && !is_logged(text));
        Outcome::unless(
            unseen.map(|(member, text)| Issue::fail(format!("it never printed its `{key}`, {text:?}")).of(member)),
            "printed",
        )
    }

    /// Calls that went wrong outside the tool itself, and do not in the control.
    pub(super) fn spoiled_calls(&self) -> impl Iterator<Item = &CallSeen> {
        let fails_anyway = |call: &CallSeen| {
            call.attempt.hook.is_none()
                && self.control_visit().calls.iter().any(|it| it.tool == call.tool && !it.attempt.ending.is_done())
        };
        let is_replaced = |call: &CallSeen| self.visit().registered.tools.iter().any(|it| it.id == call.tool);
        let outside = move |call: &&CallSeen| call.attempt.hook.is_some() || call.harmless && !is_replaced(call);
        self.visit().calls.iter().filter(move |it| !it.attempt.ending.is_done() && !fails_anyway(it)).filter(outside)
    }

    /// Errors from inside the plugins' own tools.
    pub(super) fn own_call_errors(&self) -> impl Iterator<Item = (&CallSeen, &str)> {
        let own = self.visit().calls.iter().filter(|call| {
            call.attempt.hook.is_none() && self.visit().registered.tools.iter().any(|it| it.id == call.tool)
        });
        own.filter_map(|call| {
            if let Ending::Failed(error) = &call.attempt.ending { Some((call, error.as_str())) } else { None }
        })
    }

    pub(super) fn of_own_tools(&self, issues: impl Iterator<Item = Issue>) -> Outcome {
        let called = self.visit().calls.iter().filter(|it| !it.harmless).map(|it| &it.tool).unique().join(", ");
        match Outcome::unless(issues, called) {
            Outcome::Pass(called) if called.is_empty() => Outcome::not_applicable("no tool of the plugin's was called"),
            outcome => outcome,
        }
    }

    /// Those that the control lacks, and that are not the echo of an error that some other check judges.
    pub(super) fn unexplained_errors(&self) -> impl Iterator<Item = &HostError> {
        let identity = |it: &HostError| (causes::normalised(&it.message), causes::normalised(&causes::core(&it.cause)));
        let usual = self.control.errors.iter().map(identity).collect_vec();
        let judged = self
            .seen
            .visits
            .iter()
            .flat_map(VisitSeen::errors)
            .map(causes::core)
            .filter(|it| !it.is_empty())
            .collect_vec();
        let attempts = self
            .seen
            .visits
            .iter()
            .flat_map(|it| it.calls.iter().map(|it| &it.attempt).chain(it.commands.iter().map(|it| &it.1)));
        let was_interrupted = { attempts }.any(|it| matches!(it.ending, Ending::Hung(_)));
        let is_echo = move |error: &HostError| {
            let own = causes::core(&error.cause);
            match error.kind {
                // The lab interrupts what waits, and with it the sessions that it had started.
                _ if was_interrupted
                    && crate::pattern!("(?i)^(the operation was )?(abort|interrupt)").is_match(&own) =>
                {
                    true
                }
                ErrorKind::Uncaught => self.earlier.iter().any(|(_, it)| it.key == causes::normalised(&own)),
                _ => {
                    self.seen.timeline.iter().any(|it| it.stage == error.stage && !it.ok)
                        || judged.iter().any(|core| own.contains(core))
                }
            }
        };
        self.seen.errors.iter().filter(move |it| !usual.contains(&identity(it)) && !is_echo(it))
    }

    pub(super) fn logged_issues(&self, during: fn(&Stage) -> bool) -> impl Iterator<Item = Issue> {
        let matters = |it: &&HostError| match it.kind {
            ErrorKind::Uncaught => false,
            // A plugin may log what it thinks of made-up arguments.
            ErrorKind::Error => {
                causes::is_programming_error(&it.cause)
                    || ![&it.message, &it.cause, &it.subject].iter().any(|text| text.contains(paths::SAMPLE))
            }
            ErrorKind::Notice => it.cause.contains(paths::KEPT) || causes::is_programming_error(&it.cause),
        };
        let issues = self.unexplained_errors().filter(move |it| during(&it.stage)).filter(matters).map(|it| {
            let what = format!("during {} the host logged", it.stage);
            if it.cause.is_empty() {
                let issue = self.issue(&what, &format!("{} {}", it.message, it.subject));
                // The plugin caught a failed request, and logged it in its own words.
                let dialled = it.after_dialling.as_ref().filter(|name| self.is_new_destination(name));
                match dialled.filter(|_| issue.severity == Severity::Fail && !causes::is_programming_error(&it.message))
                {
                    Some(name) => {
                        let message =
                            format!("{} (just after it tried to reach {name}; the lab is offline)", issue.message);
                        Issue { severity: Severity::Warn, message, ..issue }
                    }
                    None => issue,
                }
            } else {
                self.issue(&format!("{what} \"{}\"", it.message), &it.cause)
            }
        });
        issues.filter(|issue| self.earlier.iter().all(|(_, it)| it.key != issue.key))
    }
}
