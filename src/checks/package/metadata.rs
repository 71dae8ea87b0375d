use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::build::packaging::{Field, MetadataProblem};
use crate::checks::{About, Family, Issue, Judgement};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.metadata",
        family: Family::Package,
        passes_when: "The packed `package.json` has a valid name and version, and no dependency that only the author's repository can resolve.",
        remedy: "Give the dependency a published version, or pack with the package manager that rewrites its protocol: commit that manager's lockfile, or set `packageManager`.",
    },
    applies_to: AppliesTo::Packages,
    run,
};

fn run(subject: &Subject) -> Judgement {
    let Some(tarball) = &subject.packaging.tarball else { return Judgement::Blocked };
    let issue = |problem: MetadataProblem| {
        Issue::fail(problem.message).in_package(match problem.field {
            Field::Name => Spot::field("/name"),
            Field::Version => Spot::field("/version"),
            Field::Dependency(name) => Spot::dependency(&name),
        })
    };
    let issues = subject.packaging.metadata_problems().into_iter().map(issue);
    Judgement::unless(issues, format!("{}@{}", tarball.package.name, tarball.package.version))
}
