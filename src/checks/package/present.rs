use super::{AppliesTo, PackageCheck, Subject};
use crate::build::packaging::PackagingStep;
use crate::checks::{About, Family, Judgement};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.present",
        family: Family::Package,
        passes_when: "The plugin's package manager packs a readable tarball.",
        remedy: "Run the pack command yourself, and mend `package.json` or the `prepack` or `prepare` script that it names.",
    },
    applies_to: AppliesTo::Packages,
    run,
};

fn run(subject: &Subject) -> Judgement {
    match (subject.broke_at(&[PackagingStep::Pack]), &subject.packaging.tarball) {
        (Some(issue), _) => issue.into(),
        (None, Some(tarball)) => Judgement::pass(format!("{} files, SHA-256 {}", tarball.files.len(), tarball.sha256)),
        (None, None) => Judgement::Blocked,
    }
}
