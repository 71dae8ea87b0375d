//! The steps that talk to a session, and how each went.

use std::collections::VecDeque;

use super::expect::{Happened, offered_tools};
use super::replies;
use crate::agent::server::Host;
use crate::agent::server::turn::{Line, Session, Turn};
use crate::agent::services::Services;
use crate::protocol::observation::{Attempt, Ending};
use crate::protocol::scenario::{Reply, ScenarioStep};

pub fn describe(ending: &Ending, host: &Host) -> Option<String> {
    match ending {
        Ending::Done => None,
        Ending::Failed(error) => Some(error.clone()),
        Ending::Hung(ms) => Some(format!("no answer in {} s", *ms as f64 / 1000.0)),
        Ending::Cut => {
            Some(format!("the host {}", host.journal.lock().seen.crash.as_ref().map_or("was gone", |it| &it.how)))
        }
    }
}

pub fn outcome_of(attempt: &Attempt, host: &Host) -> Result<Happened, String> {
    let error = describe(&attempt.ending, host);
    if attempt.ending.is_fatal() {
        Err(error.unwrap_or_default())
    } else {
        Ok(Happened { error, ..Happened::default() })
    }
}

pub fn speak(step: &ScenarioStep, session: &Session, services: &mut Services) -> Result<Happened, String> {
    if let Some(command) = &step.command {
        let (name, arguments) = command.name_and_arguments();
        let attempt = session.perform(|project, id| project.dialect.command(&project.api, id, name, arguments));
        outcome_of(&attempt, session.host)
    } else if step.compact.is_some() {
        outcome_of(&session.perform(|project, id| project.dialect.compact(&project.api, id)), session.host)
    } else {
        take_turn(step, session, services)
    }
}

pub fn speak_with_subagent(
    step: &ScenarioStep,
    session: &Session,
    services: &mut Services,
) -> Result<Happened, String> {
    let mut script = replies::script(&step.subagent_reply, session.host.timeouts.turn.duration());
    let (own, other) = session.with_other_session(&mut script, || speak(step, session, services));
    let mut own = own?;
    let Some(other) = other else {
        let cause = own.error.map(|error| format!(": {error}")).unwrap_or_default();
        return Err(format!("no other session asked the model, so `subagentReply` was not used{cause}"));
    };
    let other = outcome_of_turn(&other, &script, session).map_err(|problem| format!("in the subagent, {problem}"))?;
    own.succeeded.extend(other.succeeded);
    if own.error.is_none() && other.error.is_some() {
        (own.error, own.result, own.was_aborted) = (other.error, None, false);
    }
    Ok(own)
}

fn take_turn(step: &ScenarioStep, session: &Session, services: &mut Services) -> Result<Happened, String> {
    let host = session.host;
    let patience = host.timeouts.turn.duration();
    let mut script = replies::script(&step.reply, patience);
    script.extend(step.call.iter().map(|call| replies::call(&call.tool, &call.input, patience)));
    let prompt = replies::prompt(step, &session.project.api.folder)?;
    let mut mid_turn =
        step.mid_turn.as_ref().map(|_| Err("the model was never asked, so `midTurn` did not happen".to_owned()));
    let turn = session.turn(&prompt, &mut script, &mut || {
        let Some(event) = &step.mid_turn else { return };
        mid_turn = Some(
            event
                .service
                .iter()
                .try_for_each(|it| services.apply(&it.name, it.action))
                .map_err(|error| format!("{error:#}")),
        );
        if event.kill {
            host.kill();
        }
    });
    mid_turn.transpose()?;
    if step.mid_turn.as_ref().is_some_and(|it| it.kill) {
        return Ok(Happened::default());
    }
    let aborts = step.reply.iter().any(|reply| Reply::of(reply).abort);
    let was_aborted = aborts && script.is_empty() && turn.calls.iter().all(|call| call.attempt.ending.is_done());
    Ok(Happened { was_aborted, ..outcome_of_turn(&turn, &script, session)? })
}

/// `script` holds the lines that the turn did not reach.
fn outcome_of_turn(turn: &Turn, script: &VecDeque<Line>, session: &Session) -> Result<Happened, String> {
    let host = session.host;
    let mut happened = outcome_of(&turn.attempt, host)?;
    let succeeded = turn.calls.iter().filter(|call| call.attempt.ending.is_done());
    happened.succeeded = succeeded.map(|call| call.tool.clone()).collect();
    if let Some(tool) = turn.not_offered.first() {
        let own = host.reports(|reports| reports.tools.get(&session.project.api.folder).cloned().unwrap_or_default());
        let offered = offered_tools(&host.model, &own).join(", ");
        return Err(format!("the model was not offered a tool named {tool}; it has {offered}"));
    }
    let failed = turn
        .calls
        .iter()
        .find(|it| !it.attempt.ending.is_done())
        .map(|it| outcome_of(&it.attempt, host))
        .transpose()?;
    happened.error = failed.and_then(|it| it.error).or(happened.error);
    if happened.error.is_none() && !script.is_empty() {
        return Err("the turn ended before the model had given its whole reply".to_owned());
    }
    happened.result = turn.calls.last().filter(|_| happened.error.is_none()).map(|it| it.result.clone());
    Ok(happened)
}
