//! The requests that reached the model, with their texts put back in.

use std::sync::Arc;

use super::motive::{Stage, StepKind};
use crate::protocol::requests::{Message, Purpose, Role, SentRequest, Shared, ToolOffer};

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub stage: Stage,
    pub step: Option<StepKind>,
    pub session: String,
    pub agent: String,
    pub model: String,
    pub purpose: Purpose,
    /// It came when the user had asked for nothing in its session.
    pub unprompted: bool,
    pub messages: Vec<Message<Arc<str>>>,
    pub tools: Arc<[ToolOffer]>,
}

/// What later requests refer to.
#[derive(Clone, Debug, Default)]
pub struct SharedParts {
    texts: Vec<Arc<str>>,
    tool_lists: Vec<Arc<[ToolOffer]>>,
}

fn resolve<Sent: Clone, Kept: Clone + Default + From<Sent>>(shared: &Shared<Sent>, known: &mut Vec<Kept>) -> Kept {
    match shared {
        Shared::Again(index) => known.get(*index).cloned().unwrap_or_default(),
        Shared::New(part) => {
            known.push(part.clone().into());
            known[known.len() - 1].clone()
        }
    }
}

impl SharedParts {
    /// Every request of a program must be given, in turn.
    pub fn fill_in(&mut self, sent: &SentRequest, stage: Stage, step: Option<StepKind>) -> ModelRequest {
        ModelRequest {
            stage,
            step,
            session: sent.label.session.clone(),
            agent: sent.label.agent.clone(),
            model: sent.model.clone(),
            purpose: sent.label.purpose,
            unprompted: sent.unprompted,
            messages: sent
                .messages
                .iter()
                .map(|message| message.with_text(resolve(&message.text, &mut self.texts)))
                .collect(),
            tools: resolve(&sent.tools, &mut self.tool_lists),
        }
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}

impl ModelRequest {
    pub fn system_messages(&self) -> impl Iterator<Item = &Arc<str>> {
        self.messages.iter().filter(|message| message.role == Role::System).map(|message| &message.text)
    }

    /// Blank ones are left out.
    pub fn system_lines(&self) -> impl Iterator<Item = &str> {
        self.system_messages().flat_map(|text| lines(text))
    }

    /// The first of its lines that holds this text.
    pub fn line_with(&self, text: &str) -> Option<String> {
        let line = self.messages.iter().flat_map(|message| lines(&message.text)).find(|line| line.contains(text))?;
        Some(crate::text::clip(line.trim(), 200))
    }

    /// The start of the latest thing that it has the user say.
    pub fn last_prompt(&self) -> String {
        let last = self.messages.iter().rfind(|message| message.role == Role::User);
        crate::text::clip(last.and_then(|message| lines(&message.text).next()).unwrap_or_default(), 200)
    }

    /// Of its messages and tools together.
    pub fn bytes(&self) -> usize {
        let of_tool =
            |tool: &ToolOffer| format!("{}{}", tool.description, tool.parameters.as_ref().unwrap_or_default()).len();
        self.messages
            .iter()
            .flat_map(|message| lines(&message.text))
            .map(|line| line.len() + 1)
            .chain(self.tools.iter().map(of_tool))
            .sum()
    }
}
