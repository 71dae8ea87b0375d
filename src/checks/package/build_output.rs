use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::build::packaging::PackagingStep;
use crate::checks::{About, Family, Issue, Judgement};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.build-output",
        family: Family::Package,
        passes_when: "The plugin's own install and build succeed.",
        remedy: "Run the same command in a fresh clone. If it needs a dependency's install script, set `install.scripts: true`; if it is the wrong command, set `build.install` or `build.command`.",
    },
    applies_to: AppliesTo::Packages,
    run,
};

fn run(subject: &Subject) -> Judgement {
    if let Some(issue) = subject.broke_at(&[PackagingStep::Install, PackagingStep::Build]) {
        return issue.into();
    }
    match &subject.packaging.publish_script_failure {
        Some(cause) => Issue::warn(format!("only the output of `build` was tested, because {cause}"))
            .with_remedy("If `prepublishOnly` cannot run in a sandbox, set `build.command` to its part that makes the package's files.")
            .in_package(Spot::script(["prepublishOnly"]))
            .into(),
        None if subject.is_packed_already() => Judgement::not_applicable("the source is a tarball already"),
        None if subject.packaging.declared.is_prebuilt() => Judgement::pass("taken as it is, with no build"),
        None => Judgement::pass("installed and built from a clean copy"),
    }
}
