//! From a staged folder to the tarball that its author would publish.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::build_sandbox::{BuildSandbox, OUTPUT, TOOLS};
use super::manager::{self, Kind, Manager};
use super::network::Network;
use super::node::{self, Need};
use super::node_supply::BuildNode;
use super::packaging::{Breakage, PackagingStep};
use super::workshops::Workshop;
use super::{Builder, breakage, broken, dependencies, unwritten};
use crate::cache::{Entry, Shelf};
use crate::manifest::{PluginFile, SourceKind};
use crate::pattern;
use crate::stage::Staged;
use crate::stage::tarball::Tarball;
use crate::stage::workspace::Member;
use crate::text::shell_word;

const SOURCE: &str = "/lab/work/source";
/// All that an install adds to the source, when no script of anyone's runs.
const INSTALLED: [&str; 4] = ["node_modules", ".yarn", ".pnp.cjs", ".pnp.loader.mjs"];
/// `prepare` scripts install git hooks and builds ask for the commit, so both need a repository.
const MAKE_REPOSITORY: &str = "git init -q && GIT_AUTHOR_DATE='@1000000000 +0000' GIT_COMMITTER_DATE='@1000000000 +0000' \
    git -c user.name=lab -c user.email=lab@lab.invalid commit -q --allow-empty -m source";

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

    fn build_sandbox(&mut self) -> Result<&mut BuildSandbox<'a>> {
        if self.build_sandbox.is_none() {
            self.workshop = self.install_digest();
            self.build_sandbox = Some(match self.resume() {
                Some(mut kept) => self.send_source(&mut kept).and_then(|()| self.build_siblings(kept))?,
                None => self.prepare_with_any_manager()?,
            });
        }
        Ok(self.build_sandbox.as_mut().expect("just set"))
    }

    /// A frozen install is each manager's own judgement of whether its lockfile agrees with `package.json`.
    fn prepare_with_any_manager(&mut self) -> Result<BuildSandbox<'a>> {
        let mut first_failure = None;
        loop {
            let prepared = match breakage(self.prepare(false))? {
                Err(failure) if failure.log.contains("gyp ERR!") => breakage(self.prepare(true))?,
                other => other,
            };
            let demand = prepared.as_ref().err().and_then(|failure| Need::of_dependency(&failure.log));
            if let Some(need) = demand.filter(|need| self.node.as_ref().is_some_and(|node| node.could_meet(need))) {
                self.node_needs.push(need);
                continue;
            }
            let failure = match prepared {
                Ok(build_sandbox) => return Ok(build_sandbox),
                Err(failure) if failure.step == PackagingStep::Install => first_failure.take().unwrap_or(failure),
                Err(failure) => return Err(failure.into()),
            };
            if self.other_managers.is_empty() || self.declared.build.install.is_some() {
                return Err(failure.into());
            }
            first_failure = Some(failure);
            self.refused_lockfiles.extend(self.manager.lockfile);
            self.manager = self.other_managers.remove(0);
        }
    }

    fn prepare(&mut self, compiler: bool) -> Result<BuildSandbox<'a>> {
        let mut build_sandbox = BuildSandbox::open(self.builder, compiler)?;
        let mut needs = self.node_needs.clone();
        for tool in &self.manager.tools {
            let archive = self.builder.tool(tool)?;
            build_sandbox.link.unpack_file(TOOLS, &archive.path)?;
            needs.extend(archive.remark.iter().map(|range| Need::new(tool, range)));
        }
        let has_npm = self.manager.tools.iter().any(|tool| tool.starts_with("npm@"));
        self.node = Some(self.builder.supply_node(&mut build_sandbox, needs, has_npm)?);
        self.configure(&mut build_sandbox)?;
        self.send_source(&mut build_sandbox)?;
        self.install(&mut build_sandbox)?;
        self.build_siblings(build_sandbox)
    }

    fn send_source(&self, build_sandbox: &mut BuildSandbox) -> Result<()> {
        build_sandbox.link.unpack(SOURCE, |stream| self.staged.tree.write_tar(stream))?;
        build_sandbox.must(SOURCE, MAKE_REPOSITORY)?;
        self.ignored.map_or(Ok(()), |ignored| unwritten::mark(build_sandbox, &folder_of(&self.staged.plugin), ignored))
    }

    fn build_siblings(&self, mut build_sandbox: BuildSandbox<'a>) -> Result<BuildSandbox<'a>> {
        for sibling in
            self.staged.siblings.iter().filter(|it| self.needs_install() && it.package.script("build").is_some())
        {
            build_sandbox.step(PackagingStep::Build, &folder_of(sibling), &self.manager.run("build"), &[])?;
        }
        Ok(build_sandbox)
    }

    fn configure(&self, build_sandbox: &mut BuildSandbox) -> Result<()> {
        if matches!(self.manager.kind, Kind::Yarn | Kind::YarnClassic) {
            // Yarn has a default registry of its own, which a mirror for npm does not replace.
            let registry = build_sandbox.must(TOOLS, "npm config get registry 2>/dev/null")?.trim().to_owned();
            let classic = format!("registry {}\ndisable-self-update-check true\n", serde_json::to_string(&registry)?);
            let modern = format!("npmRegistryServer: {}\n", serde_json::to_string(&registry)?);
            build_sandbox.write_files(
                crate::protocol::paths::HOME,
                [(".yarnrc", classic.as_bytes()), (".yarnrc.yml", modern.as_bytes())],
            )?;
        }
        // So that the cached install holds the packages themselves.
        build_sandbox.env.insert("YARN_ENABLE_GLOBAL_CACHE".to_owned(), "false".to_owned());
        build_sandbox.write_files(manager::SCRIPTS_OFF_FOLDER, [manager::SCRIPTS_OFF_FILE])
    }

    fn install(&self, build_sandbox: &mut BuildSandbox) -> Result<()> {
        let (staged, scripts) = (self.staged, self.declared.install.scripts);
        let mut env = if scripts { vec![manager::SCRIPTS_ON] } else { manager::SCRIPTS_OFF.to_vec() };
        env.extend(manager::ANY_SOURCE);
        // Later Yarns refuse a setting that they do not know.
        if !scripts && self.manager.kind != Kind::Yarn {
            env.push(("YARN_IGNORE_SCRIPTS", "true"));
        }
        if let Some(command) = &self.declared.build.install {
            return build_sandbox.step(PackagingStep::Install, &folder_of(&staged.plugin), command, &env);
        }
        if !self.needs_install() {
            return Ok(());
        }
        let trimmed = dependencies::trimmed(&staged.tree);
        let lockfile = self.manager.lockfile.filter(|_| trimmed.is_empty());
        let command = Manager { lockfile, ..self.manager.clone() }.install(scripts);
        let run = |build_sandbox: &mut BuildSandbox| {
            build_sandbox.write_files(SOURCE, trimmed.iter().map(|it| (it.path, it.text.as_bytes())))?;
            build_sandbox.step(PackagingStep::Install, SOURCE, &command, &env)?;
            // What is packed must be the author's own.
            if trimmed.is_empty() { Ok(()) } else { self.send_source(build_sandbox) }
        };
        let Some(digest) = self.install_digest() else { return run(build_sandbox) };
        let mut installed_now = false;
        let key = (digest, self.node.as_ref().map(|node| node.version.to_string()));
        let entry = self.builder.cache.obtain(Shelf::Dependencies, &key, self.builder.fresh_since, |file| {
            installed_now = true;
            run(build_sandbox)?;
            build_sandbox.fetch_archive(SOURCE, &INSTALLED, file).map(|()| None)
        })?;
        if !installed_now {
            build_sandbox.log += &format!("Reused the result of {}.\n", shell_word(&command));
            build_sandbox.link.unpack_file(SOURCE, &entry.path)?;
        }
        Ok(())
    }

    fn needs_install(&self) -> bool {
        let (staged, declared, package) = (self.staged, self.declared, &self.staged.plugin.package);
        let is_built = declared.build.command.is_some() || !manager::build_scripts(package).is_empty();
        if declared.is_prebuilt() || declared.source.kind == SourceKind::Package && !is_built {
            // Packing copies these from what is installed, or asks it for their versions.
            let is_from_workspace = |range: &str| range.starts_with("workspace:") || range.starts_with("catalog:");
            return package.bundles_dependencies()
                || !published_siblings(staged).is_empty()
                || package.all_dependencies().any(|(_, range)| is_from_workspace(range));
        }
        let is_needed = is_built || package.bundles_dependencies() || self.manager.lockfile.is_some();
        let has_something_to_install = package.all_dependencies().next().is_some() || declared.install.scripts;
        staged.in_workspace || self.manager.kind == Kind::Yarn || is_needed && has_something_to_install
    }

    /// Of all that decides an install, if the next build may have the same one.
    fn install_digest(&self) -> Option<String> {
        let (declared, manager) = (self.declared, &self.manager);
        let is_open_ended = declared.install.scripts
            || declared.build.install.is_some()
            || manager.kind == Kind::Yarn && manager.lockfile.is_none();
        let inputs = dependencies::inputs(&self.staged.tree).filter(|_| !is_open_ended)?;
        Some(crate::digest::of_value(&(
            self.builder.environment(),
            manager,
            &self.node_needs,
            self.needs_install(),
            inputs,
        )))
    }

    /// The sandbox of the latest build, with today's sources in the place of its own.
    fn resume(&mut self) -> Option<BuildSandbox<'a>> {
        let Workshop { link, env, manager, node, .. } =
            self.builder.workshops?.take(&self.declared.name, self.workshop.as_ref()?)?;
        let mut build_sandbox = BuildSandbox::resume(self.builder, link, env);
        let kept = INSTALLED.iter().map(|name| format!("-name {name}")).join(" -o ");
        let remove = |kind: &str, command: &str| {
            format!("find . -mindepth 1 \\( {kept} \\) -prune -o {kind} -print0 | sort -rz | xargs -0r {command}")
        };
        // It may have ended while it waited, as when Docker restarts.
        let clear =
            format!("{} && {}", remove("! -type d", "rm"), remove("-type d", "rmdir --ignore-fail-on-non-empty"));
        // An incremental compiler would take the output that has just gone for still there.
        let caches = "rm -rf node_modules/.cache node_modules/.tmp node_modules/*.tsbuildinfo";
        build_sandbox.must(SOURCE, &clear).ok()?;
        let members =
            self.staged.siblings.iter().chain([&self.staged.plugin]).map(folder_of).chain([SOURCE.to_owned()]);
        members
            .unique_by(|folder| folder.trim_end_matches('/').to_owned())
            .try_for_each(|folder| build_sandbox.must(&folder, caches).map(drop))
            .ok()?;
        build_sandbox.log = "Kept the dependencies of the previous build.\n".to_owned();
        (self.manager, self.node) = (manager, node);
        Some(build_sandbox)
    }

    fn shelve(self) {
        if let (Some(workshops), Some(digest), Some(BuildSandbox { link, env, .. })) =
            (self.builder.workshops, self.workshop, self.build_sandbox)
        {
            workshops.keep(&self.declared.name, Workshop { digest, link, env, manager: self.manager, node: self.node });
        }
    }
}

/// Whether a `prepublishOnly` does no more than check the package and build it.
fn only_checks_and_builds(script: &str) -> bool {
    let known = pattern!(r"^(npm|pnpm|yarn|bun) (run )?(build|clean|(test|lint|check|type-?check)(:[\w:-]+)?)$");
    script.split("&&").all(|part| known.is_match(part.trim()))
}
