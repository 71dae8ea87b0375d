//! One turn of a session, with the model following a script.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Began, Host, HostResult, Project, Prompt};
use crate::agent::host::reports::Reports;
use crate::agent::model::wire::{ChatRequest, ModelAnswer, ToolCall, Utterance};
use crate::agent::processes;
use crate::protocol::action::{Line, ScriptedCall, Speaker};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::event::{Answer, Call, Event};
use crate::protocol::look::SubagentEnd;
use crate::protocol::registered::{Registered, Tool};
use crate::text;

static CALLS: AtomicUsize = AtomicUsize::new(0);
/// A turn is bounded step by step, not by its one long request.
const UNBOUNDED: Duration = Duration::from_secs(86_400);
/// For the host to read the start of an answer, before the user aborts it.
const BEFORE_ABORT: Duration = Duration::from_millis(100);
/// What a moved clock leaves of the lab's patience, for the work that follows a timer.
const LEAST_REAL_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Played {
    pub attempt: Attempt,
    pub answer: String,
    /// The session was left busy or broken.
    pub is_interrupted: bool,
    pub lingering: Option<Lingering>,
}

/// A call that was left running.
pub struct Lingering {
    pub project: Project,
    pub session: String,
    pub call: (String, Attempt),
    pub began: Began,
    /// The first process that is not its.
    pub next_process: i32,
}

enum Signal {
    Request(Box<ChatRequest>, oneshot::Sender<ModelAnswer>),
    Idle(HostResult<()>),
}

pub struct Session<'a> {
    pub host: &'a Host,
    /// Its deadline is the turn's patience.
    pub project: &'a Project,
    pub id: String,
    pub speaker: Speaker,
    /// Leave a call running when its patience ends, instead of interrupting it.
    pub lets_linger: bool,
}

/// A turn under way.
struct Progress {
    played: Played,
    /// Each with its id.
    calls: Vec<(String, Attempt)>,
    /// How many of the latest calls have no result yet.
    open_calls: usize,
    patience: Duration,
    began: Began,
    aborts: bool,
}

impl<'a> Session<'a> {
    pub fn existing(host: &'a Host, project: &'a Project, id: String) -> Session<'a> {
        Session { host, project, id, speaker: Speaker::default(), lets_linger: false }
    }

    fn begin(&self) -> Progress {
        let (played, patience) = (Played::default(), self.project.api.deadline);
        Progress { played, calls: Vec::new(), open_calls: 0, patience, began: self.host.begin(), aborts: false }
    }

    /// Takes lines from `script` as the model is asked for them. `mid_turn` runs before the first answer.
    pub fn prompt(&self, prompt: Prompt, script: &mut VecDeque<Line>, mid_turn: &mut dyn FnMut()) -> Played {
        let (signal, signals) = mpsc::channel();
        let (director, model) = (signal.clone(), &self.host.model);
        model.direct(
            &self.id,
            Box::new(move |request, say| drop(director.send(Signal::Request(Box::new(request), say)))),
        );
        let (project, session, speaker) = (self.project.clone(), self.id.clone(), self.speaker.clone());
        let (mut progress, mut mid_turn) = (self.begin(), Some(mid_turn));
        std::thread::spawn(move || {
            signal.send(Signal::Idle(project.dialect.prompt(
                &project.api.within(UNBOUNDED),
                &session,
                &speaker,
                &prompt,
            )))
        });
        let outcome = loop {
            match signals.recv_timeout(Duration::from_millis(50)) {
                Ok(Signal::Idle(outcome)) => break outcome,
                Ok(Signal::Request(request, say)) => {
                    mid_turn.take().into_iter().for_each(|event| event());
                    self.close_calls(&mut progress);
                    let _ = say.send(self.next_answer(&request, script, &mut progress));
                }
                Err(_) if progress.aborts && progress.began.at.elapsed() >= BEFORE_ABORT => {
                    progress.aborts = false;
                    if let Err(ending) = self.interrupt() {
                        break Err(ending);
                    }
                }
                // A plugin that keeps the session going is not stuck.
                Err(_) if model.is_flooded(Some(&self.id)) => {
                    progress.played.is_interrupted = true;
                    break Ok(());
                }
                Err(_) if self.has_lost_patience(&progress) => break self.give_up(&mut progress),
                Err(_) => {}
            }
        };
        model.release(&self.id);
        self.close_calls(&mut progress);
        self.finish(progress, outcome)
    }

    fn has_lost_patience(&self, Progress { began, patience, .. }: &Progress) -> bool {
        self.host.since(*began) >= *patience && began.at.elapsed() >= LEAST_REAL_PATIENCE.min(*patience)
    }

    /// Runs `work`, while `script` answers the first other session that asks the model.
    pub fn with_other_session<T>(
        &self,
        mut script: VecDeque<Line>,
        work: impl FnOnce() -> T,
    ) -> (T, Option<SubagentEnd>) {
        let ((signal, requests), model) = (mpsc::channel(), &self.host.model);
        model.direct_next_other(&self.id, Some(Box::new(move |request, say| drop(signal.send((request, say))))));
        let is_work_done = &AtomicBool::new(false);
        let follow = move || {
            let (mut other, mut progress) = (None, self.begin());
            loop {
                match requests.recv_timeout(Duration::from_millis(50)) {
                    Ok((request, say)) => {
                        let id = request.label.session.clone();
                        let other = other.get_or_insert_with(|| Session::existing(self.host, self.project, id));
                        other.close_calls(&mut progress);
                        let _ = say.send(other.next_answer(&request, &mut script, &mut progress));
                    }
                    // The script has had its last word.
                    Err(mpsc::RecvTimeoutError::Disconnected) => break,
                    // The other session may run in the background, and outlast the work.
                    Err(_) if is_work_done.load(Ordering::Relaxed) && self.has_lost_patience(&progress) => break,
                    Err(_) => {}
                }
            }
            model.direct_next_other(&self.id, None);
            let other: Session = other?;
            model.release(&other.id);
            Some(SubagentEnd {
                attempt: other.finish(progress, Ok(())).attempt,
                session: other.id,
                replies_left: script.len(),
            })
        };
        std::thread::scope(|scope| {
            let (follower, outcome) = (scope.spawn(follow), work());
            is_work_done.store(true, Ordering::Relaxed);
            (outcome, follower.join().ok().flatten())
        })
    }

    fn interrupt(&self) -> HostResult<()> {
        self.project.dialect.interrupt(&self.project.api, &self.id)
    }

    fn give_up(&self, progress: &mut Progress) -> HostResult<()> {
        let was_calling = progress.open_calls > 0;
        self.close_calls(progress);
        let (played, hung) = (&mut progress.played, Ending::Hung(progress.patience.as_millis() as u64));
        (played.is_interrupted, played.attempt.hook) = (true, self.host.reports(Reports::stuck_hook));
        let Some(call) = progress.calls.last_mut().filter(|_| was_calling) else { return Err(hung) };
        call.1 = Attempt { hook: call.1.hook.take(), ..self.host.attempt(hung, progress.began) };
        if !self.lets_linger {
            return self.interrupt();
        }
        let (project, session, next_process) = (self.project.clone(), self.id.clone(), processes::next_id());
        played.lingering =
            Some(Lingering { project, session, call: call.clone(), began: progress.began, next_process });
        Ok(())
    }

    fn close_calls(&self, progress: &mut Progress) {
        for (_, attempt) in progress.calls.iter_mut().rev().take(std::mem::take(&mut progress.open_calls)) {
            attempt.hook = self.host.reports(Reports::stuck_tool_hook);
        }
    }

    fn next_answer(&self, request: &ChatRequest, script: &mut VecDeque<Line>, progress: &mut Progress) -> ModelAnswer {
        let (model, mut cost) = (&self.host.model, None);
        progress.patience = self.project.api.deadline;
        let utterance = loop {
            break match script.pop_front().unwrap_or(Line::Say("OK".to_owned())) {
                Line::Cost(tokens) => {
                    cost = Some(tokens);
                    continue;
                }
                Line::Pause { ms } => {
                    std::thread::sleep(Duration::from_millis(ms));
                    continue;
                }
                Line::Calls(calls) => match self.begin_calls(calls, request, progress) {
                    offered if offered.is_empty() => continue,
                    offered => Utterance::Calls(offered),
                },
                Line::Refuse(status) => self.answer(Answer::Refusal(status)),
                Line::RefuseForGood(status) => {
                    model.refuse_from_now_on(&self.id, status);
                    model.release(&self.id);
                    self.answer(Answer::Refusal(status))
                }
                Line::Abort => {
                    progress.aborts = true;
                    model.release(&self.id);
                    self.answer(Answer::Unfinished)
                }
                Line::Say(text) => {
                    model.release(&self.id);
                    if !progress.calls.is_empty() {
                        self.host.reports(Reports::forget_hooks);
                    }
                    self.answer(Answer::Text(text))
                }
            };
        };
        progress.began = self.host.begin();
        let answer = ModelAnswer::from(utterance);
        ModelAnswer { input_tokens: cost.unwrap_or(answer.input_tokens), ..answer }
    }

    fn answer(&self, answer: Answer) -> Utterance {
        let journal = &self.host.journal;
        journal.note(Event::Answered { session: self.id.clone(), answer: answer.clone(), at_ms: journal.now_ms() });
        match answer {
            Answer::Text(text) => Utterance::Text(text),
            Answer::Refusal(status) => Utterance::Error(status),
            Answer::Unfinished => Utterance::Unfinished("Let me".to_owned()),
        }
    }

    /// Gives those that the model was offered.
    fn begin_calls(
        &self,
        scripted: Vec<ScriptedCall>,
        request: &ChatRequest,
        progress: &mut Progress,
    ) -> Vec<ToolCall> {
        let (journal, folder) = (&self.host.journal, &self.project.api.folder);
        let tools = self.host.reports(|reports| reports.tools.get(folder).cloned().unwrap_or_default());
        let (mut calls, mut on_the_wire) = (Vec::new(), Vec::new());
        for call in scripted {
            let Some((tool, name, arguments)) = self.route(&call, request, &tools) else {
                journal.note(Event::NotOffered { session: self.id.clone(), tool: call.tool });
                continue;
            };
            let id = format!("call_lab{}", CALLS.fetch_add(1, Ordering::Relaxed));
            progress.patience = call.patience_ms.map_or(progress.patience, Duration::from_millis);
            progress.calls.push((id.clone(), Attempt::default()));
            calls.push(Call { id: id.clone(), tool, input: call.input });
            on_the_wire.push(ToolCall { id, name, arguments });
        }
        progress.open_calls = calls.len();
        if !calls.is_empty() {
            self.host.reports(Reports::forget_hooks);
            journal.note(Event::Called { session: self.id.clone(), calls, at_ms: journal.now_ms() });
        }
        on_the_wire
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
        let in_code: Vec<&Tool> = tools.in_code_mode(&request.text).filter(|_| request.offers("execute")).collect();
        let tool = in_code
            .iter()
            .find(|tool| tool.id == name)
            .or(in_code.iter().find(|tool| tool.code_path.last() == Some(&name)))?;
        Some((
            tool.id.clone(),
            "execute".to_owned(),
            json!({ "code": format!("return await {}({input})", tool.code_expression()) }),
        ))
    }

    fn finish(&self, Progress { mut played, calls, began, .. }: Progress, outcome: HostResult<()>) -> Played {
        let hook =
            if played.is_interrupted { played.attempt.hook.take() } else { self.host.reports(Reports::stuck_hook) };
        let mut history = outcome.and_then(|()| self.project.dialect.history(&self.project.api, &self.id));
        for (id, attempt) in calls {
            match &mut history {
                _ if !attempt.ending.is_done() => {
                    self.host.journal.note(Event::CallEnded { id, attempt, result: String::new() })
                }
                Ok(history) => {
                    let outcome = history
                        .calls
                        .remove(&id)
                        .unwrap_or_else(|| Err("the host kept no result of the call".to_owned()));
                    self.host.journal.note(ended(id, attempt.hook, outcome));
                }
                // Its result is unknown, and must not pass for a good one.
                Err(_) => {}
            }
        }
        let ending = match history {
            Ok(history) => {
                played.answer = text::clip(&history.answer, 4000);
                history.error.filter(|_| !played.is_interrupted).map_or(Ending::Done, Ending::Failed)
            }
            Err(ending) => ending,
        };
        Played { attempt: Attempt { hook, ..self.host.attempt(ending, began) }, ..played }
    }

    /// Runs a command or a compaction. Its ending has the error that it left in the session, if any.
    pub fn perform(&self, request: impl FnOnce(&Project, &str) -> HostResult<()>) -> Played {
        let (host, began) = (self.host, self.host.begin());
        // The user has asked for whatever it sends.
        host.model.direct(&self.id, Box::new(|_, _| ()));
        let history = request(self.project, &self.id).and_then(|()| {
            self.project.dialect.history(&self.project.api.within(host.timeouts.turn.duration()), &self.id)
        });
        host.model.release(&self.id);
        let ending = history.map_or_else(|ending| ending, |history| history.error.map_or(Ending::Done, Ending::Failed));
        let mut attempt = Attempt { hook: host.reports(Reports::stuck_hook), ..host.attempt(ending, began) };
        attempt.under_way.iter_mut().for_each(|under_way| under_way.is_in_turn = host.events.is_busy(&self.id));
        Played { attempt, ..Played::default() }
    }
}

impl Lingering {
    /// Waits for the rest of its patience, and then aborts it.
    pub fn collect(self, host: &Host, patience: Duration) -> HostResult<()> {
        let (Project { api, dialect }, (id, attempt)) = (&self.project, self.call);
        let outcome = crate::waiting::wait_for(patience.saturating_sub(self.began.at.elapsed()), || {
            let mut history = dialect.history(api, &self.session).ok()?;
            history.calls.remove(&id).filter(|_| !history.running.contains(&id))
        });
        let Some(outcome) = outcome else {
            let (ending, under_way) =
                (Ending::Hung(patience.as_millis() as u64), Some(host.under_way(self.began, self.next_process)));
            host.journal.note(Event::CallEnded {
                id,
                attempt: Attempt { ending, under_way, ..attempt },
                result: String::new(),
            });
            processes::abandon(self.began.first_process..self.next_process);
            return dialect.interrupt(api, &self.session);
        };
        host.journal.note(ended(id, attempt.hook, outcome));
        Ok(())
    }
}

fn ended(id: String, hook: Option<String>, outcome: Result<String, String>) -> Event {
    let (ending, result) = match outcome {
        Ok(result) => (Ending::Done, text::clip(&result, 1 << 16)),
        Err(error) => (Ending::Failed(text::clip(&error, 4000)), String::new()),
    };
    Event::CallEnded { id, attempt: Attempt { ending, hook, under_way: None }, result }
}
