use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;
use crate::protocol::trial::Depth;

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
    view.look_inside(|inside| {
        let declared = view.members.iter().flat_map(|member| &member.declared.allow.toasts);
        let errors = inside.toasts.iter().filter(|toast| toast.variant == "error" && toast.is_in_plain_turn);
        let undeclared = errors.filter(|toast| !declared.clone().any(|part| toast.text.contains(part)));
        let issues = undeclared.map(|toast| {
            Issue::warn(format!("it showed an error toast: {}", toast.text)).keyed(display::normalised(&toast.text))
        });
        Judgement::unless(issues, "none was shown").at(&view.where_it(DeedKind::Call, |call| call == "tui.showToast"))
    })
}
