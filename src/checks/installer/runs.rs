use itertools::Itertools;

use super::commands;
use crate::causes::{Cause, Fault};
use crate::checks::{About, Family, Issue, Judgement};
use crate::pattern;
use crate::protocol::look::Response;
use crate::trace::{Taken, Trace};

pub static ABOUT: About = About {
    id: "installer.runs",
    family: Family::Installer,
    passes_when: "The package's `bin` does not die of a programming error, with the commands that its README shows, in a home folder whose `opencode.jsonc` has comments. Giving up with a message is fine.",
    remedy: "Mend the error. Read OpenCode's settings with a parser that takes comments and trailing commas, such as `jsonc-parser`.",
};

fn crash(line: &str, taken: &Taken) -> Option<Issue> {
    let (Response::Invoked(invoked), Some(_)) = (&taken.response, taken.attempt.ending.error()) else { return None };
    let error = pattern!(r"(?ms)^\w*Error\b[^\n]*(\n[^\n]*){0,4}?\n\s+at .*").find(&invoked.answer)?.as_str();
    let fault = Fault::of_report(error, None, []);
    // It has no terminal here, and its README may ask for Bun.
    let is_the_labs = pattern!(r"(?i)setRawMode|\btty|\bBun\b").is_match(&fault.error.message);
    let is_a_mistake = fault.cause.is_defect() || fault.cause == Cause::BadData && fault.error.class == "SyntaxError";
    let issue = Issue::fail(format!("{line} crashed: {}", fault.brief())).keyed(fault.key()).at(&fault.frames());
    (is_a_mistake && !is_the_labs).then(|| issue.certain())
}

pub fn judge(trace: &Trace) -> Judgement {
    let issues = commands(trace).filter_map(|(line, taken)| crash(&line, taken));
    Judgement::unless(issues, commands(trace).map(|(line, _)| line).unique().join(", "))
}
