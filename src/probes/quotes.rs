//! Takes the probes out of the code that the engine quotes in its messages, as in "(evaluating '…')".

use crate::pattern;

pub fn without_probes(text: &str) -> String {
    // A log escapes the quotation marks.
    let whole_probe = pattern!(concat!(
        r#"typeof __lab[0-9a-f]{6} ?< ?\\*"u\\*" ?&& ?__lab\w+\.hit\(\w+\)(?: ?\? ?0 ?: ?|[,;]\s*)"#,
        r#"|\(typeof __lab[0-9a-f]{6} ?< ?\\*"u\\*" ?\? ?__lab\w+\.\w+ ?: ?\(?\w+\)? ?=> ?\w+\)\("#,
        r#"|, ?\\*"__lab[0-9a-f]{6}\\*"[^()]*\)"#,
    ));
    // This quote is a few characters to either side of a place, so it may begin and end anywhere in a probe.
    let surroundings = pattern!(r"(?s)\(near '\.\.\..*?\.\.\.'\)");
    let rest_of_a_probe = pattern!(r"\(?(?:typeof |const )?__lab(?:[0-9a-f]{6}\b|Caught|Error)[^'\n]*");
    let text = surroundings.replace_all(text, "(near '…')");
    rest_of_a_probe.replace_all(&whole_probe.replace_all(&text, ""), "…").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_holds_only_the_authors_code() {
        let cases = [
            (
                r#"(evaluating 'all.find((one) => typeof __lab0a1b2c < "u" && __lab0a1b2c.hit(7) ? 0 : one.ok).name')"#,
                "(evaluating 'all.find((one) => one.ok).name')",
            ),
            (
                r#"(In 'read((typeof __lab0a1b2c < \"u\" ? __lab0a1b2c.path : (e) => e)(file, \"__lab0a1b2c\", !1))', it is 1)"#,
                "(In 'read(file)', it is 1)",
            ),
            ("not iterable (near '...2c.hit(4);\n  for (let one of all)...')", "not iterable (near '…')"),
            (r#"(evaluating 'all.map((one) => typeof __lab0a1b2c < "u" && __l"#, "(evaluating 'all.map((one) => …"),
            ("__label is not defined", "__label is not defined"),
        ];
        for (probed, plain) in cases {
            assert_eq!(without_probes(probed), plain);
        }
    }
}
