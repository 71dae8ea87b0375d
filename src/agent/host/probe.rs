//! What the lab's plugins inside the host report, through a file of JSON lines.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Read, Seek, SeekFrom};

use serde::Deserialize;
use serde_json::Value;

use crate::agent::journal::Journal;
use crate::agent::{files, json};
use crate::protocol::observation::{DeadScript, ErrorKind, Registered, Tool};

const FILE: &str = "/lab/work/trial/probe.jsonl";

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Event {
    Loaded { project: String, modules: Vec<String> },
    Tools { project: String, own: Vec<Tool>, builtin: Vec<Tool>, removed: Vec<String> },
    Enter { hook: String },
    Leave { hook: String },
    Mcp { commands: Vec<String> },
    Commands { commands: Vec<Value> },
    Threw { hook: String, cause: String },
    Stack { stack: String },
    Uncaught { message: String, cause: String },
    Hook { hook: String, fired: bool },
    Late { edit: String },
    Died(DeadScript),
    Timer(Timer),
    Cleared { id: u32 },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timer {
    pub id: u32,
    pub delay_ms: u32,
    /// Since the epoch.
    pub set_at_ms: i64,
}

#[derive(Default)]
pub struct Probe {
    offset: u64,
    /// By project: how many markers have loaded.
    pub loaded: BTreeMap<String, usize>,
    /// The folders of the packages that V1 has evaluated.
    pub modules: Vec<String>,
    pub tools: BTreeMap<String, Registered>,
    pub hooks: BTreeMap<String, bool>,
    /// The last word of the command of each local MCP server.
    pub mcp_commands: Vec<String>,
    /// On V2 the commands before any plugin; on V1 those in the configuration after all of them.
    pub commands: Vec<Value>,
    pub hook_errors: BTreeMap<String, String>,
    pub late_edits: BTreeSet<String>,
    /// Titles are made beside a turn, so they belong to no stage.
    pub open_titles: isize,
    /// Entered and not left during this stage, oldest first.
    open_hooks: Vec<String>,
    pub stack: Option<String>,
    /// Those that plugins have set and not cleared.
    pub timers: BTreeMap<u32, Timer>,
}

impl Probe {
    /// Skips what an earlier host of the same trial wrote.
    pub fn from_now() -> Probe {
        Probe { offset: std::fs::metadata(FILE).map_or(0, |it| it.len()), ..Probe::default() }
    }

    pub fn read(&mut self, journal: &Journal) {
        let mut bytes = Vec::new();
        let _ = files::open_regular(FILE).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.offset)).and(file.take(8 << 20).read_to_end(&mut bytes))
        });
        bytes.truncate(bytes.iter().rposition(|it| *it == b'\n').map_or(0, |last| last + 1));
        self.offset += bytes.len() as u64;
        for event in bytes.lines().map_while(Result::ok).flat_map(|line| json::parse(line.as_bytes())) {
            match event {
                Event::Loaded { project, modules } => {
                    *self.loaded.entry(project).or_default() += 1;
                    self.modules = modules;
                }
                Event::Tools { project, own, builtin, removed } => {
                    self.tools.insert(
                        project,
                        Registered {
                            tools: own,
                            builtin_tools: builtin,
                            removed_tools: removed,
                            ..Registered::default()
                        },
                    );
                }
                Event::Commands { commands } => self.commands = commands,
                Event::Threw { hook, cause } => drop(self.hook_errors.insert(hook, crate::text::clip(&cause, 4000))),
                Event::Enter { hook } if hook == "title" => self.open_titles += 1,
                Event::Leave { hook } if hook == "title" => self.open_titles -= 1,
                Event::Enter { hook } => self.open_hooks.push(hook),
                Event::Leave { hook } => {
                    drop(self.open_hooks.iter().rposition(|it| *it == hook).map(|index| self.open_hooks.remove(index)))
                }
                Event::Mcp { commands } => self.mcp_commands = commands,
                Event::Stack { stack } => self.stack = Some(crate::text::clip(&stack, 4000)),
                Event::Uncaught { message, cause } => journal.lock().error(ErrorKind::Uncaught, &message, &cause, ""),
                Event::Hook { hook, fired } => *self.hooks.entry(hook).or_default() |= fired,
                Event::Late { edit } => drop(self.late_edits.insert(crate::text::clip(&edit, 100))),
                Event::Died(script) => journal.lock().script_died(script),
                Event::Timer(timer) => drop(self.timers.insert(timer.id, timer)),
                Event::Cleared { id } => drop(self.timers.remove(&id)),
            }
        }
    }

    pub fn forget_hooks(&mut self) {
        self.open_hooks.clear();
        self.stack = None;
    }

    /// The first hook of this stage that threw or has not returned.
    pub fn stuck_hook(&mut self) -> Option<String> {
        self.open_hooks.first().cloned()
    }

    /// The same among the hooks around a tool call. Others may be serving a title at that moment.
    pub fn stuck_tool_hook(&mut self) -> Option<String> {
        self.open_hooks
            .iter()
            .find(|it| crate::pattern!(r"execute\.|evaluate|create\.before|shell\.env").is_match(it))
            .cloned()
    }
}
