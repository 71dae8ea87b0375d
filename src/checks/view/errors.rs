//! From an error that a visit met to an issue.

use itertools::Itertools;

use super::View;
use crate::causes::display::{self, core, normalised};
use crate::causes::{Cause, Fault};
use crate::checks::{Issue, Judgement, Severity};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::event::{ErrorKind, HostError};
use crate::protocol::paths;
use crate::protocol::samples::MOST_NUDGES;
use crate::protocol::thrown::Frame;
use crate::trace::motive::{Motive, Stage};
use crate::trace::visit::VisitSeen;

impl View<'_> {
    /// `within` is the tool or command that the error ended, if any.
    pub(in crate::checks) fn fault(&self, error: &str, within: Option<&str>) -> Fault {
        let sightings = self.insides().flat_map(|inside| &inside.errors);
        let mut fault = Fault::of_report(self.fuller(error), within, sightings);
        let is_optional = |name: &str| {
            let mut optional = self.members.iter().flat_map(|member| &member.optional_packages);
            optional.any(|package| std::path::Path::new(name).starts_with(package))
        };
        // The plugin has said in words of its own that it lacks a package which it never promised to bring.
        if matches!(&fault.cause, Cause::MissingPackage(name) if fault.behind.is_some() && is_optional(name)) {
            fault.cause = Cause::Rejection;
        }
        fault
    }

    /// The log's record of the same error, where that has the stack.
    fn fuller<'e>(&'e self, error: &'e str) -> &'e str {
        let wanted = core(error);
        let logged = self
            .seen
            .errors
            .iter()
            .map(|(_, logged)| &logged.cause)
            .find(|cause| cause.contains(paths::KEPT) && core(cause) == wanted);
        logged.filter(|_| !error.contains(paths::KEPT)).map_or(error, String::as_str)
    }

    pub(in crate::checks) fn issue(&self, what: &str, error: &str) -> Issue {
        self.issue_of(what, &self.fault(error, None))
    }

    /// A failure, unless there is evidence that the sandbox's lack of a network, a model or a program caused this error.
    pub(in crate::checks) fn issue_of(&self, what: &str, fault: &Fault) -> Issue {
        let has_dialled = self.seen.destinations().any(|name| self.is_new_destination(name));
        let excuse = match &fault.cause {
            Cause::MissingProgram(name) => format!(" (the program `{name}` is not installed)"),
            Cause::MissingModel => " (the lab has only its own model)".to_owned(),
            Cause::Offline if has_dialled => " (the lab is offline)".to_owned(),
            _ => String::new(),
        };
        let frames = fault.frames();
        Issue {
            severity: if excuse.is_empty() { Severity::Fail } else { Severity::Warn },
            key: fault.key(),
            plugin: self.owner_of(&frames),
            remedy: fault.cause.remedy(),
            frames: [frames, self.where_it_threw(fault)].concat(),
            ..Issue::fail(format!("{what}{excuse}: {}", fault.brief()))
        }
    }

    fn owner_of(&self, frames: &[Frame]) -> Option<String> {
        let holds = |name: &str, frame: &Frame| frame.file.starts_with(&format!("{}/", paths::kept(name)));
        frames
            .iter()
            .find_map(|frame| self.members.iter().map(|it| &it.entry.name).find(|name| holds(name, frame)))
            .cloned()
    }

    pub(in crate::checks) fn expect_done(&self, what: &str, attempt: &Attempt) -> Judgement {
        let place = attempt.hook.as_ref().map(|hook| format!(" in the {hook} hook")).unwrap_or_default();
        let site = attempt
            .hook
            .as_ref()
            .map_or_else(|| self.where_it_edits_requests(), |hook| self.where_is_named("hook", hook));
        let outcome = match &attempt.ending {
            Ending::Done => Judgement::pass(format!("{what} succeeded")),
            Ending::Failed(error) => self.issue(&format!("{what} failed{place}"), error).into(),
            Ending::Hung(ms) => {
                self.stall(&format!("{what} was stuck{place} for {}", display::seconds(*ms)), attempt.dialling()).into()
            }
            Ending::Cut => Judgement::Blocked,
        };
        outcome.at(&site)
    }

    /// A failure, unless the plugin was still trying to reach the network while it waited.
    pub(in crate::checks) fn stall(&self, message: &str, dialling: Option<&String>) -> Issue {
        match dialling.filter(|name| self.is_new_destination(name)) {
            Some(name) => Issue::warn(format!("{message}, still trying to reach {name} (the lab is offline)"))
                .with_remedy("Give up on the network after a few tries: a user who is offline waits as long. Or stand a service in."),
            None => Issue::fail(format!("{message}{}", self.network_hint())),
        }
    }

    /// Those that the control lacks, and that are not the echo of a failed request, which has its own check.
    pub(in crate::checks) fn unexplained_errors(&self) -> impl Iterator<Item = &(Stage, HostError)> {
        let identity = |error: &HostError| (normalised(&error.message), normalised(&core(&error.cause)));
        let usual = self.control.errors.iter().map(|(_, error)| identity(error)).collect_vec();
        let visits = || self.seen.visits.iter();
        let judged = visits().flat_map(VisitSeen::errors).map(core).filter(|text| !text.is_empty()).collect_vec();
        let calls = visits().flat_map(|visit| &visit.calls).map(|call| &call.attempt);
        let mut attempts = calls.chain(visits().flat_map(|visit| &visit.commands).map(|(_, attempt)| attempt));
        let was_interrupted = attempts.any(|attempt| matches!(attempt.ending, Ending::Hung(_)))
            || self.seen.taken_for(Motive::OtherInput).next().is_some();
        let keeps_prompting =
            visits().flat_map(|visit| &visit.requests).filter(|request| request.unprompted).count() > MOST_NUDGES;
        let is_echo = move |stage: &Stage, error: &HostError| {
            let own = core(&error.cause);
            // The lab interrupts what waits, and with it the sessions that it had started.
            let is_interruption = crate::pattern!("(?i)^(the operation was )?(abort|interrupt)").is_match(&own);
            // Closing a project ends any turn that the plugin has just begun there, at whatever point that has reached.
            let is_of_closing = matches!(stage, Stage::Cleanup | Stage::Shutdown) && !error.cause.contains(paths::KEPT);
            let stage_failed = self.seen.timeline.iter().any(|interval| interval.stage == *stage && !interval.ok);
            was_interrupted && is_interruption
                || error.kind != ErrorKind::Uncaught
                    && (stage_failed
                        || is_of_closing && (is_interruption || keeps_prompting)
                        || judged.iter().any(|core| own.contains(core)))
        };
        self.seen
            .errors
            .iter()
            .filter(move |(stage, error)| !usual.contains(&identity(error)) && !is_echo(stage, error))
    }
}
