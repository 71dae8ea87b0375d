//! One input that the search may try.

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::behaviour::script::Script;
use crate::protocol::action::{Action, Input, Line, ScriptedCall, Speaker, Turn};
use crate::protocol::paths::SAMPLE_FILE;

/// Gets a number of its own when its input is tried.
pub const MARK: &str = "lab-sample-00000";
const BEFORE_CALLS: &str = "Use the tool.";
/// The host runs these side by side in no time, since the search's shell does nothing.
const BUILTIN_TOOLS: [&str; 2] = ["shell", "read"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Candidate {
    Prompt {
        text: String,
        answer: String,
    },
    Command {
        name: String,
        arguments: String,
    },
    Call {
        tool: String,
        input: Value,
    },
    /// As `PROVIDER/MODEL`.
    Model(String),
}

pub fn marks() -> &'static Regex {
    crate::pattern!(r"lab-sample-\d{5}")
}

impl Candidate {
    pub fn call(tool: &str, input: Value) -> Candidate {
        Candidate::Call { tool: tool.to_owned(), input }
    }

    /// Those that a search has kept, without its opening.
    pub fn all_in(script: &Script) -> Vec<Candidate> {
        let of_turn = |turn: &Turn| match (&turn.input, &turn.replies[..]) {
            (Input::Command { name, arguments }, _) => {
                vec![Candidate::Command { name: name.clone(), arguments: arguments.clone() }]
            }
            (Input::Prompt { text, .. }, [Line::Say(answer)]) => {
                vec![Candidate::Prompt { text: text.clone(), answer: answer.clone() }]
            }
            (Input::Prompt { text, .. }, _) if text == BEFORE_CALLS => {
                turn.calls().map(|call| Candidate::call(&call.tool, call.input.clone())).collect()
            }
            _ => Vec::new(),
        };
        let of_turns = script.actions.iter().filter_map(Action::turn).flat_map(of_turn);
        of_turns.chain(script.models().into_iter().map(Candidate::Model)).collect()
    }

    /// Those of one group take their turns together.
    pub fn group(&self) -> String {
        match self {
            Candidate::Prompt { .. } => "prompt".to_owned(),
            Candidate::Command { name, .. } => format!("/{name}"),
            Candidate::Call { tool, .. } => format!("tool {tool}"),
            Candidate::Model(_) => "model".to_owned(),
        }
    }

    pub fn is_the_plugins_own(&self) -> bool {
        match self {
            Candidate::Command { .. } => true,
            Candidate::Call { tool, .. } => !BUILTIN_TOOLS.contains(&tool.as_str()),
            Candidate::Prompt { .. } | Candidate::Model(_) => false,
        }
    }

    pub fn most_in_a_turn(&self) -> usize {
        match self {
            Candidate::Call { .. } if self.is_the_plugins_own() => 6,
            Candidate::Call { .. } => 16,
            _ => 1,
        }
    }

    pub fn speaker(&self) -> Speaker {
        let mut speaker = Speaker::default();
        if let Candidate::Model(name) = self {
            speaker.pick_model(name);
        }
        speaker
    }

    /// `change` is told whether a text is made of words, as a prompt or a command line is.
    pub fn with_texts(&self, change: &mut dyn FnMut(&str, bool) -> String) -> Candidate {
        fn within(value: &Value, has_words: bool, change: &mut dyn FnMut(&str, bool) -> String) -> Value {
            match value {
                Value::String(text) => change(text, has_words).into(),
                Value::Array(items) => items.iter().map(|item| within(item, has_words, change)).collect(),
                Value::Object(members) => {
                    members.iter().map(|(name, member)| (name.clone(), within(member, has_words, change))).collect()
                }
                other => other.clone(),
            }
        }
        match self {
            Candidate::Prompt { text, answer } => {
                Candidate::Prompt { text: change(text, true), answer: change(answer, true) }
            }
            Candidate::Command { name, arguments } => {
                Candidate::Command { name: name.clone(), arguments: change(arguments, true) }
            }
            Candidate::Call { tool, input } => Candidate::call(tool, within(input, tool == "shell", change)),
            Candidate::Model(_) => self.clone(),
        }
    }

    /// The same for two inputs that differ only in the numbers of their marks.
    pub fn shape(&self) -> Candidate {
        self.with_texts(&mut |text, _| marks().replace_all(text, MARK).into_owned())
    }
}

/// `batch` is of one group.
pub fn turn_of(batch: &[Candidate], session: usize, patience_ms: u64) -> Turn {
    let patience_ms = Some(patience_ms);
    match &batch[0] {
        Candidate::Prompt { text, answer } => Turn::prompt(session, text, [Line::Say(answer.clone())]),
        Candidate::Command { name, arguments } => Turn { patience_ms, ..Turn::command(session, name, arguments) },
        Candidate::Model(_) => {
            Turn::prompt(session, "Read the file.", [ScriptedCall::new("read", json!({ "path": SAMPLE_FILE })).into()])
        }
        first => {
            let calls = batch
                .iter()
                .filter_map(crate::pick!(Candidate::Call { tool, input } => ScriptedCall::new(tool, input.clone())));
            let lines = match first.is_the_plugins_own() {
                true => calls.map(|call| ScriptedCall { patience_ms, ..call }.into()).collect_vec(),
                false => vec![Line::Calls(calls.collect())],
            };
            Turn::prompt(session, BEFORE_CALLS, lines)
        }
    }
}
