//! OpenCode 1.18 and later. It has no list of plugins and logs no success, so states are pieced together.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, HostResult, error_message, url_path};
use super::{Dialect, History, Host, Prompt, by_name, digests, nothing_to_undo, rename_key, state_of_each};
use crate::agent::host::packages::Package;
use crate::agent::host::settings::BOUNDARY;
use crate::host::Generation;
use crate::protocol::action::{PermissionAnswer, Speaker};
use crate::protocol::ending::Ending;
use crate::protocol::event::HostError;
use crate::protocol::registered::{Agent, Kind, PluginState, Registered, Tool};
use crate::protocol::rig::{Entry, ProjectLayout};
use crate::protocol::samples::{MODEL, PROVIDER};
use crate::protocol::{JsonObject, paths};
use crate::waiting::wait_for;

pub struct V1;

#[derive(Deserialize)]
struct Message {
    info: Info,
    parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    id: String,
    role: String,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(rename = "callID")]
    call_id: Option<String>,
    text: Option<String>,
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    status: String,
    output: Value,
    error: Value,
}

/// The errors since the latest project began to load.
fn errors_of_this_project(host: &Host) -> Vec<HostError> {
    host.catch_up();
    let record = host.journal.lock();
    record.errors[record.errors_before_setup..].to_vec()
}

impl Dialect for V1 {
    fn start_paths(&self) -> &'static [&'static str] {
        &[
            "/config",
            "/provider",
            "/session",
            "/session/status",
            "/lsp",
            "/formatter",
            "/vcs",
            "/project/current",
            "/experimental/resource",
        ]
    }

    fn event_path(&self) -> &'static str {
        "/global/event"
    }

    fn open(&self, api: &Api) -> HostResult<()> {
        api.get::<IgnoredAny>("/path").map(drop)
    }

    fn states(&self, host: &Host, api: &Api, layout: &ProjectLayout) -> HostResult<BTreeMap<String, PluginState>> {
        let errors = errors_of_this_project(host);
        let (modules, many_plugins) = host.reports(|reports| (reports.modules.clone(), reports.many_plugins.clone()));
        let state = |entry: &Entry, package: &Package| {
            // A plugin that is one file is named by its URL, and is evaluated where its link leads.
            let url = format!("file://{}", url_path(&package.folder));
            let is_it = |word: &str| [&package.spec, &url].iter().any(|name| word.trim_end_matches(':') == *name);
            let names_it = |text: &str| text.split([' ', '=']).any(is_it);
            let evaluated = match entry {
                Entry::Plugin(plugin) if plugin.local_file.is_some() => plugin.package_folder(),
                _ => package.folder.clone(),
            };
            let has_many = matches!(entry, Entry::Plugin(plugin) if plugin.v1_path().is_some_and(|path| many_plugins.contains(&path)));
            let record = errors.iter().find(|error| names_it(&error.subject) || names_it(&error.cause));
            match record.map(|error| if error.cause.is_empty() { &error.message } else { &error.cause }).cloned() {
                Some(error) if !has_many => PluginState::Failed { id: None, error },
                None if !modules.contains(&evaluated) => PluginState::Absent,
                error => PluginState::Active { id: None, error },
            }
        };
        Ok(state_of_each(api, layout, state))
    }

    fn other_plugins(&self, host: &Host, _: &Api) -> HostResult<Vec<String>> {
        let modules = host.reports(|reports| reports.modules.clone());
        Ok(modules.into_iter().filter(|module| !module.starts_with(paths::TRIAL)).collect())
    }

    fn tools(&self, _: &Host, api: &Api) -> HostResult<Registered> {
        let ids: Vec<String> = api.get("/experimental/tool/ids")?;
        let mut tools = ids.into_iter().map(|id| Tool { id, ..Tool::default() });
        let builtin_tools = tools.by_ref().take_while(|tool| tool.id != BOUNDARY).collect();
        Ok(Registered { builtin_tools, tools: tools.collect(), ..Registered::default() })
    }

    fn list(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, String>> {
        let defining: &[&str] = match kind {
            Kind::Command | Kind::Skill => &["description"],
            Kind::Agent => &["prompt"],
            Kind::McpServer | Kind::Provider => &[],
            Kind::AuthMethod => &["methods"],
        };
        Ok(digests(self.definitions(api, kind)?, defining))
    }

    fn definitions(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, Value>> {
        let array = |path: &str| api.get::<Vec<Value>>(path);
        let keyed = |path: &str, field: &str| {
            Ok(api.get::<JsonObject>(path)?.into_iter().map(|(name, value)| (name, json!({ field: value }))).collect())
        };
        match kind {
            // Skills and MCP prompts are listed as commands too.
            Kind::Command => Ok(by_name(
                array("/command")?
                    .into_iter()
                    .filter(|command| command["source"] != "skill" && command["source"] != "mcp"),
            )),
            Kind::Agent => array("/agent").map(by_name),
            Kind::Skill => array("/skill").map(by_name),
            Kind::McpServer => keyed("/mcp", "state"),
            Kind::Provider => {
                Ok(by_name(api.get::<Value>("/config/providers")?["providers"].as_array().cloned().unwrap_or_default()))
            }
            Kind::AuthMethod => keyed("/provider/auth", "methods"),
        }
    }

    fn own_commands(&self, host: &Host, _: &Api) -> HostResult<Vec<String>> {
        Ok(host.reports(|reports| by_name(reports.commands.clone())).into_keys().collect())
    }

    fn await_mcp(&self, _: &Host, _: &Api, _: Option<&str>) {
        // V1 connects its servers before it lists them or prompts.
    }

    fn agents(&self, api: &Api) -> HostResult<Vec<Agent>> {
        api.get("/agent")
    }

    fn create_session(&self, api: &Api, titled: bool, _: &Speaker) -> HostResult<String> {
        Ok(api.post::<Info>("/session", if titled { json!({ "title": "lab" }) } else { json!({}) })?.id)
    }

    fn choose(&self, _: &Api, _: &str, _: &Speaker) -> HostResult<()> {
        Ok(())
    }

    fn delete_session(&self, api: &Api, session: &str) -> HostResult<()> {
        api.call::<IgnoredAny>("DELETE", &format!("/session/{session}"), None).map(drop)
    }

    fn prompt(&self, api: &Api, session: &str, speaker: &Speaker, prompt: &Prompt) -> HostResult<()> {
        let files = prompt
            .files
            .iter()
            .map(|file| json!({ "type": "file", "mime": file.mime, "filename": file.name, "url": file.url }));
        let parts: Vec<Value> = [json!({ "type": "text", "text": prompt.text })].into_iter().chain(files).collect();
        let mut message =
            json!({ "model": { "providerID": speaker.provider, "modelID": speaker.model }, "parts": parts });
        if let Some(agent) = &speaker.agent {
            message["agent"] = agent.as_str().into();
        }
        api.send(&format!("/session/{session}/message"), message)
    }

    fn command(&self, api: &Api, session: &str, name: &str, arguments: &str) -> HostResult<()> {
        api.send(
            &format!("/session/{session}/command"),
            json!({ "command": name, "arguments": arguments, "model": format!("{PROVIDER}/{MODEL}") }),
        )
    }

    fn compact(&self, api: &Api, session: &str) -> HostResult<()> {
        api.send(&format!("/session/{session}/summarize"), json!({ "providerID": PROVIDER, "modelID": MODEL }))
    }

    fn interrupt(&self, api: &Api, session: &str) -> HostResult<()> {
        api.send(&format!("/session/{session}/abort"), json!({}))
    }

    fn undo(&self, api: &Api, session: &str, prompt: &str) -> HostResult<()> {
        let messages = api.get::<Vec<Message>>(&format!("/session/{session}/message"))?;
        let holds_it =
            |message: &&Message| message.parts.iter().flat_map(|part| &part.text).any(|text| text.contains(prompt));
        let of_user = messages.iter().rev().filter(|message| message.info.role == "user");
        let latest = of_user.find_or_first(holds_it).ok_or_else(nothing_to_undo)?;
        api.send(&format!("/session/{session}/revert"), json!({ "messageID": latest.info.id }))
    }

    fn history(&self, api: &Api, session: &str) -> HostResult<History> {
        let mut history = History::default();
        for Message { info, parts } in api.get::<Vec<Message>>(&format!("/session/{session}/message"))? {
            history.error = error_message(&info.error);
            for Part { call_id, text, state } in parts {
                let outcome = match state.status.as_str() {
                    "completed" => Ok(state.output.as_str().map_or_else(|| state.output.to_string(), str::to_owned)),
                    other => Err(error_message(&state.error).unwrap_or_else(|| format!("the call is still {other}"))),
                };
                history
                    .running
                    .extend(call_id.clone().filter(|_| !["completed", "error"].contains(&state.status.as_str())));
                history.calls.extend(call_id.map(|id| (id, outcome)));
                history.texts.extend(text.iter().map(|text| format!("{}: {text}", info.role)));
                history.answer = text.filter(|_| info.role == "assistant").unwrap_or(history.answer);
            }
        }
        Ok(history)
    }

    fn answer_ask(&self, api: &Api, _: &str, ask: &str, answer: PermissionAnswer) -> HostResult<()> {
        api.send(&format!("/permission/{ask}/reply"), json!({ "reply": answer }))
    }

    fn answer_question(
        &self,
        api: &Api,
        kind: &str,
        event: &Value,
        choose: &dyn Fn() -> Option<String>,
    ) -> HostResult<()> {
        let (Some(id), Some(questions), "question.asked") = (event["id"].as_str(), event["questions"].as_array(), kind)
        else {
            return Ok(());
        };
        let answer = |question: &Value| {
            json!([choose().as_deref().or(question["options"][0]["label"].as_str()).unwrap_or("Yes")])
        };
        api.send(
            &format!("/question/{id}/reply"),
            json!({ "answers": questions.iter().map(answer).collect::<Vec<_>>() }),
        )
    }

    fn model_names(&self, api: &Api) -> HostResult<Vec<String>> {
        #[derive(Deserialize)]
        struct Listing {
            providers: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            id: String,
            models: BTreeMap<String, IgnoredAny>,
        }
        let mut names = Vec::new();
        for Listed { id, models } in api.get::<Listing>("/config/providers")?.providers {
            names.extend(models.keys().map(|model| format!("{id}/{model}")));
        }
        Ok(names)
    }

    fn dispose(&self, host: &Host, api: &Api) -> HostResult<bool> {
        host.events.disposed.lock().unwrap().clear();
        let errors_before = host.journal.lock().errors.len();
        // It answers at once, and tells of the end in an event.
        api.send("/instance/dispose", json!({}))?;
        let ended = || {
            let is_disposed = host.events.disposed.lock().unwrap().contains(&api.folder);
            if is_disposed {
                Some(Ok(()))
            } else {
                host.has_ended(std::time::Duration::ZERO).then_some(Err(Ending::Cut))
            }
        };
        wait_for(api.deadline, ended).unwrap_or(Err(api.hung()))?;
        host.catch_up();
        let record = host.journal.lock();
        let failure = record.errors[errors_before..].iter().find(|it| it.message.contains("dispose"));
        failure.map_or(Ok(true), |it| Err(Ending::Failed(it.cause.clone())))
    }

    fn translate(&self, tool: &str, mut input: Value) -> (String, Value) {
        let tool = Generation::V1.name_of(tool);
        if tool == "bash" && input["description"].is_null() {
            input["description"] = "Runs a command".into();
        }
        let input = match tool {
            "read" | "write" | "edit" => rename_key(input, "path", "filePath"),
            "task" => rename_key(input, "agent", "subagent_type"),
            _ => input,
        };
        (tool.to_owned(), input)
    }
}
