use crate::causes::display;
use crate::checks::{About, Family, Issue, Judgement};
use crate::pattern;
use crate::protocol::ending::Ending;
use crate::protocol::thrown::Frame;

pub static ABOUT: About = About {
    id: "desktop.loads-in-node",
    family: Family::Desktop,
    passes_when: "Warns when Node cannot import a compiled V1 entry for lack of a `bun:` module or of the `Bun` global. This approximates V1's desktop app, which runs plugins in Node; the app itself is not run.",
    remedy: "Use Node's modules, or import Bun's only where `globalThis.Bun` is defined. Or set `allow.bunOnly`.",
};

pub fn judge(import: &Ending) -> Judgement {
    let error = match import {
        Ending::Done => return Judgement::pass("Node imported it"),
        Ending::Failed(error) => error,
        Ending::Hung(_) | Ending::Cut => {
            return Judgement::not_applicable("Node did not finish importing it, which says nothing of Bun");
        }
    };
    // Node may put the line of source before the error.
    match pattern!(r"(?m)^\w*Error.*(Cannot find (module|package) 'bun[:']|\bBun is not defined).*").find(error) {
        Some(cause) => {
            let message = format!(
                "it needs Bun, and V1's desktop app runs plugins in Node: {}",
                display::shorten(cause.as_str())
            );
            let import = Frame::seeking_import(r#"bun[:"']"#, "");
            Issue::warn(message).at(&Frame::all_in(error)).at(&[import]).switched_off_by("bunOnly").into()
        }
        None => Judgement::not_applicable(&format!(
            "Node could not import it, for another reason than Bun: {}",
            display::shorten(&display::core(error))
        )),
    }
}
