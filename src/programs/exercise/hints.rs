//! What a parameter's name and description say about a text that works for it.

use serde_json::Value;

use crate::pattern;
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::samples::{MODEL, PROVIDER, SITE_ADDRESS};

#[derive(Clone, Default)]
pub struct Hints {
    pub project: String,
    pub session: String,
    /// From earlier results, oldest first: each id with the word that it stood after, in lower case.
    pub ids: Vec<(String, String)>,
    /// Take a value that the description quotes. It may name something real, so it is tried only after a failure.
    pub takes_examples: bool,
    /// Give each boolean the value that is not its default.
    pub flips_switches: bool,
}

impl Hints {
    /// `parent` is the schema of the object that has the parameter.
    pub fn text(&self, name: &str, schema: &Value, parent: &Value) -> String {
        let name = name.to_lowercase().replace(['_', '-'], "");
        let described = schema["description"].as_str().unwrap_or_default();
        let description = described.to_lowercase();
        let is = |named: &regex::Regex, says: &regex::Regex| named.is_match(&name) || says.is_match(&description);
        let within = if description.contains("absolute") { format!("{}/", self.project) } else { String::new() };
        let format = schema["format"].as_str().unwrap_or_default();
        let example = pattern!(r#"(?i)(?:e\.g\.|for example|example|such as|like)[,:]? ["'`]([^"'`]{1,80})["'`]"#)
            .captures(described);
        if let Some(id) = self.id_for(&name) {
            id
        } else if format.starts_with("ur")
            || is(pattern!("(ur[li]|endpoint|link|href)s?$"), pattern!(r"^(the |an? )?(\w+ )?url\b"))
        {
            format!("http://{SITE_ADDRESS}/{SAMPLE}")
        } else if is(
            pattern!("^(shell)?(command|cmd|program|executable)s?$"),
            pattern!("^(the |a )?(shell |bash )?command to"),
        ) {
            // With its arguments apart, a command is a program's name.
            if parent["properties"]["args"].is_object() { "echo".to_owned() } else { format!("echo {SAMPLE}") }
        } else if pattern!("^(out|dest|save|export)").is_match(&name) {
            format!("{within}{SAMPLE}")
        } else if is(
            pattern!("(dir|directory|folder|cwd|root)$"),
            pattern!(r"^(the |an? )?(\w+ )?(path (to|of) (the |a )?)?(directory|folder)\b"),
        ) {
            format!("{within}.")
        } else if is(
            pattern!("(path|file|filename)s?$"),
            pattern!(r"^(the |an? )?(\w+ )?(path (to|of)|file (to|path|name))\b"),
        ) {
            format!("{within}{SAMPLE_FILE}")
        } else if let Some(example) = example.filter(|_| self.takes_examples) {
            example[1].to_owned()
        } else if is(pattern!("^(glob|include)s?$"), pattern!(r"\bglob\b")) {
            format!("{SAMPLE}*")
        } else if pattern!(r"\bjson (object|string|text|document)\b").is_match(&description) {
            format!(r#"{{"name":"{SAMPLE}"}}"#)
        } else if is(pattern!("^(date|day)$"), pattern!("yyyy-mm-dd")) {
            "2020-01-01".to_owned()
        } else {
            match name.as_str() {
                "code" => format!("console.log('{SAMPLE}')"),
                "model" => format!("{PROVIDER}/{MODEL}"),
                "agent" | "subagenttype" => "general".to_owned(),
                _ => SAMPLE.to_owned(),
            }
        }
    }

    /// The latest id that an earlier result gave under this name, or else under any.
    pub fn id_for(&self, name: &str) -> Option<String> {
        let name = name.to_lowercase().replace(['_', '-'], "");
        let kind = name
            .trim_end_matches('s')
            .strip_suffix("id")
            .filter(|kind| !["val", "inval", "gr", "flu"].contains(kind))?;
        let named =
            self.ids.iter().rfind(|(word, id)| !kind.is_empty() && (word.starts_with(kind) || id.starts_with(kind)));
        let own_session = Some(&self.session).filter(|session| kind == "session" && !session.is_empty());
        let plain = self.ids.iter().rfind(|(word, _)| word == "id");
        named.map(|(_, id)| id).or(own_session).or(plain.or(self.ids.last()).map(|(_, id)| id)).cloned()
    }
}

/// Each id that a result gives, with the word that it stands after.
pub fn ids_in(result: &str) -> Vec<(String, String)> {
    let labelled = pattern!(
        r#"\b((?i:id)|\w+(?:Id|ID|_id)|\w+ (?i:id))\\?["'*]*(?:\s*[:=]\s*|\s)\\?["'`*#]*(\w*\d[\w-]*|[a-z]+[_-][\w-]+)"#
    );
    let bare = pattern!(
        r"(\w*)\W+\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-zA-Z]{1,10}[_-][0-9a-zA-Z]*\d[0-9a-zA-Z]*)\b|(\w*) #(\d+)"
    );
    let tagged = pattern!(r"<(?:[\w-]+[_-])?((?i:id))\b[^<>]*>([\w-]+)</");
    let pairs = [bare, labelled, tagged].into_iter().flat_map(|form| form.captures_iter(result).take(20));
    let pair = |found: regex::Captures| {
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
        Some((parts.next()?.to_lowercase().replace([' ', '_'], ""), parts.next()?.to_owned()))
    };
    pairs.filter_map(pair).filter(|(_, id)| !id.contains(SAMPLE)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_comes_from_an_earlier_result() {
        let id = |result: &str, name: &str| Hints { ids: ids_in(result), ..Hints::default() }.id_for(name);
        assert_eq!(id("<started>\nID: job_4f2a\nPID: 71", "id").unwrap(), "job_4f2a");
        assert_eq!(id(r#"{"noteId":"n7","userId":"u1"}"#, "note_id").unwrap(), "n7");
        assert_eq!(id("Saved task #12.", "taskIds").unwrap(), "12");
        assert_eq!(id("Hello <note-id kind=\"a\">n0002</note-id>", "firstId").unwrap(), "n0002");
        assert_eq!(id("Saved task #12.", "valid"), None);
        assert_eq!(id("No session has the id lab-sample", "id"), None);
    }

    #[test]
    fn a_description_says_what_a_name_does_not() {
        let hints = Hints { project: "/p".to_owned(), ..Hints::default() };
        let text = |description: &str| hints.text("target", &json!({ "description": description }), &Value::Null);
        assert_eq!(text("Absolute path to the notes"), "/p/lab-sample.txt");
        assert_eq!(text("The shell command to run"), "echo lab-sample");
        assert!(text("The page URL").starts_with("http://127.0.0.1:"));
        assert_eq!(text("A colour, e.g. \"red\""), SAMPLE);
    }
}
