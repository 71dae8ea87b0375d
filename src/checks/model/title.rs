use crate::checks::{About, Check, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "model.title",
        passes_when: "The hook for a session's title neither throws nor hangs.",
        remedy: "Catch errors in the hook. The host swallows them, and the session gets no title.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    // The verdict rests on the plain visit. The recording only supplies the error, which the host keeps to itself.
    match view.recorded.flatten().and_then(|it| it.hook_errors.get("session.title")) {
        _ if !view.visit().title_stuck => Outcome::pass("no title hook was left unfinished"),
        Some(error) => view.issue("the title hook threw", error).keyed("title").into(),
        None => Issue::fail("the title hook threw or did not return").keyed("title").into(),
    }
}
