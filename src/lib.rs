//! Tests OpenCode plugins in the real OpenCode. `docs/architecture.md` maps the modules.

#[cfg(target_os = "linux")]
mod agent;
pub mod behaviour;
pub mod build;
pub mod cache;
pub mod causes;
pub mod checks;
pub mod cli;
pub mod console;
pub mod digest;
pub mod evidence;
pub mod exit;
pub mod generation;
pub mod github;
pub mod host;
pub mod http;
pub mod identity;
pub mod interrupt;
pub mod judge;
pub mod manifest;
pub mod ownership;
pub mod package_json;
pub mod plan;
pub mod probes;
pub mod programs;
pub mod protocol;
pub mod report;
pub mod run;
pub mod sandbox;
pub mod settings;
pub mod stage;
mod starter;
pub mod stream_ends;
pub mod text;
pub mod trace;
pub mod waiting;
pub mod write_area;
