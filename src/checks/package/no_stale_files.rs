use itertools::Itertools;

use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::checks::{About, Family, Issue, Judgement};

const MOST_NAMED: usize = 5;

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.no-stale-files",
        family: Family::Package,
        passes_when: "Each packed file that git ignores was written by this run's build. Another only warns, but `gate --require-clean` refuses it.",
        remedy: "A fresh clone would pack something else. Delete the file if it is left from an old build, and otherwise make the build write it, commit it, or leave it out with `files`.",
    },
    applies_to: AppliesTo::Packages,
    run,
};

fn run(subject: &Subject) -> Judgement {
    if subject.packaging.tarball.is_none() {
        return Judgement::Blocked;
    }
    let Some(stale) = &subject.packaging.stale_files else {
        return Judgement::not_applicable("the source is not a folder in a git checkout");
    };
    if stale.is_empty() {
        return Judgement::pass("the tarball holds no ignored file that the build did not write");
    }
    if stale.iter().any(|path| path == "package.json") {
        return Judgement::not_applicable("git ignores the whole package");
    }
    let mut names = stale.iter().take(MOST_NAMED).join(", ");
    if stale.len() > MOST_NAMED {
        names += &format!(" and {} more", stale.len() - MOST_NAMED);
    }
    Issue::warn(format!("the tarball holds {names}, which git ignores and this run's build did not write"))
        .in_package(Spot::field("/files"))
        .into()
}
