//! The steps that talk to a session, and how each went.

use itertools::Itertools;
use serde_json::Value;

use super::checking::scene;
use super::runner::{Acted, Runner};
use crate::checks::expectation::Happened;
use crate::manifest::scenario::{Reply, ScenarioStep};
use crate::pick;
use crate::programs::conversation::{Mark, Session, response};
use crate::protocol::action::{
    Action, Attachment, Input, Interruption, Line, PermissionAnswer, ScriptedCall, Speaker, Turn,
};
use crate::protocol::ending::Attempt;
use crate::protocol::event::Event;
use crate::protocol::look::{Look, Response, TurnEnd};
use crate::protocol::shapes::TextOr;
use crate::trace::visit::CallSeen;

fn script(replies: &[TextOr<Reply>]) -> Vec<Line> {
    let lines = |reply: Reply| {
        let (pause, cost) = (
            (reply.delay_ms > 0).then_some(Line::Pause { ms: reply.delay_ms }),
            reply.tokens.map(|tokens| Line::Cost(tokens.into())),
        );
        let line = match reply {
            Reply { tool: Some(tool), input, .. } => ScriptedCall::new(&tool, input.into()).into(),
            Reply { status: Some(status), .. } => Line::Refuse(status),
            Reply { text: Some(text), .. } => Line::Say(text),
            _ => Line::Abort,
        };
        [pause, cost, Some(line)]
    };
    replies.iter().map(Reply::of).flat_map(lines).flatten().collect()
}

fn turn_of(step: &ScenarioStep, session: usize) -> Turn {
    let input = match &step.command {
        Some(command) => {
            let (name, arguments) = command.name_and_arguments();
            Input::Command { name: name.to_owned(), arguments: arguments.to_owned() }
        }
        None if step.compact.is_some() => Input::Compact,
        None => Input::Prompt {
            text: step.prompt.as_deref().unwrap_or("Use the tool.").to_owned(),
            files: step.attach.iter().cloned().map(Attachment::File).collect(),
        },
    };
    let call = step.call.iter().map(|call| ScriptedCall::new(&call.tool, call.input.clone().into()).into());
    Turn {
        replies: script(&step.reply).into_iter().chain(call).collect(),
        subagent_replies: script(&step.subagent_reply),
        choices: step.choose.iter().map(|choice| choice.0.clone()).collect(),
        permission: step.answer.unwrap_or(PermissionAnswer::Once),
        mid_turn: step.mid_turn.as_ref().map(|event| Interruption {
            service: event.service.as_ref().map(|service| (service.name.clone(), service.action)),
            kills: event.kill,
            prompt: None,
        }),
        ..Turn::new(session, input)
    }
}

impl Runner<'_, '_> {
    pub fn converse(&mut self, step: &ScenarioStep, since: Mark) -> Acted<Happened> {
        let session = self.pick_session(step)?;
        if step.project_index() == 0 {
            self.show_session(session.number)?;
        }
        let (attempt, end) = match self.lab.act(turn_of(step, session.number)) {
            (attempt, Response::Turn(end)) => (attempt, end),
            (attempt, _) => return Err(self.describe(&attempt.ending)),
        };
        if let Some(event) = &step.mid_turn {
            end.mid_turn.clone().unwrap_or(Err("the model was never asked, so `midTurn` did not happen".to_owned()))?;
            if event.kill {
                (self.has_host, self.interface, self.open_projects) = Default::default();
                return Ok(Happened::default());
            }
        }
        let mut happened = self.outcome_of_turns(step, &session, &attempt, &end, since)?;
        if end.choices_left > 0 {
            return Err(format!(
                "no question was left to choose {:?} for",
                step.choose[step.choose.len().saturating_sub(end.choices_left)].0
            ));
        }
        if step.answer.is_some() && !self.lab.events_since(since).any(|event| matches!(event, Event::Asked { .. })) {
            return Err("the host asked for no permission, so there was nothing to answer".to_owned());
        }
        if step.expect.as_ref().is_some_and(|expect| expect.tools.is_some()) {
            happened.tools = response!(self.lab.glance(Look::Tools), Tools).unwrap_or_default();
        }
        Ok(happened)
    }

    /// The step's session, with the agent and the model that the step picks.
    fn pick_session(&mut self, step: &ScenarioStep) -> Acted<Session> {
        let key = (step.project_index(), step.session.clone());
        if !self.sessions.contains_key(&key) {
            let mut speaker = Speaker::default();
            speaker
                .pick_model(self.lab.rig.projects[0].settings.get("model").and_then(Value::as_str).unwrap_or_default());
            let session = self.require(|lab| lab.new_session(true, speaker.clone()))?;
            self.sessions.insert(key.clone(), (session, speaker));
        }
        let (session, speaker) = self.sessions.get_mut(&key).expect("it was just made");
        speaker.pick_model(step.model.as_deref().unwrap_or_default());
        speaker.agent = step.agent.clone().or(speaker.agent.take());
        let (session, pick) = (session.clone(), Action::Pick { session: session.number, speaker: speaker.clone() });
        if step.model.is_some() || step.agent.is_some() {
            self.require(|lab| lab.try_to(pick))?;
        }
        Ok(session)
    }

    /// Of the step's own turn, and of the subagent's.
    fn outcome_of_turns(
        &mut self,
        step: &ScenarioStep,
        session: &Session,
        attempt: &Attempt,
        end: &TurnEnd,
        since: Mark,
    ) -> Acted<Happened> {
        let mut own = self.outcome_of_turn(&session.id, attempt, end.replies_left, since)?;
        let has_failed_call = self.calls_in(&session.id, since).any(|call| !call.attempt.ending.is_done());
        own.was_aborted =
            step.reply.iter().any(|reply| Reply::of(reply).abort) && end.replies_left == 0 && !has_failed_call;
        if step.subagent_reply.is_empty() {
            return Ok(own);
        }
        let Some(other) = &end.subagent else {
            let cause = own.error.map(|error| format!(": {error}")).unwrap_or_default();
            return Err(format!("no other session asked the model, so `subagentReply` was not used{cause}"));
        };
        let other = self
            .outcome_of_turn(&other.session, &other.attempt, other.replies_left, since)
            .map_err(|problem| format!("in the subagent, {problem}"))?;
        own.succeeded.extend(other.succeeded);
        if own.error.is_none() && other.error.is_some() {
            (own.error, own.result, own.was_aborted) = (other.error, None, false);
        }
        Ok(own)
    }

    fn calls_in(&self, id: &str, since: Mark) -> impl Iterator<Item = &CallSeen> {
        let called = self
            .lab
            .events_since(since)
            .filter_map(pick!(Event::Called { session, calls, .. } if session == id => calls));
        called
            .flatten()
            .collect_vec()
            .into_iter()
            .filter_map(|call| self.lab.visit().calls.iter().find(|seen| seen.id == call.id))
    }

    fn outcome_of_turn(&mut self, id: &str, attempt: &Attempt, replies_left: usize, since: Mark) -> Acted<Happened> {
        let mut happened = self.outcome_of(attempt)?;
        let not_offered = self
            .lab
            .events_since(since)
            .find_map(pick!(Event::NotOffered { session, tool } if session == id => tool.clone()));
        if let Some(tool) = not_offered {
            happened.tools = response!(self.lab.glance(Look::Tools), Tools).unwrap_or_default();
            let offered = scene(self.lab, since, &happened).offered_tools().into_iter().join(", ");
            return Err(format!("the model was not offered a tool named {tool}; it has {offered}"));
        }
        let calls = self.calls_in(id, since).collect_vec();
        happened.succeeded =
            calls.iter().filter(|call| call.attempt.ending.is_done()).map(|call| call.tool.clone()).collect();
        let failed = calls
            .iter()
            .find(|call| !call.attempt.ending.is_done())
            .map(|call| self.outcome_of(&call.attempt))
            .transpose()?;
        happened.error = failed.and_then(|call| call.error).or(happened.error);
        if happened.error.is_none() && replies_left > 0 {
            return Err("the turn ended before the model had given its whole reply".to_owned());
        }
        happened.result = calls.last().filter(|_| happened.error.is_none()).map(|call| call.result.clone());
        Ok(happened)
    }
}
