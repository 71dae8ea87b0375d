//! What was tested, where, and at whose request.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    pub schema: String,
    pub generated_at: Timestamp,
    pub run_id: String,
    /// The first host's version.
    pub opencode_version: String,
    pub node_version: String,
    pub platform: String,
    /// Empty in the native sandbox.
    pub image: String,
    pub image_id: String,
    pub lab_root: String,
    pub lab_version: String,
    /// `docker` or `native`.
    pub sandbox: String,
    pub hosts: Vec<HostInfo>,
    pub manifest: ManifestInfo,
    pub requested: Requested,
    pub plugins: BTreeMap<String, PluginInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostInfo {
    pub version: String,
    /// What was asked for: the version itself, a range or `latest`.
    pub requested: String,
    pub advisory: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ManifestInfo {
    pub name: String,
    /// Unset when the manifest was inferred.
    pub path: Option<String>,
    pub digest: Option<String>,
    pub version: u32,
    pub opencode: ManifestHost,
    pub plugins: Vec<String>,
    pub configs: Vec<String>,
    pub default_config: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ManifestHost {
    pub version: String,
    pub sdk_version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Requested {
    /// Set when one configuration was selected.
    pub config: Option<String>,
    /// `all` and `validate` are the full tier.
    pub tier: String,
    pub online: bool,
    /// Whether every configuration ran.
    pub all: bool,
    /// Set when one suite was selected.
    pub suite: Option<String>,
    /// Hosts that the manifest names and the command line left out.
    pub omitted_hosts: Vec<String>,
    pub strict: bool,
    pub isolate: bool,
    /// Set when this report covers one part of the run only.
    pub shard: Option<Shard>,
}

impl Requested {
    pub fn is_full_tier(&self) -> bool {
        matches!(self.tier.as_str(), "all" | "validate")
    }

    /// Whether nothing was left out, sharding aside.
    pub fn is_unfiltered(&self) -> bool {
        self.is_full_tier() && self.all && self.suite.is_none() && self.omitted_hosts.is_empty()
    }
}

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginInfo {
    pub name: String,
    /// Where the package is installed inside the sandbox.
    pub package_dir: String,
    /// The version in the source's `package.json`.
    pub version: String,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub dirty: Option<bool>,
    /// Git tags that point at `commit`.
    pub tags: Vec<String>,
    /// Packed files that git ignores and the run's build did not write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_files: Vec<String>,
    /// A manifest that describes the plugin, and that the run did not use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unused_manifest: Option<String>,
    pub source_path: String,
    pub built: bool,
    pub package_name: String,
    pub license: Option<String>,
    /// `directory`, `package`, `tarball`, `npm` or `local`.
    pub source_type: String,
    /// The name that the host loads: the package's own.
    pub lab_package_name: String,
    pub manifest_dir: String,
    pub dist: Dist,
    pub capabilities: BTreeMap<String, bool>,
    pub expect_tools: Vec<String>,
    pub artifact: Artifact,
}

impl PluginInfo {
    /// Whether it is one file of a project's, and its tarball only the lab's way to carry it.
    pub fn is_local(&self) -> bool {
        self.source_type == "local"
    }
}

/// The files of the packed tarball; `files` lists at most 200.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dist {
    pub present: bool,
    pub file_count: usize,
    pub bytes: u64,
    pub files: Vec<DistFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DistFile {
    pub path: String,
    pub bytes: u64,
}

/// The plugin at each step from source to sandbox. A tree's digest is `digest::of_value` of its `FileDigests`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    /// The source files as read (for a tarball or npm source, its files).
    pub source_digest: String,
    /// The filtered copy that the build received.
    pub staged_digest: String,
    pub staged_version: String,
    /// Unset when the plugin did not pack, or its tarball holds a secret.
    pub packed: Option<Packed>,
    /// Unset when the package never reached a sandbox.
    pub installed: Option<Installed>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Packed {
    /// Relative to the run's folder, such as `tarballs/notes/notes-1.0.0.tgz`.
    pub tarball: String,
    pub version: String,
    pub sha256: String,
    pub files_digest: String,
}

/// The package as read back inside the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed {
    pub version: String,
    pub files_digest: String,
    /// Paths that are missing, extra or changed against the tarball.
    pub differences: Vec<String>,
}
