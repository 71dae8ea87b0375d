//! Tests OpenCode plugins in the real OpenCode. `docs/architecture.md` maps the modules.

pub mod cli;
pub mod digest;
pub mod evidence;
pub mod exit;
pub mod github;
pub mod report;
