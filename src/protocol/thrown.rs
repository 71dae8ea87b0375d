//! An error as data: what `js/host/errors.cjs` kept of it, or what can be read from the host's report of it.

use serde::{Deserialize, Serialize};

use super::paths;
use crate::pattern;

const MOST_FRAMES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thrown {
    pub class: String,
    pub code: Option<String>,
    pub message: String,
    pub origin: Origin,
    /// The module, host name or path that it is about.
    pub subject: Option<String>,
    pub frames: Vec<Frame>,
    /// Its `cause`, the error that was being handled when it was thrown, and any that its message quotes.
    pub causes: Vec<Thrown>,
    /// What else had failed in the same call of a hook or a tool.
    pub nearby: Vec<Thrown>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The plugin's own code made it.
    Plugin,
    /// The JavaScript engine raised it in the plugin's own code.
    Engine,
    /// The runtime, the host or a dependency; or the error is known only from its text.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// For a function that was not running: the number of its first probe, in place of all the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point: Option<u32>,
    /// For code that never ran, such as an import: a pattern that finds its line, in `file` if the package has that.
    #[serde(skip)]
    pub sought: Option<String>,
    pub function: String,
    pub file: String,
    /// Both counted from 1.
    pub line: u32,
    pub column: u32,
    /// The trial ran probed copies, so the column counts the probes too. `programs/seal.rs` sets it.
    pub is_probed: bool,
}

/// An error that was seen inside a plugin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub fate: Fate,
    /// Such as `setup`, `tool search` or `hook session.prompt`. Empty outside any of them.
    pub within: String,
    pub error: Thrown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// Made, thrown or logged.
    Raised,
    Caught,
    /// Caught by a handler that has other things to try.
    Tried,
}

impl Frame {
    pub fn seeking(pattern: String, file: &str) -> Frame {
        Frame { sought: Some(pattern), file: file.to_owned(), ..Frame::default() }
    }

    /// `specifier` is a pattern for what follows the opening quote.
    pub fn seeking_import(specifier: &str, file: &str) -> Frame {
        Frame::seeking(format!(r#"\b(from|import|require)[\s(]*["']{specifier}"#), file)
    }

    pub fn all_in(stack: &str) -> Vec<Frame> {
        let frames = pattern!(r"(?m)^\s+at (?:(.*?) \()?(?:file://)?([^()\n]*?):(\d+)(?::(\d+))?\)?[\s)\]{]*$")
            .captures_iter(stack);
        let frame = |found: regex::Captures| Frame {
            point: None,
            sought: None,
            function: found.get(1).map_or("", |name| name.as_str()).to_owned(),
            // V2 adds a query to the name of a local plugin.
            file: pattern!(r"\?\w+=[^/]*$").replace(&found[2], "").into_owned(),
            line: found[3].parse().unwrap_or(1),
            column: found.get(4).and_then(|column| column.as_str().parse().ok()).unwrap_or(1),
            is_probed: false,
        };
        // The engine's own functions, and the lab's, say nothing of where the fault is.
        let is_telling = |frame: &Frame| frame.file != "native" && !frame.file.starts_with(paths::TRIAL);
        frames.map(frame).filter(is_telling).take(MOST_FRAMES).collect()
    }

    /// In the files of the package installed at `folder`, and not in a dependency's.
    pub fn is_in_package(&self, folder: &str) -> bool {
        let inside = self.file.strip_prefix(folder).filter(|path| path.starts_with('/'));
        inside.is_some_and(|path| !path.contains("node_modules/"))
    }
}

impl Thrown {
    /// From a host's log or reply, which has the message and at best the class and the stack.
    pub fn from_text(text: &str) -> Thrown {
        // V2 prints a cause as its effect library does.
        let text = pattern!(r"(?s)Cause\(\[(?:Die|Fail)\((.*)\)\]\)").replace(text, "$1");
        let headline = pattern!(r"\n\s+at [^\[]").find(&text).map_or(&*text, |stack| &text[..stack.start()]).trim();
        let named = pattern!(r"(?s)^([\w.]*(?:Error|Message))(?: \[(\w+)\])?: (.*)").captures(headline);
        Thrown {
            class: named.as_ref().map_or("", |found| &found[1]).to_owned(),
            code: named.as_ref().and_then(|found| found.get(2)).map(|code| code.as_str().to_owned()),
            message: named.as_ref().map_or(headline, |found| &found[3]).to_owned(),
            frames: Frame::all_in(&text),
            ..Thrown::default()
        }
    }

    pub fn is_of_an_engine_class(&self) -> bool {
        ["TypeError", "ReferenceError", "RangeError", "SyntaxError", "URIError"].contains(&self.class.as_str())
    }
}
