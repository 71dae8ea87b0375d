use crate::checks::{About, Check, Issue, Needs, Outcome, View};
use crate::host::Generation;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.synchronous-transforms",
        passes_when: "Warns when a V2 transform edits after its callback has returned, as it does after an `await`.",
        remedy: "Load the data before you register the transform, or call `reload` when it arrives. The host does not wait, so the edit is missing for a while each time that it rebuilds the list, and the lab may not have exercised it.",
    },
    needs: Needs::Loaded,
    run,
};

fn run(view: &View) -> Outcome {
    // `runtime.known-hooks` says so when the recording failed.
    let Some(recorded) = view.recorded.flatten().filter(|_| view.host.generation() != Generation::V1) else {
        return Outcome::Absent;
    };
    let late = |edit| Issue::warn(format!("it called {edit} after its transform had returned"));
    Outcome::unless(recorded.late_edits.iter().map(late), "no edit came late")
}
