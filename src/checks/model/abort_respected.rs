use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;
use crate::trace::motive::StepKind;
use crate::trace::requests::ModelRequest;

pub const CHECK: Check = Check {
    about: About {
        id: "model.abort-respected",
        family: Family::Model,
        passes_when: "Warns when the plugin starts a turn again that the user has aborted.",
        remedy: "An aborted session becomes idle too. Look at how its last turn ended before you prompt, or declare `allow.restartsAborted`.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_prompts()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let Some(aborted) = view.visit().turns.iter().find(|turn| turn.step == StepKind::Abort) else {
        return Judgement::not_applicable("nothing that the plugin registered could notice an abort");
    };
    let restart = view
        .visit()
        .turns_of(&aborted.session)
        .find(|request| request.unprompted && !view.declares(|allow| allow.restarts_aborted));
    let issue = |request: &ModelRequest| {
        Issue::warn(format!("it restarted a turn that the user had aborted: {:?}", request.last_prompt()))
            .keyed("restart")
            .switched_off_by("restartsAborted")
            .certain()
    };
    Judgement::unless(restart.map(issue), "the session stayed quiet")
}
