use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "model.request-reached-provider",
        family: Family::Model,
        passes_when: "The prompt makes OpenCode send a request to the model.",
        remedy: "Do not answer or divert every prompt in a hook. If the plugin exists to do that, ignore this check.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_edits_requests()).at(&view.where_is_any(crate::pattern!("^hook "))),
    depth: Depth::Full,
    is_about_host: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    match view.visit().requests.len() {
        0 => Issue::fail("the turn ended and the model had received nothing").into(),
        count => Judgement::pass(format!("{count} requests")),
    }
}
