//! The way to something that the search has found, as a scenario from which parts can be left out.

use itertools::Itertools;
use serde_json::{Value, json};

use super::furnishing::{Given, Place, Realism};
use super::learnt::address_of;
use crate::manifest::scenario::{Call, ScenarioStep, SlashCommand, without_empty};
use crate::pick;
use crate::protocol::action::{Action, Attachment, Input, Line, Speaker, Turn};
use crate::protocol::event::Event;
use crate::protocol::rig::{FakeProgram, Preparation};
use crate::protocol::samples::MODEL;
use crate::protocol::service::Service;
use crate::protocol::shapes::{OneOrMany, TextOr};
use crate::protocol::{JsonObject, Variables};
use crate::text::{clip, loose_json, one_line};
use crate::trace::Trace;

const MOST_STEPS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Given(Given),
    Step(Box<ScenarioStep>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trail(pub Vec<Piece>);

fn steps_of(turn: &Turn, model: Option<String>) -> Vec<ScenarioStep> {
    let step = ScenarioStep { model, ..ScenarioStep::default() };
    let (text, files) = match &turn.input {
        Input::Prompt { text, files } => (text, files),
        Input::Command { name, arguments } => {
            let command = SlashCommand { name: name.clone(), arguments: arguments.clone() };
            return vec![ScenarioStep { command: Some(TextOr::Full(command)), ..ScenarioStep::default() }];
        }
        Input::Compact => return vec![ScenarioStep { compact: Some(true), ..ScenarioStep::default() }],
    };
    let calls = turn
        .calls()
        .map(|call| Call { tool: call.tool.clone(), input: call.input.as_object().cloned().unwrap_or_default() });
    let calls = calls.map(|call| ScenarioStep { call: Some(call), ..step.clone() }).collect_vec();
    if !calls.is_empty() {
        return calls;
    }
    let attach = OneOrMany::Many(files.iter().filter_map(pick!(Attachment::File(path) => path.clone())).collect());
    let reply =
        OneOrMany::Many(turn.replies.iter().filter_map(pick!(Line::Say(text) => TextOr::Text(text.clone()))).collect());
    vec![ScenarioStep { prompt: Some(text.clone()), attach, reply, ..step }]
}

impl Trail {
    pub fn of(givens: &[Given]) -> Trail {
        Trail(givens.iter().cloned().map(Piece::Given).collect())
    }

    /// As far as the action with that index, and in it as far as the call with that id. Other sessions are left out.
    pub fn to(search: &Trace, index: usize, call: Option<&str>, givens: &[Given]) -> Trail {
        let taken = &search.taken()[..=index];
        let session = taken.iter().rev().find_map(|taken| taken.action.session());
        let (mut steps, mut model) = (Vec::new(), None);
        for action in taken
            .iter()
            .map(|taken| &taken.action)
            .filter(|action| action.session().is_none() || action.session() == session)
        {
            match action {
                Action::NewSession { speaker, .. } if *speaker != Speaker::default() => {
                    model = Some(speaker.model_name())
                }
                Action::Turn(turn) => steps.extend(steps_of(turn, model.clone())),
                Action::Shell(command) => {
                    steps.push(ScenarioStep { shell: Some(command.clone()), ..ScenarioStep::default() })
                }
                Action::Advance { ms } => steps.push(ScenarioStep { advance_ms: Some(*ms), ..ScenarioStep::default() }),
                _ => {}
            }
        }
        let made = taken[index].during.iter().filter_map(pick!(Event::Called { calls, .. } => calls)).flatten();
        let later_calls = made.rev().position(|made| Some(made.id.as_str()) == call).unwrap_or_default();
        steps.truncate(steps.len().saturating_sub(later_calls));
        let latest = steps.split_off(steps.len().saturating_sub(MOST_STEPS)).into_iter().map(Box::new).map(Piece::Step);
        Trail(givens.iter().cloned().map(Piece::Given).chain(latest).collect())
    }

    /// Shorter ones that are likely to serve, and then itself.
    pub fn guesses(&self) -> Vec<Trail> {
        let last = self.0.last().filter(|piece| matches!(piece, Piece::Step(_))).cloned();
        let with_givens = self.givens().cloned().map(Piece::Given).chain(last.clone()).collect();
        [Trail(Vec::from_iter(last)), Trail(with_givens), self.clone()].into_iter().dedup().collect()
    }

    fn givens(&self) -> impl Iterator<Item = &Given> {
        self.0.iter().filter_map(pick!(Piece::Given(given) => given))
    }

    pub fn realism(&self) -> Realism {
        // A real provider has no model of the lab's name.
        let has_odd_model = self.preparation().models.iter().any(|name| name.ends_with(&format!("/{MODEL}")));
        let all = self.givens().map(|given| given.realism).chain(has_odd_model.then_some(Realism::WellFormed));
        all.min().unwrap_or(Realism::Real)
    }

    fn given_in<T: From<String>>(&self, place: Place) -> impl Iterator<Item = (String, T)> {
        self.givens()
            .filter(move |given| given.place == place)
            .map(|given| (given.name.clone(), given.value.clone().into()))
    }

    pub fn variables(&self) -> Variables {
        let has_command = self.steps().iter().flat_map(|step| &step.call).any(|call| call.tool == "shell");
        self.given_in(Place::Variables).chain(has_command.then(super::idle_shell)).collect()
    }

    pub fn preparation(&self) -> Preparation {
        let program = |(name, stdout)| (name, FakeProgram { stdout, ..FakeProgram::default() });
        Preparation {
            home: self.given_in(Place::Home).collect(),
            files: self.given_in(Place::Project).collect(),
            programs: self.given_in(Place::Programs).map(program).collect(),
            models: self.steps().into_iter().filter_map(|step| step.model).unique().collect(),
        }
    }

    pub fn options(&self) -> JsonObject {
        self.given_in::<String>(Place::Options).map(|(name, value)| (name, loose_json(&value))).collect()
    }

    /// As a manifest has them, one for each vendor.
    fn written_services(&self) -> Vec<Value> {
        let replies = self.givens().filter(|given| given.place == Place::Replies).filter_map(|given| {
            let (method, (host, port, path)) =
                given.name.split_once(' ').and_then(|(method, url)| Some((method, address_of(url)?)))?;
            let route = json!({ "method": method, "path": path, "json": loose_json(&given.value) });
            Some((port.ok_or(host), route))
        });
        let service = |(address, routes): (Result<u16, &str>, Vec<Value>)| match address {
            Ok(port) => json!({ "name": format!("port-{port}"), "listen": port, "routes": routes }),
            Err(host) => json!({ "name": host, "hosts": [host], "routes": routes }),
        };
        replies.into_group_map().into_iter().sorted_by_key(|(address, _)| *address).map(service).collect()
    }

    pub fn services(&self) -> Vec<Service> {
        self.written_services().into_iter().flat_map(serde_json::from_value).collect()
    }

    pub fn setup(&self) -> Option<&String> {
        self.givens().find(|given| given.place == Place::Setup).map(|given| &given.name)
    }

    /// At least one.
    pub fn steps(&self) -> Vec<ScenarioStep> {
        let nothing = ScenarioStep::default;
        let mut steps = self.0.iter().filter_map(pick!(Piece::Step(step) => (**step).clone())).collect_vec();
        steps.extend(steps.is_empty().then(|| ScenarioStep { prompt: Some("Hello.".to_owned()), ..nothing() }));
        let set_up = |line: &String| {
            [ScenarioStep { bin: Some(line.clone()), ..nothing() }, ScenarioStep { restart: Some(true), ..nothing() }]
        };
        self.setup().into_iter().flat_map(set_up).chain(steps).collect()
    }

    /// Such as "with DEBUG=1, on `/notes purge`".
    pub fn circumstances(&self) -> String {
        let givens = self.givens().map(|given| match given.place {
            Place::Variables => format!("{}={}", given.name, given.value),
            Place::Home => format!("the file ~/{}", given.name),
            Place::Project => format!("the file {}", given.name),
            Place::Programs => format!("the program {}", given.name),
            Place::Options => format!("the option {}: {}", given.name, given.value),
            Place::Replies => format!("an answer to {}", given.name),
            Place::Setup => format!("what `{}` makes", given.name),
        });
        let with = givens.chain(self.preparation().models.iter().map(|name| format!("the model {name}"))).join(" and ");
        let last = self.steps().pop().expect("there is one");
        let on = match (&last.call, &last.command, &last.prompt) {
            (Some(call), ..) => format!("a call of {} with {}", call.tool, json!(call.input)),
            (_, Some(command), _) => {
                format!("`/{} {}`", command.name_and_arguments().0, command.name_and_arguments().1)
            }
            (.., Some(text)) => format!("the prompt {text:?}"),
            _ => last.label(),
        };
        one_line(&format!("{}on {}", if with.is_empty() { with } else { format!("with {with}, ") }, clip(&on, 200)))
    }

    /// A manifest's `scenarios`, with one that fails for as long as `error` comes.
    pub fn as_yaml(&self, name: &str, error: &str) -> String {
        let mut steps = self.steps().iter().map(ScenarioStep::written).collect_vec();
        steps.last_mut().expect("there is one").insert("expect".to_owned(), json!({ "log": { "notContains": error } }));
        let Preparation { home, files, models, programs } = self.preparation();
        let given = [
            ("env", json!(self.variables())),
            ("home", json!(home)),
            ("files", json!(files)),
            ("programs", json!(programs)),
            ("models", json!(models)),
        ];
        let scenario = without_empty(
            [("name", json!(name)), ("git", json!(true))].into_iter().chain(given).chain([("steps", json!(steps))]),
        );
        let keys = without_empty([("services", json!(self.written_services())), ("scenarios", json!([scenario]))]);
        let options = Some(self.options()).filter(|options| !options.is_empty()).map(Value::Object);
        let remark = options.map(|options| format!("# Give the plugin `options: {options}`.\n")).unwrap_or_default();
        remark + &serde_yaml::to_string(&keys).expect("plain data serialises")
    }
}
