//! An MCP server with one tool, so that hooks meet an MCP result too.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};

use serde::Deserialize;
use serde_json::{Value, json};

use super::web::{self, Handler, Request, Response};
use crate::protocol::paths::SAMPLE;
use crate::protocol::samples::MCP_SERVER;

pub const ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 29401));

pub struct Mcp;

#[derive(Deserialize)]
struct Call {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

impl Handler for Mcp {
    async fn handle(&self, request: Request) -> Option<Response> {
        let Ok(call) = serde_json::from_slice::<Call>(request.body()) else {
            return web::response(405, "text/plain", "");
        };
        let Some(id) = call.id else { return web::response(202, "text/plain", "") };
        let input = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
        let (key, answer) = match call.method.as_str() {
            "initialize" => {
                let info = json!({ "name": MCP_SERVER, "version": "1.0.0" });
                (
                    "result",
                    json!({ "protocolVersion": call.params["protocolVersion"], "capabilities": { "tools": {} }, "serverInfo": info }),
                )
            }
            "tools/list" => (
                "result",
                json!({ "tools": [{ "name": "echo", "description": "Gives a fixed text.", "inputSchema": input }] }),
            ),
            "tools/call" => ("result", json!({ "content": [{ "type": "text", "text": SAMPLE }] })),
            _ => ("error", json!({ "code": -32601, "message": "Method not found" })),
        };
        web::response(200, "application/json", json!({ "jsonrpc": "2.0", "id": id, key: answer }).to_string())
    }
}
