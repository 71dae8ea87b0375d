//! `rc-evidence`: whether the source, the staged copy, the tarball and the installed package are one thing.

use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::digest;
use crate::report::quote::{code, prose};
use crate::report::{Installed, Packed, PluginInfo, Report};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub generated_at: Timestamp,
    pub run_id: String,
    pub image: String,
    pub manifest: String,
    pub consistent: bool,
    pub plugins: Vec<Chain>,
}

/// One plugin, from source to sandbox. A string that is not known is empty.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chain {
    pub name: String,
    pub source_type: String,
    pub source: Source,
    pub staged: Staged,
    pub packed: Packed,
    pub installed: InstalledFrom,
    pub consistent: bool,
    pub problems: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub branch: String,
    pub commit: String,
    pub dirty: Option<bool>,
    pub version: String,
    pub digest: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    pub version: String,
    pub digest: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct InstalledFrom {
    #[serde(flatten)]
    pub package: Installed,
    /// The source's commit, when the chain from it is unbroken.
    pub commit: String,
}

impl Evidence {
    /// Hashes each tarball in `bundle` again. The same report and files always give the same evidence.
    pub fn of(report: &Report, bundle: &Path) -> Evidence {
        let environment = &report.facts.environment;
        let plugins: Vec<_> = environment.plugins.values().map(|plugin| Chain::of(plugin, bundle)).collect();
        Evidence {
            generated_at: report.facts.finished_at,
            run_id: environment.run_id.clone(),
            image: environment.image.clone(),
            manifest: environment.manifest.path.clone().unwrap_or_default(),
            consistent: !plugins.is_empty() && plugins.iter().all(|it| it.consistent),
            plugins,
        }
    }

    /// Why the evidence is not consistent.
    pub fn problems(&self) -> Vec<String> {
        let none = self.plugins.is_empty().then(|| "the run has no plugin".to_owned());
        let each =
            self.plugins.iter().flat_map(|it| it.problems.iter().map(|problem| format!("{}: {problem}", it.name)));
        each.chain(none).collect()
    }

    pub fn markdown(&self) -> String {
        let verdict = if self.consistent { "consistent" } else { "NOT consistent" };
        let plugins = self.plugins.iter().map(Chain::markdown).join("\n");
        format!("# Release evidence: {verdict}\n\nRun {}\n\n{plugins}", code(&self.run_id))
    }
}

impl Chain {
    fn of(plugin: &PluginInfo, bundle: &Path) -> Chain {
        let artifact = plugin.artifact.clone();
        let problems = problems(plugin, bundle);
        let commit = plugin.commit.clone().unwrap_or_default();
        Chain {
            name: plugin.name.clone(),
            source_type: plugin.source_type.clone(),
            staged: Staged { version: artifact.staged_version, digest: artifact.staged_digest },
            packed: artifact.packed.unwrap_or_default(),
            installed: InstalledFrom {
                package: artifact.installed.unwrap_or_default(),
                commit: if problems.is_empty() { commit.clone() } else { String::new() },
            },
            source: Source {
                branch: plugin.branch.clone().unwrap_or_default(),
                commit,
                dirty: plugin.dirty,
                version: plugin.version.clone(),
                digest: artifact.source_digest,
            },
            consistent: problems.is_empty(),
            problems,
        }
    }

    fn markdown(&self) -> String {
        let Chain { source, staged, packed, installed: InstalledFrom { package, .. }, .. } = self;
        let origin = match (source.commit.as_str(), source.dirty) {
            ("", _) => "no commit".to_owned(),
            (commit, Some(true)) => format!("commit {}, with uncommitted changes", code(commit)),
            (commit, _) => format!("commit {}", code(commit)),
        };
        let steps = [
            ("Source files", &source.version, &source.digest),
            ("Staged files", &staged.version, &staged.digest),
            ("Tarball", &packed.version, &packed.sha256),
            ("Files in the tarball", &packed.version, &packed.files_digest),
            ("Files installed in the sandbox", &package.version, &package.files_digest),
        ];
        let rows = steps.map(|(step, version, digest)| format!("| {step} | {} | {} |\n", code(version), code(digest)));
        let problems: String = self.problems.iter().map(|it| format!("\n- ❌ {}\n", prose(it))).collect();
        format!(
            "## {}\n\nSource: {}, {origin}. Tarball: {}\n\n| Step | Version | SHA-256 |\n|---|---|---|\n{}{problems}",
            code(&self.name),
            code(&self.source_type),
            code(&packed.tarball),
            rows.concat(),
        )
    }
}

fn problems(plugin: &PluginInfo, bundle: &Path) -> Vec<String> {
    let artifact = &plugin.artifact;
    let Some(packed) = &artifact.packed else { return vec!["no tarball was packed".to_owned()] };
    let mut problems = Vec::new();
    match digest::of_file(&bundle.join(&packed.tarball)) {
        Ok(digest) if digest == packed.sha256 => {}
        Ok(_) => problems.push(format!("{} is not the tarball that was packed", packed.tarball)),
        Err(error) => problems.push(format!("cannot read {}: {error}", packed.tarball)),
    }
    let Some(installed) = &artifact.installed else {
        problems.push("the package was never installed in a sandbox".to_owned());
        return problems;
    };
    let [source, staged] = [&plugin.version, &artifact.staged_version];
    if source.is_empty() || ![source, staged, &packed.version, &installed.version].iter().all_equal() {
        let (packed, installed) = (&packed.version, &installed.version);
        problems.push(format!(
            "the versions are not one: source {source:?}, staged {staged:?}, packed {packed:?}, installed {installed:?}"
        ));
    }
    if !installed.differences.is_empty() {
        let paths = installed.differences.iter().take(10).join(", ");
        problems.push(format!("the installed files differ from the tarball's: {paths}"));
    } else if packed.files_digest.is_empty() || installed.files_digest != packed.files_digest {
        problems.push("the digest of the installed files is not that of the tarball's".to_owned());
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::samples::{green, publish};
    use crate::report::Artifact;

    fn problems_after(edit: impl FnOnce(&mut Artifact)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let mut facts = green();
        edit(&mut facts.environment.plugins.get_mut("notes").unwrap().artifact);
        let bundle = publish(folder.path(), facts).bundle;
        let written: Evidence =
            serde_json::from_slice(&std::fs::read(bundle.join("rc-evidence.json")).unwrap()).unwrap();
        assert_eq!(written.consistent, written.problems().is_empty());
        written.problems().join("\n")
    }

    #[test]
    fn every_broken_link_is_named() {
        assert_eq!(problems_after(|_| {}), "");
        assert!(problems_after(|it| it.packed = None).contains("no tarball"));
        assert!(problems_after(|it| it.installed = None).contains("never installed"));
        assert!(problems_after(|it| it.staged_version = "2.0.0".into()).contains("staged \"2.0.0\""));
        assert!(problems_after(|it| it.packed.as_mut().unwrap().sha256.clear()).contains("is not the tarball"));
        assert!(problems_after(|it| it.installed.as_mut().unwrap().files_digest.clear()).contains("digest"));
        assert!(problems_after(|it| it.installed.as_mut().unwrap().differences.push("a.js".into())).contains("a.js"));
    }
}
