//! Changes an input so that a comparison which it met would come out the other way.

use itertools::Itertools;

use super::candidate::{Candidate, MARK, marks};
use crate::pattern;
use crate::programs::exercise::arguments;
use crate::protocol::clue::{Comparison, How};

const MOST_ALTERNATIVES: usize = 4;
const MOST_WORDS: usize = 8;
/// For the same words with more after them.
const LONGER_PENALTY: i64 = 6;

/// Texts that a user could type, and that are what the comparison wants.
pub fn texts_for(how: How, wanted: &str) -> Vec<String> {
    let texts = if how == How::Matches { examples(wanted) } else { vec![wanted.to_owned()] };
    let is_typable = |text: &String| text.len() <= 120 && !text.trim().is_empty() && !text.contains(char::is_control);
    texts.into_iter().filter(is_typable).collect()
}

fn examples(source: &str) -> Vec<String> {
    // Rust's patterns cannot look around.
    let plain = pattern!(r"\(\?<?[=!](?:[^()\\]|\\.)*\)").replace_all(source, "");
    let Ok(parsed) = regex_syntax::parse(&plain) else { return Vec::new() };
    // A pattern with no word in it only sorts characters.
    let has_word = pattern!(r"[A-Za-z]{2}").is_match(&pattern!(r"\\.|\[[^\]]*\]").replace_all(&plain, " "));
    (0..MOST_ALTERNATIVES).filter(|_| has_word).map(|choice| arguments::example(&parsed, 0, choice)).unique().collect()
}

/// `seen` with that text where the comparison looks for it.
pub fn in_place_of(seen: &str, how: How, text: &str, separator: &str) -> String {
    let separator = if text.ends_with(char::is_alphanumeric) { separator } else { "" };
    match how {
        How::Equals | How::Among | How::Matches => text.to_owned(),
        How::Starts | How::Contains => format!("{text}{separator}{seen}"),
        How::Ends => format!("{seen}{text}"),
    }
}

/// A word or a file's name is likelier to be a feature than a flag is, and a flag likelier than punctuation.
fn oddness(text: &str) -> i64 {
    if pattern!(r"^[./]?[A-Za-z][a-z][\w .-]*$").is_match(text) {
        0
    } else if pattern!(r"^--[a-z][a-z-]+$").is_match(text) {
        1
    } else {
        6
    }
}

/// Each with how much later than usual it should be tried. `mark` is the parent's, and is in what was seen.
pub fn toward(parent: &Candidate, mark: &str, comparison: &Comparison, wanted: &str) -> Vec<(Candidate, i64)> {
    let Comparison { how, seen, .. } = comparison;
    let child = |wanted: &str, goes_on: bool| {
        parent.with_texts(&mut |text, has_words| {
            // The plugin may have made a path of it, or put it among other text.
            let target = if text.contains(seen) && *how != How::Contains { seen } else { mark };
            let mut varied =
                text.replacen(target, &in_place_of(target, *how, wanted, if has_words { " " } else { "" }), 1);
            let is_open = has_words && varied != text && (goes_on || !text.ends_with(target));
            while is_open && marks().find_iter(&varied).count() < 2 && varied.split(' ').count() < MOST_WORDS {
                varied += &format!(" {MARK}");
            }
            varied
        })
    };
    let children =
        |text: &String| [(child(text, false), oddness(text)), (child(text, true), oddness(text) + LONGER_PENALTY)];
    texts_for(*how, wanted).iter().flat_map(children).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gives_a_text_for_each_alternative() {
        assert_eq!(texts_for(How::Matches, r"(?<![\w-])git\s+(push|pull)\b"), ["git push", "git pull"]);
        assert_eq!(texts_for(How::Matches, r"^[a-z]+\s*$"), [""; 0]);
        assert_eq!(texts_for(How::Matches, r"(unclosed"), [""; 0]);
    }
}
