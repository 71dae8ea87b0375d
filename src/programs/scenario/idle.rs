//! Finds the expectations of a step that hold whatever the plugin does, as those with a misspelt name do. A plugin may
//! have switched a thing off, so its own word for it counts too.

use itertools::Itertools;

use super::runner::Runner;
use crate::manifest::scenario::{Expect, ListMatch, ScenarioStep};
use crate::manifest::suggestion;
use crate::programs::conversation::response;
use crate::protocol::inside::Toast;
use crate::protocol::look::Look;
use crate::protocol::registered::{Kind, Registered};

impl Runner<'_, '_> {
    /// A sentence for each. `latest` is what the host had after the step.
    pub fn idle_in(&mut self, step: &ScenarioStep, latest: &Registered) -> Vec<String> {
        let Some(expect) = &step.expect else { return Vec::new() };
        let registered =
            self.lab.trace.visits.iter().map(|visit| &visit.registered).chain([latest]).cloned().collect_vec();
        let mut all = Vec::from_iter(self.idle_toast(expect));
        all.extend(self.idle_providers(expect, &registered));
        if self.open_projects.contains(&step.project_index()) {
            all.extend(self.idle_tools(expect, &registered));
            all.extend(self.idle_command(step, expect));
            all.extend(self.idle_events(expect));
        }
        all
    }

    fn idle_toast(&self, expect: &Expect) -> Option<String> {
        let (is_expected, host) =
            (expect.toast.is_some() || expect.event.iter().any(|event| event.kind == Toast::EVENT), &self.lab.rig.host);
        (is_expected && !host.facts().server_shows_toasts).then(|| {
            format!("no toast passes through the server of OpenCode {host}; give `generation: v1`, or expect `screen`")
        })
    }

    fn idle_tools(&mut self, expect: &Expect, registered: &[Registered]) -> Vec<String> {
        let (steps, generation) = (&self.plan.steps, self.lab.rig.host.generation());
        let tools = registered.iter().flat_map(|known| known.tools.iter().chain(&known.builtin_tools));
        let names = tools.flat_map(|tool| tool.code_path.last().into_iter().chain([&tool.id]));
        let offered = expectations(steps).flat_map(|other| &other.tools).flat_map(|tools| tools.offered.iter());
        let called = steps.iter().flat_map(|step| &step.call).map(|call| &call.tool);
        let removed = registered.iter().flat_map(|known| &known.removed_tools);
        let known = names.chain(removed).chain(offered).chain(called).map(String::as_str).unique().collect_vec();
        // The tools of a server that is denied or off cannot be listed.
        let is_of_mcp = |name: &str| listed(registered, Kind::McpServer).any(|server| name.starts_with(server));
        let mut is_known = |name: &str| {
            known.contains(&name)
                || known.contains(&generation.name_of(name))
                || is_of_mcp(name)
                || self.is_in_code(name)
        };
        let unknown = expect.tools.iter().flat_map(|tools| tools.not_offered.iter()).filter(|name| !is_known(name));
        unknown.map(|name| nobody_has("tool", name, known.iter().copied())).collect()
    }

    /// The host's own refusal of an unknown command is an error too.
    fn idle_command(&mut self, step: &ScenarioStep, expect: &Expect) -> Option<String> {
        let ((name, _), error) = (step.command.as_ref()?.name_and_arguments(), expect.error.as_ref()?);
        let commands = response!(self.lab.glance(Look::Listed(Kind::Command)), Listed).ok()?;
        let skills = response!(self.lab.glance(Look::Listed(Kind::Skill)), Listed).unwrap_or_default();
        let may_expect_its_absence = !error.contains.is_empty() || error.equals.is_some();
        let is_known =
            commands.contains_key(name) || skills.contains_key(name) || may_expect_its_absence && self.is_in_code(name);
        (!is_known).then(|| {
            let hint = suggestion(name, commands.keys().map(String::as_str));
            format!("the host has no command `{name}`, so the error is the host's own{hint}")
        })
    }

    fn idle_events(&mut self, expect: &Expect) -> Vec<String> {
        // A plugin names the events of its own RPC.
        let absent =
            expect.event.iter().filter(|event| event.count == Some(0) && !event.kind.starts_with("rpc.")).collect_vec();
        let known = if absent.is_empty() {
            Vec::new()
        } else {
            response!(self.lab.glance(Look::EventTypes), Names).unwrap_or_default()
        };
        // Otherwise the host's description does not list them.
        let is_listing = known.iter().any(|kind| kind == "session.created");
        let unknown = absent.into_iter().map(|event| &event.kind).filter(|kind| is_listing && !known.contains(kind));
        let hint = |kind: &str| suggestion(kind, known.iter().sorted().dedup().map(String::as_str));
        unknown.map(|kind| format!("OpenCode {} has no event `{kind}`{}", self.lab.rig.host, hint(kind))).collect()
    }

    fn idle_providers(&mut self, expect: &Expect, registered: &[Registered]) -> Vec<String> {
        let (plan, rig) = (self.plan, self.lab.rig);
        let wanted =
            expectations(&plan.steps).flat_map(lists).flat_map(|list| list.listed.iter()).map(|name| provider_of(name));
        let logins = plan
            .steps
            .iter()
            .flat_map(|step| &step.login)
            .map(|login| &login.provider)
            .chain(plan.logins.iter().map(|login| &login.provider));
        let known =
            listed(registered, Kind::Provider).chain(logins).map(String::as_str).chain(wanted).unique().collect_vec();
        let is_set_up = |name: &str| {
            let mut sections = rig.projects.iter().flat_map(|project| project.settings.values());
            sections.any(|section| section.get(name).is_some())
                || rig.env.keys().any(|variable| variable.to_lowercase().starts_with(name))
        };
        let absent = lists(expect).flat_map(|list| list.not_listed.iter()).map(|name| provider_of(name)).unique();
        let unknown = absent.filter(|name| !known.contains(name) && !is_set_up(name) && !self.is_in_code(name));
        unknown.map(|name| nobody_has("provider", name, known.iter().copied())).collect()
    }

    /// As one word, or as a namespace and a name.
    fn is_in_code(&mut self, name: &str) -> bool {
        let halves =
            name.match_indices(['_', ':', '.', '/']).map(|(at, _)| [&name[..at], &name[at + 1..]]).collect_vec();
        let sought = halves.iter().flatten().chain([&name]).map(ToString::to_string).collect();
        let found = response!(self.lab.glance(Look::Words(sought)), Names).unwrap_or_default();
        let is_word = |word: &&str| found.iter().any(|found| found == word);
        is_word(&name) || halves.iter().any(|pair| pair.iter().all(is_word))
    }
}

fn expectations(steps: &[ScenarioStep]) -> impl Iterator<Item = &Expect> {
    steps.iter().flat_map(|step| &step.expect)
}

fn lists(expect: &Expect) -> impl Iterator<Item = &ListMatch> {
    expect.providers.iter().chain(&expect.models)
}

fn provider_of(name: &str) -> &str {
    name.split('/').next().unwrap_or_default()
}

fn listed(registered: &[Registered], kind: Kind) -> impl Iterator<Item = &String> {
    registered.iter().flat_map(move |known| known.names(kind))
}

fn nobody_has<'k>(noun: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    format!("neither the host nor a plugin's code has a {noun} `{name}`{}", suggestion(name, known))
}
