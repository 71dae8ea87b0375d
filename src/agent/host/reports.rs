//! What the lab's code inside the host reports, through a file of JSON lines.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Read, Seek, SeekFrom};

use serde::Deserialize;
use serde_json::Value;

use super::terminal_events::TerminalEvent;
use crate::agent::journal::{Journal, MOST_EVENTS};
use crate::agent::{files, json, model};
use crate::protocol::JsonObject;
use crate::protocol::deed::{Deed, DeedKind};
use crate::protocol::inside::{Export, Forms, Inside, RefusedCall};
use crate::protocol::observation::{DeadScript, ErrorKind, Registered, Tool};
use crate::protocol::paths;
use crate::protocol::thrown::{Fate, Frame, Origin, Sighting, Thrown};
use crate::text::clip;

const FILE: &str = "/lab/work/trial/events.jsonl";
/// Far more than the points of the largest package that is probed.
const MOST_POINTS: u64 = 64 << 20;
const MOST_DEEDS: usize = 3000;
const MOST_DEED_FRAMES: usize = 5;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Event {
    Loaded {
        project: String,
        modules: Vec<String>,
        many_plugins: Vec<String>,
        setup_ms: u64,
    },
    Tools {
        project: String,
        own: Vec<Tool>,
        builtin: Vec<Tool>,
        removed: Vec<String>,
    },
    Enter {
        hook: String,
    },
    Leave {
        hook: String,
    },
    Variables {
        names: Vec<String>,
    },
    Mcp {
        commands: Vec<String>,
    },
    Commands {
        commands: Vec<Value>,
    },
    Uncaught {
        message: String,
        cause: String,
    },
    Died(DeadScript),
    Timer(Timer),
    Cleared {
        id: u32,
    },
    Advanced {},
    Handler {
        event: String,
    },
    Exit {
        stack: String,
    },
    Forms(Forms),
    Terminal {
        event: TerminalEvent,
    },
    Provider {
        id: String,
        method: Option<String>,
        defines: Option<bool>,
        sees_replies: Option<bool>,
        names_package: Option<bool>,
        checks_key: Option<bool>,
    },
    Checked(CheckedKey),
    #[serde(untagged)]
    Inside(InsideEvent),
}

/// From the recorder and the probes.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum InsideEvent {
    Hook { hook: String, fired: bool },
    Thrown { fate: Fate, within: String, error: Described },
    Served { name: String, fired: bool },
    Deed { deed: DeedKind, subject: String, within: String, stack: Option<String>, point: Option<u32> },
    Late { edit: String, stack: String },
    Replaced { hook: String, field: String },
    Stuck { event: String, change: i32 },
    Export(Export),
    Refused { call: String, reason: String, input: String, stack: String },
    Missing { program: String, stack: String },
    Path { path: String, stack: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Described {
    class: String,
    code: Option<String>,
    message: String,
    stack: String,
    is_own: bool,
    subject: Option<String>,
    causes: Vec<Described>,
    nearby: Vec<Described>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timer {
    pub id: u32,
    pub delay_ms: u32,
    pub repeats: bool,
    /// Since the epoch.
    pub set_at_ms: i64,
}

impl Timer {
    /// When it first fires, since the epoch.
    pub fn due_ms(&self) -> i64 {
        self.set_at_ms.saturating_add(self.delay_ms.into())
    }
}

/// What the `authorize` of a V1 key method gave.
#[derive(Deserialize)]
pub struct CheckedKey {
    pub key: Option<String>,
    pub metadata: Option<JsonObject>,
    pub error: Option<String>,
}

#[derive(Default)]
pub struct Reports {
    offset: u64,
    /// The folders of the probed copies' own files, as frames name them.
    probed: Vec<String>,
    /// By project: how many markers have loaded, and how long after the first one's start the latest did.
    pub loaded: BTreeMap<String, (usize, u64)>,
    /// The folders of the packages, and the lone files, that V1 has evaluated.
    pub modules: Vec<String>,
    /// The entries of which it takes several exports for plugins.
    pub many_plugins: Vec<String>,
    pub tools: BTreeMap<String, Registered>,
    /// The last word of the command of each local MCP server.
    pub mcp_commands: Vec<String>,
    /// On V2 the commands before any plugin; on V1 those in the configuration after all of them.
    pub commands: Vec<Value>,
    /// Titles are made beside a turn, so they belong to no stage.
    pub open_titles: isize,
    /// Entered and not left during this stage, oldest first.
    open_hooks: Vec<String>,
    /// Those that plugins have set and not cleared.
    pub timers: BTreeMap<u32, Timer>,
    /// The order to move them forward has been carried out.
    pub has_advanced: bool,
    /// The events of the process that a plugin listens for.
    pub handlers: BTreeSet<String>,
    /// Where a plugin called `process.exit`.
    pub exit: Option<Vec<Frame>>,
    /// For the driver of the terminal interface to take.
    pub terminal: Vec<TerminalEvent>,
    /// The providers and labels of V1's key methods that have an `authorize`.
    pub key_checks: BTreeSet<(String, String)>,
    pub checked_key: Option<CheckedKey>,
}

impl Reports {
    /// Skips what an earlier host of the same trial wrote.
    pub fn from_now(probed: Vec<String>) -> Reports {
        Reports { offset: std::fs::metadata(FILE).map_or(0, |it| it.len()), probed, ..Reports::default() }
    }

    pub fn read(&mut self, journal: &Journal) {
        let mut bytes = Vec::new();
        let _ = files::open_regular(FILE).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.offset)).and(file.take(8 << 20).read_to_end(&mut bytes))
        });
        bytes.truncate(bytes.iter().rposition(|it| *it == b'\n').map_or(0, |last| last + 1));
        self.offset += bytes.len() as u64;
        for event in bytes.lines().map_while(Result::ok).flat_map(|line| json::parse(line.as_bytes())) {
            self.note(event, journal);
        }
    }

    fn note(&mut self, event: Event, journal: &Journal) {
        match event {
            Event::Loaded { project, modules, many_plugins, setup_ms } => {
                let (count, _) = self.loaded.get(&project).copied().unwrap_or_default();
                self.loaded.insert(project, (count + 1, setup_ms));
                (self.modules, self.many_plugins) = (modules, many_plugins);
            }
            Event::Tools { project, own, builtin, removed } => {
                let tools =
                    Registered { tools: own, builtin_tools: builtin, removed_tools: removed, ..Default::default() };
                self.tools.insert(project, tools);
            }
            Event::Commands { commands } => self.commands = commands,
            Event::Enter { hook } if hook == "title" => self.open_titles += 1,
            Event::Leave { hook } if hook == "title" => self.open_titles -= 1,
            Event::Enter { hook } => self.open_hooks.push(hook),
            Event::Leave { hook } => {
                if let Some(index) = self.open_hooks.iter().rposition(|open| *open == hook) {
                    self.open_hooks.remove(index);
                }
            }
            Event::Variables { names } => {
                let known = &mut journal.lock().seen.hooked_variables;
                let room = MOST_EVENTS.saturating_sub(known.len());
                known.extend(names.iter().take(room).map(|name| clip(name, 200)));
            }
            Event::Mcp { commands } => self.mcp_commands = commands,
            Event::Uncaught { message, cause } => journal.lock().error(ErrorKind::Uncaught, &message, &cause, ""),
            Event::Died(script) => journal.lock().script_died(script),
            Event::Timer(timer) => drop(self.timers.insert(timer.id, timer)),
            Event::Cleared { id } => drop(self.timers.remove(&id)),
            Event::Advanced {} => self.has_advanced = true,
            Event::Handler { event } => drop(self.handlers.insert(event)),
            Event::Exit { stack } => self.exit = Some(Frame::all_in(&stack)).filter(|frames| !frames.is_empty()),
            Event::Forms(forms) => journal.lock().seen.forms = Some(forms),
            Event::Terminal { event } if self.terminal.len() < 10 * MOST_EVENTS => self.terminal.push(event),
            Event::Terminal { .. } => {}
            Event::Provider { id, method, defines, sees_replies, names_package, checks_key } => {
                let providers = &mut journal.lock().seen.inside.providers;
                if id != model::PROVIDER && providers.len() < MOST_EVENTS {
                    let claim = providers.entry(clip(&id, 200)).or_default();
                    claim.defines |= defines == Some(true);
                    claim.sees_replies |= sees_replies == Some(true);
                    claim.names_package |= names_package == Some(true);
                    claim.methods.extend(method.as_ref().map(|name| clip(name, 200)));
                    self.key_checks.extend(method.filter(|_| checks_key == Some(true)).map(|name| (id, name)));
                }
            }
            Event::Checked(key) => self.checked_key = Some(key),
            Event::Inside(event) => self.note_inside(event, &mut journal.lock().seen.inside),
        }
    }

    fn note_inside(&self, event: InsideEvent, inside: &mut Inside) {
        let held = inside.hooks.len() + inside.errors.len() + inside.refused_calls.len() + inside.paths.len();
        let rare =
            inside.handlers.len() + inside.exports.len() + inside.stuck_events.len() + inside.replaced_fields.len();
        if held + rare + inside.missing_programs.len() + inside.late_edits.len() >= MOST_EVENTS {
            return;
        }
        match event {
            InsideEvent::Hook { hook, fired } => *inside.hooks.entry(clip(&hook, 200)).or_default() |= fired,
            InsideEvent::Thrown { fate, within, error } => {
                inside.errors.push(Sighting { fate, within: clip(&within, 200), error: self.thrown(error) });
            }
            InsideEvent::Served { name, fired } => *inside.handlers.entry(clip(&name, 200)).or_default() |= fired,
            InsideEvent::Deed { deed: kind, subject, within, stack, point } if inside.deeds.len() < MOST_DEEDS => {
                let function = point.map(|point| Frame { point: Some(point), ..Frame::default() });
                let stack = Frame::all_in(&stack.unwrap_or_default());
                let is_in_a_plugin = |frame: &Frame| frame.file.starts_with(paths::KEPT);
                let frames = stack.into_iter().filter(is_in_a_plugin).take(MOST_DEED_FRAMES).chain(function).collect();
                inside.deeds.push(Deed { kind, subject: clip(&subject, 300), within: clip(&within, 200), frames });
            }
            InsideEvent::Deed { .. } => {}
            InsideEvent::Late { edit, stack } => {
                drop(inside.late_edits.insert(clip(&edit, 100), Frame::all_in(&stack)))
            }
            InsideEvent::Replaced { hook, field } => {
                inside.replaced_fields.entry(clip(&hook, 100)).or_default().insert(clip(&field, 20));
            }
            InsideEvent::Stuck { event, change } => {
                let open = inside.stuck_events.entry(clip(&event, 100)).or_default();
                *open = open.saturating_add(change);
            }
            InsideEvent::Export(export) => {
                let export = Export { name: clip(&export.name, 100), ..export };
                match inside.exports.iter_mut().find(|known| known.name == export.name) {
                    Some(known) => *known = export,
                    None => inside.exports.push(export),
                }
            }
            InsideEvent::Refused { call, reason, input, stack } => {
                let (reason, frames) = (clip(&reason, 1000), Frame::all_in(&stack));
                if !inside.refused_calls.iter().any(|known| known.call == call && known.reason == reason) {
                    inside.refused_calls.push(RefusedCall { call, reason, input, frames });
                }
            }
            InsideEvent::Missing { program, stack } => {
                inside.missing_programs.insert(clip(&program, 200), Frame::all_in(&stack));
            }
            InsideEvent::Path { path, stack } => drop(inside.paths.insert(path, Frame::all_in(&stack))),
        }
    }

    fn thrown(&self, described: Described) -> Thrown {
        let Described { class, code, message, stack, is_own, subject, causes, nearby } = described;
        let all = |errors: Vec<Described>| errors.into_iter().map(|error| self.thrown(error)).collect();
        let (frames, causes, nearby) = (Frame::all_in(&stack), all(causes), all(nearby));
        let mut thrown = Thrown { class, code, message, origin: Origin::Unknown, subject, frames, causes, nearby };
        // There every `new TypeError` is marked, so an unmarked one is the engine's. The runtime's own have a code.
        let is_probed = |frame: &Frame| self.probed.iter().any(|folder| frame.is_in_package(folder));
        if is_own {
            thrown.origin = Origin::Plugin;
        } else if thrown.is_of_an_engine_class()
            && thrown.code.is_none()
            && thrown.frames.first().is_some_and(is_probed)
        {
            thrown.origin = Origin::Engine;
        }
        thrown
    }

    pub fn forget_hooks(&mut self) {
        self.open_hooks.clear();
    }

    /// The first hook of this stage that threw or has not returned.
    pub fn stuck_hook(&mut self) -> Option<String> {
        self.open_hooks.first().cloned()
    }

    /// The same among the hooks around a tool call. Others may be serving a title at that moment.
    pub fn stuck_tool_hook(&mut self) -> Option<String> {
        let is_around_a_call = crate::pattern!(r"execute\.|evaluate|create\.before|shell\.env");
        self.open_hooks.iter().find(|hook| is_around_a_call.is_match(hook)).cloned()
    }
}

/// Has `js/host/orders.js` do something.
pub fn order(name: &str, text: &str) -> std::io::Result<()> {
    let partial = format!("{}/orders/.partial", paths::TRIAL);
    files::write(&partial, text)?;
    std::fs::rename(partial, format!("{}/orders/{name}", paths::TRIAL))
}

/// By the global variable of each probed copy, the points that were hit.
pub fn hits() -> BTreeMap<String, BTreeSet<u32>> {
    let points = |entry: std::fs::DirEntry| {
        let mut bytes = Vec::new();
        files::open_regular(entry.path()).ok()?.take(MOST_POINTS).read_to_end(&mut bytes).ok()?;
        let hit = (0u32..).zip(bytes).filter(|(_, byte)| *byte == 1).map(|(point, _)| point);
        Some((entry.file_name().into_string().ok()?, hit.take(1 << 20).collect()))
    };
    std::fs::read_dir(format!("{}/hits", paths::TRIAL))
        .into_iter()
        .flatten()
        .flatten()
        .take(100)
        .filter_map(points)
        .collect()
}
