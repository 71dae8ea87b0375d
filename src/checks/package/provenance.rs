use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::checks::{About, Family, Issue, Judgement};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.provenance",
        family: Family::Package,
        passes_when: "The source and the tarball have one version, and the files in the sandbox are the tarball's.",
        remedy: "Set the version before the lab runs, not in a build or pack script.",
    },
    applies_to: AppliesTo::AnyPlugin,
    run,
};

fn run(subject: &Subject) -> Judgement {
    let Some(tarball) = &subject.packaging.tarball else { return Judgement::Blocked };
    let (source, packed) = (&subject.packaging.source_package.version, &tarball.package.version);
    let version = (source != packed).then(|| format!("the source has version {source}, and its tarball {packed}"));
    let version = version.map(|message| Issue::fail(message).in_package(Spot::field("/version")));
    let files = subject.differences.iter().map(|path| format!("the installed {path} is not the tarball's"));
    Judgement::unless(version.into_iter().chain(files.map(Issue::fail)), format!("version {packed}"))
}
