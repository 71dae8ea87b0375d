//! An exact OpenCode version, and what follows from it.

use std::fmt;

use nodejs_semver::Version;
use serde::{Deserialize, Serialize};

pub use crate::generation::Generation;

pub const DEFAULT_HOST: &str = Generation::V2.facts().default_version;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostVersion(String);

impl HostVersion {
    /// `None` unless `text` is one whole version, with or without a leading `v`.
    pub fn exact(text: &str) -> Option<HostVersion> {
        let text = text.strip_prefix('v').unwrap_or(text);
        Version::parse(text).ok().filter(|it| it.to_string() == text).map(|_| HostVersion(text.to_owned()))
    }

    pub fn number(&self) -> Version {
        Version::parse(&self.0).expect("checked on construction")
    }

    pub fn generation(&self) -> Generation {
        if self.0.starts_with("1.") { Generation::V1 } else { Generation::V2 }
    }

    /// Whether the lab has a driver for this version.
    pub fn is_supported(&self) -> bool {
        let number = self.number();
        ((1, 18)..(3, 0)).contains(&(number.major, number.minor))
    }

    /// The npm package that holds the Linux binary. `arch` is in npm's words.
    pub fn binary_package(&self, arch: &str) -> String {
        format!("{}-linux-{arch}", self.facts().binary_package)
    }

    /// 2.1.2 works for many seconds on each megabyte of an attached image that it has not shrunk, and 2.2.5 does not.
    pub fn is_slow_with_images(&self) -> bool {
        self.generation() == Generation::V2 && self.number() < Version::from((2, 2, 5))
    }

    pub fn facts(&self) -> &'static crate::generation::Facts {
        self.generation().facts()
    }

    pub fn default_of(generation: Generation) -> HostVersion {
        HostVersion(generation.facts().default_version.to_owned())
    }

    /// The hooks that this version calls.
    pub fn hooks(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let number = self.number();
        let later = self.facts().later_hooks.iter().filter(move |(_, since)| (number.major, number.minor) >= *since);
        self.facts().hooks.iter().copied().chain(later.map(|(name, _)| *name))
    }
}

impl fmt::Display for HostVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Ord for HostVersion {
    fn cmp(&self, other: &HostVersion) -> std::cmp::Ordering {
        (self.number(), &self.0).cmp(&(other.number(), &other.0))
    }
}

impl PartialOrd for HostVersion {
    fn partial_cmp(&self, other: &HostVersion) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
