//! What the user and the model say in a step, in the form that a turn takes.

use std::collections::VecDeque;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use base64::Engine;

use crate::agent::files;
use crate::agent::server::turn::{Line, ScriptedCall};
use crate::agent::server::{Attachment, Prompt};
use crate::protocol::JsonObject;
use crate::protocol::scenario::{Reply, ScenarioStep};
use crate::protocol::shapes::TextOr;

/// As base64, it must still fit in a request to the lab's model.
const LARGEST_ATTACHMENT: u64 = 10 << 20;

pub fn call(tool: &str, input: &JsonObject, patience: Duration) -> Line {
    Line::Calls(vec![ScriptedCall { tool: tool.to_owned(), input: input.clone().into(), harmless: false, patience }])
}

pub fn script(replies: &[TextOr<Reply>], patience: Duration) -> VecDeque<Line> {
    let mut lines = VecDeque::new();
    for reply in replies.iter().map(Reply::of) {
        if reply.delay_ms > 0 {
            lines.push_back(Line::Pause(Duration::from_millis(reply.delay_ms)));
        }
        lines.extend(reply.tokens.map(|tokens| Line::Cost(tokens.into())));
        lines.push_back(match reply {
            Reply { tool: Some(tool), input, .. } => call(&tool, &input, patience),
            Reply { status: Some(status), .. } => Line::Refuse(status),
            Reply { text: Some(text), .. } => Line::Say(text),
            _ => Line::Abort,
        });
    }
    lines
}

pub fn prompt(step: &ScenarioStep, project: &str) -> Result<Prompt, String> {
    let attach = |path: &String| {
        attachment(&Path::new(project).join(path)).map_err(|error| format!("cannot attach {path}: {error}"))
    };
    let files = step.attach.iter().map(attach).collect::<Result<_, _>>()?;
    Ok(Prompt { text: step.prompt.as_deref().unwrap_or("Use the tool.").to_owned(), files })
}

fn attachment(path: &Path) -> std::io::Result<Attachment> {
    let mut bytes = Vec::new();
    if files::open_regular(path)?.take(LARGEST_ATTACHMENT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_ATTACHMENT {
        return Err(std::io::Error::other(format!("it is past the limit of {} MiB", LARGEST_ATTACHMENT >> 20)));
    }
    let mime = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "pdf" => "application/pdf",
        _ => "text/plain",
    };
    Ok(Attachment {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        mime: mime.to_owned(),
        url: format!("data:{mime};base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes)),
    })
}
