//! Offline stand-ins for what a plugin talks to, as the manifest declares them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shapes::Scalar;

/// A stub (`routes`), a command or a container image. Routes may also stand in front of the other two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Service {
    /// The name by which steps refer to the service.
    #[schemars(regex(pattern = r"^[a-z0-9][a-z0-9._-]*$"))]
    pub name: String,
    /// The variable that receives the service's loopback URL.
    #[schemars(regex(pattern = r"^[A-Za-z_][A-Za-z0-9_]*$"))]
    pub url_env: Option<String>,
    /// Lower-case host names, with no scheme or port, that reach the service over HTTP and HTTPS. The certificate comes
    /// from a temporary authority, which `NODE_EXTRA_CA_CERTS` and `SSL_CERT_FILE` name.
    #[serde(default)]
    #[schemars(inner(regex(pattern = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$")))]
    pub hosts: Vec<String>,
    /// A fixed port of 127.0.0.1 that reaches the service, for a plugin that expects a local server there.
    #[schemars(range(min = 1))]
    pub listen: Option<u16>,
    /// Fixed answers. The first route that fits a request answers it. Other requests go on to the `command` or `image`,
    /// or get a 404.
    #[serde(default)]
    pub routes: Vec<Route>,
    /// A shell command that serves HTTP on `$PORT`. It runs in a fresh copy of the manifest's folder, without
    /// `node_modules`.
    pub command: Option<String>,
    /// A container image that serves HTTP on `port`. It has no outside network and no Linux capabilities. Docker
    /// sandbox only.
    pub image: Option<String>,
    /// Replaces the image's own arguments.
    pub args: Option<Vec<String>>,
    /// Where the command or image listens. Required for an image.
    #[schemars(range(min = 1024))]
    pub port: Option<u16>,
    /// A path that answers 2xx once the service is ready. Default: the port accepts a connection.
    #[schemars(regex(pattern = "^/"))]
    pub ready: Option<String>,
    /// Environment variables for the command or image.
    #[serde(default)]
    pub env: BTreeMap<String, Scalar>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Route {
    /// The HTTP method. Default: any.
    pub method: Option<String>,
    /// The path without its query; `*` matches within one segment and `**` across them.
    #[schemars(regex(pattern = "^/"))]
    pub path: String,
    #[serde(flatten)]
    pub response: Response,
    /// Several responses, given in turn. The last one repeats.
    #[serde(default)]
    pub responses: Vec<Response>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct Response {
    /// The HTTP status. Default: 200.
    #[schemars(range(min = 200, max = 599))]
    pub status: Option<u16>,
    /// A body to send as JSON.
    pub json: Option<Value>,
    /// A body to send as text.
    pub body: Option<String>,
    /// The response's headers.
    pub headers: BTreeMap<String, Scalar>,
    /// A body that is sent piece by piece. A text is sent as it is, and any other value as a server-sent event.
    pub stream: Vec<Value>,
    /// With `stream`: the pause after each piece, in milliseconds.
    pub every_ms: u64,
    /// Wait this many milliseconds before answering.
    pub delay_ms: u64,
    /// Close the connection without answering.
    pub drop: bool,
    /// Let the lab's stand-in answer: a request for a model gets the step's `reply`, in the request's own format.
    pub stand_in: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ServiceAction {
    Stop,
    Start,
    Reset,
}

/// One request that a service received.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub service: String,
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub body_truncated: bool,
    /// No route fitted and nothing stands behind the routes, so it got 404.
    pub unrouted: bool,
}

/// The requests of one step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipts {
    pub received: Vec<Receipt>,
    /// More arrived than were kept, so every count is a lower bound.
    pub truncated: bool,
}

/// Whether a request's path fits a route's or an expectation's.
pub fn path_matches(pattern: &str, path: &str) -> bool {
    let glob = || globset::GlobBuilder::new(pattern).literal_separator(true).build();
    pattern == path || pattern.contains('*') && glob().is_ok_and(|glob| glob.compile_matcher().is_match(path))
}
