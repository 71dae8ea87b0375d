//! Checks of prompts, tools and commands.

automod::dir!(pub "src/checks/model");
