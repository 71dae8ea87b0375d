//! V1 keeps one credential for each provider, in a file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Credential, ListedMethod, ListedModel, Logins, Method, Started, needs_address, segment};
use crate::agent::host::reports;
use crate::agent::server::{Api, Host, HostResult};
use crate::agent::{files, json};
use crate::protocol::JsonObject;
use crate::protocol::ending::Ending;
use crate::protocol::paths::HOME;
use crate::waiting::wait_for;

pub struct V1;

#[derive(Deserialize)]
struct Providers {
    providers: Vec<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    id: String,
    #[serde(default)]
    options: JsonObject,
    models: BTreeMap<String, Model>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Model {
    api: Access,
    capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Access {
    url: Option<String>,
    npm: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Capabilities {
    toolcall: bool,
}

impl Logins for V1 {
    fn methods(&self, api: &Api, provider: &str) -> HostResult<Vec<Method>> {
        let listed =
            api.get::<BTreeMap<String, Vec<ListedMethod>>>("/provider/auth")?.remove(provider).unwrap_or_default();
        let method = |(index, listed): (usize, ListedMethod)| {
            let name = listed.label.clone().unwrap_or_default();
            listed.into_method(index, name)
        };
        Ok(listed.into_iter().enumerate().map(method).collect())
    }

    fn enter_key(&self, host: &Host, api: &Api, provider: &str, method: &Method, key: &str) -> HostResult<()> {
        let (mut credential, mut metadata) = (Credential::of_key(key), method.answers.clone());
        // Only `opencode auth login` calls a key method's `authorize`, so the recorder does in its place.
        if host.reports(|reports| reports.key_checks.contains(&(provider.to_owned(), method.name.clone()))) {
            let order = json!({ "provider": provider, "index": method.index, "answers": method.answers });
            reports::order("authorize", &order.to_string()).map_err(|error| Ending::Failed(error.to_string()))?;
            let checked =
                wait_for(api.deadline, || host.reports(|reports| reports.checked_key.take())).ok_or(api.hung())?;
            checked.error.map_or(Ok(()), |error| Err(Ending::Failed(error)))?;
            credential.key = checked.key.or(credential.key);
            metadata.extend(checked.metadata.unwrap_or_default());
        }
        if !metadata.is_empty() {
            credential.rest.insert("metadata".to_owned(), metadata.into());
        }
        self.store(api, provider, &credential)
    }

    fn start(&self, api: &Api, provider: &str, method: &Method) -> HostResult<Started> {
        api.post(
            &format!("/provider/{}/oauth/authorize", segment(provider)),
            json!({ "method": method.index, "inputs": method.answers }),
        )
    }

    fn finish(&self, api: &Api, provider: &str, method: &Method, _: &Started, code: Option<&str>) -> HostResult<()> {
        let mut body = json!({ "method": method.index });
        if let Some(code) = code {
            body["code"] = code.into();
        }
        api.send(&format!("/provider/{}/oauth/callback", segment(provider)), body)
    }

    fn stored(&self, _: &Api, provider: &str) -> Option<Credential> {
        let text = files::read_text(format!("{HOME}/.local/share/opencode/auth.json"), 1 << 20).ok()?;
        Credential::deserialize(json::parse::<JsonObject>(text.as_bytes()).ok()?.get(provider)?).ok()
    }

    fn store(&self, api: &Api, provider: &str, credential: &Credential) -> HostResult<()> {
        let mut credential = credential.clone();
        credential.rest.shift_remove("methodID");
        if credential.key.is_some() {
            credential.kind = "api".to_owned();
        }
        api.call::<IgnoredAny>("PUT", &format!("/auth/{}", segment(provider)), Some(json!(credential))).map(drop)
    }

    fn forget(&self, api: &Api, provider: &str) -> HostResult<()> {
        api.call::<IgnoredAny>("DELETE", &format!("/auth/{}", segment(provider)), None).map(drop)
    }

    fn models(&self, api: &Api, provider: &str) -> HostResult<Vec<ListedModel>> {
        let all = api.get::<Providers>("/config/providers")?.providers;
        let Some(listed) = all.into_iter().find(|listed| listed.id == provider) else { return Ok(Vec::new()) };
        let has_base = listed.options.get("baseURL").and_then(Value::as_str).is_some_and(|url| !url.is_empty());
        let model = |(id, model): (String, Model)| ListedModel {
            provider: provider.to_owned(),
            id,
            calls_tools: model.capabilities.toolcall,
            lacks_address: needs_address(&model.api.npm) && !has_base && model.api.url.is_none_or(|url| url.is_empty()),
        };
        Ok(listed.models.into_iter().map(model).collect())
    }
}
