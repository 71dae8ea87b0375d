//! Answers for any vendor. It knows a request by its shape, never by its host, and can fail as real vendors do.

mod doors;
mod model_list;
mod oauth;
mod trouble;

use std::sync::{Arc, Mutex};

use anyhow::Result;
use hyper::header::{CONNECTION, HeaderValue};
use tokio_rustls::TlsAcceptor;

use super::journal::Journal;
use super::json;
use super::model::wire::{ChatRequest, Utterance, WireFormat};
use super::model::{self, Model, refusal};
use super::web::{self, Handler, Request, Response, Web};
use crate::protocol::event::Event;
use crate::protocol::samples::STAND_IN_ADDRESS;
use crate::protocol::vendor::{ENDLESS_REQUESTS, Exchange, ReplyKind, Trouble};
use crate::protocol::{JsonObject, made_up};
use crate::text;
use doors::Doors;
pub use doors::OUTSIDE;

const MOST_EXCHANGES: usize = 2 * ENDLESS_REQUESTS;

pub struct StandIn {
    model: Arc<Model>,
    journal: Journal,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outage: Option<Outage>,
    /// Since the outage began or ended.
    requests: usize,
}

pub struct Outage {
    pub trouble: Trouble,
    pub is_over: Box<dyn Fn() -> bool + Send>,
}

impl StandIn {
    pub fn new(model: Arc<Model>, journal: Journal) -> Arc<StandIn> {
        Arc::new(StandIn { model, journal, state: Mutex::default() })
    }

    /// From now on it answers wherever the host dials and nobody else listens.
    pub fn listen_everywhere(self: &Arc<StandIn>, web: &Web, tls: TlsAcceptor) -> Result<()> {
        web.listen(STAND_IN_ADDRESS, None, self.clone())?;
        let doors = Doors::open(web.runtime().clone(), tls, self.clone())?;
        self.journal.lock().before_port_use = Some(Arc::new(move |usage, address| doors.before(usage, address)));
        Ok(())
    }

    pub fn suffer(&self, outage: Option<Outage>) {
        *self.state.lock().unwrap() = State { outage, requests: 0 };
    }

    /// Notes the request, and gives the trouble that it meets in place of `reply`.
    fn note(&self, request: &Request, reply: ReplyKind) -> Option<Trouble> {
        let mut state = self.state.lock().unwrap();
        // An endless loop ends only when the vendor recovers.
        let outage = state.outage.as_ref().filter(|outage| !(outage.is_over)() && state.requests < ENDLESS_REQUESTS);
        let trouble = outage.map(|outage| outage.trouble).filter(|_| reply != ReplyKind::NoPackage);
        let mut record = self.journal.lock();
        record.latest_vendor_request = Some(record.clock_ms());
        if state.requests < MOST_EXCHANGES {
            state.requests += 1;
            record.note(Event::VendorAsked(Exchange {
                method: text::clip(request.method().as_str(), 20),
                host: text::clip(host_of(request), 200).to_lowercase(),
                path: text::clip(request.uri().path(), 200),
                reply: if trouble.is_some() { ReplyKind::Trouble } else { reply },
                blank_credential: blank_credential(request),
            }));
        }
        trouble
    }

    async fn reply(&self, request: Request) -> Option<Response> {
        let body = json::parse::<JsonObject>(request.body()).unwrap_or_default();
        let chat = model::read(&request, &body);
        model::envelope::note(&self.journal, &request, Some(host_of(&request)), chat.as_ref().map(|(chat, _)| chat));
        if let Some((chat, format)) = chat {
            return match self.note(&request, ReplyKind::Chat) {
                Some(trouble) => trouble::reply(trouble, false),
                None => self.chat(chat, format).await,
            };
        }
        let (kind, reply) = if let Some(reply) = oauth::reply(&request, &body, host_of(&request)) {
            (ReplyKind::OAuth, Some(reply))
        } else if let Some(reply) = model_list::reply(&request) {
            (ReplyKind::ModelList, Some(reply))
        } else if request.headers().contains_key("pacote-version") {
            (ReplyKind::NoPackage, None)
        } else {
            (ReplyKind::NotUnderstood, None)
        };
        match (self.note(&request, kind), reply) {
            (Some(trouble), _) => trouble::reply(trouble, kind == ReplyKind::OAuth),
            (None, Some(reply)) => web::response(200, "application/json", reply.to_string()),
            (None, None) => refusal::with_status(404),
        }
    }

    /// A plugin may rename the tools on their way out. The script knows them by the host's names.
    async fn chat(&self, mut chat: ChatRequest, format: &dyn WireFormat) -> Option<Response> {
        let is_read = crate::pattern!("(?i)(^|[_.:-])read$");
        let renamed =
            if chat.offers("read") { None } else { chat.tools.iter_mut().find(|tool| is_read.is_match(&tool.name)) };
        let on_the_wire = renamed.map(|tool| std::mem::replace(&mut tool.name, "read".to_owned()));
        let streams = chat.streams;
        let mut answer = self.model.answer(chat).await;
        if let (Some(name), Utterance::Calls(calls)) = (on_the_wire, &mut answer.utterance) {
            calls.iter_mut().filter(|call| call.name == "read").for_each(|call| call.name = name.clone());
        }
        format.write(answer, streams)
    }
}

impl Handler for StandIn {
    async fn handle(&self, request: Request) -> Option<Response> {
        let mut response = self.reply(request).await?;
        // A client silently tries again when a connection that it has used before is dropped.
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        Some(response)
    }
}

fn host_of(request: &Request) -> &str {
    request.headers().get("host").and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn blank_credential(request: &Request) -> Option<String> {
    let headers = || request.headers().iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap_or("")));
    if headers().chain([request.uri().to_string()]).any(|part| part.contains(made_up::KEY)) {
        return None;
    }
    let is_blank =
        crate::pattern!(r"^(authorization|(x-(goog-)?)?api-key): (\w{1,20} )?(undefined|null|\[object \w{1,20}\])$");
    headers().find(|header| is_blank.is_match(header))
}
