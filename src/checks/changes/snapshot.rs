use itertools::Itertools;

use crate::behaviour::compare::Difference;
use crate::checks::{About, Family, Issue, Judgement, Severity};

pub static ABOUT: About = About {
    id: "changes.snapshot",
    family: Family::Changes,
    passes_when: "The plugin does what its snapshot says. It only warns where the snapshot is of another version of OpenCode.",
    remedy: "Mend the plugin. If the change is meant, run `lab-ci run --update` and commit the snapshot.",
};

/// Each difference comes with the words for its action. `lost` are forms of the plugin that the snapshot has.
pub fn judge(differences: &[(String, &Difference)], lost: &[String], is_of_this_host: bool) -> Judgement {
    let severity = if is_of_this_host { Severity::Fail } else { Severity::Warn };
    let issue = |(occasion, difference): &(String, &Difference)| {
        let lines = difference.shown().iter().map(|line| format!("\n  {line}")).join("");
        Issue { severity, ..Issue::fail(format!("{occasion}: {}{lines}", difference.summary())) }
    };
    let distinct = differences.iter().unique_by(|(_, difference)| difference.essence());
    let lost = lost.iter().map(|form| Issue::fail(format!("it no longer has {form}")));
    Judgement::unless(lost.chain(distinct.map(issue)), "it does what the snapshot says")
}
