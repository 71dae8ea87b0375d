//! The wording that every rendering shares.

pub use crate::text::{head, one_line, printable, tail};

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
