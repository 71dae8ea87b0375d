//! Each command that the plugin adds: with no arguments, with some, and with each subcommand that its own help names.

use itertools::{Itertools, iproduct};
use serde_json::json;

use super::user::{Exercise, ExerciseStep};
use crate::programs::conversation::Tried;
use crate::programs::conversation::{Session, response};
use crate::protocol::action::{Action, ScriptedCall, Turn};
use crate::protocol::ending::Ending;
use crate::protocol::look::Look;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::rig::CommandUse;
use crate::protocol::samples::SITE_ADDRESS;
use crate::trace::gap::GapKind;
use crate::trace::motive::Stage;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Commands, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    response!(exercise.lab.glance(Look::OwnCommands), Names).is_ok_and(|names| !names.is_empty())
}

const MOST_SUBCOMMANDS: usize = 10;
const MOST_INSISTED: usize = 3;

fn run(exercise: &mut Exercise) -> Tried<()> {
    for name in response!(exercise.lab.look(Look::OwnCommands), Names)? {
        let declared = declared(exercise, &name);
        if declared.skip {
            exercise.lab.note_gap(GapKind::Command, name, "the manifest skips it");
            continue;
        }
        let mut said = String::new();
        for arguments in declared.arguments.as_deref().map_or(vec![SAMPLE, ""], |given| vec![given]) {
            exercise.lab.stage = Stage::Command(name.clone());
            let session = exercise.new_session()?;
            if !ends(exercise, &session, &name, arguments)? {
                break;
            }
            said += &response!(exercise.lab.glance(Look::Messages { session: session.number }), Messages)
                .unwrap_or_default()
                .texts
                .join("\n");
        }
        if declared.arguments.is_none() {
            said.extend(exercise.lab.trace.toasts().map(|toast| format!("\n{}", toast.text)));
            let lines = subcommands(&name, &said).into_iter().map(|arguments| (name.clone(), arguments));
            run_after_a_turn(exercise, &lines.collect_vec())?;
        }
    }
    insist(exercise)
}

/// A command that has only thrown gets other kinds of argument, in a session where the others have run.
fn insist(exercise: &mut Exercise) -> Tried<()> {
    let runs = &exercise.lab.visit().commands;
    let of_name = |name: &'_ String| runs.iter().filter(|(other, _)| other == name).collect_vec();
    let has_only_thrown = |name: &&String| {
        of_name(name).len() == 2 && of_name(name).iter().all(|(_, attempt)| attempt.ending.error().is_some())
    };
    let (failing, others): (Vec<_>, Vec<_>) = runs.iter().map(|(name, _)| name).unique().partition(has_only_thrown);
    let working = others.into_iter().filter(|name| of_name(name).iter().all(|(_, attempt)| attempt.ending.is_done()));
    let first = working
        .take(MOST_SUBCOMMANDS)
        .map(|name| (name.clone(), declared(exercise, name).arguments.unwrap_or(SAMPLE.to_owned())));
    let address = format!("http://{SITE_ADDRESS}/{SAMPLE}");
    let again = iproduct!(failing.iter().take(MOST_INSISTED), ["1", SAMPLE_FILE, &address]);
    let lines = first.chain(again.map(|(name, arguments)| (name.to_string(), arguments.to_owned()))).collect_vec();
    if failing.is_empty() { Ok(()) } else { run_after_a_turn(exercise, &lines) }
}

fn declared(exercise: &Exercise, name: &str) -> CommandUse {
    exercise.plugins().find_map(|plugin| plugin.commands.get(name)).cloned().unwrap_or_default()
}

/// In one session, which has a turn for them to work on.
fn run_after_a_turn(exercise: &mut Exercise, all: &[(String, String)]) -> Tried<()> {
    if all.is_empty() {
        return Ok(());
    }
    exercise.lab.stage = Stage::Prompt;
    let session = exercise.new_session()?;
    exercise.prompt(
        &session,
        "Look at the file.",
        [ScriptedCall::new("read", json!({ "path": SAMPLE_FILE })).into()],
    )?;
    for (name, arguments) in all {
        exercise.lab.stage = Stage::Command(name.clone());
        if !ends(exercise, &session, name, arguments)? {
            break;
        }
    }
    Ok(())
}

/// Runs the command, and aborts it if it does not end.
fn ends(exercise: &mut Exercise, session: &Session, name: &str, arguments: &str) -> Tried<bool> {
    let patience_ms = Some(exercise.lab.rig.timeouts.tool.millis());
    let (attempt, _) = exercise.lab.act(Turn { patience_ms, ..Turn::command(session.number, name, arguments) });
    exercise.command_sessions.insert(session.id.clone(), session.number);
    match attempt.ending {
        Ending::Cut => Err(attempt),
        Ending::Hung(_) => exercise.lab.try_to(Action::Abort { session: session.number }).map(|_| false),
        _ => Ok(true),
    }
}

/// From lines of help such as `/notes drop <n>`.
pub fn subcommands(name: &str, help: &str) -> Vec<String> {
    let lines = crate::pattern!(r"(?m)(?:^|[\s`])/([\w:-]+) ([a-z][\w-]*)( <[^>\n]+>)?(?: \[|  |`|:| -|$)");
    let of_command = lines.captures_iter(help).filter(|line| &line[1] == name && &line[2] != SAMPLE);
    let arguments = |line: regex::Captures| format!("{}{}", &line[2], line.get(3).map_or("", |_| " 1"));
    of_command.map(arguments).unique().take(MOST_SUBCOMMANDS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subcommands_come_from_lines_of_help_and_not_from_prose() {
        let help = "/notes list   Show them\n  /notes drop <n>  Forget one\n`/notes sort [by]`\nUse /notes to keep notes.\n/other go";
        assert_eq!(subcommands("notes", help), ["list", "drop 1", "sort"]);
    }
}
