//! The record of what the model was sent.

use std::collections::HashMap;

use super::wire::{ChatRequest, Message};
use crate::protocol::observation::{ModelSeen, Stage};
use crate::protocol::requests::{ModelRequest, OfferedTool, Requests, Role, SentMessage, TextLine};
use crate::protocol::trial::{SAMPLE_PROMPT, SAMPLE_SECRET};
use crate::{digest, text};

const MOST_KEPT_BYTES: usize = 32 << 20;
const MOST_RECORDED: usize = 600;
const MOST_LINES: usize = 20_000;
/// Of one message that is not a system message. Such a one may hold a whole file.
const MOST_LINES_OF_A_MESSAGE: usize = 200;

#[derive(Default)]
pub struct Heard {
    pub seen: ModelSeen,
    /// Whole, for a scenario's expectations.
    pub requests: Vec<ChatRequest>,
    /// More was sent than `requests` keeps.
    pub truncated: bool,
    /// In short, for the checks.
    pub recorded: Requests,
    line_numbers: HashMap<String, usize>,
}

impl Heard {
    pub fn note(&mut self, request: &ChatRequest, stage: Stage, unprompted: bool) {
        let seen = &mut self.seen;
        seen.requests += 1;
        seen.secret_sent |= request.text.contains(SAMPLE_SECRET);
        seen.prompt_sent |= request.text.contains(SAMPLE_PROMPT);
        let system_messages = request.messages.iter().filter(|message| message.role == Role::System).count();
        seen.most_system_messages = seen.most_system_messages.max(system_messages);
        if seen.offered.is_empty() {
            seen.offered = request.direct_tools().map(|tool| tool.id).collect();
        }
        self.truncated |= self.requests.iter().map(|kept| kept.text.len()).sum::<usize>() > MOST_KEPT_BYTES;
        if !self.truncated {
            self.requests.push(request.clone());
        }
        if self.recorded.all.len() < MOST_RECORDED && self.recorded.lines.len() < MOST_LINES {
            let recorded = ModelRequest {
                stage,
                session: request.label.session.clone(),
                agent: request.label.agent.clone(),
                model: request.model.clone(),
                purpose: request.label.purpose,
                unprompted,
                messages: request.messages.iter().take(1000).map(|message| self.in_short(message)).collect(),
                tools: self.tool_list(request),
            };
            self.recorded.all.push(recorded);
        }
    }

    fn in_short(&mut self, message: &Message) -> SentMessage {
        let most = if message.role == Role::System { MOST_LINES } else { MOST_LINES_OF_A_MESSAGE };
        let lines = message.text.lines().filter(|line| !line.trim().is_empty()).take(most);
        SentMessage {
            role: message.role,
            lines: lines.map(|line| self.line_number(line)).collect(),
            is_blank: !message.text.is_empty() && message.text.trim().is_empty(),
            has_other_content: message.has_other_content,
            calls: message.calls.clone(),
            result_of: message.result_of.clone(),
        }
    }

    fn line_number(&mut self, line: &str) -> usize {
        if let Some(number) = self.line_numbers.get(line) {
            return *number;
        }
        let lines = &mut self.recorded.lines;
        lines.push(TextLine { text: text::clip(line, 200), bytes: line.len() + 1 });
        *self.line_numbers.entry(line.to_owned()).or_insert(lines.len() - 1)
    }

    fn tool_list(&mut self, request: &ChatRequest) -> usize {
        let in_short = |tool: &super::wire::ToolOffer| {
            let definition = format!("{}{}", tool.description, tool.parameters.as_ref().unwrap_or_default());
            let digest = digest::of_bytes(definition.as_bytes())[..8].to_owned();
            OfferedTool { name: text::clip(&tool.name, 200), digest, bytes: definition.len() }
        };
        let (tools, lists): (Vec<_>, _) = (request.tools.iter().map(in_short).collect(), &mut self.recorded.tool_lists);
        lists.iter().position(|known| *known == tools).unwrap_or_else(|| {
            lists.push(tools);
            lists.len() - 1
        })
    }
}
