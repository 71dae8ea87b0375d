//! Checks of loading, and of what a plugin does to its surroundings.

automod::dir!(pub "src/checks/runtime");
