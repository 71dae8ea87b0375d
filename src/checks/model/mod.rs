//! Checks of prompts, tools and commands.

pub mod child_environment;
pub mod commands_run;
pub mod compaction;
pub mod control_transmits_secret;
pub mod no_refusals;
pub mod one_system_message;
pub mod request_reached_provider;
pub mod run_completes;
pub mod secret_redacted;
pub mod title;
pub mod tool_hooks;
pub mod tool_results;
pub mod tool_schemas;
pub mod tools_run;
