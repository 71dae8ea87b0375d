use crate::causes::Fault;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::thrown::Fate;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.title",
        family: Family::Model,
        passes_when: "The hook for a session's title neither throws nor hangs.",
        remedy: "Catch errors in the hook. OpenCode swallows them, and the session gets no title.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_is("hook session.title")),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if !view.seen.is_title_stuck(view.visit().project) {
        return Judgement::pass("no title hook was left unfinished");
    }
    // The host keeps the error to itself.
    let mut sightings = view.insides().flat_map(|inside| &inside.errors);
    match sightings.find(|it| it.within == "hook session.title" && it.fate == Fate::Raised) {
        Some(sighting) => view.issue_of("the title hook threw", &Fault::of(sighting.error.clone())).into(),
        None => Issue::fail("the title hook threw or did not return").into(),
    }
}
