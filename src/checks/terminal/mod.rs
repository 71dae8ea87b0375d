//! Checks of one plugin's `./tui` entry in the terminal interface.

automod::dir!(pub "src/checks/terminal");

use super::About;
pub use keys_free::between_plugins as shared_keys;

pub const LOADS: &About = &loads::CHECK.about;
pub const KEYS_FREE: &About = &keys_free::CHECK.about;
