//! Takes a host through a script, and looks at what each action has changed.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::Conversation;
use super::exercise::hints;

use crate::behaviour::phrases_in;
use crate::behaviour::script::{IdSource, Part, Script};
use crate::protocol::action::{Action, Input, Line, Turn, Until};
use crate::protocol::ending::Ending;
use crate::protocol::look::{Look, Response};
use crate::protocol::registered::Kind;
use crate::protocol::rig::PluginEntry;
use crate::protocol::samples::SAMPLE_SECRET;
use crate::protocol::terminal::TerminalAction;
use crate::text::MASK;
use crate::trace::motive::{Motive, Stage};
use crate::trace::note::Note;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub script: Script,
    /// Of the plugin's random numbers.
    pub seed: u32,
    /// The version that takes the plugin's place at the script's restart.
    pub upgrade: Option<PluginEntry>,
}

pub fn run(Replay { script, upgrade, .. }: &Replay, lab: &mut Conversation) {
    if !lab.start_host() {
        return;
    }
    let mut screen = String::new();
    for (index, action) in script.actions.iter().enumerate().skip(1) {
        if let Some(plugin) = upgrade.clone().filter(|_| script.restart() == Some(index))
            && let Err(attempt) = lab.try_to(Action::Upgrade(Box::new(plugin)))
        {
            return lab.trace.set_not_started(format!("the new version was not installed: {:?}", attempt.ending));
        }
        let (motive, stage) = match action {
            Action::StartHost => (Motive::Starting, Stage::Boot),
            Action::OpenProject => (Motive::Opening, Stage::Setup),
            Action::CloseProject | Action::StopHost => (Motive::Closing, Stage::Cleanup),
            _ => (Motive::Replay, Stage::Prompt),
        };
        lab.begin(motive, stage);
        let action = filled_in(action.clone(), &screen, lab);
        let (attempt, response) = lab.act(action.clone());
        lab.trace.note(Note::Scripted);
        match response {
            Response::Terminal(showing) => screen = showing.text,
            Response::Screen(picture) if lab.rig.plugins().next().is_some() => {
                let phrases = picture.rows.iter().flatten().flat_map(|run| phrases_in(&run.text));
                let _ = lab.look(Look::Phrases(phrases.unique().map(str::to_owned).collect()));
            }
            _ => {}
        }
        match (&action, attempt.ending) {
            (_, Ending::Cut) | (Action::StartHost | Action::OpenProject, Ending::Hung(_)) => return,
            (Action::Turn(turn), Ending::Hung(_)) => drop(lab.act(Action::Abort { session: turn.session })),
            (Action::Turn(turn), _) => drop(lab.look(Look::Messages { session: turn.session })),
            (Action::OpenProject, Ending::Done) => look_at_registrations(script.part, lab),
            _ => {}
        }
    }
}

fn look_at_registrations(part: Part, lab: &mut Conversation) {
    let kinds: &[Kind] = match part {
        Part::Server => &[Kind::Command, Kind::Agent, Kind::Skill, Kind::McpServer, Kind::Provider, Kind::AuthMethod],
        Part::Vendor | Part::VendorWithCatalogue => &[Kind::Provider],
        Part::Search | Part::Terminal => &[],
    };
    if lab.look(Look::Plugins).and_then(|_| lab.look(Look::Tools)).is_ok() {
        lab.wait(Until::McpTools { server: None });
        kinds.iter().for_each(|kind| drop(lab.look(Look::Definitions(*kind))));
    }
}

/// With what only this run can tell.
pub(super) fn filled_in(mut action: Action, screen: &str, lab: &mut Conversation) -> Action {
    match &mut action {
        Action::Turn(turn) => {
            // The trace that the script was taken from was cleaned of the lab's own sample too.
            if let Input::Prompt { text, .. } = &mut turn.input {
                *text = text.replace(MASK, SAMPLE_SECRET);
            }
            for_each_argument(turn, &mut |text| {
                if let Some(id) = IdSource::read(text).and_then(|source| find_id(&source, lab)) {
                    lab.trace.note(Note::TookId(id.clone()));
                    *text = id;
                }
            });
        }
        Action::Terminal(TerminalAction::AwaitCommand { or_change_from: Some(before), .. }) => {
            screen.clone_into(before)
        }
        _ => {}
    }
    action
}

/// Each text in the inputs of the turn's calls.
pub(super) fn for_each_argument(turn: &mut Turn, visit: &mut dyn FnMut(&mut String)) {
    fn within(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
        match value {
            Value::String(text) => visit(text),
            Value::Array(items) => items.iter_mut().for_each(|item| within(item, visit)),
            Value::Object(members) => members.values_mut().for_each(|member| within(member, visit)),
            _ => {}
        }
    }
    let calls = turn.replies.iter_mut().filter_map(crate::pick!(Line::Calls(calls) => calls)).flatten();
    calls.for_each(|call| within(&mut call.input, visit));
}

fn find_id(source: &IdSource, lab: &Conversation) -> Option<String> {
    let (tool, after) = match source {
        IdSource::Session(number) => return lab.trace.session_id(*number).map(str::to_owned),
        IdSource::Result { tool, after } => (tool, after),
    };
    let mut results = lab.visit().calls.iter().rev().filter(|call| call.tool == *tool).map(|call| &call.result);
    let word_after = |result: &String| {
        let (_, rest) = result.split_once(after.as_str())?;
        Some(crate::pattern!(r"^[\w-]+").find(rest)?.as_str().to_owned())
    };
    // Another version may word its result in another way.
    results.clone().find_map(word_after).or_else(|| results.find_map(|result| Some(hints::ids_in(result).pop()?.1)))
}
