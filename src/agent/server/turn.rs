//! One turn of a session, with the model following a script.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Host, HostResult, Project, Prompt, Speaker};
use crate::agent::host::reports::Reports;
use crate::agent::model::wire::{ChatRequest, ModelAnswer, ToolCall, Utterance};
use crate::agent::processes;
use crate::protocol::observation::{Attempt, CallSeen, Ending, Registered, Stage, Tool};
use crate::text;

static CALLS: AtomicUsize = AtomicUsize::new(0);

/// A turn is bounded step by step, not by its one long request.
const UNBOUNDED: Duration = Duration::from_secs(86_400);
/// For the host to read the start of an answer, before the user aborts it.
const BEFORE_ABORT: Duration = Duration::from_millis(100);

pub enum Line {
    Say(String),
    /// In one answer, so that the host runs them side by side.
    Calls(Vec<ScriptedCall>),
    /// An HTTP error of this status. The host may try again, and then gets the next line.
    Refuse(u16),
    /// The same for this and every later request, until the user prompts again.
    RefuseForGood(u16),
    /// The start of an answer, during which the user aborts the turn.
    Abort,
    /// The next line reports that its request had this many tokens.
    Cost(u64),
    /// The model waits this long before the next line.
    Pause(Duration),
}

#[derive(Clone)]
pub struct ScriptedCall {
    pub tool: String,
    pub input: Value,
    pub harmless: bool,
    /// How long the turn waits for it.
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
    /// The last of `calls`, if it was left running.
    pub lingering: Option<Lingering>,
}

pub struct Lingering {
    pub call_id: String,
    pub since: Instant,
    /// The ids of the processes that started while the turn waited for it.
    pub processes: Range<i32>,
}

enum Signal {
    Request(Box<ChatRequest>, oneshot::Sender<ModelAnswer>),
    Idle(HostResult<()>),
}

pub struct Session<'a> {
    pub host: &'a Host,
    pub project: &'a Project,
    pub id: String,
    pub speaker: Speaker,
    /// Give each tool call a stage of its own in the timeline.
    pub staged: bool,
    /// Leave a call running when its patience ends, instead of interrupting it.
    pub lets_linger: bool,
}

/// A turn under way.
struct Progress {
    turn: Turn,
    call_ids: Vec<String>,
    /// How many of the latest calls have no result yet.
    open_calls: usize,
    patience: Duration,
    since: Instant,
    first_process: i32,
    aborts: bool,
}

impl Progress {
    fn new(patience: Duration) -> Progress {
        let (turn, call_ids, since) = (Turn::default(), Vec::new(), Instant::now());
        Progress { turn, call_ids, open_calls: 0, patience, since, first_process: 0, aborts: false }
    }
}

impl<'a> Session<'a> {
    pub fn create(host: &'a Host, project: &'a Project, titled: bool, speaker: Speaker) -> HostResult<Session<'a>> {
        let id = project.dialect.create_session(&project.api, titled, &speaker)?;
        Ok(Session { speaker, ..Session::existing(host, project, id) })
    }

    pub fn existing(host: &'a Host, project: &'a Project, id: String) -> Session<'a> {
        Session { host, project, id, speaker: Speaker::default(), staged: false, lets_linger: false }
    }

    /// Takes lines from `script` as the model is asked for them. `mid_turn` runs before the first answer.
    pub fn turn(&self, prompt: &Prompt, script: &mut VecDeque<Line>, mid_turn: &mut dyn FnMut()) -> Turn {
        let (signal, signals) = mpsc::channel();
        let (director, model) = (signal.clone(), &self.host.model);
        model.direct(
            &self.id,
            Box::new(move |request, say| drop(director.send(Signal::Request(Box::new(request), say)))),
        );
        let (project, session, speaker, prompt) =
            (self.project.clone(), self.id.clone(), self.speaker.clone(), prompt.clone());
        std::thread::spawn(move || {
            signal.send(Signal::Idle(project.dialect.prompt(
                &project.api.within(UNBOUNDED),
                &session,
                &speaker,
                &prompt,
            )))
        });

        let mut progress = Progress::new(self.project.api.deadline);
        let mut mid_turn = Some(mid_turn);
        let outcome = loop {
            match signals.recv_timeout(Duration::from_millis(50)) {
                Ok(Signal::Idle(outcome)) => break outcome,
                Ok(Signal::Request(request, say)) => {
                    mid_turn.take().into_iter().for_each(|event| event());
                    self.close_calls(&mut progress);
                    let _ = say.send(self.next_answer(&request, script, &mut progress));
                }
                Err(_) if progress.aborts && progress.since.elapsed() >= BEFORE_ABORT => {
                    progress.aborts = false;
                    if let Err(ending) = self.interrupt() {
                        break Err(ending);
                    }
                }
                // A plugin that keeps the session going is not stuck.
                Err(_) if model.is_flooded(Some(&self.id)) => {
                    progress.turn.interrupted = true;
                    break Ok(());
                }
                Err(_) if progress.since.elapsed() >= progress.patience => break self.give_up(&mut progress),
                Err(_) => {}
            }
        };
        model.release(&self.id);
        self.close_calls(&mut progress);
        self.finish(progress.turn, &progress.call_ids, outcome)
    }

    /// Runs `work`, while `script` answers the first other session that asks the model. Gives that session's turn too,
    /// if one asked.
    pub fn with_other_session<T>(&self, script: &mut VecDeque<Line>, work: impl FnOnce() -> T) -> (T, Option<Turn>) {
        let ((signal, requests), model) = (mpsc::channel(), &self.host.model);
        model.direct_next_other(&self.id, Some(Box::new(move |request, say| drop(signal.send((request, say))))));
        let (patience, is_work_done) = (self.project.api.deadline, &AtomicBool::new(false));
        let follow = move || {
            let (mut other, mut progress) = (None, Progress::new(patience));
            loop {
                match requests.recv_timeout(Duration::from_millis(50)) {
                    Ok((request, say)) => {
                        let id = request.label.session.clone();
                        let other = other.get_or_insert_with(|| Session::existing(self.host, self.project, id));
                        other.close_calls(&mut progress);
                        let _ = say.send(other.next_answer(&request, script, &mut progress));
                    }
                    // The script has had its last word.
                    Err(mpsc::RecvTimeoutError::Disconnected) => break,
                    // The other session may run in the background, and outlast the work.
                    Err(_) if is_work_done.load(Ordering::Relaxed) && progress.since.elapsed() >= patience => break,
                    Err(_) => {}
                }
            }
            model.direct_next_other(&self.id, None);
            let other: Session = other?;
            model.release(&other.id);
            Some(other.finish(progress.turn, &progress.call_ids, Ok(())))
        };
        std::thread::scope(|scope| {
            let (follower, outcome) = (scope.spawn(follow), work());
            is_work_done.store(true, Ordering::Relaxed);
            (outcome, follower.join().ok().flatten())
        })
    }

    pub fn interrupt(&self) -> HostResult<()> {
        self.project.dialect.interrupt(&self.project.api, &self.id)
    }

    fn give_up(&self, progress: &mut Progress) -> HostResult<()> {
        let was_calling = progress.open_calls > 0;
        self.close_calls(progress);
        let (turn, hung) = (&mut progress.turn, Ending::Hung(progress.patience.as_millis() as u64));
        turn.interrupted = true;
        turn.attempt.hook = self.host.reports(Reports::stuck_hook);
        let dialling = self.host.journal.lock().dialled_within(progress.patience / 2);
        let Some(call) = turn.calls.last_mut().filter(|_| was_calling) else {
            turn.attempt.dialling = dialling;
            return Err(hung);
        };
        (call.attempt.ending, call.attempt.dialling) = (hung, dialling);
        if !self.lets_linger {
            return self.interrupt();
        }
        let (call_id, processes) =
            (progress.call_ids.last().cloned().unwrap_or_default(), progress.first_process..processes::next_id());
        turn.lingering = Some(Lingering { call_id, since: progress.since, processes });
        Ok(())
    }

    fn close_calls(&self, progress: &mut Progress) {
        for call in progress.turn.calls.iter_mut().rev().take(std::mem::take(&mut progress.open_calls)) {
            call.attempt.hook = self.host.reports(Reports::stuck_tool_hook);
        }
    }

    fn next_answer(&self, request: &ChatRequest, script: &mut VecDeque<Line>, progress: &mut Progress) -> ModelAnswer {
        (progress.patience, progress.since) = (self.project.api.deadline, Instant::now());
        let mut cost = None;
        let utterance = loop {
            break match script.pop_front() {
                Some(Line::Cost(tokens)) => {
                    cost = Some(tokens);
                    continue;
                }
                Some(Line::Pause(pause)) => {
                    std::thread::sleep(pause);
                    progress.since = Instant::now();
                    continue;
                }
                Some(Line::Calls(calls)) => match self.begin_calls(calls, request, progress) {
                    offered if offered.is_empty() => continue,
                    offered => Utterance::Calls(offered),
                },
                Some(Line::Refuse(status)) => Utterance::Error(status),
                Some(Line::RefuseForGood(status)) => {
                    self.host.model.refuse_from_now_on(&self.id, status);
                    self.host.model.release(&self.id);
                    Utterance::Error(status)
                }
                Some(Line::Abort) => {
                    progress.aborts = true;
                    self.host.model.release(&self.id);
                    Utterance::Unfinished("Let me".to_owned())
                }
                Some(Line::Say(text)) => self.last_word(text, progress),
                None => self.last_word("OK".to_owned(), progress),
            };
        };
        let answer = ModelAnswer::from(utterance);
        ModelAnswer { input_tokens: cost.unwrap_or(answer.input_tokens), ..answer }
    }

    fn last_word(&self, text: String, progress: &Progress) -> Utterance {
        self.host.model.release(&self.id);
        if !progress.turn.calls.is_empty() {
            self.enter(Stage::Prompt);
        }
        Utterance::Text(text)
    }

    /// Gives those that the model was offered.
    fn begin_calls(
        &self,
        scripted: Vec<ScriptedCall>,
        request: &ChatRequest,
        progress: &mut Progress,
    ) -> Vec<ToolCall> {
        let tools =
            self.host.reports(|reports| reports.tools.get(&self.project.api.folder).cloned().unwrap_or_default());
        let (turn, mut calls) = (&mut progress.turn, Vec::new());
        let earlier = turn.calls.len();
        for call in scripted {
            let Some((tool, name, arguments)) = self.route(&call, request, &tools) else {
                turn.not_offered.push(call.tool);
                continue;
            };
            progress.patience = call.patience;
            turn.calls.push(CallSeen { tool, harmless: call.harmless, input: call.input, ..CallSeen::default() });
            calls.push(ToolCall { id: format!("call_lab{}", CALLS.fetch_add(1, Ordering::Relaxed)), name, arguments });
        }
        if !calls.is_empty() {
            self.enter(Stage::Tool(turn.calls[earlier..].iter().map(|call| &call.tool).join(", ")));
        }
        progress.call_ids.extend(calls.iter().map(|call| call.id.clone()));
        (progress.open_calls, progress.first_process) = (calls.len(), processes::next_id());
        calls
    }

    fn enter(&self, stage: Stage) {
        if self.staged { self.host.enter(stage) } else { self.host.reports(Reports::forget_hooks) }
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

    fn finish(&self, mut turn: Turn, ids: &[String], outcome: HostResult<()>) -> Turn {
        if !turn.interrupted {
            turn.attempt.hook = self.host.reports(Reports::stuck_hook);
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
            self.settle(
                call,
                transcript.calls.remove(id).unwrap_or_else(|| Err("the host kept no result of the call".to_owned())),
            );
        }
        if let Some(error) = transcript.error.filter(|_| !turn.interrupted) {
            turn.attempt.ending = self.host.conclude::<()>(Err(Ending::Failed(error)));
        }
        turn.answer = text::clip(&transcript.answer, 4000);
        turn
    }

    pub fn settle(&self, call: &mut CallSeen, outcome: Result<String, String>) {
        match outcome {
            Ok(result) => (call.attempt.ending, call.result) = (Ending::Done, text::clip(&result, 1 << 16)),
            Err(error) => {
                call.attempt.ending = Ending::Failed(text::clip(&error, 4000));
                // One of the lab's own calls is meant to fail.
                if !call.harmless || call.attempt.hook.is_some() {
                    self.host.journal.lock().mark_failed(&Stage::Tool(call.tool.clone()));
                }
            }
        }
    }

    /// Runs a command or a compaction, and gives the error that it left in the session, if any.
    pub fn perform(&self, action: impl FnOnce(&Project, &str) -> HostResult<()>) -> Attempt {
        let read = || self.project.dialect.transcript(&self.project.api, &self.id);
        // The user has asked for whatever it sends.
        self.host.model.direct(&self.id, Box::new(|_, _| ()));
        let outcome = action(self.project, &self.id)
            .and_then(|()| read())
            .and_then(|it| it.error.map_or(Ok(()), |error| Err(Ending::Failed(error))));
        self.host.model.release(&self.id);
        Attempt {
            hook: self.host.reports(Reports::stuck_hook),
            ending: self.host.conclude(outcome),
            ..Attempt::default()
        }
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
