//! Checks of one prompt to a real provider.

use super::{About, Family, Issue, Judged, Judgement, View};
use crate::protocol::event::MarkerPlace;
use crate::protocol::samples::SAMPLE_SECRET;

pub static MODEL_REACHABLE: About = About {
    id: "online.model-reachable",
    family: Family::Online,
    passes_when: "With `--online`, the real provider answers a prompt with the plugins loaded.",
    remedy: "The provider answers without the plugins, so it rejects something that they add: look at tool schemas and system messages.",
};
pub static OUTBOUND_REDACTION: About = About {
    id: "online.outbound-redaction",
    family: Family::Online,
    passes_when: "With `--online` and `capabilities.redaction`, the sample key is in no request to the real provider.",
    remedy: "Redact in the prompt hook, for every provider.",
};

pub fn judge(view: &View) -> [Judged; 2] {
    let visit = view.visit();
    let reachable = match visit.prompt.as_ref().map(|attempt| view.expect_done("the prompt", attempt)) {
        None | Some(Judgement::Blocked) => Issue::fail("the host did not get as far as an answer").into(),
        Some(Judgement::Pass(_)) if visit.requests.is_empty() || visit.answer.trim().is_empty() => {
            Issue::fail("the model gave no answer").into()
        }
        Some(outcome) => outcome,
    };
    let redaction = match view.members.iter().find(|it| it.declared.capabilities.redaction) {
        None => Judgement::not_applicable("no plugin declares `capabilities.redaction`"),
        Some(member) if view.seen.has_marker(SAMPLE_SECRET, MarkerPlace::Request) => {
            Issue::fail("the sample AWS key was sent to the provider").of(member).into()
        }
        Some(_) if visit.requests.is_empty() => Judgement::blocked_by(MODEL_REACHABLE.id),
        Some(_) => Judgement::pass("the key was in no request"),
    };
    [Judged { about: &MODEL_REACHABLE, outcome: reachable }, Judged { about: &OUTBOUND_REDACTION, outcome: redaction }]
}
