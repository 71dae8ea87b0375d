//! Reads an error's text: what kind of fault it is, and how to show it briefly.

use itertools::Itertools;

use crate::pattern;
use crate::protocol::paths;

/// Whether the text holds a value that the lab made up, in whatever spelling a plugin gave it.
pub fn is_made_up(text: &str) -> bool {
    pattern!("(?i)lab.?sample").is_match(text)
}

/// The hosts pass on only an error's message, so this goes by the engine's wording.
pub fn is_programming_error(error: &str) -> bool {
    // A file that the package should have held.
    let mut missing = pattern!(r"(?:ENOENT.*|Cannot find module .)(/lab/work/kept/\S*)").captures_iter(headline(error));
    if let Some(found) = missing.next() {
        return !is_made_up(&found[1]);
    }
    // Below the first line, an error about a made-up argument may quote whatever running that argument gave.
    let error = if is_made_up(error) { error.lines().next().unwrap_or_default() } else { headline(error) };
    // How authors word an unset variable, and what is said of a made-up argument as a name or as code.
    let is_rejection = pattern!(concat!(
        r"^(Error: )?[A-Z][A-Z\d]*(_[A-Z\d]+)*_(KEY|TOKEN|SECRET|PASSWORD|UR[LI]|HOST|ENDPOINT|USER(NAME)?|EMAIL|ID) is not defined",
        r#"|\blab is not defined|(?i:lab.?sample)\S* is not|Cannot find (module|package) \S*(?i:lab.?sample)"#,
    ));
    !is_rejection.is_match(error)
        && pattern!(concat!(
            r"\bReferenceError\b|(?m)(^|: )[\w$]+ is not defined$|Can't find variable|is not a (function|constructor)",
            r"|(undefined|null) is not an [oO]bject|\((evaluating|near) '|is not iterable|Cannot (read|set) propert",
            r"|Cannot destructure|cannot be destructured|before initialization|Cannot access (uninitialized|invalid private)",
            r"|Attempted to assign to readonly|object that is not extensible|Maximum call stack|Spread syntax requires",
            r"|Cannot call a class constructor|not be null or undefined|Cannot convert (undefined or null|a symbol)",
            r"|JSON\.stringify cannot serialize|Invalid mix of BigInt|Right hand side of instanceof|(^|: )No default value$",
            r#"|[rR]educe of empty array|Invalid regular expression: |Unexpected identifier "undefined"|\.prototype\.\w+ (argument|requires)"#,
            // Node's functions, given a value of the wrong type.
            r"|(argument|property) must be (of type|an instance of)|path must be a string or a file descriptor",
            // An import that cannot be found or parsed.
            r"|Cannot find (module|package)|Export named .* not found|\d+ errors building |^BuildMessage: |^Unexpected [;,)}\]]$",
        ))
        .is_match(error)
}

/// Takes an error with its class in front, as in a stack.
pub fn is_of_an_engine_class(error: &str) -> bool {
    pattern!(r"^(Type|Syntax|Range|Reference|URI)Error\b").is_match(error)
}

/// The host's own code tripping over what a tool returned.
pub fn is_wrong_shape(error: &str) -> bool {
    pattern!(concat!(
        r#"evaluating '"output" ?in |(?i)tool (result|returned|did not return)[^\n]*output|^the host could not store"#,
        r"|evaluating '[\w$]{1,2}\.(split|output)'|^[\w$]{1,2}\.split is not a function|^[\w$.]{1,12}\.(map|flatMap|filter) is not a function\. \(In '[\w$]{1,2}[.(]",
    ))
    .is_match(error)
}

pub fn sounds_offline(error: &str) -> bool {
    pattern!(concat!(
        r"(?i)ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ConnectionRefused|FailedToOpenSocket|getaddrinfo|unable to connect",
        r"|typo in the url|fetch failed|failed to (fetch|connect)|could not resolve|connection (error|closed)|network|offline|websocket",
        r"|unreachable|unavailable|not reachable|(could not|couldn't|cannot|can't|unable to|failed to) (reach|connect|contact|download)",
    ))
    .is_match(headline(error))
        && !pattern!("SyntaxError|JSON Parse error").is_match(headline(error))
}

/// The sandbox has one model, and no login for any other.
pub fn needs_a_provider(error: &str) -> bool {
    pattern!(r"(?i)ModelNotFound|model (not found|unavailable)|ProviderAuthError").is_match(error)
}

pub fn missing_program(text: &str) -> Option<&str> {
    let forms = pattern!(concat!(
        r#"Executable not found in \$PATH: \\?"([\w.+-]+)|spawn(?:Sync)? ([\w.+-]+) ENOENT"#,
        r"|(?:posix_)?spawn(?:Sync)? '?(/(?:usr|s?bin|opt|Applications)/[\w./+-]+)(?:'| ENOENT)",
        r"|command not found: ([\w.+-]+)|sh: (?:line )?\d+: ([\w.+-]+): (?:command )?not found",
    ));
    let name = forms.captures(text)?.iter().skip(1).flatten().next()?.as_str();
    (!is_made_up(name)).then_some(name)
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
            "Command failed: node run.js lab-sample\nError: Cannot find module '/lab/work/kept/a/run.js'",
            "JSON.stringify cannot serialize cyclic structures.",
            "port is not an Object. (evaluating '\"x\" in port')",
            "The \"paths[1]\" property must be of type string, got object",
            "2 errors building \"/lab/work/kept/a/format.js\"",
        ] {
            assert!(is_programming_error(bug), "{bug}");
        }
        for rejection in [
            "Invalid URL",
            "JIRA_HOST is not defined",
            "Cannot find package \"lab-sample\" in this project",
            "lab-sample is not a function or class",
            "ENOENT: no such file, open '/lab/work/kept/a/templates/lab_sample.md'",
            "\"filter\" must be of type object",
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
