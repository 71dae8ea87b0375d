use itertools::Itertools;

use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::pattern;
use crate::protocol::requests::Role;
use crate::trace::motive::Depth;
use crate::trace::requests::ModelRequest;

pub const CHECK: Check = Check {
    about: About {
        id: "model.valid-requests",
        family: Family::Model,
        passes_when: "No request to the model has a tool call without its result or the reverse, or a tool name that providers refuse.",
        remedy: "Remove a call and its result together, or replace the result's text. Name tools with 1 to 64 letters, digits, `_` and `-`.",
    },
    needs: Needs::Used,
    run: |view| run(view).at(&view.where_it_edits_requests()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let (sent, usual) = (&view.visit().requests, &view.control_visit().requests);
    let usual = usual.iter().flat_map(problems).collect_vec();
    let issues = sent.iter().flat_map(|request| {
        let new = problems(request).into_iter().filter(|problem| !usual.contains(problem));
        new.map(|problem| Issue::fail(format!("during {} the model was sent {problem}", request.stage)).keyed(problem))
    });
    Judgement::unless(issues.map(Issue::certain), format!("{} requests", sent.len()))
}

fn problems(request: &ModelRequest) -> Vec<String> {
    let (mut problems, mut unanswered) = (Vec::new(), Vec::new());
    let without_result = "a tool call without its result".to_owned();
    for message in &request.messages {
        if message.role == Role::Tool {
            match unanswered.iter().position(|id| Some(*id) == message.result_of.as_ref()) {
                Some(index) => drop(unanswered.remove(index)),
                None => problems.push("a tool result without its call just before it".to_owned()),
            }
            continue;
        }
        if !unanswered.is_empty() {
            problems.push(without_result.clone());
        }
        unanswered = message.calls.iter().collect();
    }
    problems.extend((!unanswered.is_empty()).then_some(without_result));
    let misnamed = request.tools.iter().filter(|tool| !pattern!("^[a-zA-Z0-9_-]{1,64}$").is_match(&tool.name));
    problems.extend(
        misnamed.map(|tool| format!("a tool named \"{}\", which does not match ^[a-zA-Z0-9_-]{{1,64}}$", tool.name)),
    );
    problems
}
