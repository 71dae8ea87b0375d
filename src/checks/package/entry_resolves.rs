use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::checks::{About, Family, Issue, Judgement};
use crate::report::SkipKind;
use crate::stage::entry::{self, EntryPoint};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.entry-resolves",
        family: Family::Package,
        passes_when: "The tarball holds the file that `exports` or `main` names. An explicit `entry` that names another file warns.",
        remedy: "Make sure that the build writes the file, that `files` includes it, and that `main` or `exports` names it.",
    },
    applies_to: AppliesTo::AnyPlugin,
    run,
};

fn run(subject: &Subject) -> Judgement {
    let (Some(tarball), Some(entry)) = (&subject.packaging.tarball, subject.packaging.entry()) else {
        return Judgement::Blocked;
    };
    match entry {
        EntryPoint::Own(file) | EntryPoint::Local(file) | EntryPoint::Terminal(file) => Judgement::pass(file),
        EntryPoint::Missing(_) if !entry::names_a_server(tarball) && entry::other_parts(tarball).next().is_some() => {
            Judgement::Skip(SkipKind::Lab, "the package has no server part, and the lab starts no window".to_owned())
        }
        EntryPoint::Missing(wanted) => {
            Issue::fail(format!("the entry {} is not in the tarball", wanted[0])).in_package(entry_field()).into()
        }
        EntryPoint::Shimmed { file, own } => {
            let theirs = own.unwrap_or_else(|| "no entry at all".to_owned());
            Issue::warn(format!("{file} was loaded through a shim; users who install the package by name get {theirs}"))
                .with_remedy("Point `main` or `exports` at that file, and remove `entry`.")
                .in_package(entry_field())
                .into()
        }
    }
}

fn entry_field() -> Spot {
    Spot::Field(["/exports", "/main"].map(str::to_owned).into())
}
