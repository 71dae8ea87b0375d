use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pick;
use crate::protocol::deed::DeedKind;
use crate::protocol::event::Event;
use crate::trace::Taken;
use crate::trace::motive::Depth;
use crate::trace::motive::{Motive, StepKind};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-error-toasts",
        family: Family::Runtime,
        passes_when: "Warns when the plugin shows an error toast in a plain turn, in which nothing is made to fail.",
        remedy: "Mend what the toast reports, or list part of its text in `allow.toasts`.",
    },
    needs: Needs::Loaded,
    run,
    depth: Depth::Full,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.look_inside(|study| {
        let declared = view.members.iter().flat_map(|member| &member.declared.allow.toasts);
        // In the first prompt, one of the lab's calls is meant to fail.
        let in_plain_turns = study.taken_for(Motive::Step(StepKind::FollowUp)).flat_map(Taken::events);
        let errors = in_plain_turns.filter_map(pick!(Event::Toast(toast) if toast.variant == "error" => toast));
        let undeclared = errors.filter(|toast| !declared.clone().any(|part| toast.text.contains(part)));
        let issues = undeclared.map(|toast| {
            Issue::warn(format!("it showed an error toast: {}", toast.text))
                .keyed(display::normalised(&toast.text))
                .allowed_by("toasts", [toast.text.trim_end_matches('…')])
        });
        Judgement::unless(issues, "none was shown").at(&view.where_it(DeedKind::Call, |call| call == "tui.showToast"))
    })
}
