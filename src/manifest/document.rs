//! Parses JSON with comments, or YAML, into a value that remembers where each part was written.

mod events;
mod yaml;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::common::Ranged;
use jsonc_parser::{ParseOptions, ast};
use serde_json::Value;

use crate::bad_input;
use crate::exit::BadInput;

const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST_NESTING: usize = 64;

/// By JSON pointer: where a member's key, or an array's item, starts and ends.
type Spans = HashMap<String, Range<usize>>;

pub struct Document {
    pub path: PathBuf,
    pub digest: String,
    pub text: String,
    pub value: Value,
    spans: Spans,
}

impl Document {
    pub fn read(path: &Path) -> Result<Document> {
        let refuse = |cause: &dyn std::fmt::Display| BadInput(format!("cannot read {}: {cause}", path.display()));
        let saved = read_saved(path, LARGEST_FILE, &refuse)?;
        let text = saved.trim_start_matches('\u{feff}').to_owned();
        let is_yaml =
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"));
        let parsed = if is_yaml { yaml::parse(&text) } else { parse_json(&text) };
        let (value, spans) = parsed.map_err(|error| refuse(&error))?;
        let path = std::path::absolute(path)?;
        Ok(Document { path, digest: crate::digest::of_bytes(saved.as_bytes()), text, value, spans })
    }

    /// One that no file holds, so it has no lines.
    pub fn of_value(value: Value) -> Document {
        let (path, digest, text, spans) = Default::default();
        Document { path, digest, text, value, spans }
    }

    /// The place of `pointer`, or of the nearest part around it that was written out.
    pub fn span(&self, mut pointer: &str) -> Range<usize> {
        loop {
            match (self.spans.get(pointer), pointer.rsplit_once('/')) {
                (Some(span), _) => return span.clone(),
                (None, Some((parent, _))) => pointer = parent,
                (None, None) => return 0..0,
            }
        }
    }

    pub fn line(&self, pointer: &str) -> u32 {
        self.text[..self.span(pointer).start].matches('\n').count() as u32 + 1
    }
}

/// The text of a file that a user has named. `refuse` words the error for any cause but its size.
pub fn read_saved(path: &Path, largest: u64, refuse: &dyn Fn(&dyn std::fmt::Display) -> BadInput) -> Result<String> {
    // A pipe or a device has no length to ask for.
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(largest + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(&error))? as u64 > largest {
        bad_input!("{} is larger than the limit of {} MiB", path.display(), largest >> 20);
    }
    Ok(String::from_utf8(bytes).map_err(|_| refuse(&"it is not saved as UTF-8"))?)
}

pub fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The line of `pointer` in a JSON text, if it is written there.
pub fn json_line(text: &str, pointer: &str) -> Option<u32> {
    let text = text.trim_start_matches('\u{feff}');
    let (_, spans) = parse_json(text).ok()?;
    Some(text[..spans.get(pointer)?.start].matches('\n').count() as u32 + 1)
}

fn parse_json(text: &str) -> Result<(Value, Spans)> {
    // A missing comma or a bare word is a slip, not a dialect.
    let options =
        ParseOptions { allow_loose_object_property_names: false, allow_missing_commas: false, ..Default::default() };
    let Some(root) = jsonc_parser::parse_to_ast(text, &Default::default(), &options)?.value else {
        anyhow::bail!("the file is empty");
    };
    let mut spans = Spans::new();
    json_spans(&root, String::new(), text, &mut spans)?;
    Ok((root.into(), spans))
}

fn json_spans(value: &ast::Value, pointer: String, text: &str, spans: &mut Spans) -> Result<()> {
    anyhow::ensure!(pointer.matches('/').count() <= DEEPEST_NESTING, "it nests deeper than {DEEPEST_NESTING} levels");
    match value {
        ast::Value::Object(object) => {
            for member in &object.properties {
                let (key, start) = (member.name.as_str(), member.name.start());
                let pointer = child(&pointer, key);
                if spans.insert(pointer.clone(), start..member.name.end()).is_some() {
                    anyhow::bail!("duplicate key `{key}` on line {}", text[..start].matches('\n').count() + 1);
                }
                json_spans(&member.value, pointer, text, spans)?;
            }
        }
        ast::Value::Array(array) => {
            for (index, item) in array.elements.iter().enumerate() {
                let pointer = format!("{pointer}/{index}");
                spans.insert(pointer.clone(), item.start()..item.start() + 1);
                json_spans(item, pointer, text, spans)?;
            }
        }
        _ => {}
    }
    Ok(())
}
