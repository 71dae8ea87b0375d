//! What a plugin does in answer to a script of actions, in a form that two runs, versions or hosts can be compared in.

pub mod compare;
mod effects;
pub mod noise;
pub mod outline;
mod own_share;
pub mod script;
pub mod snapshot;
mod wording;

use itertools::Itertools;

use crate::protocol::registered::Kind;
use crate::trace::Trace;
pub use effects::phrases_in;
use script::Part;

/// By action of the script, as far as the host lived.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Behaviour(pub Vec<Vec<Effect>>);

/// One thing that a user or a model could notice.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub kind: EffectKind,
    /// Such as a tool's name or a file's path. Empty where the kind says all.
    pub name: String,
    pub lines: Vec<Line>,
    /// It came in every run.
    pub is_sure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    pub text: String,
    pub is_sure: bool,
}

/// In the order in which an action's effects are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum EffectKind {
    Failure,
    Tool,
    Required,
    Command,
    Agent,
    Skill,
    McpServer,
    Provider,
    Login,
    TerminalPart,
    Key,
    Result,
    Refusal,
    System,
    Messages,
    Withheld,
    Settings,
    Posts,
    Toasts,
    Screen,
    Permission,
    LoginPage,
    Variables,
    File,
    Removal,
    Program,
    Request,
    Dial,
    Output,
    Timers,
    Hook,
}

/// Snapshots hold these words, so to change one takes a new format.
const PHRASES: [(EffectKind, &str); 31] = [
    (EffectKind::Failure, "fails"),
    (EffectKind::Tool, "offers the tool"),
    (EffectKind::Required, "requires arguments for"),
    (EffectKind::Command, "offers the command"),
    (EffectKind::Agent, "offers the agent"),
    (EffectKind::Skill, "offers the skill"),
    (EffectKind::McpServer, "offers the MCP server"),
    (EffectKind::Provider, "offers the provider"),
    (EffectKind::Login, "offers logins to"),
    (EffectKind::TerminalPart, "offers the terminal's"),
    (EffectKind::Key, "binds the key"),
    (EffectKind::Result, "answers the call"),
    (EffectKind::Refusal, "gives an error for the call"),
    (EffectKind::System, "instructs the model"),
    (EffectKind::Messages, "edits the conversation"),
    (EffectKind::Withheld, "withholds earlier messages"),
    (EffectKind::Settings, "shapes the request to the model"),
    (EffectKind::Posts, "posts messages"),
    (EffectKind::Toasts, "shows toasts"),
    (EffectKind::Screen, "draws the screen"),
    (EffectKind::Permission, "affects what permission is asked for"),
    (EffectKind::LoginPage, "shows a login page"),
    (EffectKind::Variables, "sets the shell's variables"),
    (EffectKind::File, "writes"),
    (EffectKind::Removal, "removes"),
    (EffectKind::Program, "runs"),
    (EffectKind::Request, "sends"),
    (EffectKind::Dial, "tries to reach"),
    (EffectKind::Output, "prints"),
    (EffectKind::Timers, "sets timers"),
    (EffectKind::Hook, "has the hook"),
];

impl EffectKind {
    /// What the plugin does, to be followed by the effect's name.
    pub fn phrase(self) -> &'static str {
        PHRASES.iter().find(|(kind, _)| *kind == self).expect("every kind has one").1
    }
}

impl From<Kind> for EffectKind {
    fn from(kind: Kind) -> EffectKind {
        match kind {
            Kind::Command => EffectKind::Command,
            Kind::Agent => EffectKind::Agent,
            Kind::Skill => EffectKind::Skill,
            Kind::McpServer => EffectKind::McpServer,
            Kind::Provider => EffectKind::Provider,
            Kind::AuthMethod => EffectKind::Login,
        }
    }
}

impl Effect {
    pub fn new(kind: EffectKind, name: impl Into<String>, lines: impl IntoIterator<Item = String>) -> Effect {
        let lines = lines.into_iter().map(|text| Line { text: text.trim_end().to_owned(), is_sure: true }).collect();
        Effect { kind, name: name.into(), lines, is_sure: true }
    }

    pub fn heading(&self) -> String {
        format!("{} {}", self.kind.phrase(), self.name).trim_end().to_owned()
    }

    /// The inverse of [`Effect::heading`].
    fn of_heading(heading: &str) -> Option<Effect> {
        PHRASES.iter().find_map(|(kind, phrase)| {
            let name = heading.strip_prefix(phrase).filter(|name| name.is_empty() || name.starts_with(' '))?;
            Some(Effect::new(*kind, name.trim_start(), []))
        })
    }

    fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.lines.iter().map(|line| line.text.as_str())
    }
}

impl Behaviour {
    /// All that came of a replayed script, the host's own doings included.
    pub fn of(replay: &Trace, part: Part) -> Behaviour {
        effects::of(replay, part)
    }

    /// What is left once `control`, the same script with no plugin, is taken away.
    pub fn beyond(&self, control: &Behaviour) -> Behaviour {
        own_share::of(self, control)
    }

    /// With each of these version numbers as one and the same word, since a release that only bumps it changes nothing.
    pub fn without_versions(&self, versions: &[&str]) -> Behaviour {
        let numbers = versions.iter().map(|version| regex::escape(version)).join("|");
        let Ok(any) = regex::Regex::new(&format!(r"(^|[^\d.])(?:{numbers})\b")) else { return self.clone() };
        let mut masked = self.clone();
        for Effect { name, lines, .. } in masked.0.iter_mut().flatten() {
            for text in lines.iter_mut().map(|line| &mut line.text).chain([name]) {
                *text = any.replace_all(text, "${1}‹version›").into_owned();
            }
        }
        masked
    }
}
