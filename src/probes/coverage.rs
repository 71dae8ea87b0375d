//! From the points that were hit to the functions and lines of the author's sources.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Condition, Index};
use crate::report::{Coverage, FileCoverage, FunctionCoverage, Obstacle};

/// Of the source text that one plugin's coverage puts in a report.
const MOST_SOURCE_BYTES: usize = 2 << 20;
/// A line with more statements than this has run only if they all have.
const MOST_STATEMENTS_OF_A_PLAIN_LINE: usize = 3;
/// Of one file.
const MOST_OBSTACLES: usize = 10;
const FEWEST_LINES_BEHIND: usize = 3;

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
    let mut conditions: BTreeMap<usize, BTreeMap<u32, &Condition>> = BTreeMap::new();
    for file in reachable(index, hits).into_iter().filter_map(|path| index.files.get(path)) {
        let by_line = file.statements.iter().map(|(point, source, line)| ((*source, *line), hits.contains(point)));
        for ((source, line), ran) in by_line.into_group_map() {
            let is_plain = ran.len() <= MOST_STATEMENTS_OF_A_PLAIN_LINE && !index.sources[source].is_minified;
            let has_run = if is_plain { ran.contains(&true) } else { !ran.contains(&false) };
            *lines.entry(source).or_default().entry(line).or_default() |= has_run;
        }
        for condition in &file.conditions {
            conditions.entry(condition.source).or_default().insert(condition.line, condition);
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
        let tests = conditions.remove(&number).unwrap_or_default().into_values();
        let obstacles = tests.filter_map(|condition| obstacle(condition, &lines));
        files.push(FileCoverage {
            obstacles: obstacles.sorted_by_key(|obstacle| Reverse(obstacle.lines)).take(MOST_OBSTACLES).collect(),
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

/// `lines` says of each whether it ran.
fn obstacle(condition: &Condition, lines: &BTreeMap<u32, bool>) -> Option<Obstacle> {
    let Condition { line, branch_end, skipped_to, .. } = *condition;
    let never_ran = |after: u32, last: u32| {
        let mut behind = lines.range(after + 1..).take_while(|(line, _)| **line <= last);
        Some(behind.clone().count())
            .filter(|count| *count >= FEWEST_LINES_BEHIND && behind.all(|(_, has_run)| !has_run))
    };
    lines.get(&line)?.then_some(())?;
    let of_rest = || Some((true, never_ran(branch_end, skipped_to?)?));
    let (was_true, lines) = never_ran(line, branch_end).map(|count| (false, count)).or_else(of_rest)?;
    Some(Obstacle { line, condition: super::place::fit_to_show(&condition.text), was_true, lines })
}

/// Whether every function has run, in the files that were loaded.
pub fn is_complete(index: &Index, hits: &BTreeSet<u32>) -> bool {
    let files = reachable(index, hits).into_iter().filter_map(|path| index.files.get(path));
    files.flat_map(|file| &file.functions).all(|function| hits.contains(&function.point))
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
