//! Gives a tarball the dependencies that OpenCode's own installer would: npm's resolution, with no scripts,
//! no development dependencies and none of the author's lockfiles.

use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Serialize;

use super::Builder;
use super::build_sandbox::{BuildSandbox, OUTPUT};
use super::manager::ANY_SOURCE;
use super::packaging::{Breakage, PackagingStep};
use crate::cache::{Entry, Shelf};
use crate::package_json::Ranges;
use crate::stage::tarball::Tarball;
use crate::text::shell_word;

const TARBALLS: &str = "/lab/work/tarballs";
/// Ranges float, and users get what is newest when they install.
const RESOLUTION_LIFE: Duration = Duration::from_secs(24 * 3600);

/// The folder that the host installs a plugin in.
#[derive(Serialize)]
struct Installation {
    dependencies: Ranges,
    overrides: Ranges,
}

impl Builder<'_> {
    pub(super) fn install(&self, tarball: &Tarball, siblings: &[Tarball]) -> Result<Option<Entry>> {
        let package = &tarball.package;
        if package.runtime_dependencies().next().is_none() {
            return Ok(None);
        }
        for sibling in siblings {
            let (name, version) = (&sibling.package.name, &sibling.package.version);
            self.note(format!(
                "{} was tested with {name}@{version} from its workspace, which must be published too.",
                package.name
            ));
        }
        let reads_own_files = package.bundles_dependencies()
            || package.runtime_dependencies().any(|(_, range)| range.starts_with("file:"));
        let own = (
            tarball.files.get("package.json"),
            tarball.files.get("npm-shrinkwrap.json"),
            reads_own_files.then_some(&tarball.sha256),
        );
        let key =
            (self.environment(), own, siblings.iter().map(|it| &it.sha256).collect::<Vec<_>>(), &self.sdk_version);
        let obtain = |since| {
            self.cache
                .obtain(Shelf::Dependencies, &key, since, |file| self.resolve(tarball, siblings, file).map(|()| None))
        };
        let (known, lately) = (obtain(self.fresh_since)?, SystemTime::now() - RESOLUTION_LIFE);
        if known.made >= lately {
            return Ok(Some(known));
        }
        obtain(lately).map(Some).or_else(|error| {
            if error.is::<Breakage>() {
                return Err(error);
            }
            self.note(format!(
                "The registry did not answer, so {} has the dependencies of an earlier day.",
                package.name
            ));
            Ok(Some(known))
        })
    }

    fn resolve(&self, tarball: &Tarball, siblings: &[Tarball], file: &mut File) -> Result<()> {
        let mut build_sandbox = BuildSandbox::open(self, false)?;
        let all = || siblings.iter().chain([tarball]);
        build_sandbox.link.unpack(TARBALLS, |stream| {
            let mut archive = tar::Builder::new(stream);
            all().try_for_each(|it| archive.append_path_with_name(&it.path, it.file_name()))?;
            archive.finish()
        })?;
        let local = |it: &Tarball| (it.package.name.clone(), format!("file:{TARBALLS}/{}", it.file_name()));
        // As direct dependencies, siblings serve only the ranges that their versions really satisfy.
        let installation = Installation {
            dependencies: all().map(local).collect(),
            overrides: self
                .sdk_version
                .iter()
                .map(|version| ("@opencode/plugin".to_owned(), version.clone()))
                .collect(),
        };
        build_sandbox.write_files(OUTPUT, [("package.json", serde_json::to_vec(&installation)?.as_slice())])?;
        build_sandbox.step(
            PackagingStep::HostInstall,
            OUTPUT,
            "npm install --ignore-scripts --no-package-lock",
            &ANY_SOURCE,
        )?;
        // Without the package's own files, one archive serves every build that has the same dependencies.
        let own = shell_word(&format!("node_modules/{}", tarball.package.name));
        build_sandbox
            .must(OUTPUT, &format!("find {own} -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {{}} +"))?;
        build_sandbox.fetch_archive(OUTPUT, &["node_modules"], file)
    }
}
