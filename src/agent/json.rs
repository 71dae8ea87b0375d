//! Reads JSON that JavaScript wrote.

use regex::bytes::{Captures, Regex};
use serde::de::DeserializeOwned;

/// A JavaScript string may hold half of a surrogate pair, as one cut inside an emoji does. Rust's may not, and
/// refusing the whole text would lose the error that it carries.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    static ESCAPE: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("a valid pattern")
    });
    let mend = |found: &Captures| if found.get(1).is_some() { br"\ufffd".to_vec() } else { found[0].to_vec() };
    serde_json::from_slice(&ESCAPE.replace_all(json, mend))
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_pair_is_replaced_and_the_rest_is_kept() {
        assert_eq!(super::parse::<String>(br#""\ud83d\ude00 \ud83d \\ud83d""#).unwrap(), "😀 \u{fffd} \\ud83d");
    }
}
