use crate::checks::{About, Check, Issue, Needs, Outcome, Severity, View, causes};
use crate::pattern;
use crate::protocol::observation::DeadScript;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.scripts-run",
        passes_when: "Each script of its own that the plugin starts, such as a daemon or an MCP server, is in the package, and in Node or a `Worker` does not die of a programming error. Any other uncaught error warns.",
        remedy: "Add the script and what it imports to `files` or `dependencies`, or mend the error. If it needs a newer Node, run the lab with one, or set `LAB_BASE_IMAGE`.",
    },
    needs: Needs::Watched,
    run,
};

fn run(view: &View) -> Outcome {
    let is_reported =
        |text: &str| view.earlier.iter().any(|(_, it)| it.trace.contains(text) || it.message.contains(text));
    let missing = view.seen.missing_scripts.iter().filter(|path| !is_reported(path) && !causes::is_made_up(path));
    let missing = missing.map(|it| Issue::fail(format!("it ran {}, which is not in the package", causes::shorten(it))));
    let dead = view.seen.dead_scripts.iter().filter(|it| !view.seen.missing_scripts.contains(&it.script));
    let dead = dead.filter(|it| !is_reported(&causes::core(error_of(it)))).filter_map(|it| judge(view, it));
    Outcome::unless(missing.chain(dead), "no script was missing or died")
}

/// Without the source lines that Node or Bun may print above it.
fn error_of(dead: &DeadScript) -> &str {
    pattern!(r"(?m)^\w*Error\b").find(&dead.cause).map_or(&dead.cause, |it| &dead.cause[it.start()..])
}

fn judge(view: &View, dead: &DeadScript) -> Option<Issue> {
    let error = error_of(dead);
    let issue = view.issue(&format!("{} died in {}", causes::shorten(&dead.script), dead.runner), error);
    if causes::is_programming_error(error) || node_cannot_load(error) {
        return Some(Issue { severity: Severity::Fail, ..issue });
    }
    let mut answers = view.visit().errors().chain(view.visit().calls.iter().map(|it| it.result.as_str()));
    let is_a_rejection = causes::is_made_up(error) || answers.any(|it| it.contains(&causes::core(error)));
    // A second copy finds the first one's port or lock, and a child loses its pipes when the host ends.
    let is_ordinary = pattern!(r"\b(EADDRINUSE|EEXIST|EPIPE|ECONNRESET)\b").is_match(error);
    (!is_a_rejection && !is_ordinary && !causes::sounds_offline(error))
        .then_some(Issue { severity: Severity::Warn, ..issue })
}

/// A syntax error from Node's own loader, or a file of a kind that only Bun takes.
fn node_cannot_load(error: &str) -> bool {
    let wording = pattern!(concat!(
        r"^SyntaxError.*\n\s+at .*\bnode:internal/(modules|vm)",
        r"|^\w*Error \[ERR_(REQUIRE_|UNKNOWN_FILE_EXT|UNSUPPORTED_|PACKAGE_|IMPORT_)",
    ));
    wording.is_match(error) && !causes::is_made_up(error)
}
