//! Each command that the plugin adds: with no arguments, with some, and with each subcommand that its own help names.

use itertools::Itertools;
use serde_json::json;

use super::user::{Exercise, ExerciseStep};
use crate::programs::conversation::Tried;
use crate::programs::conversation::{Session, response};
use crate::protocol::action::{Action, ScriptedCall, Turn};
use crate::protocol::ending::Ending;
use crate::protocol::look::Look;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::trace::gap::GapKind;
use crate::trace::motive::Stage;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Commands, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    response!(exercise.lab.glance(Look::OwnCommands), Names).is_ok_and(|names| !names.is_empty())
}

const MOST_SUBCOMMANDS: usize = 10;

fn run(exercise: &mut Exercise) -> Tried<()> {
    for name in response!(exercise.lab.look(Look::OwnCommands), Names)? {
        let declared = exercise.plugins().find_map(|plugin| plugin.commands.get(&name)).cloned().unwrap_or_default();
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
            run_subcommands(exercise, &name, &subcommands(&name, &said))?;
        }
    }
    Ok(())
}

/// In one session, which has a turn for them to work on.
fn run_subcommands(exercise: &mut Exercise, name: &str, all: &[String]) -> Tried<()> {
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
    exercise.lab.stage = Stage::Command(name.to_owned());
    for arguments in all {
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
fn subcommands(name: &str, help: &str) -> Vec<String> {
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
