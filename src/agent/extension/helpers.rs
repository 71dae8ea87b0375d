//! Lends the lab's driver and model to the helpers of `js/harness`. A module owns the hosts that it starts, since it is
//! given their processes.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::agent::json;
use crate::agent::model::openai_chat::OpenAiChat;
use crate::agent::model::wire::{Utterance, WireFormat};
use crate::agent::server::{Api, Dialect, dialect};
use crate::agent::surroundings::Surroundings;
use crate::agent::web::{self, Handler, Request, Response, Web};
use crate::protocol::JsonObject;

pub const ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 29404));

/// `js/harness/lib/agent.mjs` sends these.
#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Order {
    OpenProject {
        url: String,
        password: String,
        project: String,
        deadline_ms: u64,
    },
    /// Each of `captures` gets a line of JSON for each request.
    StartModel {
        port: u16,
        captures: Vec<String>,
    },
    StopModel {
        port: u16,
    },
}

struct Helpers {
    dialect: &'static dyn Dialect,
    web: Web,
    /// By port.
    models: Mutex<HashMap<u16, JoinHandle<()>>>,
}

struct CapturingModel(Vec<String>);

pub fn serve(around: &Surroundings) -> Result<()> {
    let helpers = Helpers { dialect: dialect(&around.rig), web: around.web.share(), models: Mutex::default() };
    around.web.listen(ADDRESS, None, Arc::new(helpers)).map(drop)
}

impl Helpers {
    async fn obey(&self, order: Order) -> Result<Value> {
        match order {
            Order::OpenProject { url, password, project, deadline_ms } => {
                let (api, dialect) =
                    (Api::new(url, &password, Duration::from_millis(deadline_ms)).in_project(project), self.dialect);
                tokio::task::spawn_blocking(move || dialect.open(&api))
                    .await?
                    .map_err(|ending| anyhow!("{ending:?}"))?;
            }
            Order::StartModel { port, captures } => {
                let address = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
                    .with_context(|| format!("cannot listen on port {port}"))?
                    .local_addr()?;
                self.models
                    .lock()
                    .unwrap()
                    .insert(address.port(), self.web.listen(address, None, Arc::new(CapturingModel(captures)))?);
                return Ok(address.port().into());
            }
            Order::StopModel { port } => {
                let listener = self.models.lock().unwrap().remove(&port).context("that server is not running")?;
                listener.abort();
                let _ = listener.await;
            }
        }
        Ok(Value::Null)
    }
}

impl Handler for Helpers {
    async fn handle(&self, request: Request) -> Option<Response> {
        match self.obey(json::parse(request.body()).ok()?).await {
            Ok(answer) => web::response(200, "application/json", answer.to_string()),
            Err(error) => web::response(500, "text/plain", format!("{error:#}")),
        }
    }
}

impl Handler for CapturingModel {
    async fn handle(&self, request: Request) -> Option<Response> {
        let body = json::parse::<JsonObject>(request.body())
            .ok()
            .filter(|_| request.uri().path().contains("/chat/completions"));
        let Some(body) = body else { return web::response(404, "text/plain", "") };
        let headers: JsonObject = request
            .headers()
            .iter()
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
            .collect();
        let streams = body.get("stream") == Some(&Value::Bool(true));
        let line = format!("{}\n", json!({ "url": request.uri().to_string(), "headers": headers, "body": body }));
        self.0
            .iter()
            .try_for_each(|path| File::options().append(true).create(true).open(path)?.write_all(line.as_bytes()))
            .ok()?;
        OpenAiChat.write(Utterance::Text("OK".to_owned()).into(), streams)
    }
}
