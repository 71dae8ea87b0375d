//! What every surface of OpenCode needs: its home, projects and settings, its process, and what the lab's own plugins
//! report from inside it.

pub mod fake_programs;
mod inside_reports;
pub mod layout;
mod output;
pub mod packages;
pub mod process;
pub mod projects;
pub mod reports;
pub mod settings;
pub mod terminal_reports;
pub mod terminal_settings;
