//! Why an install failed, from the words of each package manager.

use itertools::Itertools;

use crate::pattern;

pub const LOGIN_REMEDY: &str = "the registry wants a login or denies access, and the lab gives a build no credentials; \
    point `registry` at a mirror that needs none, or pack the plugin yourself, with private dependencies bundled, \
    and test that tarball";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The registry does not have it, or not in a version that fits. NAME, or NAME@RANGE.
    MissingPackage(String),
    /// A dependency comes from git.
    UnreachableRepository,
    StaleLockfile,
    PeerConflict,
}

/// A manager warns of what it went on without, such as an optional dependency, in the words of its errors.
pub fn without_warnings(output: &str) -> String {
    let warning = pattern!(r"^\s*(npm (warn|WARN)\b|warn:|\[?WARN\b|warning |info[: ])");
    output.lines().filter(|line| !warning.is_match(line)).join("\n")
}

/// `errors` is the output of a failed install, without its warnings.
pub fn reason(errors: &str) -> Option<Reason> {
    let from_git = pattern!(
        r#"\bgit\b.*\bls-remote\b|"git (clone|fetch)" .*failed|https://(api|codeload)\.github\.com/|ERR_PNPM_GIT_"#
    );
    let stale = pattern!(concat!(
        r"package-lock\.json.* are in sync|lockfile had changes|ERR_PNPM_(OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)",
        r"|lockfile needs to be updated|\bYN0028\b",
    ));
    if from_git.is_match(errors) {
        Some(Reason::UnreachableRepository)
    } else if let Some(package) = missing_package(errors) {
        Some(Reason::MissingPackage(package))
    } else if stale.is_match(errors) {
        Some(Reason::StaleLockfile)
    } else {
        pattern!(r"\bERESOLVE\b|ERR_PNPM_PEER_DEP_ISSUES").is_match(errors).then_some(Reason::PeerConflict)
    }
}

pub fn wants_login(output: &str) -> bool {
    let refusal = pattern!(concat!(
        r"\bcode (E40[13]|ENEEDAUTH)\b|ERR_PNPM_FETCH_40[13]|\bYN0041\b|(?m)GET \S+[^\n]* - 40[13]\s*$",
        r"|\b40[13] \(?(Unauthorized|Forbidden)|(?m)^error .*: (?i:unauthorized|forbidden|authentication required)",
    ));
    refusal.is_match(output)
}

fn missing_package(output: &str) -> Option<String> {
    let by_name = pattern!(concat!(
        r"No matching version found for (\S+?)\.?(?:\s|$)",
        r#"|No version matching "[^"]*" found for specifier "([^"]+)""#,
        r#"|Couldn't find (?:package|any versions for) "([^"]+)""#,
        r"|(\S+): (?:Package not found|No candidates found)",
    ));
    if let Some(found) = by_name.captures(output) {
        return Some(found.iter().skip(1).flatten().next()?.as_str().replace("@npm:", "@"));
    }
    let is_refusal = |line: &&str| pattern!(r"\b404\b|Not found").is_match(line);
    let address = pattern!(r"https?://\S*?/((?:@[\w.~-]+(?:/|%2[fF]))?[\w.~-]+)(?:/-/\S+\.tgz)?(?:[:\s]|$)");
    let after_scheme = |line: &str| Some(address.captures(line)?[1].replace("%2f", "/").replace("%2F", "/"));
    // Yarn gives the address two lines below the status.
    let yarn = pattern!(r"Response Code: 404.*\n.*\n(.*Request URL: .*)").captures(output);
    output.lines().filter(is_refusal).find_map(after_scheme).or_else(|| after_scheme(&yarn?[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_package_in_an_address() {
        let cases = [
            ("npm error 404 Not Found - GET https://mirror.invalid/npm/@a%2fb - Not found", Some("@a/b")),
            ("error: GET http://mirror.invalid:81/@a/b/-/b-1.0.0.tgz - 404", Some("@a/b")),
            ("ERR_PNPM_FETCH_404  GET https://mirror.invalid/b: Not Found - 404", Some("b")),
            ("npm error notarget No matching version found for ms@99.0.0.\n", Some("ms@99.0.0")),
            ("npm error 404 tests failed", None),
        ];
        for (output, expected) in cases {
            assert_eq!(missing_package(output).as_deref(), expected, "{output}");
        }
    }

    #[test]
    fn a_warning_is_never_the_reason() {
        let warnings = [
            "warn: GET https://mirror.invalid/optional - 404",
            "warn: GET https://mirror.invalid/optional - 403",
            "\u{2009}WARN\u{2009} GET https://mirror.invalid/optional: Not Found - 404",
            "npm warn ERESOLVE overriding peer dependency",
            "warning Error: https://mirror.invalid/optional: Not found",
        ];
        let failures = [
            ("error: GET https://mirror.invalid/b - 404", Some(Reason::MissingPackage("b".to_owned()))),
            ("error: GET https://api.github.com/repos/a/b/tarball/main - 404", Some(Reason::UnreachableRepository)),
            ("error: lockfile had changes, but lockfile is frozen", Some(Reason::StaleLockfile)),
            ("npm error code ERESOLVE", Some(Reason::PeerConflict)),
            ("error: something else", None),
        ];
        for (warning, (failure, expected)) in itertools::iproduct!(warnings, failures) {
            let errors = without_warnings(&format!("{warning}\n{failure}\n"));
            assert_eq!((reason(&errors), wants_login(&errors)), (expected, false), "{warning}\n{failure}");
        }
    }
}
