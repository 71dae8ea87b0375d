//! Logs in to a provider through the host, and reads and writes what the host stores. What differs between the two
//! generations is behind [`Logins`].

mod browser;
mod v1;
mod v2;

use serde::Deserialize;
use serde_json::Value;

use super::server::{Api, Host, HostResult};
use crate::host::Generation;
use crate::protocol::login::{Credential, ListedModel, LoginAction, Method, MethodKind, Paste};
use crate::protocol::look::Response;
use crate::protocol::paths::SAMPLE;
use crate::protocol::{JsonObject, made_up};
use browser::Redirect;

/// A login that waits for the user.
#[derive(Deserialize)]
pub struct Started {
    #[serde(default, rename = "attemptID")]
    attempt: String,
    url: String,
    #[serde(default)]
    instructions: String,
    #[serde(alias = "method")]
    mode: String,
}

pub trait Logins: Sync {
    fn methods(&self, api: &Api, provider: &str) -> HostResult<Vec<Method>>;
    fn enter_key(&self, host: &Host, api: &Api, provider: &str, method: &Method, key: &str) -> HostResult<()>;
    fn start(&self, api: &Api, provider: &str, method: &Method) -> HostResult<Started>;
    /// Returns when the login has ended.
    fn finish(
        &self,
        api: &Api,
        provider: &str,
        method: &Method,
        started: &Started,
        code: Option<&str>,
    ) -> HostResult<()>;
    fn stored(&self, api: &Api, provider: &str) -> Option<Credential>;

    fn store(&self, api: &Api, provider: &str, credential: &Credential) -> HostResult<()>;
    fn forget(&self, api: &Api, provider: &str) -> HostResult<()>;
    /// Those that a login to `provider` serves.
    fn models(&self, api: &Api, provider: &str) -> HostResult<Vec<ListedModel>>;
}

pub fn of(generation: Generation) -> &'static dyn Logins {
    match generation {
        Generation::V1 => &v1::V1,
        Generation::V2 => &v2::V2,
    }
}

impl dyn Logins {
    pub fn act(&self, host: &Host, api: &Api, provider: &str, action: &LoginAction) -> HostResult<Response> {
        let done = match action {
            LoginAction::EnterKey { method, key } => self.enter_key(host, api, provider, method, key),
            LoginAction::Authorize { method, code, paste } => {
                return self.authorize(api, provider, method, code, *paste);
            }
            LoginAction::Store(credential) => self.store(api, provider, credential),
            LoginAction::LogOut => self.forget(api, provider),
        };
        done.map(|()| Response::Nothing)
    }

    /// Starts an OAuth method, and does the user's part: pastes the code, or follows the redirect that carries it.
    fn authorize(&self, api: &Api, provider: &str, method: &Method, code: &str, paste: Paste) -> HostResult<Response> {
        let started = self.start(api, provider, method)?;
        let redirect = Redirect::after(&started.url, code);
        let page =
            |()| Response::LoginPage(crate::text::clip(&format!("{}\n{}", started.url, started.instructions), 8000));
        if started.mode == "code" {
            let pasted = match paste {
                Paste::Code => code.to_owned(),
                Paste::CodeAndState => format!("{code}#{}", redirect.state),
                Paste::RedirectUrl => redirect.url.to_string(),
            };
            return self.finish(api, provider, method, &started, Some(&pasted)).map(page);
        }
        std::thread::scope(|scope| {
            scope.spawn(|| redirect.follow(api.deadline));
            self.finish(api, provider, method, &started, None).map(page)
        })
    }
}

/// A method as either generation lists it.
#[derive(Deserialize)]
struct ListedMethod {
    id: Option<String>,
    #[serde(rename = "type")]
    kind: MethodKind,
    label: Option<String>,
    #[serde(alias = "prompts")]
    form: Option<Vec<Question>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Question {
    key: String,
    #[serde(rename = "type")]
    kind: String,
    options: Vec<Choice>,
    placeholder: String,
    when: Value,
}

#[derive(Deserialize)]
struct Choice {
    value: Value,
}

#[derive(Deserialize)]
struct Condition {
    key: String,
    op: String,
    value: Value,
}

impl ListedMethod {
    fn into_method(self, index: usize, name: String) -> Method {
        let mut answers = JsonObject::new();
        for question in self.form.into_iter().flatten() {
            if question.is_asked(&answers) {
                answers.insert(question.key.clone(), question.answer());
            }
        }
        Method { label: self.label.unwrap_or(name.clone()), name, index, kind: self.kind, answers }
    }
}

impl Question {
    fn is_asked(&self, answers: &JsonObject) -> bool {
        let conditions = self.when.as_array().map_or(std::slice::from_ref(&self.when), Vec::as_slice);
        let holds =
            |condition: Condition| (answers.get(&condition.key) == Some(&condition.value)) == (condition.op == "eq");
        conditions.iter().flat_map(Condition::deserialize).all(holds)
    }

    /// The first choice, or else the example that it shows, which its own validation is likeliest to accept.
    fn answer(&self) -> Value {
        let example = self.placeholder.split_whitespace().find(|word| !["e.g.", "e.g.,"].contains(word));
        let text = if crate::pattern!("(?i)(key|token|secret|password)$").is_match(&self.key) {
            made_up::KEY
        } else {
            example.filter(|word| !word.contains("...")).unwrap_or(SAMPLE)
        };
        let choice = self.options.first().map_or(text.into(), |choice| choice.value.clone());
        match self.kind.as_str() {
            "multiselect" => Value::Array(vec![choice]),
            "boolean" => true.into(),
            "integer" | "number" => 1.into(),
            _ => choice,
        }
    }
}

/// A package for "compatible" providers serves no vendor in particular.
fn needs_address(package: &str) -> bool {
    package.contains("-compatible")
}

/// An id as one segment of a URL's path.
fn segment(id: &str) -> String {
    form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>().replace('+', "%20")
}
