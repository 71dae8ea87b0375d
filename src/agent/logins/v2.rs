//! V2 keeps credentials by integration, and one integration may serve several providers.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Credential, ListedMethod, ListedModel, Logins, Method, Started, needs_address, segment};
use crate::agent::server::{Api, Host, HostResult, is_absent};
use crate::protocol::ending::Ending;
use crate::waiting::wait_for;

pub struct V2;

#[derive(Deserialize)]
struct Data<T> {
    data: T,
}

#[derive(Deserialize)]
struct Integration {
    methods: Vec<ListedMethod>,
}

#[derive(Deserialize)]
struct Progress {
    status: String,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Stored {
    id: String,
    #[serde(rename = "integrationID")]
    integration: String,
    active: bool,
    value: Credential,
}

/// A provider or a model.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    id: String,
    #[serde(rename = "integrationID")]
    integration: Option<String>,
    #[serde(rename = "providerID")]
    provider: String,
    package: String,
    settings: Settings,
    capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
struct Settings {
    #[serde(rename = "baseURL")]
    base_url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Capabilities {
    tools: bool,
}

fn integration(id: &str) -> String {
    format!("/api/integration/{}", segment(id))
}

fn credentials(api: &Api, provider: &str) -> HostResult<Vec<Stored>> {
    let all = api.get::<Data<Vec<Stored>>>("/api/credential")?.data;
    Ok(all.into_iter().filter(|stored| stored.integration == provider).collect())
}

impl Logins for V2 {
    fn methods(&self, api: &Api, provider: &str) -> HostResult<Vec<Method>> {
        let found = api.get::<Data<Option<Integration>>>(&integration(provider));
        if is_absent(&found) {
            return Ok(Vec::new());
        }
        let method = |(index, listed): (usize, ListedMethod)| {
            let name = listed.id.clone().unwrap_or_else(|| format!("{:?}", listed.kind).to_lowercase());
            listed.into_method(index, name)
        };
        Ok(found?.data.into_iter().flat_map(|found| found.methods).enumerate().map(method).collect())
    }

    fn enter_key(&self, _: &Host, api: &Api, provider: &str, method: &Method, key: &str) -> HostResult<()> {
        api.send(&format!("{}/connect/key", integration(provider)), json!({ "key": key, "answer": method.answers }))
    }

    fn start(&self, api: &Api, provider: &str, method: &Method) -> HostResult<Started> {
        let body = json!({ "methodID": method.name, "answer": method.answers });
        Ok(api.post::<Data<Started>>(&format!("{}/connect/oauth", integration(provider)), body)?.data)
    }

    fn finish(&self, api: &Api, provider: &str, _: &Method, started: &Started, code: Option<&str>) -> HostResult<()> {
        let attempt = format!("{}/connect/oauth/{}", integration(provider), segment(&started.attempt));
        if let Some(code) = code {
            api.send(&format!("{attempt}/complete"), json!({ "code": code }))?;
        }
        let ended = || match api.get::<Data<Progress>>(&attempt).map(|progress| progress.data) {
            Ok(Progress { status, .. }) if status == "pending" => None,
            Ok(Progress { status, .. }) if status == "complete" => Some(Ok(())),
            Ok(Progress { status, message }) => Some(Err(Ending::Failed(message.unwrap_or(status)))),
            Err(ending) => Some(Err(ending)),
        };
        wait_for(api.deadline, ended).unwrap_or_else(|| {
            let _ = api.call::<IgnoredAny>("DELETE", &attempt, None);
            Err(api.hung())
        })
    }

    fn stored(&self, api: &Api, provider: &str) -> Option<Credential> {
        credentials(api, provider).ok()?.into_iter().find(|stored| stored.active).map(|stored| stored.value)
    }

    fn store(&self, api: &Api, provider: &str, credential: &Credential) -> HostResult<()> {
        self.forget(api, provider)?;
        api.send("/api/credential", json!({ "integrationID": provider, "value": credential }))
    }

    fn forget(&self, api: &Api, provider: &str) -> HostResult<()> {
        let remove = |stored: &Stored| {
            api.call::<IgnoredAny>("DELETE", &format!("/api/credential/{}", segment(&stored.id)), None)
        };
        credentials(api, provider)?.iter().try_for_each(|stored| remove(stored).map(drop))
    }

    fn models(&self, api: &Api, provider: &str) -> HostResult<Vec<ListedModel>> {
        let models = api.get::<Data<Vec<Listed>>>("/api/model")?.data;
        let mut served = api.get::<Data<Vec<Listed>>>("/api/provider")?.data;
        served.retain(|listed| listed.id == provider || listed.integration.as_deref() == Some(provider));
        let model = |model: Listed| {
            let owner = served.iter().find(|listed| listed.id == model.provider)?;
            let has_address = model.settings.base_url.is_some() || owner.settings.base_url.is_some();
            let lacks_address = needs_address(&model.package) && !has_address;
            Some(ListedModel {
                provider: model.provider,
                id: model.id,
                calls_tools: model.capabilities.tools,
                lacks_address,
            })
        };
        Ok(models.into_iter().filter_map(model).collect())
    }
}
