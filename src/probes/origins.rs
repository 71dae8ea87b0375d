//! Where in the author's sources each part of a packed script comes from.

use base64::Engine;
use oxc_sourcemap::SourceMap;

use super::text_position::{Lines, Position};
use super::{Scripts, is_dependency};
use crate::pattern;

pub struct Origins<'a> {
    scripts: &'a Scripts,
    pub lines: Lines,
    map: Option<SourceMap<'static>>,
    /// The map's tokens, in order: where each lies in the script, and what it comes from.
    tokens: Vec<((u32, u32), Option<Origin>)>,
    /// Relative to the package: the map's sources, or the script alone.
    paths: Vec<String>,
    /// From each offset on, whether the code is a dependency's, as Bun and esbuild say in a comment above each module.
    regions: Vec<(usize, bool)>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub source: usize,
    pub position: Position,
}

impl<'a> Origins<'a> {
    pub fn of(path: &str, scripts: &'a Scripts) -> Origins<'a> {
        let text = &scripts.texts[path];
        // A name with no folder could be any comment, unless it follows an empty line as a bundler's does.
        let heading = pattern!(r"(?m)(?:^\s*// ([\w@.+~/-]+/)|^\r?\n\s*// )[\w@.+~-]+\.(?:[cm]?[jt]sx?|json)\r?$");
        let is_foreign = |found: &regex::Captures| found.get(1).is_some_and(|folder| is_dependency(folder.as_str()));
        let regions =
            heading.captures_iter(text).map(|found| (found.get_match().start(), is_foreign(&found))).collect();
        let (lines, paths) = (Lines::of(text), vec![path.to_owned()]);
        let mut origins = Origins { scripts, lines, map: None, tokens: Vec::new(), paths, regions };
        if let Some((map_path, map)) = source_map(path, scripts) {
            let root = map.get_source_root().unwrap_or_default();
            origins.paths =
                map.get_sources().map(|name| source_path(&map_path, root, name.unwrap_or_default())).collect();
            for token in map.get_tokens() {
                let position = Position { line: token.get_src_line(), column: token.get_src_col() };
                let source = token.get_source_id().map(|id| id as usize).filter(|id| *id < origins.paths.len());
                let origin = source.map(|source| Origin { source, position });
                origins.tokens.push(((token.get_dst_line(), token.get_dst_col()), origin));
            }
            origins.tokens.sort_by_key(|(at, _)| *at);
            origins.map = Some(map);
        }
        origins
    }

    /// `None` for a bundled dependency, and for what a compiler added.
    pub fn own(&self, offset: usize) -> Option<Origin> {
        let region = self.regions.partition_point(|(start, _)| *start <= offset);
        if self.regions[..region].last().is_some_and(|(_, is_foreign)| *is_foreign) {
            return None;
        }
        self.at(self.lines.position(offset)).filter(|origin| !is_dependency(self.path(origin.source)))
    }

    pub fn at(&self, position: Position) -> Option<Origin> {
        if self.map.is_none() {
            return Some(Origin { source: 0, position });
        }
        let after = self.tokens.partition_point(|(at, _)| *at <= (position.line, position.column));
        // A line's first token may start after its first word.
        let mut nearest = self.tokens[..after].last().into_iter().chain(self.tokens.get(after));
        nearest.find(|((line, _), _)| *line == position.line)?.1
    }

    pub fn path(&self, source: usize) -> &str {
        &self.paths[source]
    }

    pub fn text(&self, source: usize) -> Option<&str> {
        let embedded = self.map.as_ref().and_then(|map| map.get_source_content(source as u32));
        embedded.or(self.scripts.texts.get(self.path(source)).map(String::as_str))
    }
}

/// With the path that its sources are relative to.
fn source_map(path: &str, scripts: &Scripts) -> Option<(String, SourceMap<'static>)> {
    let comments = pattern!(r"(?m)^//[#@] sourceMappingURL=(\S+)").captures_iter(&scripts.texts[path]);
    let url = comments.last().map(|found| found[1].to_owned());
    let parse = |json: &str| SourceMap::from_json_string(json).ok().map(SourceMap::into_owned);
    if let Some((_, encoded)) = url.as_deref().and_then(|url| url.split_once(";base64,")) {
        let json = String::from_utf8(base64::prelude::BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        return Some((path.to_owned(), parse(&json)?));
    }
    // `bun build --sourcemap=external` writes no comment.
    let map_path = url.map_or(format!("{path}.map"), |url| beside(path, &url));
    let map = parse(scripts.texts.get(&map_path)?)?;
    Some((map_path, map))
}

fn source_path(map_path: &str, root: &str, name: &str) -> String {
    match pattern!(r"^webpack://[^/]*/(.*)").captures(name) {
        Some(found) => beside("", &found[1]),
        None => beside(map_path, &format!("{root}/{name}")),
    }
}

/// `relative` as seen from the folder of `file`, without any `..` that can be resolved.
pub fn beside(file: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
