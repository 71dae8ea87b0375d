use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::checks::{About, Family, Issue, Judgement};
use crate::stage::secrets::{Secret, is_sample_path};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.no-secrets",
        family: Family::Package,
        passes_when: "Publishing would disclose no credential. One that looks like test data only warns.",
        remedy: "Leave the file out with `files` in `package.json` or with `.npmignore`. If it was ever published, revoke the credential.",
    },
    applies_to: AppliesTo::Packages,
    run,
};

fn run(subject: &Subject) -> Judgement {
    if subject.packaging.tarball.is_none() {
        return Judgement::Blocked;
    }
    let issue = |(path, &Secret { what, line }): (&String, &Secret)| {
        let message = format!("the published package would include {path}, which is or holds {what} (line {line})");
        let issue = if is_sample_path(path) { Issue::warn(message) } else { Issue::fail(message) };
        issue.in_package(Spot::Secret { file: path.clone(), line })
    };
    Judgement::unless(subject.packaging.leaks.iter().map(issue), "no credential would be published")
}
