//! The fallback, for an error of which only the text is known. `tests/fixtures/messages.tsv` holds real messages of Bun
//! and Node with the cause that each must get.

use std::sync::LazyLock;

use regex::Regex;

use super::Cause;

/// Takes the first group that matched, if the pattern has any.
type Make = fn(String) -> Cause;

/// The first row that matches decides.
const TABLE: &[(&str, Make)] = &[
    (r#"Cannot find module ['"]((?:\.{1,2}/|/lab/work/kept/)[^'"]*)['"]"#, Cause::MissingFile),
    (r"ENOENT.*'(/lab/work/kept/[^']*)'", Cause::MissingFile),
    (r#"Cannot find (?:module|package) ['"]([^'"]+)['"]"#, Cause::MissingPackage),
    (r#"Executable not found in \$PATH: \\?"([\w.+-]+)|spawn(?:Sync)? ([\w.+-]+) ENOENT"#, Cause::MissingProgram),
    (r"(?:posix_)?spawn(?:Sync)? '?(/(?:usr|s?bin|opt|Applications)/[\w./+-]+)(?:'| ENOENT)", Cause::MissingProgram),
    (r"command not found: ([\w.+-]+)|sh: (?:line )?\d+: ([\w.+-]+): (?:command )?not found", Cause::MissingProgram),
    (r"Export named .* not found|\d+ errors building |^BuildMessage: |^Unexpected [;,)}\]]$", |_| Cause::Unloadable),
    (r"\[ERR_(?:REQUIRE_|UNKNOWN_FILE_EXT|UNSUPPORTED_|PACKAGE_|IMPORT_)", |_| Cause::Unloadable),
    // The host's own code, tripping over what a tool returned.
    (
        r#"evaluating '"output" ?in |^(?:\S+: )?Tool (?:result|returned|did not return)[^\n]*output|^the host could not store"#,
        |_| Cause::WrongResult,
    ),
    (r"evaluating '[\w$]{1,2}\.(?:split|output)'|^(?:TypeError: )?[\w$]{1,2}\.split is not a function", |_| {
        Cause::WrongResult
    }),
    (r"^(?:TypeError: )?[\w$.]{1,12}\.(?:map|flatMap|filter) is not a function\. \(In '[\w$]{1,2}[.(]", |_| {
        Cause::WrongResult
    }),
    (r#"^(?:\S+: )?Invalid arguments for tool ""#, |_| Cause::RefusedInput),
    (r#"^(?:SchemaError: )?Missing key\s+at \[""#, |_| Cause::MalformedCall),
    // An engine would say this of a variable, but it is also how authors speak of an unset one.
    (r"^(?:Error: )?[A-Z][A-Z\d]*(?:_[A-Z\d]+)+ is not defined", |_| Cause::Rejection),
    (r"(?m)(?:^|: )([\w$]+) is not defined$|Can't find variable: ([\w$]+)", Cause::UndefinedName),
    (r"is not a (?:function|constructor)", |_| Cause::NotCallable),
    (
        concat!(
            r"^ReferenceError\b|(?:undefined|null) is not an [oO]bject|\((?:evaluating|near) '|is not iterable",
            r"|Cannot (?:read|set) propert|Cannot destructure|cannot be destructured|Cannot access '\S*' before initialization",
            r"|Cannot access (?:uninitialized|invalid private)|Attempted to assign to readonly|object that is not extensible",
            r"|Maximum call stack|Spread syntax requires|Cannot call a class constructor|constructor without new",
            r"|not be null or undefined|Cannot convert (?:undefined or null|a symbol)|JSON\.stringify cannot serialize",
            r"|Invalid mix of BigInt|Right hand side of instanceof|(?:^|: )No default value$|[rR]educe of empty array",
            r#"|Invalid regular expression: |Unexpected identifier "undefined"|\.prototype\.\w+ (?:argument|requires)"#,
            r"|(?:argument|property) must be (?:of type|an instance of)|path must be a string or a file descriptor",
        ),
        |_| Cause::Crash,
    ),
    (r"ProviderModelNotFoundError|ProviderAuthError|Model (?:not found|unavailable): \S+/", |_| Cause::MissingModel),
    (
        concat!(
            r"\b(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ConnectionRefused|FailedToOpenSocket|getaddrinfo)\b",
            r"|Unable to connect\. Is the computer|Was there a typo in the url|(?:^|: )fetch failed|Could not resolve host",
            r"|WebSocket connection to .* failed|Cannot connect to API",
        ),
        |_| Cause::Offline,
    ),
];

/// A tool's result, if all that it says is that the tool could not do its job. Nothing but its words can show that.
pub fn error_in_result(result: &str) -> Option<&str> {
    /// Help and reports are longer, and may well name an error or a key.
    const LONGEST: usize = 400;
    let says_so = crate::pattern!(concat!(
        r#"(?i)^\W{0,4}(error|failed|failure)(:| [a-z]+ing\b| to\b)|^\{\s*"(success|ok)":\s*false|^\{\s*"error":\s*["{]"#,
        r"|^.{0,80}(key|token|credentials?)\b[^\n.]{0,30}\b(not (set|configured|found)|is (missing|required))",
        r"|^.{0,40}\b(missing|no) \w*[ _]?(api[ _]key|token|credentials)\b",
    ));
    Some(result.trim()).filter(|text| text.len() <= LONGEST && says_so.is_match(text))
}

/// Takes an error as a stack's first line has it: with its class in front, where that is known.
pub fn cause_of(text: &str) -> Option<Cause> {
    static COMPILED: LazyLock<Vec<Regex>> =
        LazyLock::new(|| TABLE.iter().map(|(pattern, _)| Regex::new(pattern).expect("a valid pattern")).collect());
    COMPILED.iter().zip(TABLE).find_map(|(pattern, (_, make))| {
        let found = pattern.captures(text)?;
        Some(make(found.iter().skip(1).flatten().next().map_or("", |part| part.as_str()).to_owned()))
    })
}
