use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pattern;
use crate::protocol::paths::SAMPLE;
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;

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
    if !view.visit().steps.contains(&StepKind::ShellPrograms) {
        return Judgement::not_applicable("the plugin changes no variable that they read");
    }
    let calls = view.visit().calls.iter().filter(|call| call.step == Some(StepKind::ShellPrograms));
    let broken = calls.filter_map(|call| {
        Some((
            call.input["command"].as_str()?.split(' ').next()?,
            call.result.split_once(&format!("{SAMPLE}-failed"))?.0,
        ))
    });
    let issue = |(name, output): (&str, &str)| {
        let said = output.lines().find(|line| pattern!(r"^\w*Error\b").is_match(line)).unwrap_or(output);
        Issue::fail(format!("`{name}` no longer runs from the shell tool: {}", display::brief(said)))
            .keyed(format!("broken {name}"))
            .certain()
    };
    Judgement::unless(broken.map(issue), "both ran")
}
