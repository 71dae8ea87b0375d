//! Holds a scenario step's expectations against what happened, and against what can be seen now.

mod files;
mod interface;
pub mod matching;
mod programs;
pub mod receipts;

use itertools::Itertools;

use crate::generation::Generation;
use crate::manifest::scenario::{Expect, ProcessMatch, ToolsMatch};
use crate::pick;
use crate::protocol::ending::Ending;
use crate::protocol::event::{Event, Flow};
use crate::protocol::look::{Look, Response};
use crate::protocol::registered::{Kind, Registered};
use crate::protocol::service::Receipts;
use crate::text::clip;
use crate::trace::note::Unmet;
use crate::trace::requests::ModelRequest;
pub use matching::unmet;

/// The outcome of a step's action.
#[derive(Default)]
pub struct Happened {
    pub result: Option<String>,
    pub error: Option<String>,
    pub tools: Registered,
    /// The script reached its abort, and no tool had failed before.
    pub was_aborted: bool,
    /// The tools that ran to a result.
    pub succeeded: Vec<String>,
}

pub struct Scene<'a> {
    pub generation: Generation,
    /// Since the step began, as are the requests and the log.
    pub events: Vec<&'a Event>,
    pub requests: Vec<&'a ModelRequest>,
    pub log: String,
    pub is_log_whole: bool,
    /// What [`looks`] gave.
    pub sights: Vec<(Look, Result<Response, Ending>)>,
    /// The step's own project is open, and its session has this number.
    pub has_host: bool,
    pub session: Option<usize>,
    pub happened: &'a Happened,
}

const PROCESSES: Look = Look::Processes { but: Vec::new() };

/// What must be looked at for these expectations.
pub fn looks(expect: &Expect, has_host: bool, session: Option<usize>) -> Vec<Look> {
    let of_host = [
        session.filter(|_| expect.messages.is_some()).map(|session| Look::Messages { session }),
        expect.providers.as_ref().map(|_| Look::Listed(Kind::Provider)),
        expect.models.as_ref().map(|_| Look::Models),
    ];
    let others = [(!expect.process.is_empty()).then_some(PROCESSES), expect.screen.as_ref().map(|_| Look::Terminal)];
    of_host
        .into_iter()
        .filter(|_| has_host)
        .chain(others)
        .flatten()
        .chain(expect.file.iter().map(files::look_at))
        .collect()
}

impl Scene<'_> {
    /// The step's own outcome cannot change any more.
    pub fn outcome_unmet(&self, expect: &Expect, error_is_fine: bool) -> Vec<Unmet> {
        let Happened { result, error, .. } = self.happened;
        let mut all = match (&expect.error, error) {
            (Some(wanted), Some(error)) => matching::text("the error", wanted, error, true),
            (Some(_), None) => {
                vec![unmet("an error", format!("it succeeded: {:?}", clip(result.as_deref().unwrap_or_default(), 300)))]
            }
            (None, Some(error)) if !error_is_fine || expect.result.is_some() => {
                return vec![unmet("no error", clip(error, 600))];
            }
            (None, _) => Vec::new(),
        };
        all.extend(match (&expect.result, result) {
            (Some(wanted), Some(result)) => matching::text("the result", wanted, result, !result.ends_with('…')),
            (Some(_), None) => vec![unmet("a result", "there was none")],
            (None, _) => Vec::new(),
        });
        let asked = self.events.iter().filter_map(pick!(Event::Asked { what, .. } => what)).join("\n");
        all.extend(
            expect.asked.iter().flat_map(|wanted| {
                matching::text("the permission asks", wanted, &asked, self.is_whole(Flow::HostEvents))
            }),
        );
        all
    }

    /// These may still come true.
    pub fn state_unmet(&self, expect: &Expect) -> Vec<Unmet> {
        let mut all = self.model_unmet(expect);
        for wanted in expect.file.iter() {
            let Ok(Response::File(found)) = self.sight(&files::look_at(wanted)) else {
                return vec![unmet("a sandbox to look in", "it stopped")];
            };
            all.extend(files::compare(wanted, found));
        }
        let fake_calls = self.events.iter().filter_map(pick!(Event::FakeRan(call) => call)).collect_vec();
        all.extend(
            expect
                .program
                .iter()
                .flat_map(|wanted| programs::compare(wanted, &fake_calls, self.is_whole(Flow::FakeCalls))),
        );
        all.extend(self.listings_unmet(expect));
        all.extend(self.events_unmet(expect));
        all.extend(expect.process.iter().filter_map(|wanted| self.process_unmet(wanted)));
        all.extend(expect.screen.iter().flat_map(|wanted| match self.sight(&Look::Terminal) {
            Ok(Response::Terminal(showing)) => matching::text("the screen", wanted, &showing.text, true),
            _ => vec![unmet("a screen", "the host was killed, and its terminal interface with it")],
        }));
        all.extend(
            expect.log.iter().flat_map(|wanted| matching::text("the log", wanted, &self.log, self.is_log_whole)),
        );
        all.extend(expect.service.iter().flat_map(|wanted| receipts::compare(wanted, &self.receipts())));
        all
    }

    pub fn receipts(&self) -> Receipts {
        let received = self.events.iter().filter_map(pick!(Event::Received(receipt) => receipt.clone())).collect();
        Receipts { received, truncated: !self.is_whole(Flow::Receipts) }
    }

    /// Every name by which the model could have called a tool during the step.
    pub fn offered_tools(&self) -> Vec<&String> {
        let direct = self
            .requests
            .iter()
            .flat_map(|request| request.tools.iter())
            .map(|offer| &offer.name)
            .unique()
            .collect_vec();
        let has_code_mode = direct.iter().any(|name| *name == "execute");
        let in_code =
            self.request_texts().filter(|_| has_code_mode).flat_map(|text| self.happened.tools.in_code_mode(text));
        in_code
            .flat_map(|tool| tool.code_path.last().into_iter().chain([&tool.id]))
            .chain(direct)
            .sorted()
            .dedup()
            .collect()
    }

    pub fn is_all_whole(&self) -> bool {
        let flows = [Flow::HostEvents, Flow::Requests, Flow::Receipts, Flow::FakeCalls];
        self.is_log_whole && flows.into_iter().all(|flow| self.is_whole(flow))
    }

    fn is_whole(&self, flow: Flow) -> bool {
        !self.events.iter().any(|event| matches!(event, Event::Overflowed(overflowed) if *overflowed == flow))
    }

    fn sight(&self, look: &Look) -> &Result<Response, Ending> {
        self.sights.iter().find(|(taken, _)| taken == look).map_or(&Err(Ending::Cut), |(_, sight)| sight)
    }

    pub fn request_texts(&self) -> impl Iterator<Item = &str> {
        self.events
            .iter()
            .filter_map(pick!(Event::Request(request) => request))
            .flat_map(|request| &request.whole)
            .map(|whole| whole.text.as_str())
    }

    fn process_unmet(&self, wanted: &ProcessMatch) -> Option<Unmet> {
        let Ok(Response::Processes(running)) = self.sight(&PROCESSES) else {
            return Some(unmet("a sandbox to look in", "it stopped"));
        };
        let alive = wanted.alive.unwrap_or(true);
        (running.iter().any(|process| process.command.contains(&wanted.command)) != alive).then(|| {
            let listed = running.iter().take(5).map(|process| clip(&process.command, 120)).join(", ");
            unmet(
                format!("{} process with {:?} in its command", if alive { "a" } else { "no" }, wanted.command),
                format!("running: [{listed}]"),
            )
        })
    }

    fn model_unmet(&self, expect: &Expect) -> Vec<Unmet> {
        // Or else "was not sent" would hold of a model that was sent nothing.
        if self.request_texts().next().is_none() && (expect.request.is_some() || expect.tools.is_some()) {
            return vec![unmet("a request to the model", "there was none")];
        }
        let sent = |wanted| {
            matching::text(
                "what the model was sent",
                wanted,
                &self.request_texts().join("\n"),
                self.is_whole(Flow::Requests),
            )
        };
        let mut all = expect.request.iter().flat_map(sent).collect_vec();
        if let Some(ToolsMatch { offered, not_offered }) = &expect.tools {
            let names = self.offered_tools();
            let is_offered =
                |name: &&String| names.iter().any(|known| known == name || *known == self.generation.name_of(name));
            let actual = format!("offered: {}", names.iter().join(", "));
            all.extend(
                offered
                    .iter()
                    .filter(|name| !is_offered(name))
                    .map(|name| unmet(format!("{name} to be offered"), &actual)),
            );
            all.extend(
                not_offered.iter().filter(is_offered).map(|name| unmet(format!("{name} not to be offered"), &actual)),
            );
        }
        all
    }
}
