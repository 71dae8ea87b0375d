use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::samples::SAMPLE_SECRET;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.secret-redacted-before-transmission",
        family: Family::Model,
        passes_when: "With `capabilities.redaction`, a sample AWS key in the prompt is in no request to the model.",
        remedy: "Redact in the prompt hook, so that the title and the compaction get the redacted text too.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_edits_requests()).at(&view.where_is("setup")),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let redacting = view.active_members().filter(|it| it.declared.capabilities.redaction).collect::<Vec<_>>();
    if redacting.is_empty() {
        return Judgement::not_applicable("no plugin declares `capabilities.redaction`");
    }
    let leaked = redacting.into_iter().filter(|_| view.was_sent(SAMPLE_SECRET));
    Judgement::unless(
        leaked.map(|it| Issue::fail("the sample AWS key in the prompt reached the model").of(it)),
        "the key was in no request",
    )
}
