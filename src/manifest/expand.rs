//! Expands `${VAR}`, `${VAR:-default}`, `$HOME` and a leading `~` in a manifest's paths.

use crate::pattern;

/// An empty variable counts as unset. What a variable holds is never expanded again.
pub fn expand(path: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let value = |name: &str| lookup(name).filter(|value| !value.is_empty());
    let required = |name: &str| {
        value(name).ok_or_else(|| format!("the variable {name} is not set, and `{path}` gives no default"))
    };
    let literal = |text: &str, starts_path: bool| -> Result<String, String> {
        let homes = if starts_path { pattern!(r"(?:^~|\$HOME)(/|$)") } else { pattern!(r"\$HOME(/|$)") };
        if !homes.is_match(text) {
            return Ok(text.to_owned());
        }
        let home = required("HOME")?;
        Ok(homes.replace_all(text, |found: &regex::Captures| format!("{home}{}", &found[1])).into_owned())
    };
    let (mut expanded, mut read) = (String::new(), 0);
    for found in pattern!(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}").captures_iter(path) {
        let whole = found.get_match();
        expanded += &literal(&path[read..whole.start()], read == 0)?;
        expanded += &match (value(&found[1]), found.get(2)) {
            (None, Some(default)) => literal(default.as_str(), expanded.is_empty())?,
            // A shell leaves a quoted `~` alone, and people still mean their home by it.
            (Some(value), _) if expanded.is_empty() && value.starts_with("~/") => required("HOME")? + &value[1..],
            _ => required(&found[1])?,
        };
        read = whole.end();
    }
    Ok(expanded + &literal(&path[read..], read == 0)?)
}

/// The first variable that `path` reads.
pub fn variable(path: &str) -> Option<&str> {
    pattern!(r"\$\{([A-Za-z_][A-Za-z0-9_]*)").captures(path).and_then(|found| found.get(1)).map(|name| name.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn with(value: &str) -> impl Fn(&str) -> Option<String> {
        move |name| match name {
            "HOME" => Some("/home/é a".to_owned()),
            "DIR" => Some(value.to_owned()),
            _ => None,
        }
    }

    #[test]
    fn expands_each_form() {
        for (written, meant) in [
            ("${DIR}/x", "/d/x"),
            ("${NONE:-~/p}/x", "/home/é a/p/x"),
            ("${NONE:-$HOME/p}", "/home/é a/p"),
            ("~", "/home/é a"),
            ("~other/$HOMEWARD/a~", "~other/$HOMEWARD/a~"),
        ] {
            assert_eq!(expand(written, &with("/d")).unwrap(), meant);
        }
        assert_eq!(expand("${DIR:-empty}", &with("")).unwrap(), "empty");
        assert!(expand("${NONE}", &with("")).unwrap_err().contains("NONE is not set"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_value_is_used_as_it_is(value in r"/(\$HOME|\$\{DIR\}|\$1|[a-zé ~/])*", rest in "[a-zé /]*") {
            prop_assert_eq!(expand(&format!("${{DIR:-x}}{rest}"), &with(&value)).unwrap(), format!("{value}{rest}"));
        }

        #[test]
        fn a_plain_path_is_unchanged(path in r"[a-zé./][a-zé ./$~]*") {
            prop_assert_eq!(expand(&path, &with("")).unwrap(), path);
        }
    }
}
