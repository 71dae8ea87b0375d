//! How much of a plugin's own code ran in the real host.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// One plugin, over every host and scenario of the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub plugin: String,
    pub functions: Share,
    /// Nothing of nothing when a file is minified.
    pub lines: Share,
    /// The files that a host loaded, and those that they can import.
    pub files: Vec<FileCoverage>,
    /// Files that ran as they are, and so are in no figure.
    pub unprobed: Vec<Unprobed>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub ran: usize,
    pub total: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileCoverage {
    /// Relative to the repository's root, or to the package's when it was not built from a folder. It is untrusted
    /// text, and never a path to open.
    pub path: String,
    pub functions: Vec<FunctionCoverage>,
    /// Only its functions were measured. A line stands for those that start on it, and has run if they all have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_minified: bool,
    /// Counted from 1, in order.
    pub lines_ran: Vec<u32>,
    pub lines_missed: Vec<u32>,
    /// Unset when the text is unknown, or past the limit on what a report holds.
    pub source: Option<String>,
    /// The largest ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<Obstacle>,
}

/// A condition that came out the same way each time, and so kept some lines from running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Obstacle {
    pub line: u32,
    /// As it stands in the packed script.
    pub condition: String,
    pub was_true: bool,
    /// Those right behind it, without the functions that they would call.
    pub lines: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FunctionCoverage {
    /// Empty for an anonymous function.
    pub name: String,
    pub line: u32,
    /// Counted from 0. It tells the functions of one line apart.
    pub column: u32,
    pub end_line: u32,
    pub ran: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unprobed {
    /// Relative to the package.
    pub file: String,
    pub reason: String,
}

impl Coverage {
    pub fn new(plugin: String, files: Vec<FileCoverage>, unprobed: Vec<Unprobed>) -> Coverage {
        let all = || files.iter().flat_map(|file| &file.functions);
        let functions = Share { ran: all().filter(|function| function.ran).count(), total: all().count() };
        let coverage = Coverage { plugin, functions, lines: Share::default(), files, unprobed };
        // A figure for the other files alone would pass for the plugin's.
        if coverage.is_minified() {
            return coverage;
        }
        Coverage { lines: coverage.files.iter().map(FileCoverage::line_share).sum(), ..coverage }
    }

    pub fn is_minified(&self) -> bool {
        self.files.iter().any(|file| file.is_minified)
    }

    /// One entry for each plugin, in which code has run if it ran in any of the parts.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Coverage>) -> Vec<Coverage> {
        let plugins = parts.into_iter().into_group_map_by(|part| &part.plugin);
        let merge = |(plugin, parts): (&String, Vec<&Coverage>)| {
            let copies = parts.iter().flat_map(|part| &part.files).into_group_map_by(|file| &file.path);
            let files = copies.into_values().map(|copies| FileCoverage::merged(&copies));
            let unprobed = parts.iter().flat_map(|part| &part.unprobed).unique_by(|unprobed| &unprobed.file);
            let files = files.sorted_by(|a, b| a.path.cmp(&b.path));
            Coverage::new(plugin.clone(), files.collect(), unprobed.cloned().collect())
        };
        plugins.into_iter().sorted_by_key(|(plugin, _)| *plugin).map(merge).collect()
    }

    /// A sentence for each, largest first. They quote the plugin.
    pub fn obstacles(&self) -> impl Iterator<Item = String> {
        let all = self.files.iter().flat_map(|file| file.obstacles.iter().map(move |obstacle| (&file.path, obstacle)));
        all.sorted_by_key(|(_, obstacle)| Reverse(obstacle.lines)).map(|(path, obstacle)| {
            let Obstacle { line, condition, was_true, lines } = obstacle;
            format!("{path}:{line}: {lines} lines never ran, because `{condition}` was always {was_true}")
        })
    }

    /// The functions that never ran, largest first, each with the index of its file. One that lies inside another of
    /// them is left out.
    pub fn largest_missed(&self) -> Vec<(usize, &FunctionCoverage)> {
        let mut outermost = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let mut listed_up_to = 0;
            for function in file.functions.iter().filter(|function| !function.ran) {
                if function.line >= listed_up_to {
                    outermost.push((index, function));
                    listed_up_to = function.end_line;
                }
            }
        }
        outermost.sort_by_key(|(_, function)| Reverse(function.line_count()));
        outermost
    }
}

impl Share {
    /// Rounded down, so that 100 means all. `None` when there is nothing to count.
    pub fn percent(self) -> Option<usize> {
        self.ran.saturating_mul(100).checked_div(self.total)
    }

    pub fn reaches(self, percent: f64) -> bool {
        self.total > 0 && self.ran as f64 * 100.0 / self.total as f64 >= percent
    }
}

impl std::iter::Sum for Share {
    fn sum<Shares: Iterator<Item = Share>>(shares: Shares) -> Share {
        shares.fold(Share::default(), |sum, share| Share {
            ran: sum.ran.saturating_add(share.ran),
            total: sum.total.saturating_add(share.total),
        })
    }
}

impl FileCoverage {
    pub fn function_share(&self) -> Share {
        Share { ran: self.functions.iter().filter(|function| function.ran).count(), total: self.functions.len() }
    }

    pub fn line_share(&self) -> Share {
        Share { ran: self.lines_ran.len(), total: self.lines_ran.len() + self.lines_missed.len() }
    }

    fn merged(copies: &[&FileCoverage]) -> FileCoverage {
        let mut functions = BTreeMap::new();
        for function in copies.iter().flat_map(|copy| &copy.functions) {
            functions.entry((function.line, function.column)).or_insert_with(|| function.clone()).ran |= function.ran;
        }
        let ran: BTreeSet<u32> = copies.iter().flat_map(|copy| &copy.lines_ran).copied().collect();
        let missed: BTreeSet<u32> = copies.iter().flat_map(|copy| &copy.lines_missed).copied().collect();
        let is_in_all = |obstacle: &&Obstacle| copies.iter().all(|copy| copy.obstacles.contains(obstacle));
        FileCoverage {
            obstacles: copies[0].obstacles.iter().filter(is_in_all).cloned().collect(),
            path: copies[0].path.clone(),
            functions: functions.into_values().collect(),
            is_minified: copies.iter().any(|copy| copy.is_minified),
            lines_missed: missed.difference(&ran).copied().collect(),
            lines_ran: ran.into_iter().collect(),
            source: copies.iter().find_map(|copy| copy.source.clone()),
        }
    }
}

impl FunctionCoverage {
    pub fn line_count(&self) -> u32 {
        self.end_line.saturating_sub(self.line).saturating_add(1)
    }

    pub fn shown_name(&self) -> &str {
        if self.name.is_empty() { "(anonymous)" } else { &self.name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples;

    #[test]
    fn only_everything_is_a_hundred_percent_and_nothing_reaches_no_minimum() {
        let nearly = Share { ran: 999, total: 1000 };
        assert_eq!((nearly.percent(), nearly.reaches(99.9), nearly.reaches(100.0)), (Some(99), true, false));
        assert_eq!((Share::default().percent(), Share::default().reaches(0.0)), (None, false));
    }

    #[test]
    fn a_missed_function_inside_a_missed_one_is_not_listed() {
        let missed =
            |name: &str, line, end_line| FunctionCoverage { name: name.into(), line, end_line, ..Default::default() };
        let mut coverage = samples::coverage(&[]);
        coverage.files[0].functions = vec![missed("small", 1, 2), missed("large", 3, 20), missed("inner", 4, 15)];
        let names = coverage.largest_missed().iter().map(|(_, function)| function.name.as_str()).collect_vec();
        assert_eq!(names, ["large", "small"]);
    }
}
