use super::{AppliesTo, PackageCheck, Spot, Subject};
use crate::checks::{About, Family, Issue, Judgement};
use crate::stage::named::{self, Named};

pub const CHECK: PackageCheck = PackageCheck {
    about: About {
        id: "package.named-files",
        family: Family::Package,
        passes_when: "The tarball holds every file that `exports`, `main` or `bin` names. One that OpenCode would never be given, such as `types` or `require`, only warns, as does a pattern that matches nothing.",
        remedy: "Make sure that the build writes the file and that `files` includes it, or take it out of `package.json`.",
    },
    applies_to: AppliesTo::Packages,
    run,
};

fn run(subject: &Subject) -> Judgement {
    let Some(tarball) = &subject.packaging.tarball else { return Judgement::Blocked };
    let all = named::files(tarball);
    if all.is_empty() {
        return Judgement::not_applicable("package.json names no file");
    }
    let is_packed = |file: &&Named| file.is_packed;
    let evidence = format!("{} named files are in the tarball", all.iter().filter(is_packed).count());
    let (lost_entry, missing): (Vec<&Named>, Vec<&Named>) =
        all.iter().filter(|file| !file.is_packed).partition(|file| file.is_lost_entry);
    if missing.is_empty() && !lost_entry.is_empty() {
        return Judgement::not_applicable("only the entry is missing, which package.entry-resolves judges");
    }
    let issue = |file: &Named| {
        let message = format!("`{}` names {}, which is not in the tarball", file.field.written, file.path);
        let issue = if file.is_needed { Issue::fail(message) } else { Issue::warn(message) };
        issue.keyed(file.path.trim_start_matches("./")).in_package(Spot::field(&file.field.pointer))
    };
    // Failures first, as a file that is named twice gives one issue.
    let (needed, others): (Vec<&Named>, Vec<&Named>) = missing.into_iter().partition(|file| file.is_needed);
    Judgement::unless(needed.into_iter().chain(others).map(issue), evidence)
}
