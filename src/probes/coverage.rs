//! From the points that were hit to the functions and lines of the author's sources.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Index;
use crate::report::{Coverage, FileCoverage, FunctionCoverage};

/// Of the source text that one plugin's coverage puts in a report.
const MOST_SOURCE_BYTES: usize = 2 << 20;
/// A line with more statements than this has run only if they all have.
const MOST_STATEMENTS_OF_A_PLAIN_LINE: usize = 3;

/// `locate` gives the path in the repository for one in the package. `read` gives a source that no map embeds.
pub fn measure(
    plugin: &str,
    index: &Index,
    hits: &BTreeSet<u32>,
    locate: &dyn Fn(&str) -> String,
    read: &dyn Fn(&str) -> Option<String>,
) -> Coverage {
    // One source may be compiled into several files, so each place counts once, and as run if any copy did.
    let mut lines: BTreeMap<usize, BTreeMap<u32, bool>> = BTreeMap::new();
    let mut functions: BTreeMap<usize, BTreeMap<(u32, u32), FunctionCoverage>> = BTreeMap::new();
    for file in reachable(index, hits).into_iter().filter_map(|path| index.files.get(path)) {
        let by_line = file.statements.iter().map(|(point, source, line)| ((*source, *line), hits.contains(point)));
        for ((source, line), ran) in by_line.into_group_map() {
            let is_plain = ran.len() <= MOST_STATEMENTS_OF_A_PLAIN_LINE && !index.sources[source].is_minified;
            let has_run = if is_plain { ran.contains(&true) } else { !ran.contains(&false) };
            *lines.entry(source).or_default().entry(line).or_default() |= has_run;
        }
        for function in &file.functions {
            lines.entry(function.source).or_default();
            let super::Function { line, column, end_line, .. } = *function;
            let blank = FunctionCoverage { name: function.name.clone(), line, column, end_line, ran: false };
            let known = functions.entry(function.source).or_default().entry((line, column)).or_insert(blank);
            known.ran |= hits.contains(&function.point);
        }
    }
    let (mut files, mut room) = (Vec::new(), MOST_SOURCE_BYTES);
    for (number, lines) in lines {
        let source = &index.sources[number];
        let text = source.text.clone().or_else(|| read(&source.path)).filter(|text| text.len() <= room);
        room -= text.as_ref().map_or(0, String::len);
        let that = |ran: bool| lines.iter().filter(|(_, has_run)| **has_run == ran).map(|(line, _)| *line).collect();
        files.push(FileCoverage {
            path: locate(&source.path),
            functions: functions.remove(&number).unwrap_or_default().into_values().collect(),
            is_minified: source.is_minified,
            lines_ran: that(true),
            lines_missed: that(false),
            source: text.map(|text| super::place::fit_to_show(&text)),
        });
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Coverage::new(plugin.to_owned(), files, index.unprobed.clone())
}

/// The files that were loaded, and all that they can import. A command-line entry or a second build is neither.
pub(super) fn reachable<'a>(index: &'a Index, hits: &BTreeSet<u32>) -> BTreeSet<&'a String> {
    let loaded = index.files.iter().filter(|(_, file)| hits.contains(&file.loaded));
    let (mut waiting, mut found): (Vec<&String>, _) = (loaded.map(|(path, _)| path).collect(), BTreeSet::new());
    while let Some(path) = waiting.pop() {
        if found.insert(path) {
            waiting.extend(index.files.get(path).into_iter().flat_map(|file| &file.imports));
        }
    }
    found
}
