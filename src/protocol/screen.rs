//! What a terminal showed at one moment. All of its text is untrusted.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    /// Such as `home` or `command notes.export`.
    pub title: String,
    pub columns: u16,
    pub rows: Vec<Vec<Run>>,
}

/// Neighbouring cells that look alike. A character that is two cells wide has a run of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub text: String,
    pub cells: u16,
    #[serde(flatten)]
    pub look: Look,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Look {
    /// Both as `0xRRGGBB`.
    pub ink: u32,
    pub paper: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bold: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub italic: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub underline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Size {
    /// The width, in characters.
    #[schemars(range(min = 20, max = 400))]
    pub columns: u16,
    /// The height, in lines.
    #[schemars(range(min = 5, max = 200))]
    pub rows: u16,
}

impl Size {
    /// Wide enough for the sidebar.
    pub const WIDE: Size = Size { columns: 140, rows: 40 };
    pub const NARROW: Size = Size { columns: 80, rows: 24 };
}

impl Screen {
    pub fn text(&self) -> String {
        self.rows.iter().map(|row| row.iter().map(|run| &run.text).join("").trim_end().to_owned()).join("\n")
    }
}
