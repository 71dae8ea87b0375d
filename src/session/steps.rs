//! From a session's entries to a scenario's steps.

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::json;

use super::export::{Answer, Attached, Call, Entry, Failure, Session};
use super::project::Project;
use crate::generation::{BUILTIN_AGENTS, Generation};
use crate::manifest::scenario::{Reply, ScenarioStep, without_empty};
use crate::pattern;
use crate::protocol::JsonObject;
use crate::protocol::action::Speaker;
use crate::protocol::shapes::{OneOrMany, TextOr};

#[derive(Default)]
pub struct Draft {
    pub steps: Vec<ScenarioStep>,
    pub remarks: Vec<String>,
    project: Project,
    models: IndexSet<String>,
    speaker: Speaker,
    /// Whether the model's answers still belong to the latest step.
    is_in_turn: bool,
}

/// How OpenCode's own tools refuse a call. Any other error may be that of a plugin's hook.
fn is_the_hosts_refusal(error: &str) -> bool {
    let wordings = pattern!(concat!(
        r"(?i)^(error: )?(file not found|could not find oldString|oldString not found|found (multiple|\d+) matches|you must read|",
        r"no changes to apply|file .* has been modified since|cannot read binary|offset \d+ is out of range|permission denied: |",
        r"the user (rejected|dismissed|has specified a rule)|tool execution (aborted|interrupted)|",
        r"the \S+ tool was called with invalid arguments|invalid (tool input|arguments for))",
    ));
    wordings.is_match(error)
}

impl Draft {
    pub fn of(session: &Session) -> Draft {
        let mut draft = Draft::default();
        for entry in &session.entries {
            match entry {
                Entry::Prompt { text, files } => draft.prompt(text, files),
                Entry::Answer(answer) if draft.is_in_turn => draft.answer(answer),
                Entry::Answer(answer) if answer.calls.is_empty() => {
                    draft.leave_out("what the model said with no prompt of the user's")
                }
                // As after an automatic compaction.
                Entry::Answer(answer) => {
                    draft.prompt("Continue.", &[]);
                    draft.answer(answer);
                }
                Entry::Compaction if draft.steps.is_empty() => {}
                Entry::Compaction => {
                    draft.steps.push(ScenarioStep { compact: Some(true), ..ScenarioStep::default() });
                    draft.is_in_turn = false;
                }
                Entry::Other(what) => draft.leave_out(what),
            }
        }
        // A scenario must expect something. Any error on the way fails it too.
        if let Some(step) =
            draft.steps.iter_mut().rfind(|step| step.prompt.is_some()).filter(|step| step.expect.is_none())
        {
            step.expect = serde_json::from_value(json!({ "messages": { "contains": "user: " } })).ok();
        }
        draft
            .remarks
            .push("An export has neither the plugin's options nor the user's settings and variables.".to_owned());
        draft
    }

    /// Those of the scenario that are not empty.
    pub fn keys(&self) -> JsonObject {
        let steps = self.steps.iter().map(ScenarioStep::written).collect_vec();
        let keys = [("files", json!(self.project.files())), ("models", json!(self.models)), ("steps", json!(steps))];
        without_empty(keys)
    }

    fn leave_out(&mut self, what: &str) {
        self.remarks.push(format!("Left out: {what}."));
    }

    fn step(&mut self) -> &mut ScenarioStep {
        self.steps.last_mut().expect("a turn begins with one")
    }

    fn reply(&mut self, reply: TextOr<Reply>) {
        if let OneOrMany::Many(replies) = &mut self.step().reply {
            replies.push(reply);
        }
    }

    fn prompt(&mut self, text: &str, files: &[Attached]) {
        let mut attach = Vec::new();
        for Attached { name, text } in files {
            match text.as_ref().and_then(|text| self.project.attach(name, text)) {
                Some(path) => attach.push(path),
                None => self.leave_out(&format!("the attachment {name}, since the export does not hold it as text")),
            }
        }
        self.steps.push(ScenarioStep {
            prompt: Some(text.to_owned()),
            attach: OneOrMany::Many(attach),
            ..ScenarioStep::default()
        });
        self.is_in_turn = true;
    }

    fn answer(&mut self, Answer { agent, model, text, calls, failure }: &Answer) {
        if self.step().reply.is_empty() {
            self.pick(agent, model);
        }
        calls.iter().for_each(|call| self.call(call));
        let last = match failure {
            Some(Failure::Aborted) => TextOr::Full(Reply { abort: true, ..Reply::default() }),
            // OpenCode would try again, and get the next reply.
            Some(Failure::Status(status @ (408 | 409 | 429 | 500..))) => {
                TextOr::Full(Reply { status: Some(*status), ..Reply::default() })
            }
            Some(Failure::Status(status)) => {
                self.step().expect =
                    serde_json::from_value(json!({ "error": { "contains": status.to_string() } })).ok();
                TextOr::Full(Reply { status: Some(*status), ..Reply::default() })
            }
            Some(Failure::Other(error)) => {
                return self.remarks.push(format!("Step {} ended in this error: {error}", self.steps.len()));
            }
            None if text.is_empty() => return,
            None if calls.is_empty() => TextOr::Text(text.clone()),
            None => return self.leave_out("what the model said beside its calls"),
        };
        self.reply(last);
        self.is_in_turn = false;
    }

    fn pick(&mut self, agent: &str, model: &str) {
        if model != self.speaker.model_name() && pattern!("^[^/]+/.+$").is_match(model) {
            self.speaker.pick_model(model);
            self.models.insert(model.to_owned());
            self.step().model = Some(model.to_owned());
        }
        if !agent.is_empty() && agent != self.speaker.agent.as_deref().unwrap_or(BUILTIN_AGENTS[0]) {
            (self.speaker.agent, self.step().agent) = (Some(agent.to_owned()), Some(agent.to_owned()));
            let remark =
                format!("The session uses the agent {agent}. Remove `agent` if the plugin does not make that one.");
            self.remarks.extend((!BUILTIN_AGENTS.contains(&agent)).then_some(remark));
        }
    }

    fn call(&mut self, call: &Call) {
        let (tool, step) = (&call.tool, self.steps.len());
        let is_about_files =
            pattern!("^(read|write|edit|glob|grep|list|shell)$").is_match(Generation::V2.name_of(tool));
        let is_builtin = is_about_files
            || pattern!("^(patch|subagent|todo(read|write)|question|execute)$").is_match(Generation::V2.name_of(tool));
        let obstacle = match &call.outcome {
            _ if pattern!("^(webfetch|websearch|codesearch|skill|lsp|invalid)$").is_match(tool) => {
                Err("it needs the network or the user's set-up")
            }
            None => Err("it never ended"),
            Some(Err(error))
                if is_the_hosts_refusal(error) && (is_builtin || !error.to_lowercase().contains("not found")) =>
            {
                Err("OpenCode or the user refused it")
            }
            _ if is_about_files => self.project.provide_for(call),
            _ => Ok(()),
        };
        if let Err(why) = obstacle {
            let error =
                call.outcome.iter().filter_map(|outcome| outcome.as_ref().err()).map(|error| format!(" ({error})"));
            return self.leave_out(&format!("a call of {tool} in step {step}, since {why}{}", { error }.join("")));
        }
        if json!(call.input).to_string().contains(crate::text::MASK) {
            self.remarks.push(format!("In step {step}, a credential in a call of {tool} is masked."));
        }
        if let Some(Err(error)) = &call.outcome {
            self.remarks.push(format!("In step {step}, {tool} failed for the user: {error}"));
        } else if !is_builtin {
            self.remarks.push(format!("The session calls {tool}. Remove those calls if it is another plugin's."));
        }
        if Generation::V2.name_of(tool) == "subagent" {
            self.leave_out("what subagents did, which is in sessions of their own");
        }
        self.reply(TextOr::Full(Reply { tool: Some(tool.clone()), input: call.input.clone(), ..Reply::default() }));
    }
}
