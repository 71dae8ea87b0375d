//! Untrusted text in GitHub's Markdown.
//!
//! Backslashes are not enough there: mentions, issue references and bare links are found after Markdown is
//! parsed. They are not looked for in code, so anything but a plain word becomes code.

use itertools::Itertools;

use crate::pattern;
use crate::text;

const INLINE_BYTES: usize = 300;
const PROSE_BYTES: usize = 1500;

/// A code span, which is also safe in a table cell. Look-alikes stand in for the two characters that could end it.
pub fn code(untrusted: &str) -> String {
    let line = text::one_line(untrusted);
    let inner = text::clip(&line, INLINE_BYTES).replace('`', "'").replace('|', "¦");
    if inner.is_empty() { inner } else { format!("`{inner}`") }
}

/// A fenced block. A line that could close the fence is indented, as parsers cap the length of a longer fence.
pub fn block(untrusted: &str) -> String {
    fenced("text", untrusted)
}

pub fn diff_block(untrusted: &str) -> String {
    fenced("diff", untrusted)
}

fn fenced(language: &str, untrusted: &str) -> String {
    let printable = text::printable(untrusted);
    let indent = |line: &str| if line.trim_start().starts_with("```") { "    " } else { "" };
    let lines = printable.trim_end().lines().map(|line| format!("{}{line}", indent(line))).join("\n");
    format!("```{language}\n{lines}\n```")
}

/// A sentence that may quote a plugin, as one line. Its own `code` stays code.
pub fn prose(untrusted: &str) -> String {
    let line = text::one_line(untrusted);
    let line = text::clip(&line, PROSE_BYTES);
    let quoted = pattern!(r"\(?`[^`]+`[.,;:?)]*|\S+").find_iter(&line).map(|token| word(token.as_str())).join(" ");
    // At the start of a line, `1.` would open a list.
    match quoted.split_once(' ').unwrap_or((&quoted, "")) {
        (first, rest) if first.starts_with(|it: char| it.is_ascii_digit()) && first.ends_with(['.', ')']) => {
            format!("{} {rest}", code(first))
        }
        _ => quoted,
    }
}

fn word(token: &str) -> String {
    let (open, rest) = token.split_at(usize::from(token.starts_with('(')));
    let (core, close) = rest.split_at(rest.trim_end_matches(['.', ',', ';', ':', '?', ')']).len());
    let is_plain =
        core.starts_with(char::is_alphanumeric) && core.chars().all(|it| it.is_alphanumeric() || "'-".contains(it));
    if is_plain { token.to_owned() } else { format!("{open}{}{close}", code(core.trim_matches('`'))) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;
    use crate::report::samples::{hostile_text, seeded};

    fn parse(markdown: &str) -> Vec<Event<'_>> {
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH)
            .collect()
    }

    #[test]
    fn prose_stays_readable() {
        assert_eq!(
            prose("Don't call `ctx.a b`, ask @octocat (see #12) or www.example.com."),
            "Don't call `ctx.a b`, ask `@octocat` (see `#12`) or `www.example.com`."
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn code_stays_in_its_cell(text in hostile_text()) {
            let table = format!("| a | b |\n|-|-|\n| {} | end |\n", code(&text));
            let events = parse(&table);
            let plain: Vec<_> = events.iter().filter_map(|it| match it {
                Event::Text(text) => Some(text.as_ref()),
                Event::Code(_) | Event::End(_) => None,
                Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) => None,
                _ => Some("markup"),
            }).collect();
            prop_assert_eq!(plain, ["a", "b", "end"]);
        }

        #[test]
        fn a_block_ends_only_at_its_own_fence(text in hostile_text()) {
            let page = format!("{}\n\nend", block(&text));
            let events = parse(&page);
            let after: Vec<_> = events.into_iter().skip_while(|it| *it != Event::End(TagEnd::CodeBlock)).skip(1).collect();
            prop_assert_eq!(after, parse("end"));
        }

        #[test]
        fn prose_holds_no_markup_mention_or_link(text in hostile_text()) {
            for event in parse(&prose(&text)) {
                match event {
                    Event::Text(text) => prop_assert!(!text.contains(['@', '#', '/', '<', '&']) && !text.contains("www.e")),
                    Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{other:?}"),
                }
            }
        }
    }
}
