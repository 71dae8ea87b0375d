//! Tells credentials from sources, by name and content. It names what it finds and never gives a value.

use itertools::Itertools;

use crate::pattern;
use crate::text::VENDOR_TOKEN;

/// A file that exists to hold a credential is small.
pub const LARGEST_JUDGED: u64 = 1 << 20;

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

/// What the file is, if it exists to hold a credential.
pub fn credential_file(path: &str, text: &str) -> Option<&'static str> {
    let name = file_name(path);
    if pattern!(r"\.([cm]?[jt]sx?|mdx?|map|py|rs|go|sh|html|snap)$").is_match(&name) {
        return None;
    }
    let is_template = pattern!(r"(example|sample|template|dist|defaults|schema)$").is_match(&name);
    let is_env = pattern!(r"^\.env($|\.|rc$)|\.env$|^\.dev\.vars$").is_match(&name);
    let is_login =
        pattern!(r"^(\.?(auth|credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt))?|\.netrc|\.pypirc)$").is_match(&name);
    let stores_a_secret = || {
        let field = pattern!(
            r#"(?i)(key|token|secret|password|access|refresh)["']?[ \t]*[:= ][ \t]*["']?([\w+/.~=-]{8,})["']?,?\s*(\}|,|$|\n)"#
        );
        field.captures_iter(text).any(|found| found[2].contains(|it: char| it.is_ascii_digit() || it == '-'))
    };
    if holds_private_key(text) {
        Some("a private key")
    } else if pattern!(r"^id_(rsa|dsa|ecdsa|ed25519)(_sk)?$|\.(p12|pfx|jks|ppk)$").is_match(&name) {
        Some("a key file")
    } else if is_env && !is_template && !text.lines().all(is_harmless_setting) {
        Some("an environment file")
    } else if name == ".git-credentials" || is_login && stores_a_secret() {
        Some("a stored login")
    } else {
        None
    }
}

/// A comment, or a setting whose name and value are both plainly not secret.
fn is_harmless_setting(line: &str) -> bool {
    let line = line.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    let plain = pattern!(
        r#"^(export )?\w+ *= *["']?([0-9]{0,5}|true|false|development|production|test|debug|info|warn|error|https?://[\w.:-]+(/[\w/]{0,16})?)["']?$"#
    );
    let secret_name = pattern!(r"(?i)(key|token|secret|pass|pin)\w* *= *[^\s]");
    // Not an assignment, as `use flake` is not.
    !line.contains(['=', ':'])
        || line.starts_with('#') && !secret_name.is_match(line)
        || plain.is_match(line) && !secret_name.is_match(line)
}

fn holds_private_key(text: &str) -> bool {
    let key =
        pattern!(r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: [^\n]*\n)*[A-Za-z0-9+/]{40}");
    text.contains("PRIVATE KEY") && key.is_match(text)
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
pub fn holds_literal_login(path: &str, text: &str) -> bool {
    without_tokens(path, text).is_some_and(|kept| text.lines().any(|line| !kept.contains(line) && !line.contains('$')))
}

/// What secret any file holds, source code included.
pub fn embedded(path: &str, text: &str) -> Option<&'static str> {
    let literal_login = || holds_literal_login(path, text);
    credential_file(path, text).or_else(|| holds_private_key(text).then_some("a private key")).or_else(|| {
        (literal_login() || VENDOR_TOKEN.find_iter(text).any(|it| looks_issued(it.as_str())))
            .then_some("an access token")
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
    fn made_up_tokens_are_not_secrets() {
        let token = |body: &str| format!("const t = 'ghp_{body}'");
        assert!(embedded("a.js", &token("q8Zt3Lw0Xr7Kd2Vn9Bs4Hy6Jc1Mf5Pg8Ua3E")).is_some());
        assert!(embedded("a.js", &token("abcdefghijklmnopqrstuvwxyz0123456789")).is_none());
        assert!(embedded("a.js", &token(&"x".repeat(36))).is_none());
        assert!(embedded("a.js", crate::protocol::trial::SAMPLE_SECRET).is_none());
    }
}
