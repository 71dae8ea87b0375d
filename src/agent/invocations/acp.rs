//! One exchange with `opencode acp` over its standard streams, as an editor makes it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::program::Program;
use crate::agent::surroundings::Surroundings;
use crate::protocol::ending::Ending;
use crate::protocol::look::{Invoked, StrayText};
use crate::protocol::paths;
use crate::protocol::samples::SAMPLE_PROMPT;
use crate::text::clip;
use crate::waiting::wait_for;

const MOST_STRAY_LINES: usize = 50;

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: String,
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

pub fn run(around: &Surroundings) -> Result<(Ending, Invoked)> {
    let mut program = Program::start(Command::new(paths::HOST_BINARY).arg("acp"), Stdio::piped(), around)?;
    let ending = exchange(&mut program, around).err().unwrap_or_default();
    let (messages, stray) = read(&program.stdout());
    let updates = messages.iter().map(|message| &message.params["update"]);
    let chunks = updates.filter(|update| update["sessionUpdate"] == "agent_message_chunk");
    let answer: String = chunks.filter_map(|chunk| chunk["content"]["text"].as_str()).collect();
    Ok((ending, Invoked { answer: clip(&answer, 8000), stray, ..Invoked::default() }))
}

fn exchange(program: &mut Program, around: &Surroundings) -> Result<(), Ending> {
    let timeouts = around.rig.timeouts;
    let (opening, turn) = (timeouts.boot.duration() + timeouts.setup.duration(), timeouts.turn.duration());
    ask(program, "initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }), opening)?;
    let session = ask(program, "session/new", json!({ "cwd": around.rig.project(0), "mcpServers": [] }), opening)?;
    let prompt = json!({ "sessionId": session["sessionId"], "prompt": [{ "type": "text", "text": SAMPLE_PROMPT }] });
    ask(program, "session/prompt", prompt, turn).map(drop)
}

/// Each method is asked for once, so its name serves as the request's id.
fn ask(program: &mut Program, method: &str, params: Value, deadline: Duration) -> Result<Value, Ending> {
    let request = json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params });
    // A closed stream shows below, as the end of the program.
    let _ = program.child.0.stdin.as_mut().map(|stdin| stdin.write_all(format!("{request}\n").as_bytes()));
    let is_reply = |message: &Message| message.method.is_none() && message.id.as_ref().is_some_and(|id| id == method);
    let outcome = wait_for(deadline, || {
        let has_ended = program.child.status().is_some();
        match read(&program.stdout()).0.into_iter().find(is_reply) {
            Some(Message { error: Some(error), .. }) => {
                Some(Err(Ending::Failed(format!("{method} got the error {error}"))))
            }
            Some(reply) => Some(Ok(reply.result)),
            None if has_ended => Some(Err(match program.await_exit(Duration::ZERO) {
                Ending::Done => Ending::Failed(format!("it exited before it had answered {method}")),
                failed => failed,
            })),
            None => None,
        }
    });
    outcome.unwrap_or(Err(Ending::Hung(deadline.as_millis() as u64)))
}

/// Unlike an editor, this finds a message behind stray text, so that one fault does not look like two.
fn read(output: &str) -> (Vec<Message>, Vec<StrayText>) {
    let (mut messages, mut stray) = (Vec::new(), Vec::new());
    for line in output.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let start = line.find(r#"{"jsonrpc""#).unwrap_or(0);
        let message = serde_json::from_str::<Message>(&line[start..]).ok();
        let text = if message.is_some() { &line[..start] } else { line }.trim();
        if !text.is_empty() && stray.len() < MOST_STRAY_LINES {
            stray.push(StrayText { text: clip(text, 300), spoils_message: message.is_some() });
        }
        messages.extend(message);
    }
    (messages, stray)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stray_text_is_told_from_messages() {
        let (messages, stray) =
            read("ready\n{\"a\":1}\n...{\"jsonrpc\":\"2.0\",\"id\":1}\n{\"jsonrpc\":\"2.0\",\"id\":2}\n{\"json");
        assert_eq!(messages.len(), 2);
        let stray: Vec<_> = stray.iter().map(|line| (line.text.as_str(), line.spoils_message)).collect();
        assert_eq!(stray, [("ready", false), ("{\"a\":1}", false), ("...", true)]);
    }
}
