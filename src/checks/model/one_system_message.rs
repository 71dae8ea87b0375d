use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::trace::motive::Depth;
use crate::trace::visit::VisitSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "model.one-system-message",
        family: Family::Model,
        passes_when: "Warns when the plugin makes a request carry more system messages than it has with no plugin.",
        remedy: "Strict providers reject such a request. Append to the existing system text, or declare `allow.systemMessages`.",
    },
    needs: Needs::Used,
    run: |view| run(view).certain().at(&view.where_it_adds_system_text()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let most =
        |visit: &VisitSeen| visit.requests.iter().map(|request| request.system_messages().count()).max().unwrap_or(0);
    let (count, usual) = (most(view.visit()), most(view.control_visit()));
    let is_trouble = count > usual.max(1) && !view.members.iter().any(|it| it.declared.allow.system_messages);
    let issue = || {
        Issue::warn(format!("a request carried {count} system messages, where the host alone sends {usual}"))
            .keyed("system messages")
            .switched_off_by("systemMessages")
    };
    Judgement::unless(is_trouble.then(issue), format!("at most {count}"))
}
