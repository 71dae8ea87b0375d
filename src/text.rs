//! Makes text from a plugin fit to keep: bounded, free of terminal controls, and without credentials.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

pub const MASK: &str = "[masked]";

/// Compiles a pattern once.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
        &*COMPILED
    }};
}

/// Tokens that their vendors made recognisable.
pub static VENDOR_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"npm_[A-Za-z0-9]{36}",
        r"gh[pousr]_[A-Za-z0-9]{36}",
        r"github_pat_[A-Za-z0-9_]{60,}",
        r"glpat-[A-Za-z0-9_-]{20,}",
        r"sk-(?:ant-|proj-|or-)[A-Za-z0-9_-]{32,}",
        r"sk-[A-Za-z0-9]{40,}",
        r"[sr]k_live_[A-Za-z0-9]{24,}",
        r"xox[baprs]-[A-Za-z0-9-]{24,}",
        r"AKIA[0-9A-Z]{16}",
    ];
    Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", shapes.join("|"))).expect("a valid pattern")
});

pub fn mask_credentials(text: &str) -> String {
    let text = VENDOR_TOKEN.replace_all(text, MASK);
    let key = pattern!(r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\n)*(?:-----END [A-Z ]*-----)?");
    let text = key.replace_all(&text, MASK);
    let text = pattern!(r"(://)[^/\s:@]+:[^/\s@]+@").replace_all(&text, format!("${{1}}{MASK}@"));
    let text = pattern!(r"((?-u:\b)(?:Bearer|Basic) |_authToken=)[A-Za-z0-9._~+/=-]{16,}")
        .replace_all(&text, format!("${{1}}{MASK}"));
    text.into_owned()
}

const ELLIPSIS: &str = "…";

/// Drops terminal escapes, and characters that hide or reorder text or that XML forbids. Line feeds stay.
pub fn printable(text: &str) -> String {
    // Line by line, so that an escape which never ends cannot swallow the rest.
    let lines: Vec<_> = text.split('\n').map(|it| strip_ansi_escapes::strip_str(it.replace('\t', "    "))).collect();
    lines.join("\n").replace(is_unprintable, "")
}

fn is_unprintable(character: char) -> bool {
    (character.is_control() && character != '\n')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// [`printable`], with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The start of `text`, in at most `bytes` bytes.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..end])
}

/// The end of `text`, in at most `bytes` bytes.
pub fn tail(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let start = text.ceil_char_boundary(text.len() - bytes.saturating_sub(ELLIPSIS.len()));
    format!("{ELLIPSIS}{}", &text[start..])
}

/// The last `count` lines that are not blank, each of bounded length.
pub fn last_lines(text: &str, count: usize) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).tail(count).map(|line| clip(line, 400)).join("\n")
}

/// A word for a POSIX shell.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// JSON that may have comments and trailing commas. Anything else gives null.
pub fn loose_json(text: &str) -> serde_json::Value {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    parsed.ok().and_then(|parsed| parsed.value).map(Into::into).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::samples::{hostile_text, seeded};

    #[test]
    fn masks_tokens_and_url_passwords() {
        let token = format!("npm_{}", "a1B2".repeat(9));
        let masked = mask_credentials(&format!("{token} via http://me:hunter2@proxy.invalid"));
        assert_eq!(masked, "[masked] via http://[masked]@proxy.invalid");
    }

    #[test]
    fn plain_text_cannot_move_the_cursor() {
        assert_eq!(printable("a\x1b[2Jb\rc\td\n"), "abc    d\n");
    }

    #[test]
    fn clips_between_characters() {
        assert_eq!(clip("éééé", 6), "é…");
    }

    #[test]
    fn an_unended_escape_costs_only_its_line() {
        assert_eq!(printable("\x1b[31mred\x1b[0m\r\n\x1b]0;title\nnext\tline"), "red\n\nnext    line");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_control_character_survives(text in hostile_text()) {
            prop_assert!(printable(&text).chars().all(|it| it == '\n' || !it.is_control()));
            prop_assert!(!one_line(&text).contains(char::is_control));
        }

        #[test]
        fn ordinary_text_is_unchanged(text in "[ -~\né漢🙂]*") {
            prop_assert_eq!(printable(&text), text);
        }

        #[test]
        fn cutting_respects_the_limit(text in hostile_text(), bytes in 3..40usize) {
            let (start, end) = (clip(&text, bytes), tail(&text, bytes));
            prop_assert!(start.len() <= bytes && text.starts_with(start.trim_end_matches(ELLIPSIS)));
            prop_assert!(end.len() <= bytes && text.ends_with(end.trim_start_matches(ELLIPSIS)));
        }
    }
}
