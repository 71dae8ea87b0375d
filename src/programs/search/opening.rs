//! What the search does first: the things that no comparison of texts would lead to, such as sizes and repetition.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::pick;
use crate::programs::exercise::hooks;
use crate::programs::scripting;
use crate::protocol::action::{Action, Attachment, Input, Invocation, Line, ScriptedCall, Speaker, Turn};
use crate::protocol::event::Event;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::samples::HARMLESS_COMMAND;
use crate::trace::Trace;
use crate::trace::gap::GapKind;

/// A black square. Decoders ignore what follows an image's end, so zeros make up its size.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAD0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC";
const SCREENSHOT_BYTES: usize = 200_000;
/// Past the 5 MB of base64 that some providers take.
const PHOTO_BYTES: usize = 3_900_000;
const LONGEST_WAIT_MS: u32 = 600_000;

fn read(path: &str) -> Line {
    ScriptedCall::new("read", json!({ "path": path })).into()
}

pub fn usual_calls() -> Vec<Line> {
    let write = ScriptedCall::new("write", json!({ "path": format!("{SAMPLE}-new.txt"), "content": SAMPLE }));
    vec![read(SAMPLE_FILE), write.into(), ScriptedCall::new("shell", json!({ "command": HARMLESS_COMMAND })).into()]
}

fn new_session(session: usize) -> Action {
    Action::NewSession { session, is_titled: true, speaker: Speaker::default() }
}

/// The plugin's tools and commands, as the study has used them.
pub fn plain(study: &Trace) -> Vec<Action> {
    let first = [new_session(1), Turn::prompt(1, "Look around.", usual_calls()).into()];
    first.into_iter().chain(own_tools(study, 1)).chain(own_commands(study, 1)).collect()
}

/// With settings, which may matter to any of it.
pub fn furnished(study: &Trace, has_functions_left: bool) -> Vec<Action> {
    if !is_worth_varying(study, has_functions_left) {
        return plain(study);
    }
    varied(study, has_functions_left).into_iter().chain(own_commands(study, 2)).collect()
}

/// An `init` may add the plugin to the settings, where the lab has it already.
pub fn setting_up(line: &str) -> Vec<Action> {
    let mut words = line.split(' ').map(str::to_owned);
    let run = Invocation::Bin { name: words.next().unwrap_or_default(), arguments: words.collect() };
    let settings = "opencode.json ~/.config/opencode/opencode.json";
    let (save, restore) = (format!("tar -cPf /tmp/{SAMPLE}.tar {settings}"), format!("tar -xPf /tmp/{SAMPLE}.tar"));
    vec![Action::Shell(save), Action::Invoke(run), Action::Shell(restore)]
}

fn own_commands(study: &Trace, session: usize) -> Vec<Action> {
    let deeds = scripting::deeds(study);
    let turns =
        deeds.iter().filter(|(taken, _)| !taken.attempt.ending.is_fatal()).filter_map(|(_, action)| action.turn());
    let commands = turns.filter_map(pick!(Turn { input: Input::Command { name, arguments }, .. } => (name, arguments)));
    commands
        .unique_by(|(name, _)| *name)
        .map(|(name, arguments)| Turn::command(session, name, arguments).into())
        .collect()
}

fn is_worth_varying(study: &Trace, has_functions_left: bool) -> bool {
    has_functions_left && study.inside.has_hook(&[hooks::MESSAGES, hooks::TOOL_CALLS, hooks::EVENTS])
}

fn own_tools(study: &Trace, session: usize) -> Option<Action> {
    let mut lines = scripting::harmless_calls(&scripting::deeds(study), study);
    let all = json!(lines).to_string();
    for call in lines.iter_mut().filter_map(pick!(Line::Calls(calls) => calls)).flatten() {
        // A program whose id other tools take should still run when they do.
        let starts_something = all.contains(&format!("‹id from {} ", call.tool));
        let members = call
            .input
            .as_object_mut()
            .filter(|members| starts_something && members.values().any(|value| value == "echo"));
        for value in members.into_iter().flat_map(|members| members.values_mut()) {
            match value {
                Value::String(text) if text == "echo" => *value = "cat".into(),
                Value::Array(arguments) => arguments.clear(),
                _ => {}
            }
        }
    }
    (!lines.is_empty()).then(|| Turn::prompt(session, "Use your tools.", lines).into())
}

pub fn varied(study: &Trace, has_functions_left: bool) -> Vec<Action> {
    if !is_worth_varying(study, has_functions_left) {
        return [new_session(1)].into_iter().chain(own_tools(study, 1)).collect();
    }
    let (screenshot, photo, long) =
        (format!("{SAMPLE}-shot.png"), format!("{SAMPLE}-photo.png"), format!("{SAMPLE}-long.txt"));
    let image = |name, bytes| Action::Shell(format!("(echo {PNG} | base64 -d; head -c {bytes} /dev/zero) >{name}"));
    let attached =
        Input::Prompt { text: "What is on it?".to_owned(), files: vec![Attachment::File(screenshot.clone())] };
    let repeating = [SAMPLE_FILE, &long, &format!("{SAMPLE}-absent.txt"), SAMPLE_FILE].map(read);
    let mut actions = vec![
        image(&screenshot, SCREENSHOT_BYTES),
        image(&photo, PHOTO_BYTES),
        Action::Shell(format!("seq -f 'line %g of a file that is long enough to be cut short' 600 >{long}")),
        new_session(1),
        Turn::new(1, attached).into(),
        Turn::prompt(1, "Look at the photo.", [read(&photo)]).into(),
        new_session(2),
        Turn::prompt(2, "Look around.", usual_calls()).into(),
        Turn::prompt(2, "Read them, and the first one again.", repeating).into(),
    ];
    actions.extend(own_tools(study, 2));
    actions.extend(long_wait(study).map(|ms| Action::Advance { ms }));
    actions.push(Turn::prompt(2, "Sum it up.", []).into());
    actions
}

/// For the longest of the timers that the study did not wait for, and that a user would.
fn long_wait(study: &Trace) -> Option<u32> {
    let delays = study.events().filter_map(pick!(Event::TimerSet(timer) => timer.delay_ms));
    let has_gap = study.gaps().any(|gap| gap.kind == GapKind::Timer);
    delays.filter(|delay_ms| has_gap && (10_000..=LONGEST_WAIT_MS).contains(delay_ms)).max()
}
