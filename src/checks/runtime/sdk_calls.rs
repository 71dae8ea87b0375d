use crate::causes::{self, display};
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::inside::InsideEvent;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.sdk-calls",
        family: Family::Runtime,
        passes_when: "Warns when OpenCode refuses one of the plugin's calls of its API as malformed.",
        remedy: "Give the call the shape that the SDK's types ask for; V1's client wants `path`, `query` and `body`, and returns an error without throwing it. Or list the call in `allow.sdkCalls`.",
    },
    needs: Needs::Loaded,
    run,
    depth: Depth::Full,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.look_inside(|study| {
        let all = study.inside_events().filter_map(pick!(InsideEvent::Refused(refused) => refused));
        // The lab's own arguments may be what the host could not take.
        let own = all.filter(|refused| !causes::is_made_up(&refused.reason) && !causes::is_made_up(&refused.input));
        let issues = own.filter(|refused| !view.allows(|allow| &allow.sdk_calls, &refused.call)).map(|refused| {
            let message = format!("the host refused its call of {}: {}", refused.call, display::brief(&refused.reason));
            Issue::warn(message)
                .keyed(display::normalised(&display::core(&refused.reason)))
                .at(&refused.frames)
                .allowed_by("sdkCalls", [&refused.call])
        });
        Judgement::unless(issues, "none was refused")
    })
}
