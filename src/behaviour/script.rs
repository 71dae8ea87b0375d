//! A fixed list of actions, which any version of a plugin can be taken through.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::pattern;
use crate::protocol::action::{Action, Input, Line, Speaker, Turn, Until};
use crate::protocol::login::LoginAction;
use crate::protocol::terminal::TerminalAction;
use crate::text::{clip, one_line};
use crate::trace::note::Note;
use crate::trace::{Taken, Trace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub part: Part,
    /// All in one project. Where a call takes an id that is new in each run, its input has an [`IdSource`].
    pub actions: Vec<Action>,
}

/// What stands around the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Server,
    /// The inputs that the search has kept. No shell command is carried out.
    Search,
    Vendor,
    VendorWithCatalogue,
    Terminal,
}

pub enum IdSource {
    Session(usize),
    /// The word after this text, in the latest result of that tool.
    Result {
        tool: String,
        after: String,
    },
}

impl IdSource {
    pub fn written(&self) -> String {
        match self {
            IdSource::Session(number) => format!("‹session {number}›"),
            IdSource::Result { tool, after } => format!("‹id from {tool} after {after}›"),
        }
    }

    pub fn read(text: &str) -> Option<IdSource> {
        let found = pattern!(r"(?s)^‹(?:session (\d+)|id from (\S+) after (.*))›$").captures(text)?;
        Some(match found.get(1) {
            Some(number) => IdSource::Session(number.as_str().parse().ok()?),
            None => IdSource::Result { tool: found[2].to_owned(), after: found[3].to_owned() },
        })
    }
}

/// For each action of the script that was replayed: that action, and what the replay did until the next.
pub fn moments(replay: &Trace) -> impl Iterator<Item = &[Taken]> {
    replay.taken().chunk_by(|_, next| !next.notes.iter().any(|note| matches!(note, Note::Scripted)))
}

impl Script {
    pub fn is_played_out_in(&self, replay: &Trace) -> bool {
        moments(replay).count() == self.actions.len()
    }

    pub fn is_command(&self, index: usize) -> bool {
        self.actions[index].is_command()
    }

    /// Those that its sessions choose, but for the lab's usual ones.
    pub fn models(&self) -> Vec<String> {
        let speakers = self.actions.iter().filter_map(crate::pick!(Action::NewSession { speaker, .. } => speaker));
        let others = speakers.filter(|speaker| self.part == Part::Search && **speaker != Speaker::default());
        others.map(|speaker| speaker.model_name()).unique().collect()
    }

    /// The index of the action that starts the host for the second time.
    pub fn restart(&self) -> Option<usize> {
        self.actions.iter().positions(|action| *action == Action::StartHost).nth(1)
    }

    /// The start of a sentence about what follows from that action.
    pub fn occasion(&self, index: usize) -> String {
        let words = match &self.actions[index] {
            Action::StartHost => "OpenCode starts".to_owned(),
            Action::StopHost | Action::KillHost => "OpenCode quits".to_owned(),
            Action::OpenProject => "the project opens".to_owned(),
            Action::CloseProject => "the project closes".to_owned(),
            Action::NewSession { .. } => "a session starts".to_owned(),
            Action::Turn(turn) => turn_words(turn),
            Action::Abort { .. } => "the user aborts a turn".to_owned(),
            Action::Undo { .. } => "the user undoes a prompt".to_owned(),
            Action::DeleteSession { .. } => "a session is deleted".to_owned(),
            Action::WriteFile { path, .. } => format!("the user writes `{path}`"),
            Action::Login { provider, action: LoginAction::LogOut } => format!("the user logs out of `{provider}`"),
            Action::Login { provider, .. } => format!("the user logs in to `{provider}`"),
            Action::Supply(_) => "the user fills in the settings".to_owned(),
            Action::Terminal(TerminalAction::Picture(title)) => format!("the terminal shows `{title}`"),
            Action::Terminal(_) => "the user is in the terminal".to_owned(),
            Action::Wait(Until::LingeringCalls { .. }) => "slow calls end".to_owned(),
            _ => "time passes".to_owned(),
        };
        let setting = match self.part {
            Part::Vendor | Part::VendorWithCatalogue => ", with a stand-in for the vendor",
            _ if self.restart().is_some_and(|restart| index > restart) => ", after a restart",
            _ => "",
        };
        one_line(&format!("When {words}{setting}"))
    }
}

fn turn_words(turn: &Turn) -> String {
    let tools = turn.calls().map(|call| format!("`{}`", call.tool)).unique().collect_vec();
    match (&turn.input, turn.replies.first()) {
        (Input::Command { name, arguments }, _) => {
            format!("the user runs `{}`", format!("/{name} {arguments}").trim_end())
        }
        (Input::Compact, _) => "the session is compacted".to_owned(),
        (Input::Prompt { files, .. }, _) if !files.is_empty() => "the user attaches files to a prompt".to_owned(),
        _ if tools.len() > 5 => format!("the model calls {} tools", tools.len()),
        _ if !tools.is_empty() => format!("the model calls {}", tools.join(", ")),
        (_, Some(Line::Abort)) => "the user aborts an answer".to_owned(),
        (_, Some(Line::Refuse(status) | Line::RefuseForGood(status))) => {
            format!("the model answers with HTTP {status}")
        }
        (_, Some(Line::Cost(_))) => "the context is nearly full".to_owned(),
        (Input::Prompt { text, .. }, _) => format!("the user prompts `{}`", clip(text, 60)),
    }
}
