use crate::causes::display;
use crate::checks::{About, Family, Issue, Judgement, View};
use crate::protocol::look::{NeedingBun, Response};
use crate::protocol::thrown::Frame;
use crate::trace::Taken;

pub static ABOUT: About = About {
    id: "desktop.runs-in-node",
    family: Family::Desktop,
    passes_when: "Warns when a V1 plugin's setup, a hook or a tool fails in Node for lack of `Bun` or of the `$` that it is given. V1's desktop app runs plugins so. No build of OpenCode for Node is published, so the lab calls them itself, in the sandbox's Node and with a client that answers nothing.",
    remedy: "Use Node's own modules, such as `node:child_process`, `node:fs` or `node:crypto`, at least where `$` or `Bun` is undefined. Or set `allow.bunOnly`.",
};

pub fn judge(use_in_node: &Taken, view: &View) -> Judgement {
    let (Response::Invoked(invoked), true) = (&use_in_node.response, use_in_node.attempt.ending.is_done()) else {
        return Judgement::not_applicable("Node could not import it, or did not get through its calls");
    };
    let issue = |NeedingBun { within, error }: &NeedingBun| {
        let message =
            format!("its {within} needs Bun, and V1's desktop app runs plugins in Node: {}", display::brief(error));
        Issue::warn(message)
            .keyed(display::core(error))
            .at(&Frame::all_in(error))
            .at(&view.where_is(within))
            .switched_off_by("bunOnly")
    };
    Judgement::unless(invoked.needing_bun.iter().map(issue), "the lab called its hooks and tools in Node, with no host")
}
