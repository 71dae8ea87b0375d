//! Checks of one plugin's `./tui` entry in the terminal interface.

mod cleanup;
mod commands_run;
mod host_libraries;
mod keys_free;
mod known_slots;
mod loads;
mod no_uncaught_errors;
mod routes_open;
mod slots_draw;
mod survives;
mod troubles;

use super::{About, Check};
pub use keys_free::between_plugins as shared_keys;

pub const LOADS: &About = &loads::CHECK.about;
pub const KEYS_FREE: &About = &keys_free::CHECK.about;

pub static ALL: &[Check] = &[
    loads::CHECK,
    slots_draw::CHECK,
    routes_open::CHECK,
    commands_run::CHECK,
    cleanup::CHECK,
    survives::CHECK,
    no_uncaught_errors::CHECK,
    known_slots::CHECK,
    keys_free::CHECK,
    host_libraries::CHECK,
];
