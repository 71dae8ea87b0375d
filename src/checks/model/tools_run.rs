use crate::causes::{Cause, Fault};
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, Severity, View};
use crate::pick;
use crate::protocol::deed::DeedKind;
use crate::protocol::event::Event;
use crate::protocol::thrown::{Fate, Origin};
use crate::trace::motive::Depth;
use crate::trace::motive::Motive;
use crate::trace::visit::CallSeen;
use crate::trace::{Taken, Trace};

pub const CHECK: Check = Check {
    about: About {
        id: "model.tools-run",
        family: Family::Model,
        passes_when: "No tool dies of a programming error on the arguments that the lab tries, which fit its schema, nor of the same JavaScript engine error on every input. Rejecting them is fine.",
        remedy: "Mend the error. If the schema allows input that the tool cannot take, tighten it; or set `tools.ID.input` or `tools.ID.skip`.",
    },
    needs: Needs::Used,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let crashes = view.own_call_faults().filter_map(|(call, fault)| {
        let issue = match fault.cause {
            Cause::WrongResult => return None,
            Cause::BadData => dies_of_anything(view, call, &fault)?,
            _ => fault.cause.is_defect().then(|| crash(view, call, &fault))?,
        };
        Some(issue.at(&view.where_is_named("tool", &call.tool)))
    });
    let returned = view.visit().own_calls().filter_map(|call| {
        let fault = crash_in_result(view, call)?;
        let issue =
            view.issue_of(&format!("the tool {} caught a programming error and returned it", call.tool), &fault);
        Some(Issue { severity: Severity::Warn, ..issue })
    });
    view.of_own_tools(crashes.chain(returned))
}

fn crash(view: &View, call: &CallSeen, fault: &Fault) -> Issue {
    let same = view.visit().calls.iter().filter(|other| other.tool == call.tool && other.input == call.input);
    let (tries, successes) = (same.clone().count(), same.filter(|other| other.attempt.ending.is_done()).count());
    let count = if successes > 0 {
        format!(" (intermittent, in {} of {tries} tries)", tries - successes)
    } else {
        String::new()
    };
    let input = crate::text::clip(&call.input.to_string(), 200);
    view.issue_of(&format!("the tool {} crashed on {input}{count}", call.tool), fault)
}

/// The engine refuses a value in every call, and the lab's made-up text is not that value.
fn dies_of_anything(view: &View, call: &CallSeen, fault: &Fault) -> Option<Issue> {
    let on_other_input = view.studies().find_map(|study| error_on_other_input(study, &call.tool))?;
    let mut calls = view.visit().calls.iter().filter(|other| other.tool == call.tool);
    let is_same = |error: &str| view.fault(error, Some(&call.tool)).key() == fault.key();
    if !is_same(on_other_input) || !calls.all(|other| other.attempt.ending.error().is_some_and(is_same)) {
        return None;
    }
    // What a program, a vendor or the host gave it is the sandbox's, and may be what it could not read.
    let mut asked = [DeedKind::Spawn, DeedKind::Dial, DeedKind::Call].into_iter().flat_map(|kind| view.deeds(kind));
    let has_asked = asked.any(|deed| deed.is_of_tool(&call.tool));
    let issue = view.issue_of(&format!("the tool {} died of the same error on every input", call.tool), fault);
    Some(Issue { severity: if has_asked { Severity::Warn } else { Severity::Fail }, ..issue })
}

fn error_on_other_input<'s>(study: &'s Trace, tool: &str) -> Option<&'s str> {
    let mut events = study.taken_for(Motive::OtherInput).flat_map(Taken::events);
    let call = events.find_map(pick!(Event::Called { calls, .. } if calls[0].tool == tool => &calls[0]))?;
    events.find_map(pick!(Event::CallEnded { id, attempt, .. } if *id == call.id => attempt))?.ending.error()
}

/// An error of the engine's that the plugin caught, and whose message is in the call's result.
fn crash_in_result(view: &View, call: &CallSeen) -> Option<Fault> {
    let caught = view.insides().flat_map(|inside| &inside.errors).filter(|it| it.fate != Fate::Raised);
    let quoted = caught.filter(|it| it.error.origin == Origin::Engine && call.result.contains(&it.error.message));
    quoted.map(|sighting| Fault::of(sighting.error.clone())).find(|fault| fault.cause.is_defect())
}
