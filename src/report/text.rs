//! Makes untrusted text printable and bounded, before any format's own escaping.

use std::borrow::Cow;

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
pub fn head(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..end]).into()
}

/// The end of `text`, in at most `bytes` bytes.
pub fn tail(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let start = text.ceil_char_boundary(text.len() - bytes.saturating_sub(ELLIPSIS.len()));
    format!("{ELLIPSIS}{}", &text[start..]).into()
}

/// Such as `1 warning` or `2 warnings`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn duration(milliseconds: u64) -> String {
    if milliseconds < 1000 { format!("{milliseconds} ms") } else { format!("{:.1} s", milliseconds as f64 / 1e3) }
}

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::samples::{hostile_text, seeded};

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
            let (start, end) = (head(&text, bytes), tail(&text, bytes));
            prop_assert!(start.len() <= bytes && text.starts_with(start.trim_end_matches(ELLIPSIS)));
            prop_assert!(end.len() <= bytes && text.ends_with(end.trim_start_matches(ELLIPSIS)));
        }
    }
}
