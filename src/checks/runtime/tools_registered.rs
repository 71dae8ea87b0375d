use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.tools-registered",
        family: Family::Runtime,
        passes_when: "The plugin registers every tool in `expectTools`, and at least one if it declares `capabilities.tools`.",
        remedy: "Register the tool during setup, or correct `expectTools`. A namespaced tool's id is `namespace_name`.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).at(&view.where_is("setup")),
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let ids = view.visit().registered.tools.iter().map(|tool| tool.id.as_str()).collect_vec();
    let mut issues = Vec::new();
    for member in view.active_members() {
        let missing = member.declared.expect_tools.iter().filter(|id| !ids.contains(&id.as_str())).join(", ");
        if !missing.is_empty() {
            issues.push(
                Issue::fail(format!("it did not register {missing}; it has [{}]", ids.join(", ")))
                    .of(member)
                    .keyed(missing),
            );
        } else if ids.is_empty() && member.declared.capabilities.tools == Some(true) {
            issues.push(Issue::fail("it declares `capabilities.tools` and registered no tool").of(member));
        }
    }
    if ids.is_empty() && issues.is_empty() {
        return Judgement::not_applicable("no tool is declared or registered");
    }
    Judgement::unless(issues, ids.join(", "))
}
