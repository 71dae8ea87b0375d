//! Which package manager a source uses, and how to drive it.

use crate::pattern;
use crate::stage::Staged;

const BUN_VERSION: &str = "1.3.14";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Kind {
    Npm,
    Bun,
    Pnpm,
    YarnClassic,
    Yarn,
}

#[derive(Debug, serde::Serialize)]
pub struct Manager {
    pub kind: Kind,
    pub locked: bool,
    /// npm packages that provide it, and anything else that the scripts call.
    pub tools: Vec<String>,
}

/// Keeps every manager from running install scripts, under a custom command too. Bun reads only a file.
pub const SCRIPTS_OFF: [(&str, &str); 5] = [
    ("npm_config_ignore_scripts", "true"),
    ("pnpm_config_ignore_scripts", "true"),
    ("YARN_ENABLE_SCRIPTS", "false"),
    ("XDG_CONFIG_HOME", SCRIPTS_OFF_FOLDER),
    ("NPM_CONFIG_IGNORE_SCRIPTS", "true"),
];
pub const SCRIPTS_OFF_FOLDER: &str = "/lab/work/scripts-off";
pub const SCRIPTS_OFF_FILE: (&str, &[u8]) = (".bunfig.toml", b"[install]\nignoreScripts = true\n");

impl Manager {
    /// `commands` are the manifest's own.
    pub fn of(staged: &Staged, commands: &[&str], arch: &str) -> Manager {
        let tree = &staged.tree;
        let pinned = staged
            .root_package
            .package_manager
            .as_deref()
            .and_then(|it| pattern!(r"^(npm|bun|pnpm|yarn)@(\d[\w.-]*)").captures(it));
        let lockfiles = [
            ("bun", "bun.lock"),
            ("bun", "bun.lockb"),
            ("pnpm", "pnpm-lock.yaml"),
            ("yarn", "yarn.lock"),
            ("npm", "package-lock.json"),
            ("npm", "npm-shrinkwrap.json"),
        ];
        let by_lockfile =
            lockfiles.iter().chain(&[("pnpm", "pnpm-workspace.yaml")]).find(|(_, file)| tree.contains(file));
        let name = pinned.as_ref().map(|it| &it[1]).or(by_lockfile.map(|(name, _)| *name)).unwrap_or("npm");
        let version = |tool: &str| pinned.as_ref().filter(|it| &it[1] == tool).map(|it| it[2].to_owned());
        let lock_text = |file: &str| tree.text(file).unwrap_or_default();

        let yarn = version("yarn").unwrap_or_else(|| {
            match pattern!(r"__metadata:\s+version: (\d+)").captures(&lock_text("yarn.lock")) {
                Some(found) if found[1].parse().is_ok_and(|format: u32| format < 8) => "3".to_owned(),
                Some(found) if &found[1] == "8" => "4.12.0".to_owned(),
                Some(_) => "4".to_owned(),
                None => "1.22.22".to_owned(),
            }
        });
        let package = |tool: &str| match tool {
            "bun" => format!(
                "@oven/bun-linux-{}@{}",
                arch.replace("arm64", "aarch64"),
                version(tool).unwrap_or(BUN_VERSION.to_owned())
            ),
            "pnpm" => {
                format!("pnpm@{}", version(tool).unwrap_or_else(|| pnpm_for(&lock_text("pnpm-lock.yaml")).to_owned()))
            }
            _ if yarn.starts_with("1.") => format!("yarn@{yarn}"),
            _ => format!("@yarnpkg/cli-dist@{yarn}"),
        };
        let scripts = staged.siblings.iter().chain([&staged.plugin]).flat_map(|member| build_scripts(&member.package));
        let words: Vec<&str> =
            scripts.chain(commands.iter().copied()).flat_map(|it| it.split(|it: char| !it.is_alphanumeric())).collect();
        let is_needed = |tool: &&str| *tool == name || words.iter().any(|word| word.trim_end_matches('x') == *tool);
        Manager {
            kind: match name {
                "bun" => Kind::Bun,
                "pnpm" => Kind::Pnpm,
                "yarn" if yarn.starts_with("1.") => Kind::YarnClassic,
                "yarn" => Kind::Yarn,
                _ => Kind::Npm,
            },
            locked: lockfiles.iter().any(|(owner, file)| *owner == name && tree.contains(file)),
            tools: ["bun", "pnpm", "yarn"].into_iter().filter(is_needed).map(package).collect(),
        }
    }

    pub fn install(&self, scripts: bool) -> String {
        let (locked, unlocked, without_scripts) = match self.kind {
            Kind::Npm => ("npm ci", "npm install", " --ignore-scripts"),
            Kind::Bun => ("bun install --frozen-lockfile", "bun install", " --ignore-scripts"),
            Kind::Pnpm => ("pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile", " --ignore-scripts"),
            Kind::YarnClassic => ("yarn install --frozen-lockfile", "yarn install", " --ignore-scripts"),
            Kind::Yarn => ("yarn install --immutable", "yarn install --no-immutable", " --mode=skip-build"),
        };
        format!("{}{}", if self.locked { locked } else { unlocked }, if scripts { "" } else { without_scripts })
    }

    pub fn run(&self, script: &str) -> String {
        let program = match self.kind {
            Kind::Npm => "npm",
            Kind::Bun => "bun",
            Kind::Pnpm => "pnpm",
            Kind::YarnClassic | Kind::Yarn => "yarn",
        };
        format!("{program} run {script}")
    }

    /// Leaves one tarball in `folder`.
    pub fn pack(&self, folder: &str) -> String {
        match self.kind {
            Kind::Npm => format!("npm pack --pack-destination {folder}"),
            Kind::Bun => format!("bun pm pack --destination {folder}"),
            Kind::Pnpm => format!("pnpm pack --pack-destination {folder}"),
            Kind::YarnClassic => format!("yarn pack --filename {folder}/package.tgz"),
            Kind::Yarn => format!("yarn pack --out {folder}/package.tgz"),
        }
    }
}

fn pnpm_for(lockfile: &str) -> &'static str {
    match pattern!(r#"lockfileVersion: ['"]?(\d+)"#).captures(lockfile).as_ref().map(|found| &found[1]) {
        Some("5") => "7",
        Some("6") => "8",
        _ => "10",
    }
}

/// The scripts that building and packing run, and those that they name.
pub fn build_scripts(package: &crate::package_json::PackageJson) -> Vec<&str> {
    let mut names = vec!["prebuild", "build", "postbuild", "prepublishOnly", "prepack", "prepare", "postpack"];
    let mut scripts = Vec::new();
    let mut next = 0;
    while let Some(name) = names.get(next) {
        if let Some(script) = package.script(name) {
            scripts.push(script);
            let named: Vec<&str> = package
                .scripts
                .keys()
                .map(String::as_str)
                .filter(|it| script.contains(it) && !names.contains(it))
                .collect();
            names.extend(named);
        }
        next += 1;
    }
    scripts
}
