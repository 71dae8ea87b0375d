//! Scenarios that stand in no manifest: an imported session, or a test in code, which gives its steps one by one.

use std::sync::LazyLock;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::document::Document;
use super::file::ScenarioFile;
use super::needs::Needs;
use super::problems::Problems;
use super::scenario::ScenarioStep;
use super::shape::Shape;
use super::{Manifest, Scenario, host_problem, steps, validate};
use crate::protocol::JsonObject;
use crate::protocol::service::Service;

/// What a test asks of OpenCode before its first step.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields, transform = without_what_only_a_manifest_has)]
pub struct Opening {
    /// An exact version, a range or `latest`. Default: as for `lab-ci run`, and the first if that gives several.
    opencode: Option<String>,
    /// Laid over the plugin's options.
    #[serde(default)]
    options: JsonObject,
    /// Offline replacements for the servers that the plugin calls, beside those of the manifest.
    #[serde(default)]
    services: Vec<Service>,
    /// How many projects the steps use. Default: 1.
    #[schemars(range(min = 1, max = 4))]
    projects: Option<usize>,
    /// Open the terminal interface.
    #[serde(default)]
    terminal: bool,
    /// Answer for every vendor, as a login or a vendor's model needs.
    #[serde(default)]
    vendor: bool,
    /// Run the plugin just as it is packed, in a new OpenCode with its default settings. That is slower.
    #[serde(default)]
    isolate: bool,
    /// Let the warnings of the lab's own checks fail the test too.
    #[serde(default)]
    strict: bool,
    #[serde(flatten)]
    scenario: ScenarioFile,
}

fn without_what_only_a_manifest_has(schema: &mut schemars::Schema) {
    schema.remove("required");
    if let Some(Value::Object(keys)) = schema.get_mut("properties") {
        keys.retain(|key, _| !["name", "description", "generation", "steps"].contains(&key.as_str()));
    }
}

/// A manifest whose one scenario has no steps yet.
pub struct Test {
    pub manifest: Manifest,
    pub opencode: Option<String>,
    pub strict: bool,
}

impl Manifest {
    /// In place of its own scenarios and modules.
    pub fn with_only(self, scenario: Value) -> Result<Manifest> {
        let document = Document::of_value(scenario);
        let mut problems = Problems::new(&document);
        let file = Shape::of::<ScenarioFile>().conform(&document, &mut problems);
        let manifest = file.map(|file| validate::with_only(self, file, &document, &mut problems));
        problems.into_plain_result(manifest)
    }

    /// `written` is an [`Opening`].
    pub fn for_test(mut self, written: Value) -> Result<Test> {
        static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Opening>);
        let document = Document::of_value(written);
        let mut problems = Problems::new(&document);
        let keys: Option<JsonObject> = SHAPE.conform(&document, &mut problems);
        let mut keys = std::mem::replace(&mut problems, Problems::new(&document)).into_plain_result(keys)?;
        keys.extend([("name".to_owned(), json!("test")), ("steps".to_owned(), json!([]))]);
        let Opening { opencode, options, services, projects, terminal, vendor, isolate, strict, scenario } =
            serde_json::from_value(keys.into())?;

        opencode.as_deref().and_then(host_problem).into_iter().for_each(|problem| problems.add("/opencode", problem));
        self.services.extend(services);
        steps::validate_services(&self.services, &mut problems);
        for (_, own) in self.configs.iter_mut().flat_map(|config| &mut config.members) {
            own.extend(options.clone());
        }
        let mut manifest = validate::with_only(self, scenario, &document, &mut problems);
        for Scenario { needs, is_in_code, .. } in &mut manifest.scenarios {
            *is_in_code = true;
            let (project, vendor) = (projects.map_or(0, |count| count - 1), vendor || needs.vendor);
            *needs = Needs { project, terminal, vendor, stock_host: isolate };
        }
        problems.into_plain_result(Some(Test { manifest, opencode, strict }))
    }
}

impl Test {
    pub fn scenario(&self) -> &Scenario {
        &self.manifest.scenarios[0]
    }

    pub fn step(&self, written: Value) -> Result<ScenarioStep> {
        static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Vec<ScenarioStep>>);
        let (document, scenario) = (Document::of_value(json!([written])), self.scenario());
        let mut problems = Problems::new(&document);
        let steps: Option<Vec<ScenarioStep>> = SHAPE.conform(&document, &mut problems);
        if let Some(steps) = &steps {
            validate::steps("", steps, None, &scenario.preparation, &self.manifest, &document, &mut problems);
            let (needed, had) = (Needs::of(steps, &scenario.preparation.models), scenario.needs);
            let options = [
                (needed.project > had.project, format!("projects: {}", needed.project + 1)),
                (needed.terminal && !had.terminal, "terminal: true".to_owned()),
                (needed.vendor && !had.vendor, "vendor: true".to_owned()),
                (needed.stock_host && !had.stock_host, "isolate: true".to_owned()),
            ];
            for (_, option) in options.iter().filter(|(is_missing, _)| *is_missing) {
                problems.add("", format!("this step needs `open({{ {option} }})`"));
            }
        }
        problems.into_plain_result(steps.and_then(|mut steps| steps.pop()))
    }
}
