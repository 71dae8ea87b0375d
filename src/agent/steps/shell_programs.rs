//! `node` and `git` from the shell tool, once the plugin has changed the environment that they get.

use serde_json::json;

use super::exercise::{Exercise, ExerciseStep, Halt};
use crate::agent::server::turn::Line;
use crate::protocol::paths::SAMPLE;
use crate::protocol::steps::StepKind;

pub const STEP: ExerciseStep =
    ExerciseStep { kind: StepKind::ShellPrograms, what: "running node and git", is_noticed, run };

fn is_noticed(exercise: &Exercise) -> bool {
    let is_changed = |(name, value): (&String, &String)| exercise.around.env.get(name) != Some(value);
    let matters = crate::pattern!("^(PATH|HOME|(NODE|GIT|LD)_.*|BASH_ENV|ENV)$");
    let Some(now) = &exercise.seen.child_env else { return false };
    !now.contains_key("PATH") || now.iter().filter(|(name, _)| matters.is_match(name)).any(is_changed)
}

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    let (session, failed) = (exercise.main_session()?, format!("{SAMPLE}-failed"));
    let programs = [("node", "node -e 0"), ("git", "git --version")];
    // In two parts, so that a result which repeats the command does not hold the word.
    let call = |(_, command)| {
        exercise.harmless("shell", json!({ "command": format!("{command} 2>&1 || echo {SAMPLE}-''failed") }))
    };
    let calls = programs.map(call).into();
    let turn = exercise.prompt(&session, "Run my tools.", [Line::Calls(calls)])?;
    let broken = programs.into_iter().zip(turn.calls).filter_map(|((name, _), call)| {
        let (output, _) = call.result.split_once(&failed)?;
        Some((name.to_owned(), output.to_owned()))
    });
    exercise.seen.broken_programs = Some(broken.collect());
    Ok(())
}
