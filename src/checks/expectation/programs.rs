//! Holds the calls of a fake program against a step's expectations.

use itertools::Itertools;

use super::matching::{absent_from_all, counted, selects};
use crate::manifest::scenario::ProgramMatch;
use crate::protocol::event::FakeCall;
use crate::text::clip;
use crate::trace::note::Unmet;

/// `is_whole` says whether these are all the calls.
pub fn compare(wanted: &ProgramMatch, all: &[&FakeCall], is_whole: bool) -> Vec<Unmet> {
    let name = &wanted.name;
    let calls = all.iter().filter(|call| call.name == *name).map(|call| (*call).clone()).collect_vec();
    let args = wanted.args.as_ref().map(|args| args.iter().map(|argument| argument.0.clone()).collect_vec());
    let fits = |call: &&FakeCall| {
        args.as_ref().is_none_or(|args| *args == call.args)
            && selects(&wanted.line, &call.args.join(" "))
            && selects(&wanted.stdin, &call.stdin)
    };
    let rules = (args.iter().map(|args| format!(" with the arguments {args:?}")))
        .chain(wanted.line.iter().flat_map(|line| line.rules()).map(|rule| format!(" with a line that {rule}")))
        .chain(wanted.stdin.iter().flat_map(|stdin| stdin.rules()).map(|rule| format!(" with input that {rule}")))
        .join(" and");
    let shown = |call: &FakeCall| match wanted.stdin {
        Some(_) => clip(&format!("{:?} < {:?}", call.args, call.stdin), 300),
        None => clip(&format!("{:?}", call.args), 300),
    };
    let seen = format!("{} call(s): {}", calls.len(), calls.iter().take(5).map(shown).join(", "));
    let (what, matching) = (format!("call(s) of {name}{rules}"), calls.iter().filter(fits).count());
    let mut all = Vec::from_iter(counted(&what, wanted.count, matching, is_whole, &seen));
    let lines = calls.iter().map(|call| call.args.join(" ")).join("\n");
    let inputs = calls.iter().map(|call| &call.stdin).join("\n");
    all.extend(absent_from_all(&format!("the arguments of {name}"), &wanted.line, &lines, is_whole));
    all.extend(absent_from_all(&format!("the input of {name}"), &wanted.stdin, &inputs, is_whole));
    all
}
