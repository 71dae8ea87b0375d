//! Reads the effects of each action from the trace of a replayed script.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::script::{self, Part};
use super::wording::Wording;
use super::{Behaviour, Effect, EffectKind};
use crate::causes::display;
use crate::pick;
use crate::protocol::action::Action;
use crate::protocol::deed::{Deed, DeedKind};
use crate::protocol::ending::Ending;
use crate::protocol::event::{ErrorKind, Event, FileChange};
use crate::protocol::inside::InsideEvent;
use crate::protocol::look::{Look, Response};

use crate::protocol::requests::{Envelope, Message, Purpose, Role, SentRequest};
use crate::trace::note::Note;
use crate::trace::requests::SharedParts;
use crate::trace::{Taken, Trace};
use crate::write_area::as_written;

struct Reader<'t> {
    wording: Wording,
    /// Of the action that is being read.
    found: IndexMap<(EffectKind, String), Vec<String>>,
    shared: SharedParts,
    /// By id: how a call ended, with its result.
    ends: HashMap<&'t str, (&'t Ending, &'t str)>,
    /// By id: its tool, and which of that tool's calls it is.
    calls: HashMap<&'t str, (&'t str, usize)>,
    /// By session: what its latest turn sent the model, and what it has posted.
    conversations: HashMap<String, Vec<Message<Arc<str>>>>,
    posted: HashMap<usize, &'t [String]>,
    /// By path: its lines, as they were last written.
    files: HashMap<&'t str, Vec<String>>,
}

pub fn of(trace: &Trace, part: Part) -> Behaviour {
    let ends = trace.events().filter_map(
        pick!(Event::CallEnded { id, attempt, result } => (id.as_str(), (&attempt.ending, result.as_str()))),
    );
    // A short one, such as a count, is the same in every run, and may mean something else in another place.
    let ids = trace.notes().filter_map(pick!(Note::TookId(id) if id.len() >= 6 => id.clone())).unique().collect();
    let (found, shared, calls, conversations, posted, files) = Default::default();
    let (wording, ends) = (Wording { ids }, ends.collect());
    let mut reader = Reader { wording, found, shared, ends, calls, conversations, posted, files };
    let mut is_first_opening = true;
    let moments = script::moments(trace).map(|moment| {
        if moment[0].action == Action::OpenProject && std::mem::take(&mut is_first_opening) {
            reader.registrations(trace, part);
        }
        moment.iter().for_each(|taken| reader.action(taken));
        reader.finish_moment(part)
    });
    Behaviour(moments.collect())
}

/// Each stretch of plain words in a text of a screen.
pub fn phrases_in(text: &str) -> impl Iterator<Item = &str> {
    crate::pattern!(r"\p{L}{2,}(?: \p{L}+)*").find_iter(text).map(|phrase| phrase.as_str())
}

fn purpose_name(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Turn => "",
        Purpose::Title => "for a title",
        Purpose::Compaction => "for a compaction",
        Purpose::Other => "outside a turn",
    }
}

impl<'t> Reader<'t> {
    fn add(&mut self, kind: EffectKind, name: &str, lines: impl IntoIterator<Item = String>) {
        self.found.entry((kind, self.wording.name(name))).or_default().extend(lines);
    }

    fn add_text(&mut self, kind: EffectKind, name: &str, text: &str) {
        self.add(kind, name, self.wording.lines(text));
    }

    /// For what each request repeats.
    fn add_once(&mut self, kind: EffectKind, name: &str, lines: Vec<String>) {
        let known = self.found.entry((kind, self.wording.name(name))).or_default();
        let before: BTreeSet<String> = known.iter().cloned().collect();
        known.extend(lines.into_iter().filter(|line| !before.contains(line)));
    }

    fn finish_moment(&mut self, part: Part) -> Vec<Effect> {
        // The interface is never quiet, so what happens behind it belongs to no action.
        let is_on_screen = |kind| {
            matches!(kind, EffectKind::TerminalPart | EffectKind::Key | EffectKind::Screen | EffectKind::Failure)
        };
        self.found.retain(|(kind, _), _| part != Part::Terminal || is_on_screen(*kind));
        if let Some(timers) = self.found.get_mut(&(EffectKind::Timers, String::new())) {
            timers.sort();
        }
        // Calls keep the order of the script. The order of all else is a race.
        let order = |(kind, name): &(EffectKind, String)| match kind {
            EffectKind::Result | EffectKind::Refusal => (EffectKind::Result, String::new()),
            _ => (*kind, name.clone()),
        };
        let all = std::mem::take(&mut self.found).into_iter().sorted_by_key(|(key, _)| order(key));
        all.map(|((kind, name), lines)| Effect::new(kind, name, lines)).collect()
    }

    /// From the whole trace, since a host tells of some only when they are first used.
    fn registrations(&mut self, trace: &Trace, part: Part) {
        for terminal_part in trace.terminal.iter().flat_map(|terminal| terminal.parts.values()) {
            for place in terminal_part.registered.iter().filter(|place| !place.name.is_empty()) {
                self.add(EffectKind::TerminalPart, &place.to_string(), []);
            }
            for binding in &terminal_part.bindings {
                self.add_text(EffectKind::Key, &binding.key, &binding.command);
            }
        }
        let Some(visit) = trace.visits.first().filter(|_| part == Part::Server) else { return };
        trace.inside.hooks.keys().for_each(|hook| self.add(EffectKind::Hook, hook, []));
        let listed = trace.taken().iter().map(|taken| &taken.response).filter_map(pick!(Response::Tools(all) => all));
        let mut tools: BTreeMap<&str, (&Value, &Value)> = (listed.flat_map(|registered| &registered.tools))
            .map(|tool| (tool.id.as_str(), (&Value::Null, tool.schema.as_ref().unwrap_or_default())))
            .collect();
        for offer in visit.first_offers() {
            tools.insert(&offer.name, (&offer.description, offer.parameters.as_ref().unwrap_or_default()));
        }
        for (name, (description, schema)) in tools {
            let mut schema = schema.as_object().cloned().unwrap_or_default();
            schema.remove("$schema");
            let required = schema.remove("required").unwrap_or_default();
            let required = required.as_array().into_iter().flatten().filter_map(Value::as_str).sorted().join("\n");
            self.add_text(EffectKind::Tool, name, description.as_str().unwrap_or_default());
            self.add(EffectKind::Tool, name, self.wording.fields(&json!({ "input": schema })));
            if !required.is_empty() {
                self.add_text(EffectKind::Required, name, &required);
            }
        }
    }

    fn action(&mut self, taken: &'t Taken) {
        let asked = taken.events().filter_map(pick!(Event::Asked { what, .. } => what));
        asked.sorted().for_each(|what| self.add_text(EffectKind::Permission, "", what));
        taken.events().for_each(|event| self.event(event, taken));
        match (&taken.action, &taken.attempt.ending) {
            (Action::Look(_), _) | (_, Ending::Done | Ending::Cut) => {}
            (_, Ending::Failed(error)) => self.add_text(EffectKind::Failure, "", &display::core(error)),
            (_, Ending::Hung(_)) => self.add_text(EffectKind::Failure, "", "it does not end"),
        }
        match (&taken.action, &taken.response) {
            (_, Response::Plugins(loaded)) => {
                for error in loaded.states.values().filter_map(|state| state.error()) {
                    self.add_text(EffectKind::Failure, "to load", &display::core(error));
                }
            }
            (Action::Look(Look::Definitions(kind)), Response::Definitions(all)) => {
                all.iter()
                    .for_each(|(name, definition)| self.add((*kind).into(), name, self.wording.fields(definition)));
            }
            (Action::Look(Look::Messages { session }), Response::Messages(messages)) => {
                self.posts(*session, &messages.texts)
            }
            (_, Response::LoginPage(page)) => self.add_text(EffectKind::LoginPage, "", &page.replace('&', "\n  &")),
            (Action::Look(Look::Phrases(_)), Response::Names(own)) => self.keep_own_texts(own),
            (_, Response::Screen(screen)) => {
                let runs = screen.rows.iter().flatten().map(|run| run.text.trim());
                let texts = runs.filter(|text| text.contains(char::is_alphanumeric)).join("\n");
                self.add_text(EffectKind::Screen, &screen.title, &texts);
            }
            _ => {}
        }
    }

    /// The host's own part of a screen has tips and notices that come and go, so only texts whose phrases the
    /// plugin's code has count.
    fn keep_own_texts(&mut self, own: &[String]) {
        for (_, lines) in self.found.iter_mut().filter(|((kind, _), _)| *kind == EffectKind::Screen) {
            lines.retain(|line| {
                phrases_in(line).next().is_some()
                    && phrases_in(line).all(|phrase| own.iter().any(|known| known == phrase))
            });
        }
    }

    /// Those of the session's messages that are new, and that the model was not sent as they stand.
    fn posts(&mut self, session: usize, texts: &'t [String]) {
        let known = self.posted.insert(session, texts).unwrap_or_default();
        let sent = self.found.iter().filter(|((kind, _), _)| *kind == EffectKind::Messages);
        let sent: BTreeSet<String> = sent.flat_map(|(_, lines)| lines.clone()).collect();
        let said = |text: &String| text.split_once(": ").map(|(role, text)| self.said_by(role, text));
        let new = texts.iter().skip(known.len()).filter_map(said).flatten().filter(|line| !sent.contains(line));
        let new = new.collect_vec();
        if !new.is_empty() {
            self.add(EffectKind::Posts, "", new);
        }
    }

    fn said_by(&self, role: &str, text: &str) -> Vec<String> {
        self.wording.lines(text).into_iter().map(|line| format!("{role}: {line}")).collect()
    }

    fn event(&mut self, event: &'t Event, taken: &Taken) {
        match event {
            Event::Request(sent) => self.request(sent, taken),
            Event::Envelope(Envelope { to: None, purpose, parts }) => {
                self.add_once(EffectKind::Settings, purpose_name(*purpose), self.wording.fields(parts))
            }
            Event::Envelope(Envelope { to: Some(to), parts, .. }) => {
                self.add_once(EffectKind::Request, to, self.wording.fields(parts))
            }
            Event::Called { calls, .. } => calls.iter().for_each(|call| self.call(&call.id, &call.tool, &call.input)),
            Event::Toast(toast) => self.add_text(EffectKind::Toasts, "", &toast.line()),
            Event::Printed(line) => self.add_text(EffectKind::Output, "", &line.text),
            Event::Crashed(how) => self.add_text(EffectKind::Failure, "", &format!("the host {how}")),
            Event::Error(error) if error.kind == ErrorKind::Uncaught => {
                self.add_once(EffectKind::Failure, "uncaught", self.wording.lines(&display::core(&error.cause)))
            }
            Event::Ran(program) if let Some(env) = &program.env => {
                let variables = env.iter().map(|(name, value)| format!("{name}={value}")).join("\n");
                self.add_once(EffectKind::Variables, "", self.wording.lines(&variables));
            }
            Event::Inside(InsideEvent::Deed(Deed { kind: DeedKind::Spawn, subject, .. })) => {
                let (program, arguments) = subject.split_once(' ').unwrap_or((subject, ""));
                let name = program.rsplit('/').next().unwrap_or(program);
                self.add_once(EffectKind::Program, name, self.wording.lines(arguments));
            }
            Event::Inside(InsideEvent::Deed(Deed { kind: DeedKind::Dial, subject, .. })) => {
                self.add(EffectKind::Dial, subject, [])
            }
            Event::Received(receipt) => {
                let to = format!("{} {}{}", receipt.method, receipt.service, receipt.path);
                let headers = receipt.headers.iter().map(|(name, value)| format!("{name}: {value}")).join("\n");
                let lines = [&receipt.query, &headers, &receipt.body].map(|text| self.wording.lines(text)).concat();
                self.add_once(EffectKind::Request, &to, lines);
            }
            Event::TimerSet(timer) => {
                let when = if timer.repeats { "every" } else { "after" };
                self.add_once(
                    EffectKind::Timers,
                    "",
                    vec![format!("{when} {}", display::seconds(timer.delay_ms.into()))],
                );
            }

            _ if taken.action.writes_as_the_user() => {}
            Event::Content { written, text } => self.file(written, text.as_deref()),
            Event::File { written, change, is_folder: false } if let Some(path) = as_written(written) => match change {
                FileChange::Removed => self.add(EffectKind::Removal, &path, []),
                FileChange::Attempted => self.add(EffectKind::File, &path, ["‹in vain: it is read-only›".to_owned()]),
                FileChange::Made | FileChange::Changed => {}
            },
            _ => {}
        }
    }

    fn call(&mut self, id: &'t str, tool: &'t str, input: &Value) {
        let number = 1 + self.calls.values().filter(|(earlier, _)| *earlier == tool).count();
        self.calls.insert(id, (tool, number));
        let (kind, text) = match self.ends.get(id) {
            Some((Ending::Done, result)) => (EffectKind::Result, *result),
            Some((Ending::Failed(error), _)) => (EffectKind::Refusal, error.as_str()),
            _ => (EffectKind::Result, "‹it does not return›"),
        };
        let call = crate::text::clip(&self.wording.name(&format!("{tool} {input}")), 160);
        let is_taken = |name: &String| {
            [EffectKind::Result, EffectKind::Refusal].iter().any(|kind| self.found.contains_key(&(*kind, name.clone())))
        };
        let mut names = [call.clone()].into_iter().chain((2..).map(|count| format!("{call} (call {count})")));
        self.add_text(kind, &names.find(|name| !is_taken(name)).expect("the names never end"), text);
    }

    /// Only the lines that differ from before, so that a log is not told again with each line that it gains.
    fn file(&mut self, written: &'t str, text: Option<&str>) {
        let Some(path) = as_written(written) else { return };
        let Some(text) = text else { return self.add(EffectKind::File, &path, []) };
        let now = self.wording.lines(text);
        let before = self.files.insert(written, now.clone()).unwrap_or_default();
        let lost = without(&before, &now).map(|line| format!("‹no longer› {line}")).collect_vec();
        let gained = without(&now, &before).cloned().collect_vec();
        self.add(EffectKind::File, &path, [gained, lost].concat());
    }

    /// Only the messages that its session's request before it did not have, and those that it no longer has.
    fn request(&mut self, sent: &SentRequest, taken: &Taken) {
        let request = self.shared.fill_in(sent, taken.stage.clone(), None);
        let purpose = purpose_name(request.purpose);
        let system = request.system_messages().flat_map(|text| self.wording.lines(text)).collect();
        self.add_once(EffectKind::System, purpose, system);

        let now = request.messages.into_iter().filter(|message| message.role != Role::System).collect_vec();
        let before = match request.purpose {
            Purpose::Turn => self.conversations.insert(request.session, now.clone()).unwrap_or_default(),
            _ => Vec::new(),
        };
        let [now, before] = [&now, &before].map(|messages| {
            messages
                .iter()
                .map(|message| (self.speaker(message), message.result_of.clone(), message.text.clone()))
                .collect_vec()
        });
        let mut new = Vec::new();
        for (speaker, call, text) in without(&now, &before) {
            // A result has an effect of its own.
            let result = call.as_deref().and_then(|id| self.ends.get(id));
            let told = result.map(|(ending, result)| ending.error().unwrap_or(result));
            let told = told.map(|text| [self.wording.lines(text), self.wording.plain_lines(text)].concat());
            let lines = self.wording.lines(text).into_iter();
            let untold = lines.filter(|line| {
                !told.iter().flatten().any(|known| line == known || line.strip_prefix("Error: ") == Some(known))
            });
            new.extend(untold.map(|line| format!("{speaker}: {line}")));
        }
        let gone = without(&before, &now)
            .map(|(speaker, _, text)| format!("{speaker}: {}", crate::text::clip(&self.wording.name(text), 60)));
        let gone = gone.collect_vec();
        self.add(EffectKind::Messages, purpose, new);
        if !gone.is_empty() {
            self.add(EffectKind::Withheld, "", gone);
        }
    }

    fn speaker(&self, message: &Message<Arc<str>>) -> String {
        match message.result_of.as_deref().and_then(|id| self.calls.get(id)) {
            Some((tool, number)) => format!("result {number} of {tool}"),
            None => format!("{:?}", message.role).to_lowercase(),
        }
    }
}

/// Each of `others` takes away one equal item.
fn without<'a, T: Eq + std::hash::Hash>(items: &'a [T], others: &'a [T]) -> impl Iterator<Item = &'a T> {
    let mut left = others.iter().counts();
    items.iter().filter(move |item| left.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_none())
}
