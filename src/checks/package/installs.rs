use super::{AppliesTo, PackageCheck, Subject};
use crate::build::packaging::Step;
use crate::checks::{About, Family, Outcome};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "install.pack",
        family: Family::Install,
        passes_when: "The tarball's dependencies install as OpenCode installs them: by npm, with no scripts and no lockfile.",
        remedy: "Every runtime dependency must be published at a version that its range allows. Publish it, bundle it, or move it to `devDependencies`.",
    },
    applies_to: AppliesTo::AnyPlugin,
    run,
};

fn run(subject: &Subject) -> Outcome {
    match (subject.broke_at(&[Step::HostInstall]), subject.packaging.installable()) {
        (Some(issue), _) => issue.into(),
        (None, Some(tarball)) => {
            Outcome::pass(format!("{} runtime dependencies", tarball.package.runtime_dependencies().count()))
        }
        (None, None) => Outcome::Blocked,
    }
}
