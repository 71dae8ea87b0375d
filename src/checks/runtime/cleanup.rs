use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::ending::Ending;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.cleanup",
        family: Family::Runtime,
        passes_when: "The plugin's cleanup ends in time and without an error when its project closes.",
        remedy: "Catch errors in the cleanup, and let it return: OpenCode awaits it, and earlier plugins' cleanups wait behind it.",
    },
    needs: Needs::Disposed,
    run: |view| run(view).at(&view.where_it_cleans_up()),
    is_about_host: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    match &view.visit().cleanup {
        Some(Ending::Done) => Judgement::pass("the project was disposed"),
        Some(Ending::Failed(error)) => view.issue("its cleanup threw", error).into(),
        Some(Ending::Hung(ms)) => {
            Issue::fail(format!("its cleanup did not finish in {}, which blocks shutdown", display::seconds(*ms)))
                .into()
        }
        Some(Ending::Cut) | None => Judgement::Blocked,
    }
}
