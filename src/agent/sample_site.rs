//! What answers at the URL that the lab gives a tool, and what takes connections that are to stall.

use std::net::Ipv4Addr;

use super::web::{self, Handler, Request, Response};
use crate::protocol::paths::SAMPLE;

/// Where every outside name leads in a trial whose connections stall.
pub const NOWHERE: Ipv4Addr = Ipv4Addr::new(127, 0, 2, 1);

pub struct SampleSite;

impl Handler for SampleSite {
    async fn handle(&self, request: Request) -> Option<Response> {
        let accepted = request.headers().get("accept").and_then(|value| value.to_str().ok()).unwrap_or_default();
        if accepted.contains("json") && !accepted.contains("html") {
            return web::response(200, "application/json", format!(r#"{{"name":"{SAMPLE}"}}"#));
        }
        let page = format!("<!doctype html><title>{SAMPLE}</title><h1>{SAMPLE}</h1><p>A page of the lab's.</p>");
        web::response(200, "text/html; charset=utf-8", page)
    }
}

/// The kernel completes a connection to a socket that listens, and nobody ever reads from it.
pub fn stall() -> std::io::Result<Vec<std::net::TcpListener>> {
    [80, 443, 8080, 8443].into_iter().map(|port| std::net::TcpListener::bind((NOWHERE, port))).collect()
}
