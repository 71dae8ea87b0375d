use crate::checks::{About, Check, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.host-survives",
        passes_when: "The host's process does not end until it is told to.",
        remedy: "A plugin shares the host's process: never call `process.exit` or signal it, and bound the memory and processes that you use.",
    },
    needs: Needs::Boot,
    run,
};

fn run(view: &View) -> Outcome {
    let issue = |crash: &crate::protocol::observation::Crash| match &crash.stage {
        Some(stage) => Issue::fail(format!("OpenCode {} during {stage}{}", crash.how, last_words(view))),
        None => Issue::fail(format!("the whole sandbox {}, twice; the control ran to its end", crash.how)),
    };
    Outcome::unless(view.seen.crash.iter().map(issue), "the host ran until it was stopped")
}

fn last_words(view: &View) -> String {
    let printed: Vec<&str> = view.new_output().map(|line| line.text.as_str()).collect();
    if printed.is_empty() {
        String::new()
    } else {
        format!("; it last printed:\n{}", crate::text::last_lines(&printed.join("\n"), 3))
    }
}
