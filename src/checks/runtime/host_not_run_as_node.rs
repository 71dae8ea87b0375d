use crate::causes::display;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, View};
use crate::pattern;
use crate::pick;
use crate::protocol::event::Event;
use crate::protocol::event::Program;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.host-not-run-as-node",
        family: Family::Runtime,
        passes_when: "The plugin does not start OpenCode's binary to run a script.",
        remedy: "Inside OpenCode `process.execPath` is OpenCode. Spawn `node`, or set `BUN_BE_BUN=1` in the child's environment.",
    },
    needs: Needs::Watched,
    run,
    holds: Holds::Always,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let programs = view.seen.events().filter_map(pick!(Event::Ran(program) => program));
    let as_node = programs.clone().filter(|program| program.is_host && !program.as_bun && runs_a_script(program));
    let issue = |program: &Program| {
        let command = display::shorten(&program.arguments.join(" "));
        Issue::fail(format!(
            "it ran the OpenCode binary as if it were Node, so the script never started: {}",
            crate::text::clip(&command, 300)
        ))
        .at(&view.where_it_spawns(&program.arguments.join(" ")))
    };
    Judgement::unless(as_node.map(issue), format!("{} programs were started", programs.count()))
}

/// OpenCode's own first argument is a subcommand or a folder.
fn runs_a_script(program: &Program) -> bool {
    let arguments = program.arguments.get(1..).unwrap_or_default();
    let is_script = |word: &String| pattern!(r"^\S*\.[cm]?[jt]sx?$|/node_modules/").is_match(word);
    let mut words = arguments.iter().filter(|word| !word.starts_with('-'));
    let has_node_flag =
        arguments.first().is_some_and(|word| pattern!(r"^(-[epr]|--(eval|print|require|import|loader|inspect(-brk)?|no-warnings|enable-source-maps|max-old-space-size|experimental-[\w-]+)(=.*)?)$").is_match(word));
    has_node_flag
        || words.next().is_some_and(|first| is_script(first) || first == "run" && words.next().is_some_and(is_script))
}
