//! `node` and `git` from the shell tool, once the plugin has changed the environment that they get.

use serde_json::json;

use super::user::{Exercise, ExerciseStep};
use crate::programs::conversation::Tried;
use crate::programs::conversation::response;
use crate::protocol::action::{Line, ScriptedCall};
use crate::protocol::look::Look;
use crate::protocol::paths::SAMPLE;
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::ShellPrograms, is_noticed, run };

fn is_noticed(exercise: &mut Exercise) -> bool {
    let usual = response!(exercise.lab.glance(Look::Environment), Environment).unwrap_or_default();
    let Some(now) = exercise.lab.trace.child_env(exercise.lab.project) else { return false };
    let matters = crate::pattern!("^(PATH|HOME|(NODE|GIT|LD)_.*|BASH_ENV|ENV)$");
    !now.contains_key("PATH")
        || now.iter().any(|(name, value)| matters.is_match(name) && usual.get(name) != Some(value))
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    let session = exercise.main_session()?;
    // In two parts, so that a result which repeats the command does not hold the word.
    let call =
        |command| ScriptedCall::new("shell", json!({ "command": format!("{command} 2>&1 || echo {SAMPLE}-''failed") }));
    exercise.prompt(&session, "Run my tools.", [Line::Calls(["node -e 0", "git --version"].map(call).into())])
}
