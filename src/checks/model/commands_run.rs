use crate::checks::causes;
use crate::checks::{About, Check, Needs, Outcome, View};
use crate::protocol::observation::{Ending, Kind, VisitSeen};
use itertools::Itertools;

pub const CHECK: Check = Check {
    about: About {
        id: "model.commands-run",
        passes_when: "No command dies of a programming error. Rejecting its arguments is fine.",
        remedy: "Mend the error, or set `commands.NAME.arguments` or `commands.NAME.skip`.",
    },
    needs: Needs::Prompted,
    run,
};

fn run(view: &View) -> Outcome {
    let definition = |visit: &'_ VisitSeen, name: &str| {
        visit.registered.listed.get(&Kind::Command).and_then(|all| all.get(name)).cloned()
    };
    let own = view
        .visit()
        .commands
        .iter()
        .filter(|(name, _)| definition(view.visit(), name) != definition(view.control_visit(), name))
        .collect_vec();
    if own.is_empty() {
        return Outcome::not_applicable("no command of the plugin's was run");
    }
    let issues = own.iter().filter_map(|(name, attempt)| match &attempt.ending {
        Ending::Failed(error) if causes::is_programming_error(error) || misuses_the_host(error) => {
            Some(view.issue(&format!("the command {name} crashed"), error))
        }
        Ending::Failed(error) if !view.is_refusal(attempt) => {
            Some(view.issue(&format!("a hook threw during the command {name}"), error))
        }
        _ => None,
    });
    Outcome::unless(issues, own.iter().map(|(name, _)| name).join(", "))
}

/// V2's answer to a call of its API that lacks a field.
fn misuses_the_host(error: &str) -> bool {
    crate::pattern!(r#"^Missing key\s+at \[""#).is_match(error)
}
