//! What a test in code and the lab say to each other. The types of `npm/lab-ci/lib` are generated from these.

use itertools::Itertools;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checks::expectation::Scene;
use crate::manifest::given::Opening;
use crate::manifest::scenario::ScenarioStep;
use crate::pick;
use crate::probes::without_probes;
use crate::protocol::event::{Event, FakeCall};
use crate::protocol::service::Receipt;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    /// Gives OpenCode's version.
    Open(#[schemars(with = "Opening")] Value),
    Step(#[schemars(with = "ScenarioStep")] Value),
    Look(Question),
    Close,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    File { path: String, project: Option<usize> },
    Messages { session: Option<String>, project: Option<usize> },
    Providers,
    Models,
    Processes,
    Screen,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Given(Sight),
    Failed(String),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Sight {
    Text(Option<String>),
    List(Vec<String>),
    Turn(Box<Turn>),
}

/// All that came of one step.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// The last tool's result, or the output of `shell`, `bin` or `run`. Empty if there is none.
    result: String,
    /// The error that the step expected, or that came of a rejected permission or an abort. Empty if there is none.
    error: String,
    /// The text of all that the model was sent.
    request: String,
    /// The names of the tools that the model was offered.
    tools: Vec<String>,
    /// The action and resources of each permission that OpenCode asked for.
    asked: Vec<String>,
    /// Each as `VARIANT: TITLE: MESSAGE`.
    toasts: Vec<String>,
    /// OpenCode's own events.
    events: Vec<HostEvent>,
    /// OpenCode's log and output.
    log: String,
    /// The requests that the services received.
    received: Vec<Receipt>,
    /// The calls of the fake `programs`.
    programs: Vec<FakeCall>,
    /// More happened than the lab keeps, so what is absent here may still have happened.
    is_partial: bool,
}

#[derive(Serialize, JsonSchema)]
struct HostEvent {
    /// Such as `session.idle`.
    #[serde(rename = "type")]
    kind: String,
    data: Value,
}

impl Turn {
    pub(super) fn of(scene: &Scene) -> Turn {
        let (events, text) =
            (|| scene.events.iter(), |text: &Option<String>| without_probes(text.as_deref().unwrap_or("")));
        let event = |kind: &String, data: &Value| HostEvent { kind: kind.clone(), data: data.clone() };
        Turn {
            result: text(&scene.happened.result),
            error: text(&scene.happened.error),
            request: scene.request_texts().join("\n"),
            tools: scene.offered_tools().into_iter().cloned().collect(),
            asked: events().filter_map(pick!(Event::Asked { what, .. } => what.clone())).collect(),
            toasts: scene.toasts().collect(),
            events: events().filter_map(pick!(Event::Host { kind, data, .. } => event(kind, data))).collect(),
            log: without_probes(&scene.log),
            received: scene.receipts().received,
            programs: events().filter_map(pick!(Event::FakeRan(call) => call.clone())).collect(),
            is_partial: !scene.is_all_whole(),
        }
    }
}

/// Of a request and of an answer, as the keys of one object.
pub fn json_schema() -> Value {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "it only gives the schema its root")]
    struct Exchange {
        request: Request,
        answer: Answer,
    }
    // The generator of the TypeScript takes a schema that allows any value for that of an object.
    let mark_any_value = RecursiveTransform(|schema: &mut schemars::Schema| {
        if schema.as_object().is_some_and(|keys| keys.keys().all(|key| key == "description" || key == "default")) {
            schema.insert("tsType".to_owned(), "unknown".into());
        }
    });
    SchemaSettings::draft07().with_transform(mark_any_value).into_generator().into_root_schema_for::<Exchange>().into()
}
