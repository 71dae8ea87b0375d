//! The lines around a finding, laid out as a compiler shows them.

use serde::{Deserialize, Serialize};

use crate::text::{one_line, printable};

const FARTHEST_COLUMN: u32 = 500;

/// All of it is untrusted text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    /// Relative to the package.
    pub path: String,
    /// All three counted from 1. The column counts in the line as it is shown.
    pub line: u32,
    pub column: u32,
    pub first_line: u32,
    pub lines: Vec<String>,
}

/// A line of source, or the pointer under the finding's line.
pub struct ExcerptRow {
    /// Padded to one width.
    pub number: String,
    pub text: String,
    pub is_pointer: bool,
}

impl Excerpt {
    /// The place alone, in a file that cannot or must not be quoted.
    pub fn without_text(path: &str, line: u32) -> Excerpt {
        Excerpt { path: one_line(path), line, column: 1, first_line: line, lines: Vec::new() }
    }

    pub fn rows(&self) -> Vec<ExcerptRow> {
        let width = self.first_line.saturating_add(self.lines.len() as u32).to_string().len();
        let mut rows = Vec::new();
        for (number, line) in (u64::from(self.first_line)..).zip(&self.lines) {
            let text = printable(line).replace('\n', " ");
            rows.push(ExcerptRow { number: format!("{number:>width$}"), text, is_pointer: false });
            if number == u64::from(self.line) {
                let text = format!("{:>1$}", "^", self.column.min(FARTHEST_COLUMN) as usize);
                rows.push(ExcerptRow { number: " ".repeat(width), text, is_pointer: true });
            }
        }
        rows
    }

    /// With its file and line on top.
    pub fn plain_text(&self) -> String {
        let rows: String = self.rows().iter().map(|row| format!("\n{} | {}", row.number, row.text)).collect();
        format!("{}:{}{rows}", one_line(&self.path), self.line)
    }
}
