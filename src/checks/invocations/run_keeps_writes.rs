use std::collections::BTreeSet;

use super::UnderServe;
use crate::causes::display::normalised;
use crate::checks::view::glob_matches;
use crate::checks::writes::own_writes;
use crate::checks::{About, Family, Issue, Judgement, Member};
use crate::protocol::observation::Observation;

pub static ABOUT: About = About {
    id: "run.keeps-writes",
    family: Family::RunCommand,
    passes_when: "Warns when a file that the plugin writes after a turn is missing after `opencode run`, which exits without waiting for event handlers.",
    remedy: "Write the file at once, or in the plugin's cleanup, which is awaited. Or list it in `allow.lateWrites`.",
};

/// What the plugin wrote in `served`, and not in `run`. `control` has the files that are the host's own.
pub fn lost(served: &Observation, run: &Observation, control: &Observation, member: &Member) -> Vec<String> {
    let kept: BTreeSet<_> = own_writes(run).chain(own_writes(control)).map(|path| normalised(&path)).collect();
    let is_declared = |path: &str| member.declared.allow.late_writes.iter().any(|pattern| glob_matches(pattern, path));
    own_writes(served).filter(|path| !kept.contains(&normalised(path)) && !is_declared(path)).collect()
}

pub fn judge(lost: &[String], served: &UnderServe) -> Judgement {
    let issue = |path: &String| {
        Issue::warn(format!("it writes {path} after a turn, and `opencode run` has exited by then"))
            .at(&served.view.where_it_writes(path))
            .at(&served.view.where_is("hook event"))
    };
    Judgement::unless(lost.iter().map(issue), "no write after a turn was lost")
}
