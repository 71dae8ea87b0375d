//! Finds the places in which a plugin's sources differ from an older version's, with the probes that tell if they ran.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use itertools::Itertools;
use similar::{Algorithm, DiffOp, DiffTag};

use super::{Index, ProbedFile, SourceFile};

/// Past this, the rest of a file counts as one edit.
const LONGEST_DIFF: Duration = Duration::from_secs(2);
const NEAR_LINES: u32 = 15;

pub struct Edit {
    /// Relative to the package.
    pub path: String,
    pub line: u32,
    pub function: Option<String>,
    /// It has run if any of these has.
    pub points: Vec<u32>,
    /// It may hold any number of causes, as a minified file does.
    pub is_wide: bool,
}

/// Gives the text of a source that the index does not hold.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `hits` say which files belong to the plugin as the host runs it.
pub fn between((old, read_old): (&Index, Read), (new, read_new): (&Index, Read), hits: &BTreeSet<u32>) -> Vec<Edit> {
    let files = super::coverage::reachable(new, hits)
        .into_iter()
        .filter_map(|path| Some((path, new.files.get(path)?)))
        .collect_vec();
    let text_of =
        |source: &SourceFile, read: Read| source.text.clone().or_else(|| read(&source.path)).unwrap_or_default();
    let old_texts = old.sources.iter().map(|source| (&source.path, text_of(source, read_old))).collect_vec();
    let old_lines: HashSet<&str> =
        old_texts.iter().flat_map(|(_, text)| code_lines(text)).map(|(line, _)| line).collect();
    let mut edits = Vec::new();
    for (number, source) in new.sources.iter().enumerate() {
        let holders = files
            .iter()
            .filter(|(path, file)| **path == source.path || holds(file, number))
            .map(|(_, file)| *file)
            .collect_vec();
        if holders.is_empty() {
            continue;
        }
        let text = text_of(source, read_new);
        let before = old_texts.iter().find(|(path, _)| **path == source.path).map(|(_, text)| text.as_str());
        let ranges = match before {
            Some(before) => changed_lines(before, &text),
            // It may have been moved, or split off.
            None => code_lines(&text)
                .filter(|(line, _)| !old_lines.contains(line))
                .map(|(_, number)| number..=number)
                .collect(),
        };
        if source.is_minified {
            let points = holders.iter().map(|file| file.loaded).collect();
            let wide = |lines: &RangeInclusive<u32>| Edit {
                path: source.path.clone(),
                line: *lines.start(),
                function: None,
                points,
                is_wide: true,
            };
            edits.extend(ranges.first().map(wide));
            continue;
        }
        let by_function = ranges
            .into_iter()
            .flatten()
            .chunk_by(|line| enclosing(&holders, number, *line).map(|function| (function.line, function.column)));
        edits.extend(by_function.into_iter().map(|(_, lines)| edit(source, number, &holders, &lines.collect_vec())));
    }
    edits
}

/// The numbers of the comparisons that stand close to one of those edits.
pub fn sites_near(index: &Index, edits: &[Edit]) -> BTreeSet<u32> {
    let is_near = |(source, line): &(usize, u32)| {
        let mut narrow = edits.iter().filter(|edit| !edit.is_wide);
        narrow.any(|edit| edit.path == index.sources[*source].path && edit.line.abs_diff(*line) <= NEAR_LINES)
    };
    (1..).zip(&index.sites).filter(|(_, place)| place.as_ref().is_some_and(is_near)).map(|(site, _)| site).collect()
}

fn holds(file: &ProbedFile, source: usize) -> bool {
    file.statements.iter().any(|(_, of, _)| *of == source)
        || file.functions.iter().any(|function| function.source == source)
}

/// The innermost that goes on past that line or began before it. One within the line is a part of the line.
fn enclosing<'f>(holders: &[&'f ProbedFile], source: usize, line: u32) -> Option<&'f super::Function> {
    let functions = holders.iter().flat_map(|file| &file.functions).filter(|function| function.source == source);
    let around = functions
        .filter(|function| (function.line..=function.end_line).contains(&line) && function.line < function.end_line);
    around.max_by_key(|function| (function.line, function.column))
}

fn edit(source: &SourceFile, number: usize, holders: &[&ProbedFile], lines: &[u32]) -> Edit {
    let function = enclosing(holders, number, lines[0]);
    let statements = holders.iter().flat_map(|file| &file.statements);
    let mut points = statements
        .filter(|(_, of, line)| *of == number && lines.contains(line))
        .map(|(point, ..)| *point)
        .collect_vec();
    let functions = holders.iter().flat_map(|file| &file.functions).filter(|other| other.source == number);
    let starting_here = functions.clone().filter(|other| lines.contains(&other.line)).collect_vec();
    if points.is_empty() {
        // One source may be compiled into several files.
        let copies = functions.filter(|other| {
            function.is_some_and(|function| (other.line, other.column) == (function.line, function.column))
        });
        points = copies.map(|function| function.point).collect();
    }
    if points.is_empty() {
        points = holders.iter().map(|file| file.loaded).collect();
    }
    let name = function.or(starting_here.first().copied()).map(|function| function.name.clone());
    let is_scattered = lines.iter().tuple_windows().any(|(line, next)| next - line > 1);
    Edit { path: source.path.clone(), line: lines[0], function: name, points, is_wide: is_scattered }
}

/// Each without its indentation, and with its number.
fn code_lines(text: &str) -> impl Iterator<Item = (&str, u32)> {
    let is_remark = crate::pattern!(r"^($|//|/\*.*\*/$|/\*[^/]*$|\*( |$|/$))");
    text.lines().map(str::trim).zip(1..).filter(|(line, _)| !is_remark.is_match(line))
}

/// In the new text. What was only removed counts for the line before it.
fn changed_lines(old: &str, new: &str) -> Vec<RangeInclusive<u32>> {
    let old: Vec<&str> = code_lines(old).map(|(line, _)| line).collect();
    let (new, numbers): (Vec<&str>, Vec<u32>) = code_lines(new).unzip();
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + LONGEST_DIFF));
    let changed = operations.iter().map(DiffOp::as_tag_tuple).filter(|(tag, ..)| *tag != DiffTag::Equal);
    let lines = changed.filter_map(|(_, _, range)| {
        let last = *numbers.get(range.end.saturating_sub(1))?;
        Some(if range.is_empty() { last } else { numbers[range.start] }..=last)
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_and_indentation_are_no_edits() {
        let old = "function a() {\nreturn 1;\n}\nb();\nc();\n";
        assert_eq!(super::changed_lines(old, "// Why.\n\nfunction a() {\n  return 1;\n}\nb();\nc();\n"), []);
        assert_eq!(super::changed_lines(old, "/** Why. */\nfunction a() {\n  return 2;\n}\nb();\n"), [3..=3, 5..=5]);
    }
}
