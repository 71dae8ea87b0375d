use crate::causes::{self, Cause, display};
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, Severity, View};
use crate::pattern;
use crate::pick;
use crate::protocol::event::DeadScript;
use crate::protocol::event::Event;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.scripts-run",
        family: Family::Runtime,
        passes_when: "Each script of its own that the plugin starts, such as a daemon or an MCP server, is in the package, and in Node or a `Worker` does not die of a programming error. Any other uncaught error warns.",
        remedy: "Add the script and what it imports to `files` or `dependencies`, or mend the error. If it needs a newer Node, run the lab with one, or set `LAB_BASE_IMAGE`.",
    },
    needs: Needs::Watched,
    run,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let absent = view
        .seen
        .events()
        .filter_map(pick!(Event::Ran(program) => program))
        .flat_map(|program| &program.missing_script);
    let missing = absent.clone().filter(|path| !causes::is_made_up(path)).map(|path| {
        Issue::fail(format!("it ran {}, which is not in the package", display::shorten(path)))
            .keyed(causes::key_of_file(path))
            .at(&view.where_it_spawns(path))
    });
    let dead = view
        .seen
        .events()
        .filter_map(pick!(Event::ScriptDied(dead) if absent.clone().all(|path| *path != dead.script) => dead));
    Judgement::unless(missing.chain(dead.filter_map(|dead| judge(view, dead))), "no script was missing or died")
}

fn judge(view: &View, dead: &DeadScript) -> Option<Issue> {
    // Without the source lines that Node or Bun may print above it.
    let error =
        pattern!(r"(?m)^\w*Error\b").find(&dead.cause).map_or(&dead.cause[..], |found| &dead.cause[found.start()..]);
    let fault = view.fault(error, None);
    let issue = view.issue_of(&format!("{} died in {}", display::shorten(&dead.script), dead.runner), &fault);
    let issue = issue.at(&view.where_it_spawns(&dead.script));
    let is_from_loader =
        fault.error.frames.first().is_some_and(|frame| pattern!("^node:internal/(modules|vm)").is_match(&frame.file));
    if fault.cause.is_defect() || fault.error.class == "SyntaxError" && is_from_loader {
        return Some(issue);
    }
    let mut answers = view.visit().errors().chain(view.visit().calls.iter().map(|call| call.result.as_str()));
    let is_a_rejection = causes::is_made_up(error) || answers.any(|answer| answer.contains(&display::core(error)));
    // A second copy finds the first one's port or lock, and a child loses its pipes when the host ends.
    let is_ordinary = pattern!(r"\b(EADDRINUSE|EEXIST|EPIPE|ECONNRESET)\b").is_match(error);
    (!is_a_rejection && !is_ordinary && fault.cause != Cause::Offline)
        .then_some(Issue { severity: Severity::Warn, ..issue })
}
