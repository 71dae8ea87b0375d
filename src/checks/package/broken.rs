//! The finding for a step that failed, with the place and the remedy that fit its cause.

use super::Spot;
use crate::build::packaging::{Breakage, PackagingStep};
use crate::build::refusals::Reason;
use crate::checks::Issue;
use crate::pattern;

const MISSING_PACKAGE: &str = "Check that dependency's name and version, and that the registry or mirror in use serves it. A private package looks missing, because a build gets no login: pack the plugin yourself and test the tarball.";
const MISSING_FOR_USERS: &str = "Users could not install the plugin. Check that dependency's name and version, and that the registry or mirror in use serves it. Otherwise publish it, bundle it, or move it to `devDependencies`.";
const UNREACHABLE_REPOSITORY: &str = "A build has no login for git, and needs a route to that server. Depend on a published version, or pack the plugin yourself and test the tarball.";
const STALE_LOCKFILE: &str = "The lockfile does not agree with `package.json`. Run your package manager's install, and commit the lockfile that it writes.";
const PEER_CONFLICT: &str = "Two dependencies ask for versions of a peer that exclude each other. Change a range so that one version fits both.";
const OTHER_INSTALL: &str = "Run the same install in a fresh clone. If it is the wrong package manager, set `packageManager`, or give the command as `build.install`.";

pub fn issue(breakage: &Breakage) -> Issue {
    let issue = Issue::fail(&breakage.cause).in_package(spot(breakage));
    let remedy = match (&breakage.reason, breakage.step) {
        (Some(Reason::MissingPackage(_)), PackagingStep::HostInstall) => MISSING_FOR_USERS,
        (Some(Reason::MissingPackage(_)), _) => MISSING_PACKAGE,
        (Some(Reason::UnreachableRepository), _) => UNREACHABLE_REPOSITORY,
        (Some(Reason::StaleLockfile), _) => STALE_LOCKFILE,
        (Some(Reason::PeerConflict), _) => PEER_CONFLICT,
        (None, PackagingStep::Install) => OTHER_INSTALL,
        (None, _) => return issue,
    };
    issue.with_remedy(remedy)
}

fn spot(breakage: &Breakage) -> Spot {
    let compiled = pattern!(r"(?m)^([^\s(:][^(:\n]*\.\w+)[(:](\d{1,9})[,:]").captures(&breakage.cause);
    let compiled =
        compiled.and_then(|found| Some(Spot::Line { file: found[1].to_owned(), line: found[2].parse().ok()? }));
    match (&breakage.reason, breakage.step) {
        (Some(Reason::MissingPackage(reference)), _) => {
            let name = reference.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty());
            Spot::dependency(name.unwrap_or(reference))
        }
        (_, PackagingStep::Install | PackagingStep::HostInstall) => Spot::dependencies(),
        (_, PackagingStep::Build) => compiled.unwrap_or_else(|| Spot::script(["build", "prepublishOnly"])),
        (_, PackagingStep::Pack) => compiled.unwrap_or_else(|| Spot::script(["prepack", "prepare", "postpack"])),
    }
}
