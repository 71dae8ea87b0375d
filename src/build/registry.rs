//! Downloads from the npm registry. npm does it, in a build sandbox, and checks each tarball against the
//! registry's integrity value.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use itertools::Itertools;
use nodejs_semver::{Range, Version};
use serde::Deserialize;

use super::Builder;
use super::build_sandbox::{BuildSandbox, OUTPUT, TOOLS, explain};
use super::network::Network;
use super::refusals::{self, LOGIN_REMEDY};
use crate::bad_input;
use crate::cache::{Entry, Shelf};
use crate::host::{Generation, HostVersion};
use crate::package_json::PackageJson;
use crate::protocol::shapes::OneOrMany;
use crate::text::shell_word;

const RIPGREP_VERSION: &str = "1.18.0";
const FOREVER: SystemTime = SystemTime::UNIX_EPOCH;
const LISTING_LIFE: Duration = Duration::from_secs(24 * 3600);

#[derive(Deserialize)]
struct Releases {
    versions: OneOrMany<String>,
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
}

impl Releases {
    fn parse(json: &[u8]) -> Result<Releases> {
        // From version 12 npm prints a list, even of one.
        match serde_json::from_slice(json).context("cannot read npm's list")? {
            OneOrMany::One(releases) => Ok(releases),
            OneOrMany::Many(mut all) => all.pop().context("the registry lists none"),
        }
    }
}

fn is_exact(reference: &str) -> bool {
    reference.rsplit_once('@').is_some_and(|(_, version)| HostVersion::exact(version).is_some())
}

impl Builder<'_> {
    /// What a trial's sandbox needs in `paths::BIN`.
    pub fn programs(&self, host: &HostVersion) -> Result<Vec<(&'static str, Entry)>> {
        let arch = self.sandboxes.arch();
        let package = self.for_libc(host.binary_package(arch));
        let binary = self.binary(Shelf::Hosts, &format!("{package}@{host}"), "opencode");
        let mut programs = vec![("opencode", binary.with_context(|| format!("cannot download OpenCode {host}"))?)];
        if !self.sandboxes.has_ripgrep() {
            let binary = self.binary(Shelf::Tools, &format!("@vscode/ripgrep-linux-{arch}@{RIPGREP_VERSION}"), "rg");
            programs.push(("rg", binary.context("cannot download ripgrep; installing `rg` also works")?));
        }
        Ok(programs)
    }

    fn binary(&self, shelf: Shelf, package: &str, name: &str) -> Result<Entry> {
        self.cache.obtain(shelf, &package, FOREVER, |file| {
            let mut build_sandbox = BuildSandbox::open(self, false)?;
            build_sandbox.must(
                OUTPUT,
                &format!("npm install --no-save --ignore-scripts --prefix . -- {}", shell_word(package)),
            )?;
            let folder = package.rsplit_once('@').map_or(package, |(folder, _)| folder);
            build_sandbox.fetch_file(&format!("{OUTPUT}/node_modules/{folder}/bin"), name, file).map(|()| None)
        })
    }

    /// An archive of a package manager or of Node.js, to unpack in `TOOLS`. Its remark is the range of Node.js that it runs on.
    pub(super) fn tool(&self, package: &str) -> Result<Entry> {
        // For a range, npm prefers a release that runs on the sandbox's Node.js.
        let (toolchain, since) =
            if is_exact(package) { (None, FOREVER) } else { (Some(self.sandboxes.toolchain()), self.fresh_since) };
        let made = self.cache.obtain(Shelf::Tools, &(package, self.sandboxes.arch(), toolchain), since, |file| {
            let mut build_sandbox = BuildSandbox::open(self, false)?;
            // Without --force, npm refuses to install an npm that asks for a newer Node.js, though most of it runs.
            build_sandbox.must(TOOLS, &format!("npm install --global --force --prefix . -- {}", shell_word(package)))?;
            // Bun's platform packages declare no command.
            let bun = "lib/node_modules/@oven/*/bin/bun";
            build_sandbox.must(TOOLS, &format!("mkdir -p bin; for it in {bun}; do if [ -f $it ]; then ln -s ../$it bin/bun; ln -s bun bin/bunx; fi; done"))?;
            let name = package.rsplit_once('@').map_or(package, |(name, _)| name);
            let mut manifest = Vec::new();
            build_sandbox.must(OUTPUT, &format!("cp {TOOLS}/lib/node_modules/{name}/package.json ."))?;
            build_sandbox.fetch_file(OUTPUT, "package.json", &mut manifest)?;
            build_sandbox.fetch_archive(TOOLS, &[], file)?;
            Ok(PackageJson::parse(&manifest)?.engine("node").map(str::to_owned))
        });
        made.with_context(|| format!("cannot download {package}"))
    }

    /// The tarball of NAME@VERSION. A range or a tag is looked up again on every run.
    pub(super) fn published(&self, reference: &str) -> Result<Entry> {
        let key = (reference, Network::of_caller().registry_setting);
        self.cache.obtain(
            Shelf::Packages,
            &key,
            if is_exact(reference) { FOREVER } else { SystemTime::now() },
            |file| {
                let mut build_sandbox = BuildSandbox::open(self, false)?;
                let command = format!(
                    "npm pack --ignore-scripts --loglevel error -- {} && mv ./*.tgz published",
                    shell_word(reference)
                );
                let result = build_sandbox.run(OUTPUT, &command, &[])?;
                if crate::pattern!(r"\b(E404|ETARGET)\b").is_match(&result.output) {
                    bad_input!("the registry has no {reference}");
                }
                anyhow::ensure!(!refusals::wants_login(&result.output), "cannot download {reference}: {LOGIN_REMEDY}");
                anyhow::ensure!(result.succeeded(), "cannot download {reference}: {}", explain(&result));
                build_sandbox.fetch_file(OUTPUT, "published", file).map(|()| None)
            },
        )
    }

    fn list_releases(&self, package: &str, into: &mut impl std::io::Write) -> Result<()> {
        let mut build_sandbox = BuildSandbox::open(self, false)?;
        build_sandbox.must(OUTPUT, &format!("npm view {package} versions dist-tags --json >releases"))?;
        build_sandbox.fetch_file(OUTPUT, "releases", into)
    }

    fn releases(&self, generation: Generation) -> Result<Releases> {
        let mut json = Vec::new();
        let listed = self.list_releases(generation.package(), &mut json).and_then(|()| Releases::parse(&json));
        listed.context("cannot list OpenCode's versions")
    }

    /// Looked up once a day. An older list serves if the registry does not answer.
    pub(super) fn versions_of(&self, package: &str) -> Result<Vec<Version>> {
        let key = ("versions", package, Network::of_caller().registry_setting);
        let obtain = |since| {
            self.cache.obtain(Shelf::Tools, &key, since, |file| self.list_releases(package, file).map(|()| None))
        };
        let (known, lately) = (obtain(self.fresh_since), SystemTime::now() - LISTING_LIFE);
        let known = known.with_context(|| format!("cannot list the versions of {package}"))?;
        let releases = Releases::parse(&std::fs::read(obtain(lately).unwrap_or(known).path)?)?;
        Ok(releases.versions.iter().filter_map(|version| Version::parse(version).ok()).collect())
    }

    /// Every published release that the lab can drive, oldest first.
    pub fn host_versions(&self) -> Result<Vec<HostVersion>> {
        let mut all = Vec::new();
        for generation in [Generation::V1, Generation::V2] {
            let hosts =
                self.releases(generation)?.versions.iter().filter_map(|it| HostVersion::exact(it)).collect_vec();
            all.extend(
                hosts
                    .into_iter()
                    .filter(|it| it.generation() == generation && it.is_supported() && !it.number().is_prerelease()),
            );
        }
        all.sort_by_key(HostVersion::number);
        Ok(all)
    }

    /// Needs the registry only for a range or `latest`.
    pub fn resolve_host(&self, requested: &str) -> Result<HostVersion> {
        if let Some(exact) = HostVersion::exact(requested) {
            return Ok(exact);
        }
        if requested == "latest" {
            let latest = self.releases(Generation::V2)?.tags.remove("latest");
            let latest =
                latest.as_deref().and_then(HostVersion::exact).context("the registry names no latest OpenCode")?;
            if !latest.is_supported() {
                bad_input!(
                    "the latest OpenCode is {latest}, which this version of the lab cannot drive; name a 2.x, or upgrade the lab"
                );
            }
            return Ok(latest);
        }
        let range = Range::parse(requested)?;
        let fits = |version: Version| range.satisfies(&version);
        match self.host_versions()?.into_iter().rfind(|host| fits(host.number())) {
            Some(host) => Ok(host),
            None => bad_input!("no published OpenCode from 1.18 on fits `{requested}`"),
        }
    }
}
