use crate::checks::{About, Check, Issue, Needs, Outcome, View, causes};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.scripts-exist",
        passes_when: "Each script of its own that the plugin starts, such as a daemon or an MCP server, is in the package.",
        remedy: "Add the script to `files` in `package.json`, or correct its path for the built layout.",
    },
    needs: Needs::Watched,
    run,
};

fn run(view: &View) -> Outcome {
    let is_reported = |path: &&String| view.earlier.iter().any(|(_, it)| it.trace.contains(*path));
    let missing = view.seen.missing_scripts.iter().filter(|path| !is_reported(path) && !causes::is_made_up(path));
    let issue = |path: &String| Issue::fail(format!("it ran {}, which is not in the package", causes::shorten(path)));
    Outcome::unless(missing.map(issue), "no script was missing")
}
