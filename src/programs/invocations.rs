//! One program that does one thing and ends, and the prompt of `opencode run` under a server that stays.

use super::conversation::Conversation;
use super::projects;
use crate::protocol::action::{Action, Invocation, Speaker, Turn, Until};
use crate::protocol::look::Response;
use crate::protocol::samples::SAMPLE_PROMPT;
use crate::trace::motive::{Depth, Motive, Stage};

/// For a plugin to hear that the turn has ended, and to begin what it does then.
const AFTER_TURN_MS: u64 = 500;

pub fn invoke(invocation: Invocation, lab: &mut Conversation) {
    lab.stage = match &invocation {
        Invocation::ImportInNode { .. } => Stage::Setup,
        Invocation::Module(module) => Stage::Step(format!("module {}", module.name)),
        _ => Stage::Prompt,
    };
    if let (attempt, Response::Nothing) = lab.act(Action::Invoke(invocation)) {
        lab.trace.set_not_started(attempt.ending.error().unwrap_or("the sandbox stopped").to_owned());
    }
}

pub fn prompt_under_serve(lab: &mut Conversation) {
    if !lab.start_host() {
        return;
    }
    let _ = projects::visit(lab, Depth::Load);
    // What is written with no turn at all, such as a heartbeat, shows here.
    lab.wait(Until::Timers);
    lab.begin(Motive::FirstPrompt, Stage::Prompt);
    let Ok(session) = lab.new_session(true, Speaker::default()) else { return };
    lab.act(Turn::prompt(session.number, SAMPLE_PROMPT, []));
    lab.begin(Motive::Census, Stage::Timers);
    lab.wait(Until::Rest { span_ms: AFTER_TURN_MS, or_a_request: false });
    lab.wait(Until::Timers);
}
