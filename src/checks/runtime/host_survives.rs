use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.host-survives",
        family: Family::Runtime,
        passes_when: "OpenCode's process does not end until it is told to.",
        remedy: "A plugin shares OpenCode's process: never call `process.exit` or signal it, and bound the memory and processes that you use.",
    },
    needs: Needs::Boot,
    run,
    is_about_host: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let issue = |crash: &crate::trace::Crash| {
        Issue::fail(format!("OpenCode {} during {}{}", crash.how, crash.stage, last_words(view)))
            .at(&view.where_it(DeedKind::Patch, |part| part == "process.exit"))
    };
    Judgement::unless(view.seen.crash.iter().map(issue), "the host ran until it was stopped")
}

fn last_words(view: &View) -> String {
    let printed: Vec<&str> = view.new_output().map(|line| line.text.as_str()).collect();
    if printed.is_empty() {
        String::new()
    } else {
        format!("; it last printed:\n{}", crate::text::last_lines(&printed.join("\n"), 3))
    }
}
