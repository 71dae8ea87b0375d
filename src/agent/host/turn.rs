//! One turn of a session, with the model following a script.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::probe::Probe;
use super::{Host, Outcome, Project};
use crate::agent::model::{ChatRequest, ToolCall, Utterance};
use crate::protocol::observation::{Attempt, CallSeen, Ending, Registered, Stage, Tool};
use crate::text;

static CALLS: AtomicUsize = AtomicUsize::new(0);
/// A turn is bounded step by step, not by its one long request.
const UNBOUNDED: Duration = Duration::from_secs(86_400);

pub enum Line {
    Say(String),
    /// In one answer, so that the host runs them side by side.
    Calls(Vec<ScriptedCall>),
}

#[derive(Clone)]
pub struct ScriptedCall {
    pub tool: String,
    pub input: Value,
    pub harmless: bool,
    /// How long it may take before it is interrupted.
    pub patience: Duration,
}

#[derive(Default)]
pub struct Turn {
    pub attempt: Attempt,
    pub calls: Vec<CallSeen>,
    /// Tools of the script that the model was not offered.
    pub not_offered: Vec<String>,
    pub answer: String,
    /// The session was left busy or broken, so it should not be used again.
    pub interrupted: bool,
}

enum Signal {
    Request(Box<ChatRequest>, oneshot::Sender<Utterance>),
    Idle(Outcome<()>),
}

pub struct Session<'a> {
    pub host: &'a Host,
    pub project: &'a Project,
    pub id: String,
    /// Give each tool call a stage of its own in the timeline.
    pub staged: bool,
}

impl Session<'_> {
    /// Takes lines from `script` as the model is asked for them. `mid_turn` runs before the first answer.
    pub fn turn(&self, prompt: &str, script: &mut VecDeque<Line>, mid_turn: &mut dyn FnMut()) -> Turn {
        let (signal, signals) = mpsc::channel();
        let director = signal.clone();
        *self.host.model.director.lock().unwrap() =
            Some(Box::new(move |request, say| drop(director.send(Signal::Request(Box::new(request), say)))));
        let (project, session, text) = (self.project.clone(), self.id.clone(), prompt.to_owned());
        std::thread::spawn(move || {
            signal.send(Signal::Idle(project.dialect.prompt(&project.api.within(UNBOUNDED), &session, &text)))
        });

        let (mut turn, mut ids) = (Turn::default(), Vec::<String>::new());
        let whole = self.project.api.deadline;
        let (mut patience, mut since) = (whole, Instant::now());
        let (mut open_calls, mut has_spoken, mut went_on) = (0, false, false);
        let outcome = loop {
            match signals.recv_timeout(patience.saturating_sub(since.elapsed())) {
                Ok(Signal::Idle(outcome)) => break outcome,
                // Others are a title, or a session that a plugin has started.
                Ok(Signal::Request(request, say))
                    if !has_spoken && request.has_tools() && ids.last().is_none_or(|id| request.has_result_of(id)) =>
                {
                    if ids.is_empty() {
                        mid_turn();
                    }
                    self.close_calls(&mut turn, open_calls);
                    let (utterance, longest) = self.next_line(&request, script, &mut turn);
                    open_calls = turn.calls.len() - ids.len();
                    (has_spoken, patience, since) = (open_calls == 0, longest.unwrap_or(whole), Instant::now());
                    if let Utterance::Calls(calls) = &utterance {
                        ids.extend(calls.iter().map(|it| it.id.clone()));
                    }
                    let _ = say.send(utterance);
                }
                Ok(Signal::Request(request, _)) => went_on |= has_spoken && request.has_tools(),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {
                    turn.interrupted = true;
                    self.close_calls(&mut turn, open_calls);
                    turn.attempt.hook = self.host.probe(Probe::stuck_hook);
                    let hung = Ending::Hung(patience.as_millis() as u64);
                    match turn.calls.last_mut().filter(|_| open_calls > 0) {
                        Some(call) => call.attempt.ending = hung,
                        // A plugin that keeps the session going is not stuck.
                        None if went_on => {}
                        None => break Err(hung),
                    }
                    open_calls = 0;
                    break self.project.dialect.interrupt(&self.project.api, &self.id);
                }
            }
        };
        *self.host.model.director.lock().unwrap() = None;
        self.close_calls(&mut turn, open_calls);
        self.finish(turn, &ids, outcome)
    }

    fn close_calls(&self, turn: &mut Turn, count: usize) {
        for call in turn.calls.iter_mut().rev().take(count) {
            (call.attempt.hook, call.stack) = self.host.probe(|probe| (probe.stuck_tool_hook(), probe.stack.take()));
        }
    }

    /// With how long its calls may take, if it has any.
    fn next_line(
        &self,
        request: &ChatRequest,
        script: &mut VecDeque<Line>,
        turn: &mut Turn,
    ) -> (Utterance, Option<Duration>) {
        let tools = self.host.probe(|probe| probe.tools.get(&self.project.api.folder).cloned().unwrap_or_default());
        let text = loop {
            let scripted = match script.pop_front() {
                Some(Line::Calls(calls)) => calls,
                Some(Line::Say(text)) => break text,
                None => break "OK".to_owned(),
            };
            let (patience, earlier) = (scripted.iter().map(|it| it.patience).max(), turn.calls.len());
            let mut calls = Vec::new();
            for call in scripted {
                let Some((tool, name, arguments)) = self.route(&call, request, &tools) else {
                    turn.not_offered.push(call.tool);
                    continue;
                };
                turn.calls.push(CallSeen { tool, harmless: call.harmless, input: call.input, ..CallSeen::default() });
                calls.push(ToolCall {
                    id: format!("call_lab{}", CALLS.fetch_add(1, Ordering::Relaxed)),
                    name,
                    arguments,
                });
            }
            if !calls.is_empty() {
                self.enter(Stage::Tool(turn.calls[earlier..].iter().map(|it| &it.tool).join(", ")));
                return (Utterance::Calls(calls), patience);
            }
        };
        if !turn.calls.is_empty() {
            self.enter(Stage::Prompt);
        }
        (Utterance::Text(text), None)
    }

    fn enter(&self, stage: Stage) {
        if self.staged { self.host.enter(stage) } else { self.host.probe(Probe::forget_hooks) }
    }

    /// The tool's id, and the name and arguments by which the model reaches it.
    fn route(&self, call: &ScriptedCall, request: &ChatRequest, tools: &Registered) -> Option<(String, String, Value)> {
        let is_own = tools.tools.iter().any(|tool| tool.id == call.tool);
        let (name, input) = if is_own {
            (call.tool.clone(), call.input.clone())
        } else {
            self.project.dialect.translate(&call.tool, call.input.clone())
        };
        if request.offers(&name) {
            return Some((name.clone(), name, input));
        }
        let in_code: Vec<&Tool> = code_mode_tools(request, tools).collect();
        let tool =
            in_code.iter().find(|it| it.id == name).or(in_code.iter().find(|it| it.code_path.last() == Some(&name)))?;
        Some((
            tool.id.clone(),
            "execute".to_owned(),
            json!({ "code": format!("return await {}({input})", code_expression(tool)) }),
        ))
    }

    fn finish(&self, mut turn: Turn, ids: &[String], outcome: Outcome<()>) -> Turn {
        if !turn.interrupted {
            turn.attempt.hook = self.host.probe(Probe::stuck_hook);
        }
        let read = || self.project.dialect.transcript(&self.project.api, &self.id);
        let mut transcript = match outcome.and_then(|()| read()) {
            Ok(transcript) => transcript,
            Err(ending) => {
                turn.attempt.ending = self.host.conclude::<()>(Err(ending));
                // Their results are unknown, and must not pass for good ones.
                turn.calls.retain(|call| !call.attempt.ending.is_done());
                return turn;
            }
        };
        for (call, id) in turn.calls.iter_mut().zip(ids).filter(|(call, _)| call.attempt.ending.is_done()) {
            match transcript.calls.remove(id).unwrap_or_else(|| Err("the host kept no result of the call".to_owned())) {
                Ok(result) => call.result = text::clip(&result, 1 << 16),
                Err(error) => {
                    call.attempt.ending = Ending::Failed(text::clip(&error, 4000));
                    // One of the lab's own calls is meant to fail.
                    if !call.harmless || call.attempt.hook.is_some() {
                        self.host.journal.lock().mark_failed(&Stage::Tool(call.tool.clone()));
                    }
                }
            }
        }
        if let Some(error) = transcript.error.filter(|_| !turn.interrupted) {
            turn.attempt.ending = self.host.conclude::<()>(Err(Ending::Failed(error)));
        }
        turn.answer = text::clip(&transcript.answer, 4000);
        turn
    }

    /// Runs a command or a compaction, and gives the error that it left in the session, if any.
    pub fn perform(&self, action: impl FnOnce(&Project, &str) -> Outcome<()>) -> Attempt {
        let read = || self.project.dialect.transcript(&self.project.api, &self.id);
        let outcome = action(self.project, &self.id)
            .and_then(|()| read())
            .and_then(|it| it.error.map_or(Ok(()), |error| Err(Ending::Failed(error))));
        Attempt { hook: self.host.probe(Probe::stuck_hook), ending: self.host.conclude(outcome) }
    }
}

/// As V2's catalog in the system prompt writes it.
fn code_expression(tool: &Tool) -> String {
    let access = |part: &String| {
        if crate::pattern!(r"^[A-Za-z_]\w*$").is_match(part) {
            format!(".{part}")
        } else {
            format!("[{}]", json!(part))
        }
    };
    tool.code_path.iter().map(access).fold("tools".to_owned(), |all, it| all + &it)
}

/// The tools that the model can call inside `execute`. A long catalog is cut short, and then all may be.
pub fn code_mode_tools<'a>(request: &'a ChatRequest, tools: &'a Registered) -> impl Iterator<Item = &'a Tool> {
    let is_complete = request.text.contains("The catalog is complete");
    let is_listed = move |tool: &&Tool| !is_complete || request.text.contains(&format!("- {}(", code_expression(tool)));
    let all = tools.tools.iter().chain(tools.builtin_tools.iter().filter(|it| !tools.removed_tools.contains(&it.id)));
    all.filter(|tool| !tool.code_path.is_empty() && request.offers("execute")).filter(is_listed)
}
