//! Parses JSON with comments, or YAML, into a value that remembers where each part was written.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::common::Ranged;
use jsonc_parser::{ParseOptions, ast};
use saphyr_parser::{Event, Parser};
use serde_json::Value;

use crate::bad_input;
use crate::exit::BadInput;

const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST_NESTING: usize = 64;
const MOST_VALUES: usize = 200_000;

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
        if fs::metadata(path).map_err(|error| refuse(&error))?.len() > LARGEST_FILE {
            bad_input!("{} is larger than the limit of 1 MiB", path.display());
        }
        let saved = fs::read_to_string(path).map_err(|error| refuse(&error))?;
        let text = saved.trim_start_matches('\u{feff}').to_owned();
        let is_yaml =
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"));
        let parsed = if is_yaml { parse_yaml(&text) } else { parse_json(&text) };
        let (value, spans) = parsed.map_err(|error| refuse(&error))?;
        let path = std::path::absolute(path)?;
        Ok(Document { path, digest: crate::digest::of_bytes(saved.as_bytes()), text, value, spans })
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

pub fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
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

fn parse_yaml(text: &str) -> Result<(Value, Spans)> {
    // First, because it refuses a document whose aliases would expand without end.
    let spans = yaml_spans(text)?;
    let mut value: serde_yaml::Value = serde_yaml::from_str(text)?;
    value.apply_merge()?;
    anyhow::ensure!(!value.is_null(), "the file is empty");
    Ok((serde_json::to_value(value)?, spans))
}

/// A mapping or sequence that is being read.
struct Open {
    pointer: String,
    is_mapping: bool,
    /// Counts keys and values alike.
    children: usize,
    key: String,
    anchor: usize,
    values_before: usize,
}

fn yaml_spans(text: &str) -> Result<Spans> {
    // The parser counts characters.
    let offsets: Vec<usize> = text.char_indices().map(|(offset, _)| offset).collect();
    let offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let (mut spans, mut open) = (Spans::new(), Vec::<Open>::new());
    let (mut values, mut anchored) = (0, HashMap::new());
    for item in Parser::new_from_str(text) {
        // The other parser has the better message for a syntax error.
        let Ok((event, span)) = item else { break };
        let values_before = values;
        match &event {
            Event::MappingEnd | Event::SequenceEnd => {
                anchored.extend(open.pop().map(|it| (it.anchor, values - it.values_before)));
                continue;
            }
            Event::Alias(anchor) => values += anchored.get(anchor).unwrap_or(&1),
            Event::Scalar(content, _, anchor, _) => {
                values += 1 + content.len() / 256;
                anchored.insert(*anchor, values - values_before);
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => values += 1,
            _ => continue,
        }
        anyhow::ensure!(values <= MOST_VALUES, "its aliases expand to more than {MOST_VALUES} values");
        anyhow::ensure!(open.len() <= DEEPEST_NESTING, "it nests deeper than {DEEPEST_NESTING} levels");
        let mut pointer = String::new();
        if let Some(parent) = open.last_mut() {
            match &event {
                _ if !parent.is_mapping => parent.key = parent.children.to_string(),
                Event::Scalar(key, ..) if parent.children % 2 == 0 => parent.key = key.to_string(),
                _ => {}
            }
            parent.children += 1;
            pointer = child(&parent.pointer, &parent.key);
            spans.entry(pointer.clone()).or_insert(offset(span.start.index())..offset(span.end.index()));
        }
        if let Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) = event {
            let is_mapping = matches!(event, Event::MappingStart(..));
            open.push(Open { pointer, is_mapping, children: 0, key: String::new(), anchor, values_before });
        }
    }
    Ok(spans)
}
