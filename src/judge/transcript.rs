//! Tells a trace in its readers' words: what the user did, what the model was sent, and what the plugin did.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::causes::display;
use crate::pick;
use crate::protocol::action::{Action, Input, Invocation, Turn};
use crate::protocol::ending::Ending;
use crate::protocol::event::{Answer, ErrorKind, Event, FileChange};
use crate::protocol::inside::InsideEvent;
use crate::protocol::login::LoginAction;
use crate::protocol::look::Response;
use crate::protocol::paths;
use crate::protocol::requests::{Purpose, Role, SentRequest};
use crate::protocol::samples::HARMLESS_COMMAND;
use crate::protocol::terminal::{Order, PartEvent, TerminalAction, TerminalEvent};
use crate::protocol::thrown::Fate;
use crate::report::{Actor, TranscriptLine};
use crate::text::{clip, one_line};
use crate::trace::motive::{Motive, StepKind};
use crate::trace::requests::SharedParts;
use crate::trace::{Taken, Trace};
use crate::write_area::as_written;

const MOST_LINES: usize = 500;
const LINE_BYTES: usize = 160;
const ERROR_CHARACTERS: usize = 120;
const DETAIL_BYTES: usize = 24 << 10;
const ALL_DETAIL_BYTES: usize = 128 << 10;

#[derive(Default)]
struct Teller<'t> {
    lines: Vec<TranscriptLine>,
    shared: SharedParts,
    /// The lines of system text, and the other messages, that have been told.
    told: HashSet<String>,
    /// By id. The host gives a result only at the end of its turn, and the transcript has it where it came.
    results: HashMap<&'t str, (&'t Ending, &'t str)>,
    /// The ids and tools of the calls whose results are still to be told.
    open_calls: Vec<(&'t str, &'t str)>,
    is_in_project: Option<usize>,
}

/// A look belongs to the action before it.
pub(super) fn may_end_before(next: &Taken) -> bool {
    !matches!(next.action, Action::Look(_))
}

/// Of its first `count` actions.
pub(super) fn of(trace: &Trace, count: usize) -> Vec<TranscriptLine> {
    let taken = &trace.taken()[..count];
    let ends = taken.iter().flat_map(Taken::events).filter_map(
        pick!(Event::CallEnded { id, attempt, result } => (id.as_str(), (&attempt.ending, result.as_str()))),
    );
    let mut teller = Teller { results: ends.collect(), ..Teller::default() };
    for taken in taken {
        teller.action(taken, trace);
        taken.during.iter().for_each(|event| teller.event(event, taken));
        teller.close_calls();
        teller.ending(taken);
        taken.afterwards.iter().for_each(|event| teller.event(event, taken));
    }
    let mut lines = teller.lines.split_off(teller.lines.len().saturating_sub(MOST_LINES));
    // The end matters most.
    let mut room = ALL_DETAIL_BYTES;
    for line in lines.iter_mut().rev() {
        line.detail = line.detail.take().filter(|detail| detail.len() <= room);
        room -= line.detail.as_ref().map_or(0, String::len);
    }
    lines
}

impl<'t> Teller<'t> {
    fn say(&mut self, actor: Actor, words: impl AsRef<str>) {
        let whole = display::shorten(words.as_ref().trim());
        let text = clip(&one_line(&clip(&whole, 4 * LINE_BYTES)), LINE_BYTES);
        let detail = (whole.len() > LINE_BYTES).then(|| clip(&whole, DETAIL_BYTES));
        let is_repeat = |last: &TranscriptLine| (last.actor, &last.text, &last.detail) == (actor, &text, &detail);
        if actor == Actor::User || !self.lines.last().is_some_and(is_repeat) {
            self.lines.push(TranscriptLine { actor, text, detail, error: None });
        }
    }

    fn action(&mut self, taken: &Taken, trace: &Trace) {
        let project = if trace.story().lived_in == Some(taken.project) {
            "a lived-in project".to_owned()
        } else {
            format!("project {}", taken.project + 1)
        };
        let (actor, words) = match &taken.action {
            Action::StartHost => (Actor::User, "starts OpenCode".to_owned()),
            Action::StopHost => (Actor::User, "quits OpenCode".to_owned()),
            Action::KillHost => (Actor::User, "kills OpenCode".to_owned()),
            Action::Provoke(event) => (Actor::Host, format!("meets {event}")),
            Action::OpenProject => (Actor::User, format!("opens {project}")),
            Action::CloseProject => (Actor::User, format!("closes {project}")),
            Action::NewSession { speaker, .. } => (
                Actor::User,
                format!("starts a session{}", speaker.agent.iter().map(|agent| format!(" as {agent}")).join("")),
            ),
            Action::Pick { speaker, .. } => (
                Actor::User,
                format!("picks {}", speaker.agent.iter().cloned().chain([speaker.model_name()]).join(" and ")),
            ),
            Action::Turn(turn) => (Actor::User, turn_words(turn)),
            Action::Abort { .. } => (Actor::User, "aborts the turn".to_owned()),
            Action::Undo { .. } => (Actor::User, "undoes the latest prompt".to_owned()),
            Action::Browse(address) => (Actor::User, format!("opens {address}")),
            Action::Invoke(Invocation::Bin { name, arguments }) => {
                (Actor::User, format!("runs {name} {}", arguments.join(" ")))
            }
            Action::Invoke(Invocation::RunWith { prompt }) => {
                (Actor::User, format!("prompts with `opencode run`: {prompt}"))
            }
            Action::DeleteSession { .. } => (Actor::User, "deletes a session".to_owned()),
            Action::Shell(command) => (Actor::User, format!("runs in a shell: {command}")),
            Action::Service { name, action } => {
                (Actor::Vendor, format!("{}s the service {name}", format!("{action:?}").to_lowercase()))
            }
            Action::Vendor(Some(trouble)) => (Actor::Vendor, format!("now answers with {trouble}")),
            Action::Login {
                provider,
                action: LoginAction::EnterKey { method, .. } | LoginAction::Authorize { method, .. },
            } => (Actor::User, format!("logs in to {provider} with {:?}", method.label)),
            Action::Login { provider, action: LoginAction::Store(_) } => {
                (Actor::User, format!("is logged in to {provider}"))
            }
            Action::Terminal(action) if let Some(words) = terminal_words(action) => (Actor::User, words),
            Action::Invoke(Invocation::Run) => (Actor::User, "prompts with `opencode run`".to_owned()),
            Action::Invoke(Invocation::Acp) => (Actor::User, "prompts from an editor, over ACP".to_owned()),
            Action::Invoke(Invocation::ImportInNode { .. }) => (Actor::User, "imports the plugin in Node".to_owned()),
            Action::Advance { ms } => (Actor::Clock, format!("moves on by {}", display::seconds((*ms).into()))),
            _ => return,
        };
        let has_moved = self.is_in_project.replace(taken.project).is_some_and(|earlier| earlier != taken.project)
            && taken.action.session().is_some();
        self.say(actor, if has_moved { format!("in {project}, {words}") } else { words });
    }

    fn ending(&mut self, taken: &Taken) {
        match (&taken.attempt.ending, &taken.response) {
            (Ending::Failed(error), _) => self.say(Actor::Host, format!("reports: {error}")),
            (Ending::Hung(ms), _) => self.say(Actor::Host, format!("has not answered after {}", display::seconds(*ms))),
            (_, Response::Plugins(loaded)) => loaded
                .failure()
                .into_iter()
                .for_each(|error| self.say(Actor::Host, format!("could not load a plugin: {error}"))),
            (_, Response::Shell(ran)) if !ran.output.trim().is_empty() => {
                self.say(Actor::User, format!("sees: {}", ran.output))
            }
            (_, Response::Page { status, .. }) => self.say(Actor::Plugin, format!("answers with HTTP {status}")),
            (_, Response::Invoked(invoked)) if !invoked.answer.is_empty() => {
                self.say(Actor::User, format!("sees: {}", invoked.answer))
            }
            _ => {}
        }
    }

    fn close_calls(&mut self) {
        for (id, tool) in std::mem::take(&mut self.open_calls) {
            match self.results.get(id).copied() {
                Some((Ending::Done, result)) => self.say(Actor::Tool, format!("{tool} returns: {result}")),
                Some((Ending::Failed(error), _)) => {
                    self.say(Actor::Tool, format!("{tool} fails: {error}"));
                    let start = one_line(&display::shorten(error)).chars().take(ERROR_CHARACTERS).collect();
                    self.lines.last_mut().expect("just said").error = Some(start);
                }
                _ => self.say(Actor::Tool, format!("{tool} does not return")),
            }
        }
    }

    /// Only what no earlier request had.
    fn request(&mut self, sent: &SentRequest, taken: &Taken) {
        let request = self.shared.fill_in(sent, taken.stage.clone(), None);
        if request.purpose == Purpose::Title {
            return;
        }
        self.close_calls();
        let mut is_new = |text: &str| self.told.insert(text.to_owned());
        let system = request.system_lines().filter(|line| is_new(line)).join("\n");
        // Its own answers and the tools' results have their lines.
        let prompts = request
            .messages
            .iter()
            .filter(|message| message.role == Role::User && is_new(&message.text))
            .map(|message| &*message.text)
            .collect_vec();
        let reason = match request.purpose {
            Purpose::Compaction => ", to sum them up",
            _ if request.unprompted && !matches!(taken.action, Action::Invoke(_)) => {
                ", though the user asked for nothing"
            }
            _ => "",
        };
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let mut parts = Vec::from_iter((!system.is_empty()).then(|| format!("is sent system text: {system}")));
        parts.extend(prompts.iter().map(|text| format!("is sent as the user's: {text}")));
        if parts.is_empty() || !reason.is_empty() {
            parts.push(format!(
                "is sent {} and {}{reason}",
                counted(request.messages.len(), "message"),
                counted(request.tools.len(), "tool")
            ));
        }
        parts.into_iter().for_each(|words| self.say(Actor::Model, words));
    }

    fn event(&mut self, event: &'t Event, taken: &Taken) {
        let (actor, words) = match event {
            Event::Request(sent) => return self.request(sent, taken),
            Event::Called { calls, .. } => {
                self.open_calls.extend(calls.iter().map(|call| (call.id.as_str(), call.tool.as_str())));
                return calls
                    .iter()
                    .for_each(|call| self.say(Actor::Model, format!("calls {} {}", call.tool, call.input)));
            }
            Event::Answered { answer: Answer::Text(text), .. } => (Actor::Model, format!("says: {text}")),
            Event::Answered { answer: Answer::Refusal(status), .. } => {
                (Actor::Model, format!("answers with HTTP {status}"))
            }
            Event::Answered { answer: Answer::Unfinished, .. } => {
                (Actor::User, "aborts while the model is answering".to_owned())
            }
            Event::NotOffered { tool, .. }
                if matches!(taken.motive, Motive::Scenario | Motive::Step(StepKind::OwnTools)) =>
            {
                (Actor::Model, format!("is not offered {tool}"))
            }
            Event::Asked { what, .. } => (Actor::Host, format!("asks for permission: {what}")),
            Event::Crashed(how) => (Actor::Host, how.clone()),
            Event::Error(error) if error.kind != ErrorKind::Notice || error.cause.contains(paths::KEPT) => {
                (Actor::Host, format!("logs: {} {}", error.message, error.cause))
            }
            Event::Skipped { ms } => (Actor::Clock, format!("moves on by {}", display::seconds(*ms))),
            Event::Printed(line) => (Actor::Plugin, format!("prints to {}: {}", line.stream, line.text)),
            Event::Toast(toast) => (Actor::Plugin, format!("shows a toast: {}", toast.line())),
            Event::Inside(InsideEvent::Hook { hook, fired: true }) => {
                (Actor::Plugin, format!("enters its hook {hook}"))
            }
            Event::Inside(InsideEvent::Thrown(seen)) if seen.fate != Fate::Tried => (
                Actor::Plugin,
                format!(
                    "{} {}: {}",
                    if seen.fate == Fate::Caught { "catches" } else { "raises" },
                    seen.error.class,
                    seen.error.message
                ),
            ),
            Event::Inside(InsideEvent::Refused(refused)) => {
                (Actor::Host, format!("refuses the call of {}: {}", refused.call, refused.reason))
            }
            Event::Terminal(TerminalEvent::OfPlugin { event: PartEvent::Failed { place, error, .. }, .. }) => {
                (Actor::Plugin, format!("fails in its {place}: {error}"))
            }
            Event::Exited(frames) if !frames.is_empty() => (Actor::Plugin, "calls process.exit".to_owned()),
            Event::Ran(program) if !is_of_the_host(&program.arguments) => {
                (Actor::Plugin, format!("runs {}", program.arguments.join(" ")))
            }
            Event::ScriptDied(dead) => (Actor::Plugin, format!("has {} die of: {}", dead.script, dead.cause)),
            Event::Dialled(name) => (Actor::Plugin, format!("tries to reach {name}")),
            Event::Received(receipt) => {
                (Actor::Vendor, format!("{} is sent {} {}", receipt.service, receipt.method, receipt.path))
            }
            Event::VendorAsked(exchange) => (Actor::Vendor, format!("is sent {exchange}")),
            Event::File { written, change, is_folder: false } if !taken.action.writes_as_the_user() => {
                let Some(path) = as_written(written)
                    .filter(|path| !path.contains(paths::SAMPLE) && !path.ends_with("opencode/.gitignore"))
                else {
                    return;
                };
                let verb = match change {
                    FileChange::Made | FileChange::Changed => "writes",
                    FileChange::Removed => "removes",
                    FileChange::Attempted => "tries to write",
                };
                (Actor::Plugin, format!("{verb} {path}"))
            }
            _ => return,
        };
        self.say(actor, words);
    }
}

/// It keeps its snapshots, searches and runs the lab's shell command with these.
fn is_of_the_host(arguments: &[String]) -> bool {
    let is_usual =
        arguments.first().is_none_or(|program| crate::pattern!(r"(^|/)(git[\w-]*|rg|ldd|getconf)$").is_match(program));
    is_usual || arguments.iter().any(|word| word.contains(HARMLESS_COMMAND))
}

fn turn_words(turn: &Turn) -> String {
    match &turn.input {
        Input::Prompt { text, files } if files.is_empty() => format!("prompts: {text}"),
        Input::Prompt { text, .. } => format!("prompts, with attachments: {text}"),
        Input::Command { name, arguments } => format!("runs /{name} {arguments}"),
        Input::Compact => "compacts the session".to_owned(),
    }
}

fn terminal_words(action: &TerminalAction) -> Option<String> {
    Some(match action {
        TerminalAction::Start => "opens the terminal interface".to_owned(),
        TerminalAction::Order(Order::ShowHome) => "goes to the home screen".to_owned(),
        TerminalAction::Order(Order::ShowSession(_)) => "goes to the session".to_owned(),
        TerminalAction::Order(Order::ShowRoute { name, .. }) => format!("goes to the route {name}"),
        TerminalAction::Order(Order::Run(command)) => format!("runs the terminal command {command}"),
        TerminalAction::Type(text) => format!("types {text:?}"),
        TerminalAction::Press(key) => format!("presses {key}"),
        TerminalAction::Resize(size) => format!("makes the terminal {} columns by {} rows", size.columns, size.rows),
        TerminalAction::Quit => "quits the terminal interface".to_owned(),
        _ => return None,
    })
}
