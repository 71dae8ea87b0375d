//! Which Node.js a build asks for, and which published release fits that.

use std::path::Path;

use itertools::Itertools;
use nodejs_semver::{Range, Version};
use serde::Serialize;

use crate::package_json::PackageJson;
use crate::pattern;
use crate::stage::Staged;

const VERSION_FILES: [&str; 2] = [".nvmrc", ".node-version"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Need {
    pub who: String,
    /// A range, or one of nvm's aliases.
    pub written: String,
}

impl Need {
    pub fn new(who: &str, written: &str) -> Need {
        Need { who: who.to_owned(), written: written.to_owned() }
    }

    /// What a dependency demands, where a manager refuses to install it.
    pub fn of_dependency(log: &str) -> Option<Need> {
        let refusal = pattern!(concat!(
            r#"notsup Required: .*"node":"([^"]+)"|(?m)^error .*engine "node" is incompatible.*Expected version "([^"]+)""#,
            r"|Your Node version is incompatible.*\s+Expected version: (.+)",
        ));
        Some(Need::new("a dependency", refusal.captures(log)?.iter().skip(1).flatten().next()?.as_str()))
    }

    /// Whether it means the newest of some kind, which only the list of releases can tell.
    fn floats(&self) -> bool {
        ["node", "stable", "latest", "current", "lts", "lts/*", "lts/latest"].contains(&self.written.as_str())
    }

    /// Unset for what names no version, such as `system`.
    fn range(&self, published: &[Version]) -> Option<Range> {
        let major = if self.floats() {
            let is_lts = self.written.starts_with("lts");
            published.iter().map(|version| version.major).filter(|major| !is_lts || is_long_term(*major)).max()?
        } else if let Some(name) = pattern!("(?i)^lts/([a-z])").captures(&self.written) {
            // The lines are named in the order of the alphabet, from Argon, which is 4.
            4 + 2 * u64::from(name[1].to_lowercase().as_bytes()[0] - b'a')
        } else {
            return Range::parse(&self.written).ok();
        };
        Range::parse(major.to_string()).ok()
    }

    pub fn is_met_by(&self, version: &Version) -> bool {
        !self.floats() && self.range(&[]).is_none_or(|range| range.satisfies(version))
    }

    /// Whether a later release than `version` would meet it, and that one does not.
    pub fn wants_newer_than(&self, version: &Version) -> bool {
        let ranges = self.range(&[]).zip(Range::parse(format!(">{version}")).ok());
        ranges.is_some_and(|(range, newer)| !range.satisfies(version) && range.allows_any(&newer))
    }
}

fn is_long_term(major: u64) -> bool {
    major.is_multiple_of(2)
}

/// The most binding first. Where no script runs, only `devEngines` counts, which npm enforces even to pack.
pub fn needs_of(staged: &Staged, runs_scripts: bool) -> Vec<Need> {
    let packages = [&staged.plugin.package, &staged.root_package];
    let for_development = |package: &PackageJson| {
        let runtimes = package.dev_engines().runtime;
        let ranges = runtimes.iter().filter(|runtime| runtime.name == "node");
        let any = ranges.map(|runtime| runtime.version.as_deref().unwrap_or("*")).join(" || ");
        (!any.is_empty()).then(|| Need::new("`devEngines` in package.json", &any))
    };
    let mut needs = packages.into_iter().filter_map(for_development).collect_vec();
    if runs_scripts {
        needs.extend(version_file(&staged.tree.root, &staged.plugin.folder));
        let ranges = packages.into_iter().filter_map(|package| package.engine("node"));
        needs.extend(ranges.map(|range| Need::new("`engines` in package.json", range)));
    }
    needs.dedup();
    needs
}

/// The nearest one, up to the top of the repository.
fn version_file(staged_root: &Path, plugin_folder: &str) -> Option<Need> {
    let top = staged_root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(staged_root);
    let plugin_folder = staged_root.join(plugin_folder);
    let folders = plugin_folder.ancestors().take_while(|folder| folder.starts_with(top));
    folders.cartesian_product(VERSION_FILES).find_map(|(folder, name)| {
        let file = Some(folder.join(name)).filter(|file| file.is_file())?;
        let text = std::fs::read_to_string(file).ok()?;
        // It may be a link to any file, so nothing but a version is taken from it.
        let version = pattern!(
            r"(?m)^\u{feff}?\s*(v?\d+(?:\.[\dx]+){0,2}|lts/[A-Za-z*]+|node|stable|latest|current|lts)\s*(?:#|$)"
        );
        Some(Need::new(name, &version.captures(&text)?[1]))
    })
}

/// The release that meets the most binding needs: `own` if it does, else the newest of the nearest long-term line.
pub fn choose(needs: &[Need], own: &Version, published: &[Version]) -> Version {
    let mut fitting = published.iter().filter(|version| !version.is_prerelease()).chain([own]).collect_vec();
    for range in needs.iter().filter_map(|need| need.range(published)) {
        if fitting.iter().any(|version| range.satisfies(version)) {
            fitting.retain(|version| range.satisfies(version));
        }
    }
    let rank = |version: &&Version| {
        let distance = version.major.abs_diff(own.major);
        (*version != own, !is_long_term(version.major), distance, std::cmp::Reverse((*version).clone()))
    };
    fitting.into_iter().min_by_key(rank).unwrap_or(own).clone()
}

/// An npm that runs on `chosen`, if the one that came with the sandbox's newer Node.js may not.
pub fn npm_for(chosen: &Version, own: &Version) -> Option<&'static str> {
    (chosen.major < own.major).then_some(if chosen.major < 18 { "npm@8" } else { "npm@10" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        Version::parse(text).unwrap()
    }

    #[test]
    fn only_a_range_that_a_newer_version_would_meet_counts() {
        for (range, expected) in
            [(">=24", true), ("^20.1 || ^22.9", true), (">=18", false), ("18", false), ("?", false)]
        {
            assert_eq!(Need::new("", range).wants_newer_than(&version("v22.1.0")), expected, "{range}");
        }
    }

    #[test]
    fn the_sandboxs_own_stays_if_it_fits_and_else_the_nearest_long_term_line_is_taken() {
        let published = ["18.20.8", "20.1.0", "20.20.2", "22.1.0", "22.9.0", "23.3.0", "24.2.0", "25.0.0"].map(version);
        for (written, expected) in [
            (&[">=18"][..], "20.5.0"),
            (&["v20"], "20.5.0"),
            (&[">=20.10"], "20.20.2"),
            (&[">=21"], "22.9.0"),
            (&[">=23"], "24.2.0"),
            (&["v22.1.0"], "22.1.0"),
            (&["18"], "18.20.8"),
            (&["lts/Jod"], "22.9.0"),
            (&["lts/*"], "24.2.0"),
            (&["node"], "25.0.0"),
            (&[">=22", "<22.5"], "22.1.0"),
            (&["18", ">=22"], "18.20.8"),
            (&[">=999"], "20.5.0"),
        ] {
            let needs = written.iter().map(|range| Need::new("", range)).collect_vec();
            assert_eq!(choose(&needs, &version("20.5.0"), &published), version(expected), "{written:?}");
        }
    }

    #[test]
    fn the_nearest_version_file_counts_however_it_was_saved() {
        let repository = tempfile::tempdir().unwrap();
        let plugin = repository.path().join("my plugin é");
        std::fs::create_dir(&plugin).and_then(|()| std::fs::create_dir(repository.path().join(".git"))).unwrap();
        std::fs::write(repository.path().join(".nvmrc"), "\u{feff}# pinned\r\nv22.1.0 # why\r\n").unwrap();
        assert_eq!(version_file(&plugin, ""), Some(Need::new(".nvmrc", "v22.1.0")));
        std::fs::write(plugin.join(".node-version"), "\u{feff}24\r\n").unwrap();
        assert_eq!(version_file(&plugin, ""), Some(Need::new(".node-version", "24")));
    }
}
