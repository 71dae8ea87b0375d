use std::collections::BTreeSet;

use super::UnderServe;
use crate::causes::display::normalised;
use crate::checks::view::glob_matches;
use crate::checks::{About, Family, Issue, Judgement, Member};
use crate::pick;
use crate::protocol::event::Event;
use crate::trace::Taken;
use crate::trace::Trace;
use crate::trace::motive::Motive;
use crate::write_area::as_written;

pub static ABOUT: About = About {
    id: "run.keeps-writes",
    family: Family::RunCommand,
    passes_when: "Warns when a file that the plugin writes after a turn is missing after `opencode run`, which exits without waiting for event handlers.",
    remedy: "Write the file at once, or in the plugin's cleanup, which is awaited. Or list it in `allow.lateWrites`.",
};

/// What of `served` the plugin did not write in `run`. `control` has the files that are the host's own.
pub fn lost<'s>(
    served: impl Iterator<Item = &'s String>,
    run: &Trace,
    control: &Trace,
    member: &Member,
) -> Vec<String> {
    let kept: BTreeSet<_> = run
        .written_files()
        .chain(control.writes())
        .filter_map(|path| as_written(path))
        .map(|path| normalised(&path))
        .collect();
    let is_declared = |path: &str| member.declared.allow.late_writes.iter().any(|pattern| glob_matches(pattern, path));
    served
        .filter_map(|path| as_written(path))
        .filter(|path| !kept.contains(&normalised(path)) && !is_declared(path))
        .collect()
}

/// The files that are written after the turn. What is written with no turn at all, such as a heartbeat, is not its doing.
pub fn after_the_turn(served: &Trace) -> impl Iterator<Item = &String> {
    let written = |motive| {
        served.taken_for(motive).flat_map(Taken::events).filter_map(pick!(Event::File { written, .. } => written))
    };
    let (unprompted, late): (BTreeSet<_>, BTreeSet<_>) =
        (written(Motive::Opening).chain(written(Motive::Starting)).collect(), written(Motive::Census).collect());
    served.written_files().filter(move |path| late.contains(path) && !unprompted.contains(path))
}

pub fn judge(lost: &[String], served: &UnderServe) -> Judgement {
    let issue = |path: &String| {
        Issue::warn(format!("it writes {path} after a turn, and `opencode run` has exited by then"))
            .allowed_by("lateWrites", [path])
            .at(&served.view.where_it_writes(path))
            .at(&served.view.where_is("hook event"))
    };
    Judgement::unless(lost.iter().map(issue), "no write after a turn was lost")
}
