//! Turns a text into lines that are the same in every run, as far as the lab knows what differs between runs.
//! `noise` learns the rest.

use itertools::Itertools;
use serde_json::Value;

use crate::causes::display;

use crate::{digest, pattern, text};

const LONGEST_LINE: usize = 2000;
const LONGEST_NAME: usize = 200;

pub struct Wording {
    /// Those that the script took from earlier results.
    pub ids: Vec<String>,
}

impl Wording {
    pub fn lines(&self, text: &str) -> Vec<String> {
        let structured = text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok()).flatten();
        structured.map_or_else(|| self.plain_lines(text), |value| self.fields(&value))
    }

    /// One line for each value, whatever the order of the keys.
    pub fn fields(&self, value: &Value) -> Vec<String> {
        let mut text = String::new();
        flatten("", value, &mut text);
        self.plain_lines(&text)
    }

    pub fn name(&self, text: &str) -> String {
        text::clip(&text::one_line(&self.masked(text)), LONGEST_NAME)
    }

    pub fn plain_lines(&self, text: &str) -> Vec<String> {
        // A frame of a stack, or a list of the plugins with the lab's own in it.
        let is_incidental =
            pattern!(r"^\s+at \S.*(:\d+\)?|package›\)?|\(native.*\)|\(unknown\))$|lab-ci-(first|recorded)");
        let masked = self.masked(text);
        let lines = masked.lines().map(str::trim_end).filter(|line| !line.is_empty() && !is_incidental.is_match(line));
        let bounded = |line: &str| match line.len() {
            ..=LONGEST_LINE => line.to_owned(),
            _ => format!("{} ‹digest {}›", text::clip(line, LONGEST_LINE / 4), digest_of(line)),
        };
        lines.map(bounded).collect()
    }

    fn masked(&self, text: &str) -> String {
        let mut text = text::mask_credentials(&text::printable(text));
        for id in self.ids.iter().filter(|id| text.contains(*id)).collect_vec() {
            let word = regex::Regex::new(&format!(r"\b{}\b", regex::escape(id))).expect("it is escaped");
            text = word.replace_all(&text, "‹id›").into_owned();
        }
        let known = [
            // A bundler chooses these, and the engine quotes the code as it was built.
            (pattern!(r#"(?:file://)?/lab/work/kept/[^\s"'`)]+"#), "‹file of the package›"),
            (pattern!(r"\((?:evaluating|In|near) '.*\)"), "(‹code›)"),
            (pattern!(r"\b([a-z]{3})_[0-9a-f]{12}[0-9A-Za-z]{14}\b"), "${1}_‹id›"),
            (pattern!(r"call_lab\d+"), "call_‹id›"),
            // The host knows a project by its first commit.
            (pattern!(r"\b[0-9a-f]{40}\b"), "‹commit›"),
            // Those that the kernel hands out.
            (pattern!(r"(127\.0\.0\.1|localhost):[3-6]\d{4}\b"), "${1}:‹port›"),
            (pattern!(r"(?i)(pid\W{1,4})\d+"), "${1}‹pid›"),
            (pattern!(r"\b(x64|x86_64|amd64|arm64|aarch64)\b"), "‹processor›"),
        ];
        let text = known.iter().fold(text, |text, (varying, mask)| varying.replace_all(&text, *mask).into_owned());
        // A snapshot is committed, and a change must still show.
        let of_secret =
            |found: &regex::Captures| format!("{}‹secret {}›", &found[1], &digest::of_value(&&found[2])[..4]);
        let text = pattern!(r"(?im)((?:secret|password)(?:: |=))([\w.+/=~-]{8,})$").replace_all(&text, of_secret);
        display::shorten(&text)
    }
}

/// For text that is too long to keep. A version number in it could not be masked later, so none counts.
pub fn digest_of(text: &str) -> String {
    digest::of_value(&pattern!(r"\d+\.\d+\.\d+(-[\w.]+)?").replace_all(text, ""))[..8].to_owned()
}

fn flatten(path: &str, value: &Value, text: &mut String) {
    let below = |step: &str| if path.is_empty() { step.to_owned() } else { format!("{path}.{step}") };
    let is_flat = |item: &Value| match item {
        Value::Object(members) => members.values().all(|member| !member.is_object() && member.to_string().len() < 80),
        other => !other.is_array(),
    };
    match value {
        Value::Object(members) => {
            let sorted = members.iter().sorted_by_key(|(key, _)| *key);
            sorted.for_each(|(key, member)| flatten(&below(key), member, text));
        }
        // With no index, so that one more item does not move the others.
        Value::Array(items) => {
            for item in items {
                if item.is_object() && is_flat(item) {
                    let mut sorted = item.clone();
                    sorted.sort_all_objects();
                    text.push_str(&format!("{path}[]: {sorted}\n"));
                } else {
                    flatten(&format!("{path}[]"), item, text);
                }
            }
        }
        Value::String(string) if string.is_empty() => {}
        Value::String(string) if path.is_empty() => text.push_str(&format!("{string}\n")),
        Value::String(string) => text.push_str(&format!("{path}: {}\n", string.trim_end().replace('\n', "\n  "))),
        other => text.push_str(&format!("{path}: {other}\n")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_keys_and_the_layout_of_json_do_not_count() {
        let wording = Wording { ids: Vec::new() };
        let lines = wording.lines(r#"{"b":[{"y":1,"x":2}],"a":"one\ntwo"}"#);
        assert_eq!(lines, ["a: one", "  two", r#"b[]: {"x":2,"y":1}"#]);
        assert_eq!(wording.lines("{\n  \"a\": \"one\\ntwo\",\n  \"b\": [{ \"x\": 2, \"y\": 1 }]\n}"), lines);
    }

    #[test]
    fn an_error_reads_the_same_whatever_built_the_code() {
        let error = |local: &str, file: &str| {
            let frame = format!("    at run (/lab/work/kept/a/node_modules/a/{file}:3:9)");
            Wording { ids: Vec::new() }.lines(&format!("null is not an object (evaluating '{local}.name')\n{frame}"))
        };
        assert_eq!(error("note", "index.js"), ["null is not an object (‹code›)"]);
        assert_eq!(error("n", "dist/chunk-1.js"), error("note", "index.js"));
    }
}
