//! Checks of loading, and of what a plugin does to its surroundings.

pub mod builtins_intact;
pub mod cleanup;
pub mod host_not_run_as_node;
pub mod host_survives;
pub mod known_hooks;
pub mod lifecycle_cleanup;
pub mod lifecycle_setup;
pub mod no_collisions;
pub mod no_host_errors;
pub mod no_load_errors;
pub mod no_missing_programs;
pub mod no_network;
pub mod no_uncaught_errors;
pub mod outside_writes;
pub mod plugins_active;
pub mod quiet_output;
pub mod scripts_run;
pub mod second_project;
pub mod server_boot;
pub mod synchronous_transforms;
pub mod tools_registered;
pub mod write_boundaries;
