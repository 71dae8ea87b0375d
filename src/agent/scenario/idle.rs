//! Finds the expectations of a step that hold whatever the plugin does, as those with a misspelt name do.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;
use walkdir::WalkDir;

use crate::agent::files;
use crate::agent::server::Project;
use crate::manifest::suggestion;
use crate::protocol::inside::Toast;
use crate::protocol::login::StoredLogin;
use crate::protocol::observation::{Kind, Registered};
use crate::protocol::scenario::{Expect, ScenarioStep};
use crate::protocol::trial::{PluginEntry, Trial};
use crate::{pattern, probes};

/// What a scenario's names are held against. A plugin may have switched a thing off, so its own word for it counts too.
pub struct Names<'a> {
    trial: &'a Trial,
    steps: &'a [ScenarioStep],
    logins: &'a [StoredLogin],
    /// Of the plugins' own scripts.
    words: OnceCell<BTreeSet<String>>,
    events: OnceCell<BTreeSet<String>>,
}

impl<'a> Names<'a> {
    pub fn new(trial: &'a Trial, steps: &'a [ScenarioStep], logins: &'a [StoredLogin]) -> Names<'a> {
        Names { trial, steps, logins, words: OnceCell::new(), events: OnceCell::new() }
    }

    /// A sentence for each. `registered` is what the host has had so far, and `project` is unset if none is running.
    pub fn idle_in(&self, step: &ScenarioStep, registered: &[Registered], project: Option<&Project>) -> Vec<String> {
        let Some(expect) = &step.expect else { return Vec::new() };
        let mut all = Vec::from_iter(self.toast(expect));
        all.extend(self.providers(expect, registered));
        if let Some(project) = project {
            all.extend(self.tools(expect, registered, project));
            all.extend(self.command(step, expect, project));
            all.extend(self.events(expect, project));
        }
        all
    }

    fn toast(&self, expect: &Expect) -> Option<String> {
        let is_expected = expect.toast.is_some() || expect.event.iter().any(|event| event.kind == Toast::EVENT);
        (is_expected && !self.trial.host.facts().server_shows_toasts).then(|| {
            let host = &self.trial.host;
            format!("no toast passes through the server of OpenCode {host}; give `generation: v1`, or expect `screen`")
        })
    }

    fn tools(&self, expect: &Expect, registered: &[Registered], project: &Project) -> Vec<String> {
        let tools = registered.iter().flat_map(|known| known.tools.iter().chain(&known.builtin_tools));
        let names = tools.flat_map(|tool| tool.code_path.last().into_iter().chain([&tool.id]));
        let offered = self.expectations().flat_map(|other| &other.tools).flat_map(|tools| tools.offered.iter());
        let called = self.steps.iter().flat_map(|step| &step.call).map(|call| &call.tool);
        let removed = registered.iter().flat_map(|known| &known.removed_tools);
        let known = names.chain(removed).chain(offered).chain(called).map(String::as_str).unique().collect_vec();
        // The tools of a server that is denied or off cannot be listed.
        let is_of_mcp = |name: &str| listed(registered, Kind::McpServer).any(|server| name.starts_with(server));
        let is_known = |name: &str| {
            let translated = project.dialect.translate(name, Value::Null).0;
            known.contains(&name) || known.contains(&translated.as_str()) || is_of_mcp(name) || self.is_in_code(name)
        };
        let unknown = expect.tools.iter().flat_map(|tools| tools.not_offered.iter()).filter(|name| !is_known(name));
        unknown.map(|name| nobody_has("tool", name, known.iter().copied())).collect()
    }

    /// The host's own refusal of an unknown command is an error too.
    fn command(&self, step: &ScenarioStep, expect: &Expect, project: &Project) -> Option<String> {
        let ((name, _), error) = (step.command.as_ref()?.name_and_arguments(), expect.error.as_ref()?);
        let commands = project.dialect.list(&project.api, Kind::Command).ok()?;
        let skills = project.dialect.list(&project.api, Kind::Skill).unwrap_or_default();
        let expects_its_absence = (!error.contains.is_empty() || error.equals.is_some()) && self.is_in_code(name);
        (!commands.contains_key(name) && !skills.contains_key(name) && !expects_its_absence).then(|| {
            let hint = suggestion(name, commands.keys().map(String::as_str));
            format!("the host has no command `{name}`, so the error is the host's own{hint}")
        })
    }

    fn events(&self, expect: &Expect, project: &Project) -> Vec<String> {
        // A plugin names the events of its own RPC.
        let absent = expect.event.iter().filter(|event| event.count == Some(0) && !event.kind.starts_with("rpc."));
        let judge = |kind: &String| {
            let known = self.events.get_or_init(|| event_types(self.trial, project));
            (!known.is_empty() && !known.contains(kind)).then(|| {
                let hint = suggestion(kind, known.iter().map(String::as_str));
                format!("OpenCode {} has no event `{kind}`{hint}", self.trial.host)
            })
        };
        absent.filter_map(|event| judge(&event.kind)).collect()
    }

    fn providers(&self, expect: &Expect, registered: &[Registered]) -> Vec<String> {
        let lists = |expect: &'_ Expect| expect.providers.iter().chain(&expect.models).cloned().collect_vec();
        let provider_of = |name: &String| name.split('/').next().unwrap_or_default().to_owned();
        let wanted = self.expectations().flat_map(lists).flat_map(|list| list.listed.to_vec());
        let logins = self.steps.iter().flat_map(|step| &step.login).map(|login| &login.provider);
        let logins = logins.chain(self.logins.iter().map(|login| &login.provider));
        let known = (listed(registered, Kind::Provider).chain(logins).cloned())
            .chain(wanted.map(|name| provider_of(&name)))
            .unique()
            .collect_vec();
        let is_set_up = |name: &str| {
            let settings = self.trial.visits.iter().flat_map(|visit| visit.settings.values());
            settings.into_iter().any(|section| section.get(name).is_some())
                || self.trial.env.keys().any(|variable| variable.to_lowercase().starts_with(name))
        };
        let absent = lists(expect).into_iter().flat_map(|list| list.not_listed.iter().map(provider_of).collect_vec());
        let unknown =
            absent.unique().filter(|name| !known.contains(name) && !is_set_up(name) && !self.is_in_code(name));
        unknown.map(|name| nobody_has("provider", &name, known.iter().map(String::as_str))).collect()
    }

    fn expectations(&self) -> impl Iterator<Item = &Expect> {
        self.steps.iter().flat_map(|step| &step.expect)
    }

    /// As one word, or as a namespace and a name.
    fn is_in_code(&self, name: &str) -> bool {
        let words = self.words.get_or_init(|| self.trial.plugins().flat_map(words_of).collect());
        let are_words = |(at, _): (usize, &str)| words.contains(&name[..at]) && words.contains(&name[at + 1..]);
        words.contains(name) || name.match_indices(['_', ':', '.', '/']).any(are_words)
    }
}

fn listed(registered: &[Registered], kind: Kind) -> impl Iterator<Item = &String> {
    registered.iter().flat_map(move |known| known.names(kind))
}

fn nobody_has<'k>(noun: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    format!("neither the host nor a plugin's code has a {noun} `{name}`{}", suggestion(name, known))
}

fn words_of(plugin: &PluginEntry) -> BTreeSet<String> {
    let entries = WalkDir::new(plugin.package_folder()).into_iter();
    let own = entries.filter_entry(|entry| entry.file_name() != "node_modules").flatten();
    let scripts = own.filter(|entry| probes::is_script(&entry.file_name().to_string_lossy()));
    let mut words = BTreeSet::new();
    for text in scripts.flat_map(|script| files::read_text(script.path(), probes::LARGEST_FILE)) {
        words.extend(pattern!(r"(?-u)[\w-]+").find_iter(&text).map(|word| word.as_str().to_owned()));
    }
    words
}

/// From the host's description of its own interface. Empty if that does not list them.
fn event_types(trial: &Trial, project: &Project) -> BTreeSet<String> {
    fn gather(schema: &Value, types: &mut BTreeSet<String>) {
        let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
        types.extend(choices.filter(|choice| choice.contains('.')).map(str::to_owned));
        let members = schema.as_object().into_iter().flat_map(|members| members.values());
        members.chain(schema.as_array().into_iter().flatten()).for_each(|part| gather(part, types));
    }
    let mut types = BTreeSet::new();
    gather(&project.api.get(trial.host.facts().openapi_path).unwrap_or_default(), &mut types);
    if types.contains("session.created") { types } else { BTreeSet::new() }
}
