//! Checks of what the search has found.

automod::dir!(pub "src/checks/search");
