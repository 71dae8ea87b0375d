//! OpenCode 2.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, HostResult, error_message, is_absent};
use super::{Dialect, History, Host, Prompt, by_name, digests, nothing_to_undo, rename_key, state_of_each};
use crate::agent::host::packages::Package;
use crate::host::Generation;
use crate::protocol::JsonObject;
use crate::protocol::action::{PermissionAnswer, Speaker};
use crate::protocol::ending::Ending;
use crate::protocol::paths::SAMPLE;
use crate::protocol::registered::{Agent, Kind, PluginState, Registered};
use crate::protocol::rig::{Entry, ProjectLayout};
use crate::waiting::wait_for;

pub struct V2;

#[derive(Deserialize)]
struct Data<T> {
    data: T,
}

#[derive(Deserialize)]
struct PluginRow {
    id: Option<String>,
    source: Source,
    features: Option<BTreeMap<String, Value>>,
    state: State,
}

#[derive(Deserialize)]
struct McpRow {
    name: String,
    status: State,
}

#[derive(Deserialize)]
struct Source {
    target: Option<String>,
    path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    status: String,
    error: Value,
    #[serde(rename = "ref")]
    reference: Option<String>,
    content: Vec<Part>,
    metadata: Value,
}

/// A message, or a part of one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    id: String,
    text: String,
    content: Vec<Part>,
    state: Option<State>,
    outcome: String,
    status: String,
    error: Value,
}

#[derive(Deserialize)]
struct Form {
    id: String,
    #[serde(rename = "sessionID")]
    session: String,
    fields: Vec<Field>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Field {
    key: String,
    #[serde(rename = "type")]
    kind: String,
    options: Vec<Value>,
}

impl Field {
    /// `chosen` is an option's label, or else the user's own words.
    fn answer(&self, chosen: Option<String>) -> Value {
        let option = self.options.iter().find(|option| chosen.as_ref().is_none_or(|label| option["label"] == **label));
        let choice = option.map_or(chosen.as_deref().unwrap_or(SAMPLE).into(), |option| option["value"].clone());
        match self.kind.as_str() {
            "multiselect" => json!([choice]),
            "boolean" => true.into(),
            "integer" | "number" => 1.into(),
            _ => choice,
        }
    }
}

impl V2 {
    fn wait(&self, api: &Api, session: &str) -> HostResult<()> {
        let waited = api.send(&format!("/api/experimental/session/{session}/wait"), json!({}));
        if !is_absent(&waited) {
            return waited;
        }
        let idle = || match api.get::<Data<Vec<Part>>>(&format!("/api/session/{session}/message?order=desc&limit=1")) {
            Ok(messages) => messages.data.first().is_none_or(|it| it.kind == "idle").then_some(Ok(())),
            Err(ending) => Some(Err(ending)),
        };
        wait_for(api.deadline, idle).unwrap_or(Err(api.hung()))
    }
}

/// The path that lists that kind, and the fields that define one.
fn listing(kind: Kind) -> (&'static str, &'static [&'static str]) {
    match kind {
        Kind::Command => ("command", &["description"]),
        Kind::Agent => ("agent", &["system"]),
        Kind::Skill => ("skill", &["description"]),
        Kind::McpServer => ("mcp", &[]),
        Kind::Provider => ("provider", &[]),
        Kind::AuthMethod => ("integration", &["methods"]),
    }
}

fn items(api: &Api, path: &str) -> HostResult<Vec<Value>> {
    let listed = api.get::<Data<Vec<Value>>>(&format!("/api/{path}"));
    if is_absent(&listed) { Ok(Vec::new()) } else { Ok(listed?.data) }
}

impl Dialect for V2 {
    fn start_paths(&self) -> &'static [&'static str] {
        &["/api/config", "/api/location", "/api/model", "/api/session", "/api/reference", "/api/vcs"]
    }

    fn event_path(&self) -> &'static str {
        "/api/event"
    }

    fn open(&self, api: &Api) -> HostResult<()> {
        // This blocks until every setup has ended. Where it is absent or does not, the empty list says to wait.
        if let Err(ending @ (Ending::Hung(_) | Ending::Cut)) = api.get::<IgnoredAny>("/api/model/default") {
            return Err(ending);
        }
        let listed = || {
            api.get::<Data<Vec<IgnoredAny>>>("/api/plugin")
                .map(|rows| (!rows.data.is_empty()).then_some(()))
                .transpose()
        };
        wait_for(api.deadline, listed).unwrap_or(Err(api.hung()))
    }

    fn states(&self, host: &Host, api: &Api, layout: &ProjectLayout) -> HostResult<BTreeMap<String, PluginState>> {
        let rows = api.get::<Data<Vec<PluginRow>>>("/api/plugin")?.data;
        host.catch_up();
        let errors = host.journal.lock().errors.clone();
        let state = |_: &Entry, package: &Package| {
            let is_it = |row: &&PluginRow| {
                row.source.target.as_ref() == Some(&package.spec)
                    || row.source.path.as_ref().is_some_and(|it| std::path::Path::new(it).starts_with(&package.folder))
            };
            // A plugin that is listed twice has a second, failed row.
            let Some(row) = rows.iter().filter(is_it).find_or_first(|row| row.state.status == "active") else {
                return PluginState::Absent;
            };
            if row.state.status == "active" {
                let has_server = row.features.as_ref().is_none_or(|it| it.get("server") == Some(&Value::Bool(true)));
                return if has_server {
                    PluginState::Active { id: row.id.clone(), error: None }
                } else {
                    PluginState::NoServer
                };
            }
            let logged = row
                .state
                .reference
                .as_ref()
                .and_then(|reference| errors.iter().find(|it| it.subject.contains(reference)));
            let stated = error_message(&row.state.error).unwrap_or_else(|| row.state.status.clone());
            let error = match logged {
                Some(logged) if stated == "Plugin failed to load" || logged.cause.contains(&stated) => {
                    logged.cause.clone()
                }
                Some(logged) => format!("{stated}\n{}", logged.cause),
                None => stated,
            };
            PluginState::Failed { id: row.id.clone(), error }
        };
        Ok(state_of_each(api, layout, state))
    }

    fn other_plugins(&self, _: &Host, api: &Api) -> HostResult<Vec<String>> {
        let rows = api.get::<Data<Vec<PluginRow>>>("/api/plugin")?.data;
        let sources = rows.into_iter().filter_map(|row| row.source.target.or(row.source.path));
        Ok(sources.filter(|source| !source.starts_with("lab-ci-")).collect())
    }

    fn tools(&self, host: &Host, api: &Api) -> HostResult<Registered> {
        let reported =
            wait_for(Duration::from_secs(2), || host.reports(|reports| reports.tools.get(&api.folder).cloned()));
        reported.ok_or_else(|| Ending::Failed("the host's tools could not be listed".to_owned()))
    }

    fn list(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, String>> {
        let (path, defining) = listing(kind);
        Ok(digests(by_name(items(api, path)?), defining))
    }

    fn definitions(&self, api: &Api, kind: Kind) -> HostResult<BTreeMap<String, Value>> {
        let mut all = by_name(items(api, listing(kind).0)?);
        for model in if kind == Kind::Provider { items(api, "model")? } else { Vec::new() } {
            if let (Some(provider), Some(id)) =
                (model["providerID"].as_str().and_then(|id| all.get_mut(id)), model["id"].as_str())
            {
                provider[format!("model {id}")] = model.clone();
            }
        }
        Ok(all)
    }

    fn own_commands(&self, host: &Host, api: &Api) -> HostResult<Vec<String>> {
        let builtin = host.reports(|reports| digests(by_name(reports.commands.clone()), &["description"]));
        Ok(self
            .list(api, Kind::Command)?
            .into_iter()
            .filter(|(name, digest)| builtin.get(name) != Some(digest))
            .map(|(name, _)| name)
            .collect())
    }

    fn await_mcp(&self, host: &Host, api: &Api, only: Option<&str>) {
        let connected = wait_for(api.deadline, || {
            let mut servers = api.get::<Data<Vec<McpRow>>>("/api/mcp").map(|it| it.data).unwrap_or_default();
            servers.retain(|it| only.is_none_or(|name| it.name == name));
            servers.iter().all(|it| it.status.status != "pending").then_some(servers)
        });
        // Its tools are registered a tenth of a second later, if it has any.
        for server in connected.iter().flatten().filter(|it| it.status.status == "connected") {
            let prefix = format!("{}_", crate::pattern!(r"[^\w-]").replace_all(&server.name, "_"));
            let has_them =
                |it: &Registered| it.builtin_tools.iter().chain(&it.tools).any(|it| it.id.starts_with(&prefix));
            wait_for(Duration::from_secs(2), || {
                host.reports(|it| it.tools.get(&api.folder).is_some_and(has_them)).then_some(())
            });
        }
    }

    fn agents(&self, api: &Api) -> HostResult<Vec<Agent>> {
        Ok(api.get::<Data<Vec<Agent>>>("/api/agent")?.data)
    }

    fn create_session(&self, api: &Api, titled: bool, speaker: &Speaker) -> HostResult<String> {
        let model = json!({ "providerID": speaker.provider, "id": speaker.model });
        let mut session = json!({ "location": { "directory": api.folder }, "model": model });
        if titled {
            session["title"] = "lab".into();
        }
        if let Some(agent) = &speaker.agent {
            session["agent"] = agent.as_str().into();
        }
        Ok(api.post::<Data<Part>>("/api/session", session)?.data.id)
    }

    fn choose(&self, api: &Api, session: &str, speaker: &Speaker) -> HostResult<()> {
        if let Some(agent) = &speaker.agent {
            api.send(&format!("/api/session/{session}/agent"), json!({ "agent": agent }))?;
        }
        api.send(
            &format!("/api/session/{session}/model"),
            json!({ "model": { "providerID": speaker.provider, "id": speaker.model } }),
        )
    }

    fn delete_session(&self, api: &Api, session: &str) -> HostResult<()> {
        api.call::<IgnoredAny>("DELETE", &format!("/api/session/{session}"), None).map(drop)
    }

    fn prompt(&self, api: &Api, session: &str, _: &Speaker, prompt: &Prompt) -> HostResult<()> {
        let mut body = json!({ "text": prompt.text });
        if !prompt.files.is_empty() {
            body["files"] = prompt.files.iter().map(|file| json!({ "uri": file.url, "name": file.name })).collect();
        }
        api.send(&format!("/api/session/{session}/prompt"), body)?;
        self.wait(api, session)
    }

    fn command(&self, api: &Api, session: &str, name: &str, arguments: &str) -> HostResult<()> {
        api.send(&format!("/api/session/{session}/command"), json!({ "name": name, "text": arguments }))?;
        self.wait(api, session)
    }

    fn compact(&self, api: &Api, session: &str) -> HostResult<()> {
        api.send(&format!("/api/session/{session}/compact"), json!({}))?;
        self.wait(api, session)
    }

    fn interrupt(&self, api: &Api, session: &str) -> HostResult<()> {
        api.send(&format!("/api/session/{session}/interrupt"), json!({}))
    }

    fn undo(&self, api: &Api, session: &str, prompt: &str) -> HostResult<()> {
        let newest_first =
            api.get::<Data<Vec<Part>>>(&format!("/api/session/{session}/message?order=desc&limit=200"))?.data;
        let of_user = newest_first.iter().filter(|message| message.kind == "user");
        let latest = of_user.find_or_first(|message| message.text.contains(prompt)).ok_or_else(nothing_to_undo)?;
        api.send(&format!("/api/session/{session}/revert/stage"), json!({ "messageID": latest.id }))
    }

    fn history(&self, api: &Api, session: &str) -> HostResult<History> {
        let mut history = History::default();
        let newest_first =
            api.get::<Data<Vec<Part>>>(&format!("/api/session/{session}/message?order=desc&limit=200"))?.data;
        history.is_partial = newest_first.len() >= 200;
        for message in newest_first.into_iter().rev() {
            let parts = message.content.iter().filter(|part| part.state.is_none()).map(|part| &part.text);
            let texts = [&message.text].into_iter().chain(parts).filter(|text| !text.is_empty());
            history.texts.extend(texts.map(|text| format!("{}: {text}", message.kind)));
            let failure = || error_message(&message.error).unwrap_or_else(|| format!("the {} failed", message.kind));
            match message.kind.as_str() {
                "user" => history.error = None,
                // A failed compaction is followed by a turn that succeeded.
                "compaction" => history.error = (message.status == "failed").then(failure),
                "assistant" if !message.error.is_null() => history.error = Some(failure()),
                "idle" if message.outcome == "failed" && (history.error.is_none() || !message.error.is_null()) => {
                    history.error = Some(failure())
                }
                _ => {}
            }
            for part in message.content {
                let Some(state) = part.state else {
                    history.answer = part.text;
                    continue;
                };
                let text = state.content.iter().map(|it| &it.text).join("\n");
                let outcome = match state.status.as_str() {
                    // A code-mode tool's error leaves `execute` itself completed.
                    "completed" if state.metadata["error"] == true && state.metadata["toolCalls"].is_array() => {
                        Err(text)
                    }
                    "completed" => Ok(text),
                    "running" => Err("the host could not store the tool's result".to_owned()),
                    other => Err(error_message(&state.error).unwrap_or_else(|| format!("the call is still {other}"))),
                };
                if !["completed", "error"].contains(&state.status.as_str()) {
                    history.running.push(part.id.clone());
                }
                history.calls.insert(part.id, outcome);
            }
        }
        Ok(history)
    }

    fn answer_ask(&self, api: &Api, session: &str, ask: &str, answer: PermissionAnswer) -> HostResult<()> {
        api.send(&format!("/api/session/{session}/permission/{ask}/reply"), json!({ "decision": answer }))
    }

    fn answer_question(
        &self,
        api: &Api,
        kind: &str,
        event: &Value,
        choose: &dyn Fn() -> Option<String>,
    ) -> HostResult<()> {
        if kind != "form.created" {
            return Ok(());
        }
        let form =
            Form::deserialize(event.get("form").unwrap_or(event)).map_err(|error| Ending::Failed(error.to_string()))?;
        let answer: JsonObject =
            form.fields.into_iter().map(|field| (field.key.clone(), field.answer(choose()))).collect();
        api.send(&format!("/api/session/{}/form/{}/reply", form.session, form.id), json!({ "answer": answer }))
    }

    fn model_names(&self, api: &Api) -> HostResult<Vec<String>> {
        #[derive(Deserialize)]
        struct Listed {
            id: String,
            #[serde(rename = "providerID")]
            provider: String,
        }
        let models = api.get::<Data<Vec<Listed>>>("/api/model")?.data;
        Ok(models.iter().map(|Listed { id, provider }| format!("{provider}/{id}")).collect())
    }

    fn dispose(&self, _: &Host, api: &Api) -> HostResult<bool> {
        let disposed = api.call::<IgnoredAny>("DELETE", "/api/debug/location", None);
        if is_absent(&disposed) { Ok(false) } else { disposed.map(|_| true) }
    }

    fn translate(&self, tool: &str, input: Value) -> (String, Value) {
        let takes_a_file = ["read", "write", "edit"].contains(&tool);
        (
            Generation::V2.name_of(tool).to_owned(),
            if takes_a_file { rename_key(input, "filePath", "path") } else { input },
        )
    }
}
