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

/// Drops escape sequences and control characters, keeping tabs and line feeds.
pub fn plain(text: &str) -> String {
    let stripped = anstream::adapter::strip_str(text).to_string();
    stripped.chars().filter(|it| !it.is_control() || matches!(it, '\n' | '\t')).collect()
}

pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// The last `count` lines that are not blank, each of bounded length.
pub fn last_lines(text: &str, count: usize) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).tail(count).map(|line| clip(line, 400)).join("\n")
}

/// A word for a POSIX shell.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_tokens_and_url_passwords() {
        let token = format!("npm_{}", "a1B2".repeat(9));
        let masked = mask_credentials(&format!("{token} via http://me:hunter2@proxy.invalid"));
        assert_eq!(masked, "[masked] via http://[masked]@proxy.invalid");
    }

    #[test]
    fn plain_text_cannot_move_the_cursor() {
        assert_eq!(plain("a\x1b[2Jb\rc\u{9b}\td\n"), "abc\td\n");
    }

    #[test]
    fn clips_between_characters() {
        assert_eq!(clip("éé", 3), "é…");
    }
}
