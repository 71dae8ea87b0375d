use itertools::Itertools;

use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::protocol::registered::Kind;
use crate::trace::motive::Depth;
use crate::trace::visit::VisitSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "model.commands-run",
        family: Family::Model,
        passes_when: "No command dies of a programming error. Rejecting its arguments is fine.",
        remedy: "Mend the error, or set `commands.NAME.arguments` or `commands.NAME.skip`.",
    },
    needs: Needs::Used,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let definition = |visit: &'_ VisitSeen, name: &str| {
        visit.registered.listed.get(&Kind::Command).and_then(|all| all.get(name)).cloned()
    };
    let is_own = |name: &str| definition(view.visit(), name) != definition(view.control_visit(), name);
    let own = view.visit().commands.iter().filter(|(name, _)| is_own(name)).collect_vec();
    if own.is_empty() {
        return Judgement::not_applicable("no command of the plugin's was run");
    }
    let issues = own.iter().filter_map(|(name, attempt)| {
        let fault = view.fault(attempt.ending.error()?, Some(name));
        if fault.cause.is_defect() {
            return Some(
                view.issue_of(&format!("the command {name} crashed"), &fault).at(&view.where_is_named("command", name)),
            );
        }
        // A command may name a model that the lab lacks, and may reject its arguments in any words.
        let is_in_a_hook = attempt.hook.is_some() && !view.is_refusal(attempt);
        is_in_a_hook.then(|| view.issue_of(&format!("a hook threw during the command {name}"), &fault))
    });
    Judgement::unless(issues, own.iter().map(|(name, _)| name).unique().join(", "))
}
