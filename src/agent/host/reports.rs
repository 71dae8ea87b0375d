//! What the lab's code inside the host reports, through a file of JSON lines.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Read, Seek, SeekFrom};

use serde::Deserialize;
use serde_json::Value;

use super::inside_reports::InsideReport;
use super::terminal_reports::TerminalReport;
use crate::agent::journal::Journal;
use crate::agent::{files, json};
use crate::protocol::event::{DeadScript, ErrorKind, Event, Timer};
use crate::protocol::inside::{Claim, Forms, InsideEvent};
use crate::protocol::registered::{Registered, Tool};
use crate::protocol::samples::PROVIDER;
use crate::protocol::thrown::Frame;
use crate::protocol::{JsonObject, paths};
use crate::text::clip;

const MOST_TERMINAL_REPORTS: usize = 20_000;
const FILE: &str = "/lab/work/trial/events.jsonl";

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Report {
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
    Pause {
        ends_at_ms: i64,
    },
    Advanced {},
    Reset {
        leftovers: Vec<String>,
    },
    Handler {
        event: String,
    },
    Exit {
        stack: String,
    },
    Forms(Forms),
    Terminal {
        event: TerminalReport,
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
    Inside(InsideReport),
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
    /// Titles are made beside a turn, so they belong to no action.
    pub open_titles: isize,
    /// Entered and not left during this action, oldest first.
    open_hooks: Vec<String>,
    /// Those that plugins have set and not cleared.
    pub timers: BTreeMap<u32, Timer>,
    /// When the last of their short timers ends, on their clock.
    pub pause_ends_at_ms: i64,
    /// How many processes have carried out the order to move their clocks.
    pub advances: usize,
    /// The answer to the order to reset.
    pub leftovers: Option<Vec<String>>,
    /// For the driver of the terminal interface to take.
    pub terminal: Vec<TerminalReport>,
    /// The providers and labels of V1's key methods that have an `authorize`.
    pub key_checks: BTreeSet<(String, String)>,
    pub checked_key: Option<CheckedKey>,
}

impl Reports {
    /// Skips what an earlier host wrote.
    pub fn from_now(probed: Vec<String>) -> Reports {
        Reports { offset: std::fs::metadata(FILE).map_or(0, |it| it.len()), probed, ..Reports::default() }
    }

    /// Skips what another host has written meanwhile.
    pub fn skip_unread(&mut self) {
        self.offset = Reports::from_now(Vec::new()).offset;
    }

    /// For another program on the same host.
    pub fn forget(&mut self) {
        *self = Reports::from_now(std::mem::take(&mut self.probed));
    }

    pub fn read(&mut self, journal: &Journal) {
        let mut bytes = Vec::new();
        let _ = files::open_regular(FILE).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.offset)).and(file.take(8 << 20).read_to_end(&mut bytes))
        });
        bytes.truncate(bytes.iter().rposition(|it| *it == b'\n').map_or(0, |last| last + 1));
        self.offset += bytes.len() as u64;
        for report in bytes.lines().map_while(Result::ok).flat_map(|line| json::parse(line.as_bytes())) {
            self.take_in(report, journal);
        }
    }

    fn take_in(&mut self, report: Report, journal: &Journal) {
        match report {
            Report::Loaded { project, modules, many_plugins, setup_ms } => {
                let (count, _) = self.loaded.get(&project).copied().unwrap_or_default();
                self.loaded.insert(project, (count + 1, setup_ms));
                (self.modules, self.many_plugins) = (modules, many_plugins);
            }
            Report::Tools { project, own, builtin, removed } => {
                let tools =
                    Registered { tools: own, builtin_tools: builtin, removed_tools: removed, ..Default::default() };
                self.tools.insert(project, tools);
            }
            Report::Commands { commands } => self.commands = commands,
            Report::Mcp { commands } => self.mcp_commands = commands,
            Report::Enter { hook } => {
                journal.note(Event::HookEntered(clip(&hook, 100)));
                if hook == "title" { self.open_titles += 1 } else { self.open_hooks.push(hook) }
            }
            Report::Leave { hook } => {
                journal.note(Event::HookLeft(clip(&hook, 100)));
                self.open_titles -= isize::from(hook == "title");
                if let Some(index) = self.open_hooks.iter().rposition(|open| *open == hook) {
                    self.open_hooks.remove(index);
                }
            }
            Report::Variables { names } => {
                journal.note(Event::ShellVariables(names.iter().take(2000).map(|name| clip(name, 200)).collect()))
            }
            Report::Uncaught { message, cause } => journal.lock().error(ErrorKind::Uncaught, &message, &cause, ""),
            Report::Died(DeadScript { script, runner, cause }) => {
                let (script, runner, cause) = (clip(&script, 1000), clip(&runner, 30), clip(&cause, 4000));
                journal.note(Event::ScriptDied(DeadScript { script, runner, cause }));
            }
            Report::Timer(timer) => {
                self.timers.insert(timer.id, timer);
                journal.note(Event::TimerSet(timer));
            }
            Report::Cleared { id } => {
                self.timers.remove(&id);
                journal.note(Event::TimerCleared(id));
            }
            Report::Pause { ends_at_ms } => self.pause_ends_at_ms = self.pause_ends_at_ms.max(ends_at_ms),
            Report::Advanced {} => self.advances += 1,
            Report::Reset { leftovers } => self.leftovers = Some(leftovers),
            Report::Handler { event } => journal.note(Event::Handler(clip(&event, 100))),
            Report::Exit { stack } => journal.note(Event::Exited(Frame::all_in(&stack))),
            Report::Forms(forms) => journal.note(Event::Inside(InsideEvent::Forms(forms))),
            Report::Terminal { event } => {
                self.terminal.extend((self.terminal.len() < MOST_TERMINAL_REPORTS).then_some(event))
            }
            Report::Provider { id, .. } if id == PROVIDER => {}
            Report::Provider { id, method, defines, sees_replies, names_package, checks_key } => {
                let [defines, sees_replies, names_package, checks_key] =
                    [defines, sees_replies, names_package, checks_key].map(Option::unwrap_or_default);
                let claim = Claim {
                    methods: method.iter().map(|name| clip(name, 200)).collect(),
                    defines,
                    names_package,
                    sees_replies,
                };
                journal.note(Event::Inside(InsideEvent::Provider { id: clip(&id, 200), claim }));
                self.key_checks.extend(method.filter(|_| checks_key).map(|name| (id, name)));
            }
            Report::Checked(key) => self.checked_key = Some(key),
            Report::Inside(report) => journal.note(Event::Inside(report.into_event(&self.probed))),
        }
    }

    pub fn forget_hooks(&mut self) {
        self.open_hooks.clear();
    }

    /// The first hook of this action that threw or has not returned.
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

pub fn are_orders_taken() -> bool {
    std::fs::read_dir(format!("{}/orders", paths::TRIAL)).is_ok_and(|mut orders| orders.next().is_none())
}
