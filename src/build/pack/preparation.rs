//! Gives a build its sandbox: the tools, the source, its dependencies, and the workspace members that it needs built.

use anyhow::Result;
use itertools::Itertools;

use super::{Job, SOURCE, folder_of, published_siblings};
use crate::build::build_sandbox::{BuildSandbox, TOOLS};
use crate::build::manager::{self, Kind, Manager};
use crate::build::node::Need;
use crate::build::packaging::PackagingStep;
use crate::build::workshops::Workshop;
use crate::build::{breakage, dependencies, unwritten};
use crate::cache::Shelf;
use crate::manifest::SourceKind;
use crate::text::shell_word;

/// All that an install adds to the source, when no script of anyone's runs.
const INSTALLED: [&str; 4] = ["node_modules", ".yarn", ".pnp.cjs", ".pnp.loader.mjs"];
/// `prepare` scripts install git hooks and builds ask for the commit, so both need a repository.
const MAKE_REPOSITORY: &str = "git init -q && GIT_AUTHOR_DATE='@1000000000 +0000' GIT_COMMITTER_DATE='@1000000000 +0000' \
    git -c user.name=lab -c user.email=lab@lab.invalid commit -q --allow-empty -m source";

impl<'a> Job<'a> {
    pub(super) fn build_sandbox(&mut self) -> Result<&mut BuildSandbox<'a>> {
        if self.build_sandbox.is_none() {
            self.workshop = self.builder.workshops.and_then(|_| self.install_digest());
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

    pub(super) fn needs_install(&self) -> bool {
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
        let clear =
            format!("{} && {}", remove("! -type d", "rm"), remove("-type d", "rmdir --ignore-fail-on-non-empty"));
        // An incremental compiler would take the output that has just gone for still there.
        let caches = "rm -rf node_modules/.cache node_modules/.tmp node_modules/*.tsbuildinfo";
        // It may have ended while it waited, as when Docker restarts.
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

    pub(super) fn shelve(self) {
        if let (Some(workshops), Some(digest), Some(BuildSandbox { link, env, .. })) =
            (self.builder.workshops, self.workshop, self.build_sandbox)
        {
            workshops.keep(&self.declared.name, Workshop { digest, link, env, manager: self.manager, node: self.node });
        }
    }
}
