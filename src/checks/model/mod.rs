//! Checks of prompts, tools and commands.

pub mod abort_respected;
pub mod added_text_arrives;
pub mod calls_return;
pub mod child_environment;
pub mod choice_kept;
pub mod commands_run;
pub mod compaction;
pub mod control_transmits_secret;
pub mod conversation;
pub mod no_refusals;
pub mod one_system_message;
pub mod prompt_caching;
pub mod provider_rules;
pub mod request_reached_provider;
pub mod run_completes;
pub mod secret_redacted;
pub mod shell_programs;
pub mod title;
pub mod tool_hooks;
pub mod tool_inputs;
pub mod tool_results;
pub mod tool_schemas;
pub mod tools_run;
pub mod tools_succeed;
pub mod traffic_stops;
pub mod valid_requests;
