//! Checks of how a plugin's behaviour has changed.

automod::dir!(pub "src/checks/changes");
