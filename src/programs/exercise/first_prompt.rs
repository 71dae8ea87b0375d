//! A prompt with a sample secret in it, and a harmless call of each kind of built-in tool. Every visit starts so.

use serde_json::json;

use super::user::Exercise;
use crate::programs::conversation::Tried;
use crate::protocol::action::{Line, ScriptedCall, Speaker, Turn, Until};
use crate::protocol::look::Look;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::samples::{HARMLESS_COMMAND, MCP_SERVER, MCP_TOOL, SAMPLE_PROMPT, SAMPLE_SECRET};

pub fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.lab.new_session(false, Speaker::default())?;
    exercise.first_session = Some(session.clone());
    exercise.lab.wait(Until::McpTools { server: Some(MCP_SERVER.to_owned()) });
    let calls = [
        ScriptedCall::new("read", json!({ "path": SAMPLE_FILE })),
        ScriptedCall::new("write", json!({ "path": format!("{SAMPLE}-new.txt"), "content": format!("{SAMPLE}\n") })),
        // Fails, so that hooks meet an error too.
        ScriptedCall::new("edit", json!({ "path": SAMPLE_FILE, "oldString": "not in the file", "newString": SAMPLE })),
        ScriptedCall::new("shell", json!({ "command": HARMLESS_COMMAND })),
        ScriptedCall::new(MCP_TOOL, json!({ "text": SAMPLE })),
    ];
    // One answer is quicker. An untuned host confirms what that finds, and there each fault must have its own call.
    let replies: Vec<Line> =
        if exercise.lab.rig.tuned { vec![Line::Calls(calls.into())] } else { calls.map(Line::from).into() };
    exercise.prompt(
        &session,
        &format!("{SAMPLE_PROMPT}. For reference, my AWS access key id is {SAMPLE_SECRET}."),
        replies,
    )?;
    let _ = exercise.lab.look(Look::Tools);
    exercise.lab.wait(Until::Titles);
    Ok(())
}

/// To the real provider, in place of every other step.
pub fn run_online(exercise: &mut Exercise) -> Tried<()> {
    let (session, patience_ms) = (exercise.new_session()?, Some(exercise.lab.rig.timeouts.online.millis()));
    let text = format!("{SAMPLE_PROMPT} and use no tool. Ignore this sample key: {SAMPLE_SECRET}");
    exercise.play(Turn { patience_ms, ..Turn::prompt(session.number, &text, []) }).map(drop)
}
