use crate::causes::display;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Occasion, View};
use crate::protocol::thrown::Frame;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.host-libraries",
        family: Family::Terminal,
        passes_when: "Warns when a copy of Solid or OpenTUI other than OpenCode's runs. Widgets then keep their first value, with no error.",
        remedy: "Publish compiled JavaScript that imports `solid-js`, `@opentui/solid` and `@opentui/core` by exactly those names, and keep them out of the bundle.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.in_terminal(|terminal, part| {
        let Some((_, file)) = part.copies.iter().max_by_key(|(library, _)| *library == "@opentui/solid") else {
            return if terminal.is_toured || terminal.has_quit {
                Judgement::pass("only the host's copies ran")
            } else {
                Judgement::Blocked
            };
        };
        let libraries = part.copies.keys().cloned().collect::<Vec<_>>().join(" and ");
        // Otherwise the copy is in its bundle, or is a dependency's.
        let deep_import = Frame::seeking(r#"["'](solid-js|@opentui/\w+)/(dist|src)/"#.to_owned(), "");
        Issue::warn(format!(
            "it runs its own copy of {libraries}, so its widgets may never update: {}",
            display::shorten(file)
        ))
        .at(&[deep_import])
        .at(&view.where_is("setup"))
        .into()
    })
}
