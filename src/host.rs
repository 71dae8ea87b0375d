//! An exact OpenCode version, and what follows from it.

use std::fmt;

use nodejs_semver::Version;
use serde::{Deserialize, Serialize};

pub const DEFAULT_HOST: &str = "2.2.5";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    V1,
    V2,
}

impl Generation {
    /// The npm package that users install.
    pub fn package(self) -> &'static str {
        match self {
            Generation::V1 => "opencode-ai",
            Generation::V2 => "@opencode/cli",
        }
    }
}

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
        (number.major, number.minor) >= (1, 18)
    }

    /// The npm package that holds the Linux binary. `arch` is in npm's words.
    pub fn binary_package(&self, arch: &str) -> String {
        match self.generation() {
            Generation::V1 => format!("opencode-linux-{arch}"),
            Generation::V2 => format!("@opencode/cli-linux-{arch}"),
        }
    }
}

impl fmt::Display for HostVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
