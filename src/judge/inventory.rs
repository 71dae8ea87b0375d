//! What one plugin registered on one host.

use itertools::Itertools;

use super::Judge;
use super::assess::Assessment;
use crate::checks::causes;
use crate::checks::writes::Place;
use crate::plan::Setup;
use crate::protocol::observation::{Ending, Kind, PluginState, VisitSeen};
use crate::protocol::trial::Depth;
use crate::report::{HookEntry, Inventory, ToolEntry};
use crate::stage::entry;

impl<'a> Judge<'a> {
    pub(super) fn take_inventory(&self, setup: &Setup<'a>, assessment: &Assessment<'a>) {
        let (name, host) = (&setup.plugins[0].name, setup.host.to_string());
        if !assessment.is_active(name)
            || self.verdicts.borrow().inventory.iter().any(|it| it.plugin == *name && it.host == host)
        {
            return;
        }
        let view = self.view(setup, &[], assessment.trial, assessment.control);
        let (visit, built) = (view.visit(), &self.planner.built[name]);
        let added = |kind: Kind| {
            let usual = view.control_visit().registered.listed.get(&kind);
            let all = visit.registered.listed.get(&kind).into_iter().flatten();
            all.filter(|(name, digest)| usual.and_then(|it| it.get(*name)) != Some(digest))
                .map(|(name, _)| name.clone())
                .collect_vec()
        };
        let tarball = built.packaging.tarball.iter();
        let mut not_exercised = tarball
            .clone()
            .flat_map(entry::other_parts)
            .map(|part| format!("the {part} entry: the lab starts only the server"))
            .collect_vec();
        if setup.depth == Depth::Load {
            not_exercised.push("hooks, tools and commands: this tier sends no prompt".to_owned());
        }
        not_exercised.extend(unfinished(visit));
        for (kind, word) in [
            (Kind::Agent, "agents"),
            (Kind::Provider, "providers"),
            (Kind::AuthMethod, "auth methods"),
            (Kind::McpServer, "MCP servers"),
        ] {
            not_exercised.extend((!added(kind).is_empty()).then(|| format!("its {word}: listed, not used")));
        }
        let dependency_bytes = built.dependencies.iter().flat_map(|it| it.path.metadata()).map(|it| it.len());
        let inventory = Inventory {
            plugin: name.clone(),
            host,
            id: if let Some(PluginState::Active { id }) = visit.states.get(name) { id.clone() } else { None },
            tools: visit
                .registered
                .tools
                .iter()
                .unique_by(|it| &it.id)
                .map(|it| ToolEntry { id: it.id.clone(), code_mode: !it.code_path.is_empty() })
                .collect(),
            commands: added(Kind::Command),
            agents: added(Kind::Agent),
            skills: added(Kind::Skill),
            mcp_servers: added(Kind::McpServer),
            providers: added(Kind::Provider),
            auth_methods: added(Kind::AuthMethod),
            hooks: assessment
                .recorded
                .into_iter()
                .flat_map(|it| &it.hooks)
                .map(|(name, fired)| HookEntry { name: name.clone(), fired: *fired })
                .collect(),
            load_ms: visit.load_ms,
            installed_bytes: tarball.flat_map(|it| it.sizes.values().copied()).chain(dependency_bytes).sum(),
            state: view.writes(Place::State).take(50).collect(),
            not_exercised,
        };
        self.verdicts.borrow_mut().inventory.push(inventory);
    }
}

/// Tools and commands that never ran to a result.
fn unfinished(visit: &VisitSeen) -> Vec<String> {
    let never_finished = |tool: &str| visit.calls.iter().all(|it| it.tool != tool || !it.attempt.ending.is_done());
    let calls = visit.calls.iter().filter(|it| !it.harmless && never_finished(&it.tool)).unique_by(|it| &it.tool);
    let attempts = calls
        .map(|it| (format!("tool {}", it.tool), &it.attempt))
        .chain(visit.commands.iter().map(|(name, it)| (format!("command {name}"), it)));
    let reasons = attempts.filter_map(|(what, attempt)| match &attempt.ending {
        Ending::Hung(ms) => Some(format!("{what}: still waiting after {}", causes::seconds(*ms))),
        Ending::Failed(error) => Some(format!(
            "{what}: it ended in an error: {}",
            crate::text::clip(&causes::shorten(&causes::core(error)), 160)
        )),
        Ending::Done | Ending::Cut => None,
    });
    visit.not_exercised.iter().cloned().chain(reasons).collect()
}
