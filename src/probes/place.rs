//! From a frame of a stack to a line of the author's sources.

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::origins::Origins;
use super::text_position::{Lines, Position};
use super::{Index, Scripts, global_of, insert, is_dependency, with_deep_stack};
use crate::protocol::thrown::Frame;
use crate::stage::tarball::Tarball;
use crate::text;

pub struct SourcePosition {
    /// Relative to the package. It comes from a source map, so it is untrusted.
    pub path: String,
    /// Both counted from 1.
    pub line: u32,
    pub column: u32,
    /// The file's text, where the package holds it.
    pub text: Option<String>,
}

/// The first of `frames` that lies in the plugin's own code. `root` is the package's folder in the sandbox, and `index`
/// that of its probed copy.
pub fn of_frames(
    tarball: &Tarball,
    index: Option<&Index>,
    root: &str,
    frames: &[Frame],
) -> Result<Option<SourcePosition>> {
    let scripts = Scripts::read(tarball)?;
    let place = |frame: &Frame| {
        if let Some(point) = frame.point {
            return of_function(index?, point);
        }
        let path = frame.file.strip_prefix(root).map(|inside| super::origins::beside("", inside));
        let path = path.filter(|path| !path.starts_with("../"));
        let (path, mut position) = match &frame.sought {
            Some(pattern) => first_match(&scripts, pattern, path.as_deref())?,
            None => (path?, Position { line: frame.line.saturating_sub(1), column: frame.column.saturating_sub(1) }),
        };
        if !scripts.texts.contains_key(&path) {
            // Bun has applied the source map of a bundle that it made itself.
            let text = index.and_then(|index| index.sources.iter().find(|source| source.path == path)?.text.clone());
            return (!is_dependency(&path)).then_some(SourcePosition {
                path,
                line: frame.line,
                column: frame.column,
                text,
            });
        }
        let origins = Origins::of(&path, &scripts);
        // Only a file that was probed is known not to overflow the parser.
        if frame.is_probed && index.is_some_and(|index| index.files.contains_key(&path)) {
            position = before_probing(&path, &scripts, index?, global_of(tarball), &origins, position);
        }
        let origin = origins.at(position).filter(|origin| !is_dependency(origins.path(origin.source)))?;
        Some(SourcePosition {
            path: origins.path(origin.source).to_owned(),
            line: origin.position.line + 1,
            column: origin.position.column + 1,
            text: origins.text(origin.source).map(str::to_owned),
        })
    };
    with_deep_stack(|| frames.iter().find_map(place))
}

fn first_match(scripts: &Scripts, pattern: &str, only_in: Option<&str>) -> Option<(String, Position)> {
    let pattern = Regex::new(pattern).ok()?;
    let is_searched =
        |path: &str| only_in.map_or(!path.ends_with(".map") && !path.ends_with(".d.ts"), |only| only == path);
    let mut searched = scripts.texts.iter().filter(|(path, _)| is_searched(path));
    searched.find_map(|(path, text)| Some((path.clone(), Lines::of(text).position(pattern.find(text)?.start()))))
}

fn of_function(index: &Index, point: u32) -> Option<SourcePosition> {
    let function = index.files.values().flat_map(|file| &file.functions).find(|function| function.point == point)?;
    let source = &index.sources[function.source];
    Some(SourcePosition {
        path: source.path.clone(),
        line: function.line,
        column: function.column + 1,
        text: source.text.clone(),
    })
}

/// Takes the probes that stand before it on its line out of a position.
fn before_probing(
    path: &str,
    scripts: &Scripts,
    index: &Index,
    global: String,
    origins: &Origins,
    at: Position,
) -> Position {
    // The length of a probe depends on its number.
    let (points, sites) = (index.files[path].loaded, vec![None; index.files[path].sites_before]);
    let mut index = Index { global, points, sites, ..Index::default() };
    let Ok((_, insertions)) = insert::plan(path, scripts, &mut index, None) else { return at };
    let mut column = at.column;
    for (offset, inserted) in insertions {
        let start = origins.lines.position(offset as usize);
        if start.line == at.line && start.column < column {
            column = column.saturating_sub(inserted.len() as u32).max(start.column);
        }
    }
    Position { column, ..at }
}

/// Source text without credentials or terminal controls, on the same lines.
pub fn fit_to_show(source: &str) -> String {
    source.split('\n').map(|line| text::mask_credentials(&text::printable(line))).join("\n")
}
