//! Gathers everything that is wrong with a manifest, and shows each problem at its line.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use itertools::Itertools;

use super::Manifest;
use super::document::Document;
use crate::exit::BadInput;

const MOST_SHOWN: usize = 100;
const MOST_LISTED: usize = 20;

pub struct Problems<'a> {
    document: &'a Document,
    /// Each is a JSON pointer and a message.
    found: Vec<(String, String)>,
}

/// The context of a manifest's [`BadInput`]: its problems one by one, for tools that want them apart.
#[derive(Debug)]
pub struct Invalid {
    pub path: String,
    pub errors: Vec<(u32, String)>,
}

impl std::fmt::Display for Invalid {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} is not a valid manifest", self.path)
    }
}

impl<'a> Problems<'a> {
    pub fn new(document: &'a Document) -> Problems<'a> {
        Problems { document, found: Vec::new() }
    }

    pub fn add(&mut self, pointer: impl Into<String>, message: impl Into<String>) {
        self.found.push((pointer.into(), message.into()));
    }

    /// Reports `name` unless it is one of `known`.
    pub fn require_known(&mut self, pointer: impl Into<String>, what: &str, name: &str, known: &[&str]) {
        if !known.contains(&name) {
            self.add(pointer, format!("unknown {what} `{name}`{}", suggestion(name, known.iter().copied())));
        }
    }

    pub fn require_unique(&mut self, list: &str, names: &[&str]) {
        for (index, name) in names.iter().enumerate() {
            if names[..index].contains(name) {
                self.add(format!("/{list}/{index}/name"), format!("duplicate name `{name}` in `{list}`"));
            }
        }
    }

    /// For a document with no lines to show.
    pub fn into_plain_result<T>(self, value: Option<T>) -> anyhow::Result<T> {
        let all = || BadInput(self.found.iter().take(MOST_SHOWN).map(|(_, message)| message).join("\n"));
        Ok(value.filter(|_| self.found.is_empty()).ok_or_else(all)?)
    }

    pub fn into_result(mut self, manifest: Option<Manifest>) -> anyhow::Result<Manifest> {
        if let Some(manifest) = manifest.filter(|_| self.found.is_empty()) {
            return Ok(manifest);
        }
        let document = self.document;
        let path = document.path.display().to_string();
        self.found.sort_by_key(|(pointer, _)| document.span(pointer).start);
        self.found.truncate(MOST_SHOWN);
        let show = |(pointer, message): &(String, String)| {
            let place = AnnotationKind::Primary.span(document.span(pointer));
            let snippet = Snippet::source(&document.text).path(&path).annotation(place);
            Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)])
        };
        let shown = format!("\n\n{}", self.found.iter().map(show).join("\n\n"));
        let errors = self.found.into_iter().map(|(pointer, message)| (document.line(&pointer), message)).collect();
        Err(anyhow::Error::new(BadInput(shown)).context(Invalid { path, errors }))
    }
}

/// "; did you mean …?" for the closest of `known`, or else the list of them.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |other: &str| {
        let last_part = other.rsplit('.').next().unwrap_or(other);
        let to = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
        to(other).max(to(last_part))
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(closest) if likeness(closest) > 0.8 => format!("; did you mean `{closest}`?"),
        Some(_) => {
            let more = if known.len() > MOST_LISTED { ", …" } else { "" };
            format!("; expected one of {}{more}", known.iter().take(MOST_LISTED).join(", "))
        }
        None => String::new(),
    }
}
