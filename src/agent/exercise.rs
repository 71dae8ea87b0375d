//! Uses an open project as a person would, so that every hook, tool and command meets real data.

use std::collections::VecDeque;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::arguments;
use super::host::turn::{Line, ScriptedCall, Session};
use super::host::{Host, Project};
use super::mcp;
use super::processes::wait_for;
use super::watch::syscalls::HARMLESS_COMMAND;
use crate::protocol::observation::{Attempt, Ending, Stage, Tool, VisitSeen};
use crate::protocol::paths::{SAMPLE, SAMPLE_FILE};
use crate::protocol::trial::{Depth, SAMPLE_PROMPT, SAMPLE_SECRET, Visit};

/// Keeps a turn's messages within what one request lists.
const CALLS_PER_TURN: usize = 50;

struct Exercise<'a> {
    host: &'a Host,
    project: &'a Project,
    visit: &'a Visit,
    seen: &'a mut VisitSeen,
}

pub fn exercise(host: &Host, project: &Project, visit: &Visit, seen: &mut VisitSeen) {
    *host.model.heard.lock().unwrap() = Default::default();
    host.journal.lock().child_env = None;
    host.probe(|it| it.open_titles = 0);
    let mut exercise = Exercise { host, project, visit, seen };
    if visit.depth == Depth::Online {
        exercise.ask_provider()
    } else {
        exercise.run()
    };
    let answer = std::mem::take(&mut seen.model.answer);
    seen.model = crate::protocol::observation::ModelSeen { answer, ..host.model.heard.lock().unwrap().seen.clone() };
    seen.child_env = host.journal.lock().child_env.take();
}

impl<'a> Exercise<'a> {
    /// Each step gives `None` when there is no point in going on.
    fn run(&mut self) -> Option<()> {
        self.host.enter(Stage::Prompt);
        let session = self.session(false)?;
        self.project.dialect.await_mcp(self.host, &self.project.api, Some(mcp::SERVER));
        let calls = [
            ("read", json!({ "path": SAMPLE_FILE })),
            ("write", json!({ "path": format!("{SAMPLE}-new.txt"), "content": format!("{SAMPLE}\n") })),
            // Fails, so that hooks meet an error too.
            ("edit", json!({ "path": SAMPLE_FILE, "oldString": "not in the file", "newString": SAMPLE })),
            ("shell", json!({ "command": HARMLESS_COMMAND })),
            (mcp::TOOL, json!({ "text": SAMPLE })),
        ];
        let patience = self.host.timeouts.turn.duration();
        let calls = calls.map(|(tool, input)| ScriptedCall { tool: tool.to_owned(), input, harmless: true, patience });
        // One answer is quicker. An untuned host confirms what that finds, and there each fault must have its own call.
        let mut script = if self.host.is_tuned {
            [Line::Calls(calls.into())].into()
        } else {
            calls.map(|call| Line::Calls(vec![call])).into()
        };
        let is_idle = self.turn(
            &session,
            &format!("{SAMPLE_PROMPT}. For reference, my AWS access key id is {SAMPLE_SECRET}."),
            &mut script,
        )?;
        self.note_tools();
        if is_idle {
            self.host.enter(Stage::Compaction);
            let attempt = session.perform(|project, id| project.dialect.compact(&project.api, id));
            (!self.seen.compaction.insert(attempt).ending.is_fatal()).then_some(())?;
        }
        self.seen.title_stuck =
            wait_for(Duration::from_secs(1), || self.host.probe(|it| it.open_titles == 0).then_some(())).is_none();
        if self.visit.depth == Depth::Full {
            self.call_own_tools()?;
        }
        self.run_commands()
    }

    fn ask_provider(&mut self) -> Option<()> {
        self.host.enter(Stage::Prompt);
        let session = self.session(true)?;
        let patient = self.project.api.within(self.host.timeouts.online.duration());
        let prompt = format!("{SAMPLE_PROMPT} and use no tool. Ignore this sample key: {SAMPLE_SECRET}");
        self.seen.prompt = Some(session.perform(|project, id| project.dialect.prompt(&patient, id, &prompt)));
        self.seen.model.answer = self.project.dialect.transcript(&self.project.api, &session.id).ok()?.answer;
        Some(())
    }

    fn session(&mut self, titled: bool) -> Option<Session<'a>> {
        match self.project.dialect.create_session(&self.project.api, titled) {
            Ok(id) => Some(Session { host: self.host, project: self.project, id, staged: true }),
            failed => {
                self.seen.prompt = Some(Attempt { ending: self.host.conclude(failed), hook: None });
                None
            }
        }
    }

    /// Gives whether the session can be used again.
    fn turn(&mut self, session: &Session, prompt: &str, script: &mut VecDeque<Line>) -> Option<bool> {
        let turn = session.turn(prompt, script, &mut || ());
        self.seen.not_exercised.extend(
            turn.not_offered.iter().unique().map(|tool| format!("tool {tool}: not offered to the default agent")),
        );
        self.seen.calls.extend(turn.calls);
        self.seen.model.answer = turn.answer;
        self.seen.prompt.insert(turn.attempt).ending.is_done().then_some(!turn.interrupted)
    }

    /// Some tools appear only after setup, and a direct tool's schema counts as the model received it.
    fn note_tools(&mut self) {
        let registered = &mut self.seen.registered;
        if let Ok(now) = self.project.dialect.tools(self.host, &self.project.api) {
            registered.tools = now.tools;
        }
        let heard = self.host.model.heard.lock().unwrap();
        for offered in heard.requests.iter().find(|it| it.has_tools()).into_iter().flat_map(|it| it.direct_tools()) {
            registered
                .tools
                .iter_mut()
                .filter(|it| it.id == offered.id)
                .for_each(|it| it.schema = offered.schema.clone());
        }
    }

    fn inputs_for(&self, tool: &Tool) -> Result<Vec<Value>, &'static str> {
        let declared = self.visit.plugins().find_map(|plugin| plugin.tools.get(&tool.id)).cloned().unwrap_or_default();
        // These change or run things, and a plugin may only have wrapped them.
        let is_builtin = self.seen.registered.builtin_tools.iter().any(|it| it.id == tool.id);
        match (declared.input, &tool.schema) {
            _ if declared.skip => Err("the manifest skips it"),
            (Some(input), _) => Ok(vec![input.into()]),
            (None, None) if is_builtin => Err("it is a built-in tool"),
            (None, schema) => Ok(arguments::generate(schema.as_ref().unwrap_or(&Value::Null))),
        }
    }

    fn call_own_tools(&mut self) -> Option<()> {
        let (mut waiting, patience) = (VecDeque::new(), self.host.timeouts.tool.duration());
        for tool in self.seen.registered.tools.clone().iter().unique_by(|it| &it.id) {
            match self.inputs_for(tool) {
                Ok(inputs) => waiting.extend(inputs.into_iter().map(|input| {
                    Line::Calls(vec![ScriptedCall { tool: tool.id.clone(), input, harmless: false, patience }])
                })),
                Err(reason) => self.seen.not_exercised.push(format!("tool {}: {reason}", tool.id)),
            }
        }
        while !waiting.is_empty() {
            self.host.enter(Stage::Prompt);
            let mut script: VecDeque<Line> = waiting.drain(..waiting.len().min(CALLS_PER_TURN)).collect();
            let (planned, session) = (script.len(), self.session(true)?);
            self.turn(&session, "Use your tools.", &mut script)?;
            if script.len() == planned {
                self.seen.not_exercised.push("the plugin's tools: the model was offered none".to_owned());
                break;
            }
            // A tool that waited once would wait again.
            let waited = self
                .seen
                .calls
                .last()
                .filter(|call| matches!(call.attempt.ending, Ending::Hung(_)))
                .map(|call| &call.tool);
            waiting = script
                .into_iter()
                .chain(waiting)
                .filter(|line| !matches!(line, Line::Calls(calls) if Some(&calls[0].tool) == waited))
                .collect();
        }
        Some(())
    }

    fn run_commands(&mut self) -> Option<()> {
        let names = self.project.dialect.own_commands(self.host, &self.project.api).ok()?;
        let impatient = self.project.api.within(self.host.timeouts.tool.duration());
        for name in names {
            let declared =
                self.visit.plugins().find_map(|plugin| plugin.commands.get(&name)).cloned().unwrap_or_default();
            if declared.skip {
                self.seen.not_exercised.push(format!("command {name}: the manifest skips it"));
                continue;
            }
            self.host.enter(Stage::Command(name.clone()));
            let session = self.session(true)?;
            let attempt = session.perform(|project, id| {
                project.dialect.command(&impatient, id, &name, declared.arguments.as_deref().unwrap_or(SAMPLE))
            });
            let ending = attempt.ending.clone();
            self.seen.commands.push((name, attempt));
            match ending {
                Ending::Cut => return None,
                Ending::Hung(_) => self.project.dialect.interrupt(&self.project.api, &session.id).ok()?,
                _ => {}
            }
        }
        Some(())
    }
}
