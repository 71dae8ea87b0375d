use super::{AppliesTo, PackageCheck, Subject};
use crate::build::packaging::PackagingStep;
use crate::checks::{About, Family, Judgement};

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

fn run(subject: &Subject) -> Judgement {
    match (subject.broke_at(&[PackagingStep::HostInstall]), subject.packaging.installable()) {
        (Some(issue), _) => issue.into(),
        (None, Some(tarball)) => {
            Judgement::pass(format!("{} runtime dependencies", tarball.package.runtime_dependencies().count()))
        }
        (None, None) => Judgement::Blocked,
    }
}
