use crate::causes::{self, display};
use crate::checks::expectation::matching;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.quiet-output",
        family: Family::Runtime,
        passes_when: "Warns when the plugin prints to stdout or stderr, its declared markers aside.",
        remedy: "Raw output damages the terminal interface and the ACP stream. Log to a file or through OpenCode, or list the text in `allow.output`.",
    },
    needs: Needs::Loaded,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let declared = view.members.iter().flat_map(|it| it.declared.markers().chain(&it.declared.allow.output));
    let logs = view.expectations.iter().flat_map(|expect| &expect.log);
    let is_expected = |line: &str| logs.clone().any(|wanted| matching::is_sought(wanted, line));
    // A shell's complaint about a missing program has its own check.
    let printed = view.new_output().filter(|line| causes::missing_program(&line.text).is_none());
    let undeclared =
        printed.filter(|line| !declared.clone().any(|part| line.text.contains(part)) && !is_expected(&line.text));
    let issue = |line: &crate::protocol::event::OutputLine| {
        let is_shared = view.host.facts().shares_stdout && line.stream == "stdout";
        Issue::warn(format!(
            "it printed to {}{}: {}",
            line.stream,
            if is_shared {
                ", which corrupts the ACP stream that editors read and the output of `opencode run`"
            } else {
                ""
            },
            crate::text::clip(&display::shorten(line.text.trim()), 300)
        ))
        .allowed_by("output", [&line.text.trim()[..line.text.trim().floor_char_boundary(300)]])
        .at(&view.where_it(DeedKind::Print, |text| {
            text.lines().any(|own| !own.trim().is_empty() && line.text.contains(own.trim()))
        }))
    };
    Judgement::unless(undeclared.map(issue), "nothing undeclared was printed")
        .at(&view.where_it(DeedKind::Print, |_| true))
}
