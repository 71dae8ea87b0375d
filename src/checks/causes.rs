//! Reads an error's text: what kind of fault it is, and how to show it briefly.

use itertools::Itertools;

use crate::pattern;
use crate::protocol::observation::{Attempt, Ending};
use crate::protocol::paths;

/// The hosts pass on only an error's message, so this goes by the engine's wording.
pub fn is_programming_error(error: &str) -> bool {
    // Below the first line, an error about a made-up argument may quote whatever running that argument gave.
    let error = if error.contains(paths::SAMPLE) { error.lines().next().unwrap_or_default() } else { headline(error) };
    // A file that the package should have held.
    if pattern!(r"ENOENT.*/lab/work/kept/").is_match(error) {
        return !error.contains(paths::SAMPLE);
    }
    // How authors word an unset variable, and what a made-up argument gives when it is run as code.
    if pattern!(r"^(Error: )?[A-Z_]+_(KEY|TOKEN|SECRET|PASSWORD|URL) is not defined|\blab is not defined")
        .is_match(error)
    {
        return false;
    }
    pattern!(concat!(
        r"\bReferenceError\b|(?m)(^|: )[\w$]+ is not defined$|Can't find variable|is not a (function|constructor)",
        r"|(undefined|null) is not an [oO]bject|is not iterable|Cannot (read|set) propert|Cannot destructure|cannot be destructured",
        r"|before initialization|Cannot access uninitialized|Attempted to assign to readonly|Maximum call stack",
        r"|Cannot find (module|package)|Export named .* not found|Spread syntax requires|Cannot call a class constructor",
        r"|not be null or undefined|Cannot convert undefined or null|must be of type .*(got|Received) undefined",
    ))
    .is_match(error)
}

/// The host's own code tripping over what a tool returned.
pub fn is_wrong_shape(error: &str) -> bool {
    pattern!(concat!(
        r#"evaluating '"output" ?in |(?i)tool (result|returned|did not return)[^\n]*output"#,
        r"|evaluating '[\w$]{1,2}\.(split|output)'|^[\w$]{1,2}\.split is not a function|^[\w$.]{1,12}\.(map|flatMap|filter) is not a function\. \(In '[\w$]{1,2}[.(]",
    ))
    .is_match(error)
}

pub fn sounds_offline(error: &str) -> bool {
    pattern!(concat!(
        r"(?i)ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ConnectionRefused|FailedToOpenSocket|getaddrinfo|unable to connect",
        r"|typo in the url|fetch failed|failed to (fetch|connect)|could not resolve|connection (error|closed)|network|offline|websocket",
    ))
    .is_match(headline(error))
}

/// The sandbox has one model, and no login for any other.
pub fn needs_a_provider(error: &str) -> bool {
    pattern!(r"(?i)ModelNotFound|model (not found|unavailable)|ProviderAuthError").is_match(error)
}

pub fn missing_program(text: &str) -> Option<&str> {
    let forms = pattern!(concat!(
        r#"Executable not found in \$PATH: \\?"([\w.+-]+)|spawn(?:Sync)? ([\w.+-]+) ENOENT"#,
        r"|command not found: ([\w.+-]+)|sh: (?:line )?\d+: ([\w.+-]+): (?:command )?not found",
    ));
    let name = forms.captures(text)?.iter().skip(1).flatten().next()?.as_str();
    (!name.contains(paths::SAMPLE)).then_some(name)
}

/// A plain error before a call, or a permission denied, is how a plugin says no.
pub fn is_refusal(attempt: &Attempt) -> bool {
    let may_refuse = attempt.hook.as_deref().is_none_or(|hook| hook.ends_with("execute.before") || hook == "evaluate");
    matches!(&attempt.ending, Ending::Failed(error) if may_refuse && !is_programming_error(error))
}

/// The error without its stack.
fn headline(error: &str) -> &str {
    pattern!(r"\n\s+at ").find(error).map_or(error, |stack| &error[..stack.start()])
}

/// Its first line without what each report of it wraps around it.
pub fn core(error: &str) -> String {
    let line = error.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let bare =
        pattern!(r"^(\s*(Cause\(\[|Die\(|Fail\(|[\w.]*(Error|Message): |error: ))*|[\s)\]]*$").replace_all(line, "");
    bare.into_owned()
}

/// Without the ids and numbers that differ between two trials.
pub fn normalised(text: &str) -> String {
    pattern!(r"\b[a-z]{2,4}_[0-9a-zA-Z]{8,}|[0-9a-f-]{8,}|[0-9]+").replace_all(text, "#").into_owned()
}

/// Writes an installed file as its package's name and path.
pub fn shorten(text: &str) -> String {
    let text = pattern!(r"(file://)?/lab/work/kept/[^/]+/node_modules/").replace_all(text, "");
    pattern!(r"/lab/work/projects/project-\d+").replace_all(&text, ".").replace(paths::HOME, "~")
}

/// A few lines: the error, and the first frame in a plugin's code.
pub fn brief(error: &str) -> String {
    // V2 prints a cause as its effect library does.
    let error = &*pattern!(r"(?s)Cause\(\[(?:Die|Fail)\((.*)\)\]\)").replace(error, "$1");
    let lines = headline(error)
        .lines()
        .filter(|line| !line.trim().is_empty())
        .unique()
        .take(6)
        .map(|line| crate::text::clip(line.trim_end(), 500));
    let frame = error[headline(error).len()..]
        .lines()
        .find(|line| line.contains(paths::KEPT))
        .map(|line| format!("    {}", line.trim()));
    shorten(&lines.chain(frame).join("\n"))
}

pub fn seconds(milliseconds: u64) -> String {
    format!("{} s", milliseconds as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_bug_from_a_rejected_argument() {
        for bug in [
            "formatReply is not defined",
            "TypeError: undefined is not an object (evaluating 'a.b')",
            "Cannot find package 'x' from '/a'",
            "Object.entries requires that input parameter not be null or undefined",
            "The \"paths[0]\" property must be of type string, got undefined",
            "ENOENT: no such file or directory, open '/lab/work/kept/a/node_modules/a/prompt.md'",
        ] {
            assert!(is_programming_error(bug), "{bug}");
        }
        for rejection in [
            "Invalid URL",
            "ran lab-sample\nTypeError: x is not a function",
            "SEARCH_API_KEY is not defined",
            "ENOENT: no such file, open '/lab/work/kept/a/lab-sample.md'",
            "ENOENT: no such file or directory",
            "JSON Parse error: Unexpected identifier",
            "The profile lab-sample is not defined",
        ] {
            assert!(!is_programming_error(rejection), "{rejection}");
        }
    }

    #[test]
    fn one_error_has_one_core() {
        assert_eq!(core("Cause([Die(TypeError: no handle\n    at a (b:1:1))])"), core("Error: no handle"));
    }
}
