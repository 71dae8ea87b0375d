//! What a plugin's request meets: a receipt, then a route's response or the service's own.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::header::{HeaderName, TRANSFER_ENCODING};
use hyper_util::rt::TokioIo;

use crate::agent::journal::Journal;
use crate::agent::stand_in::StandIn;
use crate::agent::web::{self, Handler, LARGEST_BODY, Request, Response};
use crate::protocol::event::{Event, Flow};
use crate::protocol::service::{self, Receipt, Service, path_matches};
use crate::text;

const LARGEST_KEPT_BODY: usize = 256 << 10;

pub struct Front {
    service: Service,
    backend_port: Option<u16>,
    journal: Journal,
    stand_in: Arc<StandIn>,
    /// For each route, how often it has answered.
    served: Mutex<Vec<usize>>,
}

impl Front {
    pub fn new(service: Service, backend_port: Option<u16>, journal: Journal, stand_in: Arc<StandIn>) -> Front {
        Front { served: Mutex::new(vec![0; service.routes.len()]), service, backend_port, journal, stand_in }
    }

    pub fn rewind(&self) {
        self.served.lock().unwrap().fill(0);
    }

    fn receipt(&self, request: &Request, unrouted: bool) {
        let body = request.body();
        self.journal.note(Event::Received(Receipt {
            service: self.service.name.clone(),
            method: request.method().to_string(),
            path: text::clip(request.uri().path(), 2000),
            query: text::clip(request.uri().query().unwrap_or_default(), 8000),
            headers: request
                .headers()
                .iter()
                .map(|(name, value)| (name.to_string(), text::clip(&String::from_utf8_lossy(value.as_bytes()), 2000)))
                .collect(),
            body: String::from_utf8_lossy(&body[..body.len().min(LARGEST_KEPT_BODY)]).into_owned(),
            // A compressed body cannot be searched either.
            body_truncated: body.len() > LARGEST_KEPT_BODY || request.headers().contains_key("content-encoding"),
            unrouted,
        }));
    }

    fn scripted(&self, request: &Request) -> Option<&service::Response> {
        let (index, route) = self.service.routes.iter().enumerate().find(|(_, route)| {
            route.method.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(request.method().as_str()))
                && path_matches(&route.path, request.uri().path())
        })?;
        let served = &mut self.served.lock().unwrap()[index];
        *served += 1;
        Some(route.responses.get(*served - 1).or(route.responses.last()).unwrap_or(&route.response))
    }
}

impl Handler for Front {
    async fn handle(&self, request: Request) -> Option<Response> {
        let scripted = self.scripted(&request);
        self.receipt(&request, scripted.is_none() && self.backend_port.is_none());
        match (scripted, self.backend_port) {
            (Some(scripted), _) if scripted.stand_in => self.stand_in.handle(request).await,
            (Some(scripted), _) => respond(scripted).await,
            (None, Some(port)) => forward(request, port).await,
            (None, None) => {
                web::response(404, "application/json", r#"{"error":"the manifest declares no such route"}"#)
            }
        }
    }

    fn missed(&self) {
        self.journal.lock().overflow(Flow::Receipts);
    }
}

async fn respond(scripted: &service::Response) -> Option<Response> {
    tokio::time::sleep(Duration::from_millis(scripted.delay_ms)).await;
    let (content_type, body) = match &scripted.json {
        Some(json) => ("application/json", json.to_string()),
        None => ("text/plain; charset=utf-8", scripted.body.clone().unwrap_or_default()),
    };
    let response = if scripted.stream.is_empty() { web::response(200, content_type, body) } else { stream(scripted) };
    let mut response = response.filter(|_| !scripted.drop)?;
    *response.status_mut() = scripted.status.unwrap_or(200).try_into().ok()?;
    for (name, value) in &scripted.headers {
        response.headers_mut().insert(HeaderName::try_from(name).ok()?, value.0.parse().ok()?);
    }
    Some(response)
}

fn stream(scripted: &service::Response) -> Option<Response> {
    let (body, response) = web::streamed("text/event-stream");
    let (pieces, pause) = (scripted.stream.clone(), Duration::from_millis(scripted.every_ms));
    tokio::spawn(async move {
        for piece in pieces {
            body.send(piece.as_str().map_or_else(|| format!("data: {piece}\n\n"), str::to_owned).into()).ok()?;
            tokio::time::sleep(pause).await;
        }
        Some(())
    });
    response
}

async fn forward(mut request: Request, port: u16) -> Option<Response> {
    let stream = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.ok()?;
    tokio::spawn(connection);
    request.headers_mut().remove(TRANSFER_ENCODING);
    let (mut head, body) = sender.send_request(request.map(Full::new)).await.ok()?.into_parts();
    head.headers.remove(TRANSFER_ENCODING);
    let body = Limited::new(body, LARGEST_BODY).collect().await.ok()?.to_bytes();
    Some(Response::from_parts(head, Either::Left(Full::new(body))))
}
