use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::inside::InsideEvent;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.synchronous-transforms",
        family: Family::Runtime,
        passes_when: "Warns when a V2 transform edits after its callback has returned, as it does after an `await`.",
        remedy: "Load the data before you register the transform, or call `reload` when it arrives. OpenCode does not wait, so the edit is missing for a while each time that it rebuilds the list, and the lab may not have exercised it.",
    },
    needs: Needs::Loaded,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    if !view.host.facts().has_transforms {
        return Judgement::Absent;
    }
    let late = |(edit, frames): (_, &Vec<_>)| {
        Issue::warn(format!("it called {edit} after its transform had returned"))
            .at(frames)
            .at(&view.where_it_edits_settings())
    };
    view.look_inside(|study| {
        let edits = study.inside_events().filter_map(pick!(InsideEvent::LateEdit { edit, frames } => (edit, frames)));
        Judgement::unless(edits.map(late), "no edit came late")
    })
}
