//! From a staged folder to the tarball that its author would publish.

mod preparation;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::build_sandbox::{BuildSandbox, OUTPUT};
use super::manager::{self, Manager};
use super::network::Network;
use super::node::{self, Need};
use super::node_supply::BuildNode;
use super::packaging::{Breakage, PackagingStep};
use super::{Builder, breakage, broken, unwritten};
use crate::cache::{Entry, Shelf};
use crate::manifest::PluginFile;
use crate::pattern;
use crate::stage::Staged;
use crate::stage::tarball::Tarball;
use crate::stage::workspace::Member;

const SOURCE: &str = "/lab/work/source";

pub struct Packed {
    pub tarball: Tarball,
    /// Workspace members that the published package depends on.
    pub siblings: Vec<Tarball>,
    pub record: Record,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub log: String,
    /// Withheld credentials that a pack of the real folder would include.
    pub published_placeholders: Vec<String>,
    pub publish_script_failure: Option<String>,
    /// Files that git ignores and the build left as they were. Unset outside a git checkout.
    pub unwritten: Option<BTreeSet<String>>,
    /// Which lockfile was taken, where there were several.
    pub lockfile_choice: Option<String>,
    /// Which Node.js built it, where the sandbox's own is not what is asked for.
    pub node_choice: Option<String>,
}

struct Job<'a> {
    builder: &'a Builder<'a>,
    staged: &'a Staged,
    declared: &'a PluginFile,
    manager: Manager,
    /// To try in turn if `manager` cannot install from its lockfile.
    other_managers: Vec<Manager>,
    refused_lockfiles: Vec<&'static str>,
    ignored: Option<&'a BTreeSet<String>>,
    node_needs: Vec<Need>,
    /// Of the latest build sandbox.
    node: Option<BuildNode>,
    /// Opened when the first tarball is not in the cache; then installed, with the siblings built.
    build_sandbox: Option<BuildSandbox<'a>>,
    /// The digest under which that may be kept.
    workshop: Option<String>,
}

impl Builder<'_> {
    pub(super) fn pack(&self, staged: &Staged, declared: &PluginFile) -> Result<Packed> {
        let commands: Vec<&str> =
            declared.build.install.iter().chain(&declared.build.command).map(String::as_str).collect();
        let members = staged.siblings.iter().chain((!declared.is_prebuilt()).then_some(&staged.plugin));
        let scripts = members.flat_map(|member| manager::build_scripts(&member.package)).chain(commands).collect_vec();
        let node_needs = node::needs_of(staged, !scripts.is_empty());
        let bun = self.for_libc(format!("@oven/bun-linux-{}", self.sandboxes.arch().replace("arm64", "aarch64")));
        let mut other_managers = Manager::candidates(staged, &scripts, &bun);
        let manager = other_managers.remove(0);
        let ignored = crate::stage::ignored::files(&staged.tree, &staged.plugin.folder);
        let withheld: Vec<_> = staged.tree.withheld.keys().collect();
        let settings = (&declared.build, &declared.install, &staged.plugin.folder, declared.source.kind);
        // A build beside what earlier ones have left in `node_modules` serves no run but those of `--watch`.
        let key_without = |unread: Option<&Path>| {
            let mut files = staged.tree.staged_digests();
            files
                .iter_mut()
                .filter(|(path, _)| unread == Some(&staged.tree.root.join(path)))
                .for_each(|(_, it)| it.clear());
            crate::digest::of_value(&(
                self.environment(),
                files,
                &withheld,
                settings,
                &ignored,
                &node_needs,
                self.workshops.is_some(),
            ))
        };
        let mut job = Job {
            builder: self,
            staged,
            declared,
            manager,
            other_managers,
            refused_lockfiles: Vec::new(),
            ignored: ignored.as_ref(),
            node_needs: node_needs.clone(),
            node: None,
            build_sandbox: None,
            workshop: None,
        };
        let mut packed = self.obtain_packed(&mut job, &key_without(self.edited.as_deref()));
        if packed
            .as_ref()
            .is_ok_and(|packed| self.edited.iter().any(|manifest| holds_outdated(packed, staged, manifest)))
        {
            job.build_sandbox = None;
            packed = self.obtain_packed(&mut job, &key_without(None));
        }
        // After a failed build too, since the next edit is likely to mend it.
        job.shelve();
        packed
    }

    fn obtain_packed(&self, job: &mut Job, key: &str) -> Result<Packed> {
        let read = |entry: &Entry| {
            Tarball::read(&entry.path)
                .map_err(|error| broken(PackagingStep::Pack, format!("the packed tarball is not usable: {error:#}")))
        };
        let entry = self.cache.obtain(Shelf::Packages, &key, self.fresh_since, |file| {
            let record = job.pack_plugin(file).map_err(|error| job.unless_node_is_too_old(error))?;
            Ok(Some(serde_json::to_string(&record)?))
        })?;
        let mut siblings = Vec::new();
        for member in published_siblings(job.staged) {
            let pack = |file: &mut File| job.pack_member(member, file).map(|()| None);
            siblings.push(read(&self.cache.obtain(
                Shelf::Packages,
                &(&key, &member.folder),
                self.fresh_since,
                pack,
            )?)?);
        }
        Ok(Packed {
            tarball: read(&entry)?,
            siblings,
            record: serde_json::from_str(entry.remark.as_deref().unwrap_or_default())?,
        })
    }

    /// What a cached build depends on, its sources aside.
    pub(super) fn environment(&self) -> impl Serialize + use<> {
        (env!("CARGO_PKG_VERSION"), self.sandboxes.toolchain(), Network::of_caller().registry_setting)
    }
}

/// Whether the tarball has another version of `file` than the disk has.
fn holds_outdated(packed: &Packed, staged: &Staged, file: &Path) -> bool {
    let relative = file.strip_prefix(staged.tree.root.join(&staged.plugin.folder)).ok();
    let packed = relative.and_then(|path| packed.tarball.files.get(path.to_str()?));
    packed.is_some_and(|packed| crate::digest::of_file(file).ok().as_ref() != Some(packed))
}

/// A private member is left out: it cannot be published, so no user could install it.
fn published_siblings(staged: &Staged) -> Vec<&Member> {
    let mut needed = vec![&staged.plugin];
    for member in staged.siblings.iter().rev().filter(|member| !member.package.is_private()) {
        if needed.iter().any(|it| it.package.runtime_dependencies().any(|(name, _)| *name == member.package.name)) {
            needed.push(member);
        }
    }
    needed.split_off(1)
}

fn folder_of(member: &Member) -> String {
    format!("{SOURCE}/{}", member.folder)
}

impl<'a> Job<'a> {
    fn pack_plugin(&mut self, file: &mut File) -> Result<Record> {
        self.build_sandbox()?;
        let publish_script_failure = self.build_plugin().or_else(|error| {
            if error.is::<Breakage>() && self.run_own_postinstall()? { self.build_plugin() } else { Err(error) }
        })?;
        self.pack_member(&self.staged.plugin, file)?;
        let log = self.build_sandbox()?.log.clone();
        let folder = folder_of(&self.staged.plugin);
        let unwritten = match self.ignored {
            Some(ignored) => Some(unwritten::among(self.build_sandbox()?, &folder, ignored)?),
            None => None,
        };
        Ok(Record {
            log,
            publish_script_failure,
            unwritten,
            lockfile_choice: self.lockfile_choice(),
            node_choice: self.node.as_ref().and_then(BuildNode::note),
            published_placeholders: self.published_placeholders()?,
        })
    }

    /// Takes the blame for a failure off the plugin when the Node.js that it asks for could not be had.
    fn unless_node_is_too_old(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(failure) = error.downcast_ref::<Breakage>().filter(|failure| failure.reason.is_none()) else {
            return error;
        };
        match self.node.as_ref().and_then(|node| node.shortfall(self.builder.sandboxes.name())) {
            Some(shortfall) => anyhow!("{shortfall}\nOn this one, {}", failure.cause),
            None => error,
        }
    }

    fn lockfile_choice(&self) -> Option<String> {
        let taken = self.manager.lockfile.filter(|_| self.declared.build.install.is_none() && self.needs_install())?;
        let others = manager::lockfiles(self.staged).map(|(_, file)| file).filter(|file| *file != taken).join(" or ");
        let mut choice = format!("it was installed from {taken}, not from {others}");
        if !self.refused_lockfiles.is_empty() {
            choice += &format!("; a frozen install from {} failed", self.refused_lockfiles.join(" and "));
        }
        (!others.is_empty()).then_some(choice)
    }

    /// No manager can turn off only the dependencies' scripts, and some builds need what the author's own makes.
    fn run_own_postinstall(&mut self) -> Result<bool> {
        let (staged, command) = (self.staged, self.manager.run("postinstall"));
        let own = [(SOURCE.to_owned(), &staged.root_package), (folder_of(&staged.plugin), &staged.plugin.package)];
        let mut has_run = false;
        for (folder, _) in own
            .iter()
            .skip(usize::from(staged.plugin.folder.is_empty()))
            .filter(|(_, it)| it.script("postinstall").is_some())
        {
            has_run |= !self.declared.install.scripts && self.build_sandbox()?.run(folder, &command, &[])?.succeeded();
        }
        Ok(has_run)
    }

    /// Gives the failure of a `prepublishOnly` that could be done without.
    fn build_plugin(&mut self) -> Result<Option<String>> {
        let (package, folder) = (&self.staged.plugin.package, folder_of(&self.staged.plugin));
        let (build, publish) = (self.manager.run("build"), self.manager.run("prepublishOnly"));
        let (declared, is_watched) = (&self.declared.build, self.builder.workshops.is_some());
        let build_sandbox = self.build_sandbox()?;
        let mut run = |command: &str| build_sandbox.step(PackagingStep::Build, &folder, command, &[]);
        if let Some(command) = &declared.command {
            return run(command).map(|()| None);
        }
        let runs_build =
            |script| package.script(script).is_some_and(|it| pattern!(r"^\w+( run)? build *($|&&)").is_match(it));
        match (package.script("build"), package.script("prepublishOnly")) {
            _ if declared.root_entry => Ok(None),
            (None, None) => Ok(None),
            (Some(_), None) if runs_build("prepack") => Ok(None),
            (Some(_), None) => run(&build).map(|()| None),
            (None, Some(_)) => run(&publish).map(|()| None),
            (Some(_), Some(script)) if is_watched && only_checks_and_builds(script) => run(&build).map(|()| None),
            (Some(_), Some(_)) => {
                if !runs_build("prepublishOnly") {
                    run(&build)?;
                }
                // It often runs tests or release checks that need more than a sandbox has.
                let Err(failure) = breakage(run(&publish))? else { return Ok(None) };
                run(&build).map(|()| Some(failure.cause))
            }
        }
    }

    fn pack_member(&mut self, member: &Member, file: &mut File) -> Result<()> {
        let skips_scripts = self.declared.is_prebuilt()
            && member.folder == self.staged.plugin.folder
            && member.package.has_pack_script();
        let command = if skips_scripts { self.manager.pack_without_scripts(OUTPUT) } else { self.manager.pack(OUTPUT) };
        let build_sandbox = self.build_sandbox()?;
        build_sandbox.must(SOURCE, &format!("rm -rf {OUTPUT} && mkdir {OUTPUT}"))?;
        build_sandbox.step(PackagingStep::Pack, &folder_of(member), &command, &[])?;
        build_sandbox.step(PackagingStep::Pack, OUTPUT, "mv ./*.tgz packed", &[])?;
        build_sandbox.fetch_file(OUTPUT, "packed", file)
    }

    /// Puts an empty file in the place of each withheld credential and asks npm which of them it would publish.
    fn published_placeholders(&mut self) -> Result<Vec<String>> {
        let plugin = &self.staged.plugin;
        let inside = self
            .staged
            .tree
            .withheld
            .keys()
            .filter_map(|path| Path::new(path).strip_prefix(&plugin.folder).ok()?.to_str());
        let withheld: Vec<&str> = inside.collect();
        if withheld.is_empty() {
            return Ok(Vec::new());
        }
        let (folder, build_sandbox) = (folder_of(plugin), self.build_sandbox()?);
        build_sandbox.write_files(&folder, withheld.iter().map(|path| (*path, &[][..])))?;
        let pack = manager::npm_pack_without_scripts(OUTPUT);
        build_sandbox.must(&folder, &format!("{pack} && mv {OUTPUT}/*.tgz {OUTPUT}/probe"))?;
        let mut probe = tempfile::NamedTempFile::new()?;
        build_sandbox.fetch_file(OUTPUT, "probe", &mut probe)?;
        let files = Tarball::read(probe.path())?.files;
        Ok(withheld.into_iter().filter(|path| files.contains_key(*path)).map(str::to_owned).collect())
    }
}

/// Whether a `prepublishOnly` does no more than check the package and build it.
fn only_checks_and_builds(script: &str) -> bool {
    let known = pattern!(r"^(npm|pnpm|yarn|bun) (run )?(build|clean|(test|lint|check|type-?check)(:[\w:-]+)?)$");
    script.split("&&").all(|part| known.is_match(part.trim()))
}
