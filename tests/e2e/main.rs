//! The real binary, against the real OpenCode. Tests that are slow or need a Docker engine are ignored unless asked
//! for. CI runs those too, except the ones named `long_…`, which `scripts/test-matrix` runs.

/// Runs `$name(sandbox)` in each sandbox.
macro_rules! in_both_sandboxes {
    ($($name:ident),+) => {$(
        mod $name {
            #[test]
            fn native() {
                super::$name("native");
            }

            #[test]
            #[ignore = "needs a Docker engine"]
            fn docker() {
                super::$name("docker");
            }
        }
    )+};
}

/// The same for a slow test, which CI runs in Docker alone.
macro_rules! slow_in_both_sandboxes {
    ($($name:ident),+) => {$(
        mod $name {
            #[test]
            #[ignore = "scripts/test-matrix runs it"]
            fn long_native() {
                super::$name("native");
            }

            #[test]
            #[ignore = "needs a Docker engine"]
            fn docker() {
                super::$name("docker");
            }
        }
    )+};
}

mod changes;
mod client;
mod commands;
mod confinement;
mod conversation;
mod coverage;
mod distribution;
mod engines;
mod expectations;
mod extensions;
mod faults;
mod findings;
mod fixtures;
mod hosts;
mod init;
mod input;
mod lab;
mod local;
mod managers;
mod online;
mod ownership;
mod packaging;
mod probes;
mod released;
mod replay;
mod scenarios;
mod search;
mod sessions;
mod surfaces;
mod targets;
mod traces;
