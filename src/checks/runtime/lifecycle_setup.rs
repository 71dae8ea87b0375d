use crate::checks::{About, Check, Family, Holds, Judgement, Needs, Occasion, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.lifecycle-setup",
        family: Family::Runtime,
        passes_when: "The plugin prints its `setupMarker`.",
        remedy: "Print the marker in setup, or correct the manifest.",
    },
    needs: Needs::Loaded,
    run,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.expect_markers("setupMarker", |declared| declared.setup_marker.as_ref())
}
