//! The loopback model. It records what it is sent, and in each session says what that session's script tells it to.

mod anthropic;
pub mod envelope;
mod event_stream;
mod gemini;
mod heard;
pub mod openai_chat;
mod openai_responses;
pub mod refusal;
pub mod wire;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Mutex;

use base64::Engine;
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::journal::Journal;
use super::stream;
use super::web::{self, Handler, Request, Response};
use crate::protocol::JsonObject;
use crate::protocol::event::{Event, Flow};
use crate::protocol::message::Help;
use crate::protocol::requests::Purpose;
use crate::protocol::samples::{MOST_NUDGES, UNSCRIPTED};
use heard::Heard;
use wire::{ChatRequest, Label, ModelAnswer, Utterance, WireFormat};

/// Below the ephemeral range, so no socket of the host's takes it.
pub const ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 29400));

static FORMATS: &[&dyn WireFormat] = &[
    &openai_chat::OpenAiChat,
    &openai_responses::OpenAiResponses,
    &anthropic::Anthropic,
    &gemini::Gemini::Plain,
    &gemini::Gemini::Enveloped,
];

/// Is given each request of a session's turn; dropping the sender leaves the answer to the model.
pub type Director = Box<dyn Fn(ChatRequest, oneshot::Sender<ModelAnswer>) + Send>;

pub struct Model {
    pub heard: Mutex<Heard>,
    sessions: Mutex<HashMap<String, Conversation>>,
    /// A director that waits for any session but this one.
    for_other: Mutex<Option<(String, Director)>>,
    /// Notes what the host has reported so far, so that a request follows what led to it.
    pub catch_up: Mutex<Box<dyn Fn() + Send>>,
    journal: Journal,
    /// Pass every request to the real provider.
    online: bool,
}

#[derive(Default)]
struct Conversation {
    director: Option<Director>,
    /// The status with which every unscripted request is refused.
    refusal: Option<u16>,
    /// Requests since the lab's latest prompt was answered.
    nudges: usize,
}

impl Model {
    pub fn new(journal: Journal, online: bool) -> Model {
        Model {
            heard: Mutex::default(),
            sessions: Mutex::default(),
            for_other: Mutex::default(),
            catch_up: Mutex::new(Box::new(|| ())),
            journal,
            online,
        }
    }

    pub fn direct(&self, session: &str, director: Director) {
        self.sessions
            .lock()
            .unwrap()
            .insert(session.to_owned(), Conversation { director: Some(director), ..Default::default() });
    }

    /// Gives `director` the next session, other than `own`, that asks with no script.
    pub fn direct_next_other(&self, own: &str, director: Option<Director>) {
        *self.for_other.lock().unwrap() = director.map(|director| (own.to_owned(), director));
    }

    /// The script has ended, so whatever else the session asks is unprompted.
    pub fn release(&self, session: &str) {
        self.sessions.lock().unwrap().entry(session.to_owned()).or_default().director = None;
    }

    pub fn refuse_from_now_on(&self, session: &str, status: u16) {
        self.sessions.lock().unwrap().entry(session.to_owned()).or_default().refusal = Some(status);
    }

    /// Whether that session, or any, has been prompted so often that the model no longer answers it.
    pub fn is_flooded(&self, session: Option<&str>) -> bool {
        let sessions = self.sessions.lock().unwrap();
        sessions.iter().any(|(id, conversation)| session.is_none_or(|it| it == id) && conversation.nudges > MOST_NUDGES)
    }

    /// Answers a flooded session again.
    pub fn count_afresh(&self, session: &str) {
        self.sessions.lock().unwrap().entry(session.to_owned()).or_default().nudges = 0;
    }

    /// For another program.
    pub fn forget(&self) {
        self.sessions.lock().unwrap().clear();
        *self.heard.lock().unwrap() = Heard::default();
    }

    /// Records the request, and gives the answer of its session's script.
    pub async fn answer(&self, request: ChatRequest) -> ModelAnswer {
        self.catch_up.lock().unwrap()();
        let (say, said) = oneshot::channel();
        let unscripted = {
            let mut sessions = self.sessions.lock().unwrap();
            let is_turn = request.label.purpose == Purpose::Turn;
            // A plugin may have replaced the headers that name the session.
            let directed =
                sessions.iter().find(|(_, conversation)| conversation.director.is_some()).map(|(id, _)| id.clone());
            let session = Some(request.label.session.clone()).filter(|id| !id.is_empty()).or(directed);
            let session = session.unwrap_or_default();
            let conversation = sessions.entry(session.clone()).or_default();
            if is_turn && conversation.director.is_none() && !request.label.session.is_empty() {
                let waiting = self.for_other.lock().unwrap().take_if(|(own, _)| *own != request.label.session);
                conversation.director = waiting.map(|(_, director)| director);
            }
            let director = conversation.director.as_ref().filter(|_| is_turn);
            self.heard.lock().unwrap().note(&request, is_turn && director.is_none(), &self.journal);
            match director {
                Some(director) => director(request, say),
                None => {
                    conversation.nudges += usize::from(is_turn);
                    drop(say);
                }
            }
            match conversation.refusal {
                // Leaving the request open is what ends the loop.
                _ if is_turn && conversation.nudges > MOST_NUDGES => {
                    self.journal.note(Event::Flooded { session });
                    Utterance::Unfinished(String::new())
                }
                Some(status) if is_turn => Utterance::Error(status),
                _ => Utterance::Text(UNSCRIPTED.to_owned()),
            }
        };
        said.await.unwrap_or(unscripted.into())
    }
}

/// The request in whichever format it has, with that format.
pub fn read(request: &Request, body: &JsonObject) -> Option<(ChatRequest, &'static dyn WireFormat)> {
    let (mut chat, format) =
        FORMATS.iter().find_map(|format| Some((format.read(request.uri().path(), body)?, *format)))?;
    body.values().for_each(|value| gather_text(value, &mut chat.text));
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let labelled = base64::prelude::BASE64_STANDARD.decode(header("x-lab-request")).unwrap_or_default();
    chat.label = super::json::parse(&labelled).unwrap_or_else(|_| Label {
        session: header("x-session-affinity").to_owned(),
        agent: String::new(),
        purpose: if chat.tools.is_empty() { Purpose::Other } else { Purpose::Turn },
    });
    Some((chat, format))
}

impl Handler for Model {
    async fn handle(&self, request: Request) -> Option<Response> {
        let body = super::json::parse::<JsonObject>(request.body()).unwrap_or_default();
        let Some((chat, format)) = read(&request, &body) else { return web::response(404, "application/json", "{}") };
        envelope::note(&self.journal, &request, None, Some(&chat));
        let headers = request.headers().values().map(|value| String::from_utf8_lossy(value.as_bytes())).join("\n");
        let chat = ChatRequest { headers: Some(headers), ..chat };
        if !self.online {
            let streams = chat.streams;
            return format.write(self.answer(chat).await, streams);
        }

        self.heard.lock().unwrap().note(&chat, false, &self.journal);
        match tokio::task::spawn_blocking(|| stream::ask(Help::Provider(body))).await.ok()? {
            Ok(reply) => web::response(reply.status, &reply.content_type, reply.body),
            Err(error) => {
                web::response(400, "application/json", json!({ "error": { "message": error.to_string() } }).to_string())
            }
        }
    }

    fn missed(&self) {
        self.journal.lock().overflow(Flow::Requests);
    }
}

fn gather_text(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend([string, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| gather_text(item, text)),
        Value::Object(members) => members.values().for_each(|member| gather_text(member, text)),
        _ => {}
    }
}
