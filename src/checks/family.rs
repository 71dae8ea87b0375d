//! The family of a check, which names its suite and its tier.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Package,
    Install,
    Runtime,
    Model,
    ProcessCleanup,
    Terminal,
    RunCommand,
    Acp,
    Desktop,
    Search,
    Installer,
    Changes,
    LoadOrder,
    FailureIsolation,
    ConfigValidation,
    Scenario,
    Extension,
    Online,
    Manifest,
}

use Family::*;

impl Family {
    /// Those of a configuration that are judged apart from its server, in the order of the report.
    pub const SURFACES: [Family; 7] = [Terminal, RunCommand, Acp, Desktop, Search, Installer, Changes];

    /// Its name, its tier, and the second half of its suite's name if it has one suite.
    fn facts(self) -> (&'static str, &'static str, Option<&'static str>) {
        match self {
            Package => ("package-inspection", "smoke", Some("artifacts")),
            Install => ("install-artifact", "validate", Some("packaged")),
            Runtime => ("runtime", "runtime", None),
            Model => ("model-path", "model", None),
            ProcessCleanup => ("process-cleanup", "validate", Some("graceful-shutdown")),
            Terminal => ("terminal", "validate", None),
            RunCommand => ("opencode-run", "validate", None),
            Acp => ("acp", "validate", None),
            Desktop => ("v1-desktop", "validate", None),
            Search => ("search", "validate", None),
            Installer => ("installer", "validate", None),
            Changes => ("changes", "validate", None),
            LoadOrder => ("load-order", "integration", Some("permutations")),
            FailureIsolation => ("failure-isolation", "validate", Some("broken-plugin")),
            ConfigValidation => ("config-validation", "security", Some("errors")),
            Scenario => ("scenarios", "validate", None),
            Extension => ("extensions", "validate", None),
            Online => ("online-model", "online", None),
            Manifest => ("manifest", "validate", Some("ignore")),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn tier(self) -> &'static str {
        self.facts().1
    }

    pub fn is_per_config(self) -> bool {
        self.facts().2.is_none()
    }

    pub fn suite(self, config: &str) -> String {
        format!("{}/{}", self.name(), self.facts().2.unwrap_or(if config.is_empty() { "unconfigured" } else { config }))
    }
}
