//! Notes what the model is sent.

use std::collections::HashMap;

use super::wire::{ChatRequest, ToolOffer};
use crate::agent::journal::Journal;
use crate::protocol::event::{Event, MarkerPlace};
use crate::protocol::requests::{SentRequest, Shared, WholeRequest};
use crate::text;

const MOST_MESSAGES: usize = 1000;
const LONGEST_MESSAGE: usize = 512 << 10;

#[derive(Default)]
pub struct Heard {
    pub requests: usize,
    pub unprompted: usize,
    /// Those that have been sent, each with its index.
    texts: HashMap<String, usize>,
    tool_lists: Vec<Vec<ToolOffer>>,
}

impl Heard {
    pub fn note(&mut self, request: &ChatRequest, unprompted: bool, journal: &Journal) {
        self.requests += 1;
        self.unprompted += usize::from(unprompted);
        let mut record = journal.lock();
        record.seek_markers(&request.text, MarkerPlace::Request);
        let messages = &request.messages[..request.messages.len().min(MOST_MESSAGES)];
        let new_bytes: usize = messages
            .iter()
            .map(|message| &message.text)
            .filter(|text| !self.texts.contains_key(*text))
            .map(String::len)
            .sum();
        let bytes = if record.keeps_whole { request.text.len() } else { new_bytes };
        if !record.has_room_for_request(bytes) {
            return;
        }
        let whole =
            record.keeps_whole.then(|| WholeRequest { text: request.text.clone(), headers: request.headers.clone() });
        record.note(Event::Request(Box::new(SentRequest {
            label: request.label.clone(),
            model: request.model.clone(),
            unprompted,
            messages: messages.iter().map(|message| message.with_text(self.share_text(&message.text))).collect(),
            tools: self.share_tools(&request.tools),
            whole,
        })));
    }

    fn share_text(&mut self, text: &str) -> Shared<String> {
        if let Some(index) = self.texts.get(text) {
            return Shared::Again(*index);
        }
        self.texts.insert(text.to_owned(), self.texts.len());
        Shared::New(text::clip(text, LONGEST_MESSAGE))
    }

    fn share_tools(&mut self, tools: &[ToolOffer]) -> Shared<Vec<ToolOffer>> {
        if let Some(index) = self.tool_lists.iter().position(|known| known == tools) {
            return Shared::Again(index);
        }
        self.tool_lists.push(tools.to_vec());
        Shared::New(tools.to_vec())
    }
}
