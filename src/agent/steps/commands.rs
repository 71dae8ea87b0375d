//! Each command that the plugin adds: with no arguments, with some, and with each subcommand that its own help names.

use itertools::Itertools;
use serde_json::json;

use super::exercise::{Exercise, ExerciseStep, Halt};
use crate::agent::server::Speaker;
use crate::agent::server::turn::{Line, Session};
use crate::agent::{processes, waiting};
use crate::protocol::observation::{Ending, Stage};
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::steps::{Gap, GapKind, StepKind};

const MOST_SUBCOMMANDS: usize = 10;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::Commands, what: "the plugin's commands", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    exercise.project.dialect.own_commands(exercise.host, &exercise.project.api).is_ok_and(|names| !names.is_empty())
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let (host, project) = (exercise.host, exercise.project);
    for name in exercise.require(project.dialect.own_commands(host, &project.api))? {
        let declared =
            exercise.visit.plugins().find_map(|plugin| plugin.commands.get(&name)).cloned().unwrap_or_default();
        if declared.skip {
            exercise.seen.gaps.push(Gap::new(GapKind::Command, name, "the manifest skips it"));
            continue;
        }
        let mut said = String::new();
        for arguments in declared.arguments.as_deref().map_or(vec![SAMPLE, ""], |given| vec![given]) {
            host.enter(Stage::Command(name.clone()));
            let session = exercise.new_session(Speaker::default())?;
            if !ends(exercise, &session, &name, arguments)? {
                break;
            }
            said += &project.dialect.transcript(&project.api, &session.id).unwrap_or_default().texts.join("\n");
        }
        if declared.arguments.is_none() {
            said.extend(host.journal.lock().seen.inside.toasts.iter().map(|toast| format!("\n{}", toast.text)));
            run_subcommands(exercise, &name, &subcommands(&name, &said))?;
        }
    }
    Ok(())
}

/// In one session, which has a turn for them to work on.
fn run_subcommands(exercise: &mut Exercise, name: &str, all: &[String]) -> Result<(), Halt> {
    if all.is_empty() {
        return Ok(());
    }
    exercise.host.enter(Stage::Prompt);
    let session = exercise.new_session(Speaker::default())?;
    let read = exercise.harmless("read", json!({ "path": SAMPLE_FILE }));
    exercise.prompt(&session, "Look at the file.", [Line::Calls(vec![read])])?;
    for arguments in all {
        exercise.host.enter(Stage::Command(name.to_owned()));
        if !ends(exercise, &session, name, arguments)? {
            break;
        }
    }
    Ok(())
}

/// Runs the command, and interrupts it if it does not end.
fn ends(exercise: &mut Exercise, session: &Session, name: &str, arguments: &str) -> Result<bool, Halt> {
    let impatient = exercise.project.api.within(exercise.host.timeouts.tool.duration());
    let (host, first_process) = (exercise.host, processes::next_id());
    let mut attempt = session.perform(|project, id| project.dialect.command(&impatient, id, name, arguments));
    let ending = attempt.ending.clone();
    attempt.waits_for_nothing = matches!(ending, Ending::Hung(_))
        && !host.events.is_busy(&session.id)
        && waiting::is_for_nothing(host, impatient.deadline, first_process..processes::next_id());
    exercise.command_sessions.insert(session.id.clone(), name.to_owned());
    exercise.seen.commands.push((name.to_owned(), attempt));
    match ending {
        Ending::Cut => Err(Halt::HostLost),
        Ending::Hung(_) => exercise.require(session.interrupt()).map(|()| false),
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
