//! Checks of what is left when the host stops.

automod::dir!(pub "src/checks/process");
