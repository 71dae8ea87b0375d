use crate::checks::{About, Check, Family, Judgement, Needs, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.lifecycle-cleanup",
        family: Family::Runtime,
        passes_when: "The plugin prints its `cleanupMarker`.",
        remedy: "Return a cleanup that prints the marker (on V1, a `dispose` hook), or correct the manifest.",
    },
    needs: Needs::CleanedUp,
    run,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.expect_markers("cleanupMarker", |declared| declared.cleanup_marker.as_ref())
}
