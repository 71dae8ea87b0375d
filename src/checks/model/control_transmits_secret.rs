use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::event::MarkerPlace;
use crate::protocol::samples::{SAMPLE_PROMPT, SAMPLE_SECRET};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.control-transmits-secret",
        family: Family::Model,
        passes_when: "The sample key reaches the model without the plugin, and with a redacting plugin the words around it still do.",
        remedy: "Replace the secret, not the whole prompt: a prompt that never arrives proves nothing about redaction.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_edits_requests()),
    depth: Depth::Full,
    is_about_host: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let redacts = view.members.iter().any(|it| it.declared.capabilities.redaction);
    if !view.control.has_marker(SAMPLE_SECRET, MarkerPlace::Request) {
        Issue::fail("the sample key did not reach the model even with no plugin").into()
    } else if redacts && !view.was_sent(SAMPLE_PROMPT) {
        Issue::fail("none of the user's prompt reached the model").into()
    } else {
        Judgement::pass("without a plugin the sample key reached the model")
    }
}
