//! The host's HTTP interface.

use std::io::Read;
use std::time::Duration;

use base64::Engine;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::protocol::ending::Ending;
use crate::text;

pub type HostResult<T> = Result<T, Ending>;

/// Starts the message of a failure whose cause is only in the log.
pub const UNEXPLAINED: &str = "the host answered HTTP 5";
const NOT_FOUND: &str = "the host answered HTTP 404";

#[derive(Clone)]
pub struct Api {
    client: ureq::Agent,
    pub url: String,
    authorization: String,
    pub folder: String,
    pub deadline: Duration,
}

impl Api {
    pub fn new(url: String, password: &str, deadline: Duration) -> Api {
        // No connection is reused: one that the host had closed would look like a crash.
        let client = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_idle_connections(0)
            .build()
            .into();
        let authorization =
            format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(format!("opencode:{password}")));
        Api { client, url, authorization, folder: String::new(), deadline }
    }

    pub fn in_project(&self, folder: String) -> Api {
        Api { folder, ..self.clone() }
    }

    pub fn within(&self, deadline: Duration) -> Api {
        Api { deadline, ..self.clone() }
    }

    pub fn hung(&self) -> Ending {
        Ending::Hung(self.deadline.as_millis() as u64)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> HostResult<T> {
        self.call("GET", path, None)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: Value) -> HostResult<T> {
        self.call("POST", path, Some(body))
    }

    /// For when only the status matters.
    pub fn send(&self, path: &str, body: Value) -> HostResult<()> {
        self.post::<Value>(path, body).map(drop)
    }

    /// Needs no login and opens no project.
    pub fn ping(&self) -> HostResult<()> {
        let request =
            self.client.get(format!("{}/api/info", self.url)).config().timeout_global(Some(self.deadline)).build();
        request.call().map(drop).map_err(|error| self.broken(error))
    }

    pub fn port(&self) -> Option<u16> {
        url::Url::parse(&self.url).ok()?.port()
    }

    /// A body that goes on for as long as the host lives.
    pub fn stream(&self, path: &str) -> HostResult<impl Read + Send + use<>> {
        let request = self.client.get(format!("{}{path}", self.url)).header("authorization", &self.authorization);
        let response = request
            .config()
            .timeout_recv_response(Some(self.deadline))
            .build()
            .call()
            .map_err(|error| self.broken(error))?;
        Ok(response.into_body().into_reader())
    }

    pub fn call<T: DeserializeOwned>(&self, method: &str, path: &str, body: Option<Value>) -> HostResult<T> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("authorization", &self.authorization)
            .header("content-type", "application/json")
            .header("x-opencode-directory", url_path(&self.folder))
            .body(body.map(|it| it.to_string()).unwrap_or_default())
            .map_err(|error| Ending::Failed(error.to_string()))?;
        let request = self.client.configure_request(request).timeout_global(Some(self.deadline)).build();
        let mut response = self.client.run(request).map_err(|error| self.broken(error))?;
        let bytes =
            response.body_mut().with_config().limit(64 << 20).read_to_vec().map_err(|error| self.broken(error))?;
        if !response.status().is_success() {
            return Err(Ending::Failed(failure(response.status().as_u16(), &String::from_utf8_lossy(&bytes))));
        }
        let json = if bytes.is_empty() { b"null" } else { bytes.as_slice() };
        crate::agent::json::parse(json)
            .map_err(|error| Ending::Failed(format!("the host's answer to {path} has an unknown form: {error}")))
    }

    fn broken(&self, error: ureq::Error) -> Ending {
        if matches!(error, ureq::Error::Timeout(_)) { self.hung() } else { Ending::Cut }
    }
}

/// As a URL or a header holds it.
pub fn url_path(path: &str) -> String {
    let written = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(written).collect()
}

/// Whether this version of the host lacks the endpoint.
pub fn is_absent<T>(outcome: &HostResult<T>) -> bool {
    matches!(outcome, Err(Ending::Failed(message)) if message.starts_with(NOT_FOUND))
}

fn failure(status: u16, body: &str) -> String {
    let json: Value = crate::agent::json::parse(body.as_bytes()).unwrap_or_default();
    match error_message(&json) {
        Some(message) if status != 404 && !body.contains("\"ref\"") => message,
        _ => format!("the host answered HTTP {status} {}", text::clip(body, 300)),
    }
}

/// The message of an error as either generation writes one.
pub fn error_message(error: &Value) -> Option<String> {
    [error, &error["message"], &error["data"]["message"], &error["name"]]
        .into_iter()
        .find_map(Value::as_str)
        .map(str::to_owned)
}
