use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pattern;
use crate::protocol::trial::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.shell-programs",
        family: Family::Model,
        passes_when: "`node` and `git` still run from the shell tool.",
        remedy: "Leave `PATH`, `NODE_OPTIONS` and the like as they are for the user's commands, and ship every file that such a variable names.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_sets(|_| true)),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let Some(broken) = &view.visit().broken_programs else {
        return Judgement::not_applicable("the plugin changes no variable that they read");
    };
    let issue = |(name, output): (&String, &String)| {
        let said = output.lines().find(|line| pattern!(r"^\w*Error\b").is_match(line)).unwrap_or(output);
        Issue::fail(format!("`{name}` no longer runs from the shell tool: {}", display::brief(said)))
            .keyed(format!("broken {name}"))
            .certain()
    };
    Judgement::unless(broken.iter().map(issue), "both ran")
}
