use crate::checks::{About, Check, Issue, Needs, Outcome, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.second-project",
        passes_when: "Warns when a second project on the same host cannot use the plugin.",
        remedy: "One host serves many projects: keep state inside setup, and do not hold a fixed port or lock for each. Or declare `allow.singleProject`.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    match view.second_project {
        None => Outcome::Absent,
        Some(_) if view.members.iter().any(|it| it.declared.allow.single_project) => {
            Outcome::not_applicable("`allow.singleProject` is declared")
        }
        Some(failures) => {
            let new = failures
                .iter()
                .filter(|(check, failure)| view.earlier.iter().all(|(id, it)| id != check && it.key != failure.key));
            Outcome::unless(
                new.map(|(_, it)| Issue::warn(format!("with a second project open, {}", it.message))),
                "both projects used it",
            )
        }
    }
}
