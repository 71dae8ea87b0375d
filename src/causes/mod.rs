//! The one place where an error gets its cause. Evidence decides: who made the error, its class and code, and the errors
//! behind it. Its wording counts only where there is none.

pub mod display;
mod wording;

use itertools::Itertools;

use crate::pattern;
use crate::protocol::paths;
use crate::protocol::thrown::{Fate, Frame, Origin, Sighting, Thrown};
use display::normalised;
pub use wording::error_in_result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    UndefinedName(String),
    /// A call of something that is no function.
    NotCallable,
    /// Any other mistake that the engine caught, such as a property of `undefined`.
    Crash,
    /// A file or module that the package should hold.
    MissingFile(String),
    MissingPackage(String),
    /// A module that is there, and that cannot be parsed or linked.
    Unloadable,
    /// A tool returned what its host cannot use.
    WrongResult,
    /// The host refused a call of its API as malformed.
    MalformedCall,
    /// The host's validator refused a tool's input.
    RefusedInput,
    /// The engine refused a value, as `JSON.parse` does.
    BadData,
    Offline,
    MissingProgram(String),
    /// The sandbox has the lab's model, and no login for any other.
    MissingModel,
    /// The plugin's own error, or one that nothing shows to be a mistake.
    Rejection,
}

/// An error, classified.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    /// The error as it was reported.
    pub error: Thrown,
    /// The error behind it that has the cause, if that is another.
    pub behind: Option<Thrown>,
}

impl Cause {
    /// A mistake in the plugin's code or package, whatever input it was given.
    pub fn is_defect(&self) -> bool {
        !self.is_the_sandboxes() && !matches!(self, Cause::BadData | Cause::Rejection | Cause::RefusedInput)
    }

    /// So certain that no input and no setting of the host could be behind it.
    pub fn is_certain(&self) -> bool {
        match self {
            Cause::UndefinedName(name) => !is_another_runtimes(name),
            other => matches!(other, Cause::NotCallable | Cause::MissingFile(_) | Cause::Unloadable),
        }
    }

    pub fn is_the_sandboxes(&self) -> bool {
        matches!(self, Cause::Offline | Cause::MissingProgram(_) | Cause::MissingModel)
    }

    pub fn remedy(&self) -> Option<&'static str> {
        Some(match self {
            Cause::UndefinedName(_) => {
                "Define or import the name. A type check or a linter finds these before a user does."
            }
            Cause::NotCallable => {
                "Check what the value is at this call. If it is OpenCode's or a library's, this version may lack the function."
            }
            Cause::MissingFile(_) => "Add the file to `files` in `package.json`, or correct the path to it.",
            Cause::MissingPackage(_) => {
                "Add the package to `dependencies`, or bundle it. Users get no `devDependencies`."
            }
            Cause::Unloadable => {
                "Mend the module that the error names: it does not parse, or lacks an export that is imported."
            }
            Cause::MalformedCall => "Give the call the fields that the SDK's types ask for.",
            Cause::Offline => {
                "Make the plugin work for a user who is offline, or stand a service in for the host that it calls."
            }
            Cause::MissingProgram(_) => "Tell users that they need the program, and handle its absence.",
            _ => return None,
        })
    }
}

/// Code that runs in several places reads one of these to learn where it is.
fn is_another_runtimes(name: &str) -> bool {
    pattern!(concat!(
        "^(Deno|Bun|EdgeRuntime|window|document|navigator|location|self|chrome|browser|(local|session)Storage|indexedDB",
        "|importScripts|XMLHttpRequest|HTMLElement|require|module|exports|define|__dirname|__filename|__non_webpack_require__)$",
    ))
    .is_match(name)
}

/// Whether the text holds a value that the lab made up, in whatever spelling a plugin gave it.
pub fn is_made_up(text: &str) -> bool {
    pattern!("(?i)lab.?sample").is_match(text)
}

impl Fault {
    /// `text` is the host's report of an error, and `within` the tool or command that it ended, if any. `sightings` are
    /// the errors of the probed trial, among which the same error is known as data.
    pub fn of_report<'a>(text: &str, within: Option<&str>, sightings: impl IntoIterator<Item = &'a Sighting>) -> Fault {
        let reported = Thrown::from_text(text);
        let whole = normalised(&reported.message);
        let sightings: Vec<&Sighting> =
            sightings.into_iter().filter(|sighting| sighting.fate == Fate::Raised).collect();
        let is_here = |sighting: &Sighting| {
            within.is_some_and(|name| sighting.within.split_once(' ').is_some_and(|(_, own)| name.ends_with(own)))
        };
        let fit = |sighting: &Sighting| {
            let message = normalised(sighting.error.message.lines().next().unwrap_or_default().trim());
            // A short message is part of too many others.
            let is_same =
                whole.lines().next().map(str::trim) == Some(&message) || message.len() > 12 && whole.contains(&message);
            is_same.then_some((message.len(), is_here(sighting)))
        };
        let candidates =
            sightings.iter().filter_map(|sighting| Some((fit(sighting)?, Fault::of(sighting.error.clone()))));
        let best =
            candidates.max_by_key(|(fit, fault)| (*fit, fault.cause.is_defect(), fault.cause.is_the_sandboxes()));
        match best {
            // The host may have put words of its own around the message.
            Some((_, mut fault)) => {
                if reported.message.len() > fault.error.message.len() {
                    fault.error.message = reported.message;
                }
                if fault.error.frames.is_empty() {
                    fault.error.frames = reported.frames;
                }
                fault
            }
            None => {
                // The engine quotes code as Bun has rewritten it, which probes change. Then only the cause is the same.
                let mut fault = Fault::of(reported);
                let here = sightings.iter().filter(|sighting| is_here(sighting));
                let alike =
                    here.map(|sighting| Fault::of(sighting.error.clone())).filter(|seen| seen.cause == fault.cause);
                let places = alike.map(|seen| seen.frames()).dedup_by(|a, b| a.first() == b.first());
                if let Ok(frames) = places.exactly_one()
                    && fault.cause.is_defect()
                    && fault.error.frames.is_empty()
                {
                    fault.error.frames = frames;
                }
                fault
            }
        }
    }

    pub fn of(error: Thrown) -> Fault {
        let (cause, root) = trace(&error);
        Fault { cause, behind: Some(root).filter(|root| !std::ptr::eq(*root, &error)).cloned(), error }
    }

    pub fn root(&self) -> &Thrown {
        self.behind.as_ref().unwrap_or(&self.error)
    }

    /// Those of the cause first.
    pub fn frames(&self) -> Vec<Frame> {
        let of_stacks = self.behind.iter().chain([&self.error]).flat_map(|error| error.frames.clone());
        of_stacks.chain(self.failed_import()).collect()
    }

    /// A static import fails before any code runs, so it has no stack.
    fn failed_import(&self) -> Option<Frame> {
        let (Cause::MissingFile(name) | Cause::MissingPackage(name)) = &self.cause else { return None };
        let importer = crate::pattern!(r" from '?(/[^'\s]+)").captures(&self.root().message);
        let specifier = format!(r#"{}["'/]"#, regex::escape(name));
        Some(Frame::seeking_import(
            &specifier,
            importer.and_then(|found| found.get(1)).map_or("", |file| file.as_str()),
        ))
    }

    /// Equal for one cause, wherever it is met and however it is wrapped.
    pub fn key(&self) -> String {
        match &self.cause {
            Cause::MissingProgram(name) => key_of_program(name),
            Cause::MissingFile(path) => key_of_file(path),
            _ => normalised(&display::core(&self.root().message)),
        }
    }
}

pub fn key_of_program(name: &str) -> String {
    format!("program {name}")
}

/// By its last name, since one report has the path as it was written and another the whole of it.
pub fn key_of_file(path: &str) -> String {
    format!("file {}", path.rsplit('/').next().unwrap_or(path))
}

/// The program that a shell's line of output says is missing.
pub fn missing_program(line: &str) -> Option<String> {
    match wording::cause_of(line)? {
        Cause::MissingProgram(name) if !is_made_up(&name) => Some(name),
        _ => None,
    }
}

/// The cause, and the error in the chain that has it.
fn trace(error: &Thrown) -> (Cause, &Thrown) {
    let own = own_cause(error);
    if own != Cause::Rejection {
        return (own, error);
    }
    let causes: Vec<_> = error.causes.iter().map(trace).collect();
    // A mistake that was only caught nearby may be unrelated, and has a finding of its own.
    let nearby = error.nearby.iter().rev().map(trace).filter(|(cause, _)| cause.is_the_sandboxes());
    let behind = causes.into_iter().chain(nearby).filter(|(cause, _)| cause.is_defect() || cause.is_the_sandboxes());
    behind.min_by_key(|(cause, _)| !cause.is_defect()).unwrap_or((own, error))
}

fn own_cause(error: &Thrown) -> Cause {
    let first_line = error.message.lines().next().unwrap_or_default();
    // Below its first line, an error about a made-up argument may quote whatever running that argument gave.
    let quotes_a_sample = is_made_up(first_line) && !error.message.contains(paths::KEPT);
    let by_wording =
        || wording::cause_of(&display::headline(error, if quotes_a_sample { first_line } else { &error.message }));
    let cause = match (error.origin, error.class.as_str(), error.code.as_deref()) {
        (Origin::Plugin, ..) => Cause::Rejection,
        (Origin::Engine, "ReferenceError" | "TypeError", _) => match by_wording() {
            Some(cause @ (Cause::UndefinedName(_) | Cause::NotCallable)) => cause,
            _ if first_line.contains("is not a function") => Cause::NotCallable,
            _ => Cause::Crash,
        },
        (Origin::Engine, ..) => by_wording().unwrap_or(Cause::BadData),
        (_, "BuildMessage", _) => Cause::Unloadable,
        (_, "SchemaError", _) if error.frames.iter().all(|frame| !frame.file.starts_with(paths::KEPT)) => {
            Cause::MalformedCall
        }
        (.., Some("ERR_INVALID_ARG_TYPE")) => Cause::Crash,
        (.., Some("ENOTFOUND" | "EAI_AGAIN" | "ENETUNREACH" | "ECONNREFUSED" | "ConnectionRefused")) => Cause::Offline,
        _ => by_wording().unwrap_or(if error.is_of_an_engine_class() { Cause::BadData } else { Cause::Rejection }),
    };
    // A tool may run a made-up argument as a name, a path or code.
    match &cause {
        Cause::MissingFile(name) | Cause::MissingPackage(name) | Cause::MissingProgram(name) if is_made_up(name) => {
            Cause::Rejection
        }
        _ if pattern!(r"\blab is not defined|(?i:lab.?sample)\S* is not").is_match(first_line) => Cause::Rejection,
        _ => cause,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made_by(origin: Origin, class: &str, message: &str) -> Thrown {
        Thrown { origin, class: class.to_owned(), message: message.to_owned(), ..Thrown::default() }
    }

    #[test]
    fn each_message_of_the_corpus_has_its_cause() {
        for line in include_str!("../../tests/fixtures/messages.tsv").lines().skip(1) {
            let (cause, text) = line.split_once('\t').unwrap();
            let fault = Fault::of_report(&text.replace("\\n", "\n"), None, &[]);
            assert_eq!(format!("{:?}", fault.cause), cause, "{text}");
        }
    }

    #[test]
    fn who_made_an_error_counts_and_not_its_words() {
        let sighted = |error: Thrown| [Sighting { fate: Fate::Raised, within: "tool a".to_owned(), error }];
        let cause = |error: Thrown| Fault::of_report(&error.message.clone(), Some("a"), &sighted(error)).cause;
        assert_eq!(cause(made_by(Origin::Plugin, "TypeError", "x is not a function")), Cause::Rejection);
        assert_eq!(cause(made_by(Origin::Plugin, "Error", "getaddrinfo ENOTFOUND a")), Cause::Rejection);
        assert_eq!(cause(made_by(Origin::Engine, "TypeError", "in words that no list holds")), Cause::Crash);

        let (own, crash) = (made_by(Origin::Plugin, "Error", "sorry"), made_by(Origin::Engine, "TypeError", "no b"));
        assert_eq!(cause(Thrown { causes: vec![crash.clone()], ..own.clone() }), Cause::Crash);
        assert_eq!(cause(Thrown { nearby: vec![crash], ..own.clone() }), Cause::Rejection);
        let offline = Thrown { code: Some("ENOTFOUND".to_owned()), ..Thrown::default() };
        assert_eq!(cause(Thrown { nearby: vec![offline], ..own }), Cause::Offline);
    }

    #[test]
    fn one_error_has_one_key() {
        let key = |text: &str| Fault::of_report(text, None, &[]).key();
        assert_eq!(key("Cause([Die(TypeError: no handle 7\n    at a (b:1:1))])"), key("Error: no handle 8"));
    }
}
