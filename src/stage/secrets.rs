//! Tells credentials from sources, by name and content. It names what it finds and never gives a value.

use std::fmt;

use itertools::Itertools;

use crate::pattern;
use crate::text::VENDOR_TOKEN;

/// A file that exists to hold a credential is small.
pub const LARGEST_JUDGED: u64 = 1 << 20;

/// What kind of secret a file holds, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Secret {
    pub what: &'static str,
    /// Counted from 1.
    pub line: u32,
}

impl Secret {
    fn at(what: &'static str, text: &str, offset: usize) -> Secret {
        Secret { what, line: text[..offset].matches('\n').count() as u32 + 1 }
    }

    fn in_first_line(what: &'static str, text: &str, holds_it: impl FnMut(&str) -> bool) -> Option<Secret> {
        text.lines().position(holds_it).map(|index| Secret { what, line: index as u32 + 1 })
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.what)
    }
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

/// What the file is, if it exists to hold a credential.
pub fn credential_file(path: &str, text: &str) -> Option<Secret> {
    let name = file_name(path);
    if pattern!(r"\.([cm]?[jt]sx?|mdx?|map|py|rs|go|sh|html|snap)$").is_match(&name) {
        return None;
    }
    let is_template = pattern!(r"(example|sample|template|dist|defaults|schema)$").is_match(&name);
    let is_env = pattern!(r"^\.env($|\.|rc$)|\.env$|^\.dev\.vars$").is_match(&name);
    let is_login =
        pattern!(r"^(\.?(auth|credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt))?|\.netrc|\.pypirc)$").is_match(&name);
    let stored_login = || {
        let field = pattern!(
            r#"(?i)(key|token|secret|password|access|refresh)["']?[ \t]*[:= ][ \t]*["']?([\w+/.~=-]{8,})["']?,?\s*(\}|,|$|\n)"#
        );
        let is_issued =
            |found: &regex::Captures| found[2].contains(|letter: char| letter.is_ascii_digit() || letter == '-');
        Some(Secret::at("a stored login", text, field.captures_iter(text).find(is_issued)?.get_match().start()))
    };
    if let Some(key) = private_key(text) {
        Some(key)
    } else if pattern!(r"^id_(rsa|dsa|ecdsa|ed25519)(_sk)?$|\.(p12|pfx|jks|ppk)$").is_match(&name) {
        Some(Secret { what: "a key file", line: 1 })
    } else if is_env && !is_template {
        Secret::in_first_line("an environment file", text, |line| !is_harmless_line(line))
    } else if name == ".git-credentials" {
        Some(Secret { what: "a stored login", line: 1 })
    } else {
        is_login.then(stored_login)?
    }
}

/// A setting that is commented out is judged as if it were not, since its value is still there.
fn is_harmless_line(line: &str) -> bool {
    let line = line.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    let (setting, comment) = line.split_once(" #").unwrap_or((line, ""));
    let is_harmless = match setting.strip_prefix('#').map(|rest| rest.trim_start_matches(['#', ' ', '\t'])) {
        Some(disabled) if pattern!(r"^(export )?\w+ *=").is_match(disabled) => is_plain_setting(disabled),
        Some(prose) => is_harmless_prose(prose),
        None if setting.contains(['=', ':']) => is_plain_setting(setting),
        // Such as `use flake`.
        None => is_harmless_prose(setting),
    };
    is_harmless && is_harmless_prose(comment)
}

/// Its name and value are both plainly not secret.
fn is_plain_setting(setting: &str) -> bool {
    let plain = pattern!(
        r#"^(export )?\w+ *= *["']?([0-9]{0,5}|true|false|development|production|test|debug|info|warn|error|https?://[\w.:-]+(/[\w/]{0,16})?)["']?\s*$"#
    );
    plain.is_match(setting) && !pattern!(r"(?i)(key|token|secret|pass|pin)\w* *= *[^\s]").is_match(setting)
}

fn is_harmless_prose(prose: &str) -> bool {
    let names_a_secret =
        pattern!(r"(?i)(key|token|secret|pass|pin)\w* *(= *\S|: *[^\s/]+$)|://[^/\s]*:[^/\s]+@").is_match(prose);
    let is_random =
        |word: regex::Match| word.as_str().contains(char::is_numeric) && word.as_str().contains(char::is_alphabetic);
    !names_a_secret && !pattern!("[A-Za-z0-9]{16,}").find_iter(prose).any(is_random)
}

fn private_key(text: &str) -> Option<Secret> {
    let key =
        pattern!(r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: [^\n]*\n)*[A-Za-z0-9+/]{40}");
    let found = text.contains("PRIVATE KEY").then(|| key.find(text))??;
    Some(Secret::at("a private key", text, found.start()))
}

/// A package manager's settings without their logins, if it has any: the build needs the rest.
pub fn without_tokens(path: &str, text: &str) -> Option<String> {
    if ![".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".bunfig.toml"].contains(&file_name(path).as_str()) {
        return None;
    }
    let login = pattern!(
        r#"(?i)(_auth(token)?|_password|npmAuth(Token|Ident)|\btoken|\bpassword)["']?\s*[=: ]|://[^/\s]+:[^/\s]+@"#
    );
    login.is_match(text).then(|| text.split_inclusive('\n').filter(|line| !login.is_match(line)).collect())
}

/// As opposed to one that is read from a variable.
pub fn literal_login(path: &str, text: &str) -> Option<Secret> {
    let kept = without_tokens(path, text)?;
    Secret::in_first_line("a registry login", text, |line| !kept.contains(line) && !line.contains('$'))
}

/// What secret any file holds, source code included.
pub fn embedded(path: &str, text: &str) -> Option<Secret> {
    credential_file(path, text).or_else(|| private_key(text)).or_else(|| literal_login(path, text)).or_else(|| {
        let token = VENDOR_TOKEN.find_iter(text).find(|token| looks_issued(token.as_str()))?;
        Some(Secret::at("an access token", text, token.start()))
    })
}

/// Documentation and detectors are full of made-up tokens: repeated, counting, or saying so.
fn looks_issued(token: &str) -> bool {
    let counting = token.bytes().tuple_windows().filter(|(a, b)| a.wrapping_add(1) == *b).count();
    let says_so = pattern!(r"(?i)example|xxxx|fake|dummy|placeholder").is_match(token);
    token.bytes().unique().count() >= 12 && counting * 3 < token.len() && !says_so
}

/// Whether a secret there is likely to be test data.
pub fn is_sample_path(path: &str) -> bool {
    pattern!(r"(?i)(^|/)(_*tests?_*|spec|fixtures?|node_modules)/|\.(test|spec)\.|\.mdx?$").is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key() -> String {
        format!("-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----\n", "OPENSSH PRIVATE", "b3Bl".repeat(16))
    }

    #[test]
    fn judges_by_name_and_content() {
        for (path, text, is_credential) in [
            (".env", "API_KEY=abc".to_owned(), true),
            ("config/.env.local", "DATABASE=postgres://a:b@c".to_owned(), true),
            (".env", "# ports\r\nPORT=3000\r\n".to_owned(), false),
            (".envrc", "use flake\nexport API=https://api.example/v1\n".to_owned(), false),
            (".env.example", "API_KEY=your-key".to_owned(), false),
            ("deploy.key", key(), true),
            ("notes.txt", key(), true),
            ("ca.pem", "-----BEGIN CERTIFICATE-----".to_owned(), false),
            ("src/credentials.ts", "const token = 'abc123456'".to_owned(), false),
            ("auth.json", r#"{"a":{"type":"api","key":"k-12345678"}}"#.to_owned(), true),
            ("locales/auth.json", r#"{"password": "Password"}"#.to_owned(), false),
        ] {
            assert_eq!(credential_file(path, &text).is_some(), is_credential, "{path}");
        }
    }

    #[test]
    fn a_line_that_is_commented_out_still_holds_its_secret() {
        for (line, is_secret) in [
            ("# DATABASE_URL=postgres://app:hunter2@db.invalid/app", true),
            ("#WEBHOOK=https://hooks.invalid/services/T0/B0/abcdefghijklmnop", true),
            ("## export AUTH = abc", true),
            ("# the old one was 9f8e7d6c5b4a39281706", true),
            ("# staging password: hunter2", true),
            ("DEBUG=true # was redis://:hunter2@cache.invalid", true),
            ("# PORT=8080", false),
            ("# API_KEY=", false),
            ("# Get a key: https://vendor.invalid/keys", false),
            ("DEBUG=true # Note: noisy", false),
        ] {
            let found = credential_file(".env.test", &format!("\u{feff}PORT=3000\r\n{line}\r\n"));
            assert_eq!(found.map(|secret| secret.line), is_secret.then_some(2), "{line}");
        }
    }

    #[test]
    fn made_up_tokens_are_not_secrets() {
        let token = |body: &str| format!("const t = 'ghp_{body}'");
        assert!(embedded("a.js", &token("q8Zt3Lw0Xr7Kd2Vn9Bs4Hy6Jc1Mf5Pg8Ua3E")).is_some());
        assert!(embedded("a.js", &token("abcdefghijklmnopqrstuvwxyz0123456789")).is_none());
        assert!(embedded("a.js", &token(&"x".repeat(36))).is_none());
        assert!(embedded("a.js", crate::protocol::samples::SAMPLE_SECRET).is_none());
    }
}
