//! Gives a build sandbox the Node.js that the source asks for, from npm.

use anyhow::{Context, Result, ensure};
use nodejs_semver::Version;

use super::Builder;
use super::build_sandbox::{BuildSandbox, TOOLS};
use super::node::{self, Need};

/// The Node.js that a build runs on.
pub struct BuildNode {
    pub version: Version,
    /// The sandbox's, if `version` was fetched in its place.
    replaced: Option<Version>,
    needs: Vec<Need>,
    /// Why none could be fetched.
    obstacle: Option<String>,
}

impl Builder<'_> {
    /// If no fitting release can be had, the sandbox's own is tried, as it often does the job.
    pub(super) fn supply_node(
        &self,
        build_sandbox: &mut BuildSandbox,
        needs: Vec<Need>,
        has_npm: bool,
    ) -> Result<BuildNode> {
        let own =
            Version::parse(build_sandbox.link.node_version.trim()).context("the sandbox's Node.js has no version")?;
        let mut node = BuildNode { version: own.clone(), replaced: None, needs, obstacle: None };
        if node.needs.iter().all(|need| need.is_met_by(&own)) {
            return Ok(node);
        }
        match self.fetch_node(build_sandbox, &node.needs, &own, has_npm) {
            Ok(version) => (node.replaced, node.version) = ((version != own).then_some(own), version),
            Err(error) => {
                crate::interrupt::check()?;
                build_sandbox.must(TOOLS, "rm -f bin/node")?;
                node.obstacle = Some(format!("{error:#}"));
            }
        }
        Ok(node)
    }

    fn fetch_node(
        &self,
        build_sandbox: &mut BuildSandbox,
        needs: &[Need],
        own: &Version,
        has_npm: bool,
    ) -> Result<Version> {
        let package = format!("node-linux-{}", self.sandboxes.arch());
        ensure!(self.for_libc(package.clone()) == package, "the builds of Node.js on npm need glibc");
        let chosen = node::choose(needs, own, &self.versions_of(&package)?);
        if chosen == *own {
            return Ok(chosen);
        }
        let npm = node::npm_for(&chosen, own).filter(|_| !has_npm);
        build_sandbox.link.unpack_file(TOOLS, &self.tool(&format!("{package}@{chosen}"))?.path)?;
        build_sandbox
            .must(TOOLS, "bin/node --version")
            .with_context(|| format!("Node.js {chosen} does not run here"))?;
        if let Some(npm) = npm {
            build_sandbox.link.unpack_file(TOOLS, &self.tool(npm)?.path)?;
        }
        Ok(chosen)
    }
}

impl BuildNode {
    /// For the report, unless the sandbox's own Node.js was what is asked for.
    pub fn note(&self) -> Option<String> {
        let own = self.replaced.as_ref().unwrap_or(&self.version);
        let Need { who, written } = self.needs.iter().find(|need| !need.is_met_by(own))?;
        if self.replaced.is_none() && self.obstacle.is_none() && self.unmet().is_none() {
            return None;
        }
        let link = if self.replaced.is_some() { "as" } else { "though" };
        let obstacle = self.obstacle.as_ref().map(|cause| format!(" ({})", crate::text::one_line(cause)));
        let (version, obstacle) = (&self.version, obstacle.unwrap_or_default());
        Some(format!("it was built with Node.js {version}, {link} {who} asks for {written}{obstacle}"))
    }

    /// Whether another try with this need as well could get another Node.js.
    pub fn could_meet(&self, need: &Need) -> bool {
        !self.needs.contains(need) && !need.is_met_by(&self.version)
    }

    fn unmet(&self) -> Option<&Need> {
        self.needs.iter().find(|need| need.wants_newer_than(&self.version))
    }

    /// What to tell the user of a failed build, if it had an older Node.js than is asked for.
    pub fn shortfall(&self, sandbox: &str) -> Option<String> {
        let Need { who, written } = self.unmet()?;
        let own_way = match sandbox {
            "docker" => "set LAB_BASE_IMAGE to an image with such a version, as in node:VERSION-bookworm-slim",
            _ => "put such a `node` first on the PATH",
        };
        let remedy = match &self.obstacle {
            Some(cause) => format!("{own_way}, since none could be fetched: {cause}"),
            None => format!("the registry has none that fits all that is asked, so mend the range, or {own_way}"),
        };
        Some(format!("{who} asks for Node.js {written}, and the build had {}; {remedy}", self.version))
    }
}
