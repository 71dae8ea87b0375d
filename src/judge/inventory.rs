//! What one plugin registered on one host, and what of that never ran.

use itertools::Itertools;

use super::Judge;
use super::assessment::Assessment;
use crate::causes::{Cause, Fault, display, error_in_result};
use crate::checks::{Family, own_state, vendor};
use crate::generation::v2_counterpart;
use crate::pick;
use crate::plan::Setup;
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::inside::InsideEvent;
use crate::protocol::registered::{Kind, PluginState};
use crate::protocol::rig::PluginEntry;
use crate::report::{HookEntry, Inventory, ToolEntry};
use crate::stage::entry;
use crate::trace::Trace;
use crate::trace::gap::{Gap, GapKind};
use crate::trace::inside::Inside;
use crate::trace::motive::Depth;
use crate::trace::requests::ModelRequest;
use crate::trace::visit::{CallSeen, VisitSeen};

const MOST_LISTED: usize = 50;

impl Judge<'_> {
    pub(super) fn inventory(&self, setup: &Setup, plugin: &PluginEntry, assessment: &Assessment) -> Option<Inventory> {
        let name = &plugin.name;
        let untouched = assessment.visit().filter(|_| assessment.is_active(name))?;
        // The probed copy took the most steps.
        let study =
            assessment.study.as_ref().filter(|study| study.seen.visits.first().is_some_and(|it| it.is_active(name)));
        let members = [self.member(plugin)];
        let view_of = |trial| self.view(setup, &members, trial, &assessment.control.seen);
        let view = view_of(study.unwrap_or(&assessment.trial));
        let views = [&assessment.trial].into_iter().chain(study).chain(&assessment.vendor).map(|trial| view_of(trial));
        let views = views.collect_vec();
        let state = views.iter().flat_map(|view| view.own_state()).unique().sorted().collect_vec();
        let lasting = state.iter().filter(|path| !path.starts_with('/'));
        let (visit, control, built) =
            (view.visit(), assessment.control.seen.visits.first()?, &self.planner.built[name]);
        let added = |kind: Kind| {
            let (usual, all) = (control.registered.listed.get(&kind), untouched.registered.listed.get(&kind));
            let new =
                all.into_iter().flatten().filter(|(name, digest)| usual.and_then(|it| it.get(*name)) != Some(digest));
            new.map(|(name, _)| name.clone()).collect_vec()
        };
        let tarball = built.packaging.tarball.iter();
        let other_parts = tarball.clone().flat_map(entry::other_parts);
        let mut gaps = other_parts.map(|part| Gap::new(GapKind::Entry, part, "the lab starts no window")).collect_vec();
        if !self.selection.families.contains(&Family::Terminal) && self.planner.has_terminal_part(name, setup.host) {
            gaps.push(Gap::new(GapKind::Entry, "./tui", "the terminal suite was not selected"));
        }
        if setup.depth == Depth::Load {
            gaps.extend(
                [GapKind::Hook, GapKind::Tool, GapKind::Command]
                    .map(|kind| Gap::new(kind, "", "this tier sends no prompt")),
            );
        }
        let with_vendor = assessment.vendor.as_ref().map(|trial| &trial.seen);
        let has_fired_there =
            |hook: &String| with_vendor.is_some_and(|seen| seen.inside.hooks.get(hook) == Some(&true));
        gaps.extend(
            unfinished(view.seen, visit)
                .into_iter()
                .filter(|gap| !with_vendor.is_some_and(|seen| vendor::closes(seen, gap))),
        );
        gaps.extend(with_vendor.into_iter().flat_map(vendor::gaps));
        let has_used_providers = with_vendor.is_some_and(|seen| seen.vendor.has_stored);
        let has_spoken = |agent: &String| visit.requests.iter().any(|request| request.agent == *agent);
        let silent = added(Kind::Agent).into_iter().filter(|agent| setup.depth == Depth::Full && !has_spoken(agent));
        gaps.extend(silent.map(|agent| Gap::new(GapKind::Agent, agent, "it sent the lab's model nothing")));
        for (kind, gap) in [
            (Kind::Provider, GapKind::Provider),
            (Kind::AuthMethod, GapKind::AuthMethod),
            (Kind::McpServer, GapKind::McpServer),
        ] {
            let is_used = has_used_providers && kind != Kind::McpServer;
            gaps.extend((!added(kind).is_empty() && !is_used).then(|| Gap::new(gap, "", "listed, not used")));
        }
        let gaps = gaps.into_iter().unique_by(Gap::subject).collect_vec();
        let first_request = |visit: &VisitSeen| visit.turns_of(&visit.session).next().map(ModelRequest::bytes);
        let dependency_bytes = built.dependencies.iter().map(|it| it.bytes);
        let tools = visit.registered.tools.iter().unique_by(|tool| &tool.id);
        Some(Inventory {
            plugin: name.clone(),
            host: setup.host.to_string(),
            id: if let Some(PluginState::Active { id, .. }) = untouched.states.get(name) { id.clone() } else { None },
            tools: tools.map(|tool| ToolEntry { id: tool.id.clone(), code_mode: !tool.code_path.is_empty() }).collect(),
            commands: added(Kind::Command),
            agents: added(Kind::Agent),
            skills: added(Kind::Skill),
            mcp_servers: added(Kind::McpServer),
            providers: added(Kind::Provider),
            auth_methods: added(Kind::AuthMethod),
            hooks: view
                .seen
                .inside
                .hooks
                .iter()
                .map(|(name, fired)| HookEntry { name: name.clone(), fired: *fired || has_fired_there(name) })
                .collect(),
            load_ms: untouched.setup_ms.saturating_sub(control.setup_ms),
            added_request_bytes: first_request(visit)
                .zip(first_request(control))
                .map(|(with, without)| with as i64 - without as i64),
            installed_bytes: tarball.flat_map(|it| it.sizes.values().copied()).chain(dependency_bytes).sum(),
            hosts: views
                .iter()
                .flat_map(|view| view.new_destinations())
                .unique()
                .sorted()
                .take(MOST_LISTED)
                .cloned()
                .collect(),
            keeps_state_in: lasting
                .map(|path| own_state::root_of(path).to_owned())
                .unique()
                .take(MOST_LISTED)
                .collect(),
            state: state.iter().take(MOST_LISTED).cloned().collect(),
            shell_variables: view.seen.hooked_variables().into_iter().take(MOST_LISTED).cloned().collect(),
            missing_programs: view.missed_programs().take(MOST_LISTED).cloned().collect(),
            in_v2: self.porting(name, &view.seen.inside, visit),
            not_exercised: gaps.iter().map(Gap::sentence).collect(),
            toasts: (views.iter().flat_map(|view| view.seen.toasts()))
                .sorted_by_key(|toast| toast.variant != "error")
                .map(|toast| toast.line())
                .unique_by(|line| display::normalised(line))
                .take(20)
                .collect(),
            gaps,
            terminal: None,
        })
    }

    /// For a plugin that has no V2 form: what takes the place of each thing that it uses.
    fn porting(&self, plugin: &str, inside: &Inside, visit: &VisitSeen) -> Vec<String> {
        let tables = [("tool", !visit.registered.tools.is_empty()), ("auth", !inside.providers.is_empty())];
        let tables = tables.into_iter().filter_map(|(name, is_used)| is_used.then_some(name));
        let is_v1_only = self.planner.forms.get(plugin).is_some_and(|forms| !forms.v2);
        let used = inside.hooks.keys().map(String::as_str).chain(tables).filter(|_| is_v1_only);
        used.filter_map(|hook| Some(format!("{hook}: {}", v2_counterpart(hook)?))).collect()
    }
}

/// Tools and commands that never ran to a result or a crash, and hooks that never fired.
fn unfinished(seen: &Trace, visit: &VisitSeen) -> Vec<Gap> {
    let as_it_went = |call: &CallSeen| match error_in_result(&call.result) {
        Some(error) => Attempt { ending: Ending::Failed(error.to_owned()), ..call.attempt.clone() },
        None => call.attempt.clone(),
    };
    let calls = visit.own_calls().map(|call| (&call.tool, as_it_went(call))).collect_vec();
    let calls = calls.iter().map(|(tool, attempt)| (GapKind::Tool, *tool, attempt));
    let attempts =
        calls.chain(visit.commands.iter().map(|(name, attempt)| (GapKind::Command, name, attempt))).collect_vec();
    let is_conclusive = |attempt: &Attempt| {
        let Some(error) = attempt.ending.error() else { return attempt.ending.is_done() };
        match Fault::of_report(error, None, &seen.inside.errors).cause {
            // On V1 a hook can keep a command from the model only by throwing.
            Cause::Rejection => attempt.hook.as_deref() == Some("command.execute.before"),
            cause => cause.is_certain(),
        }
    };
    let has_run = |kind, name| attempts.iter().any(|it| (it.0, it.1) == (kind, name) && is_conclusive(it.2));
    let stopped =
        attempts.iter().filter(|(kind, name, _)| !has_run(*kind, name)).filter_map(|(kind, name, attempt)| {
            let reason = match &attempt.ending {
                Ending::Hung(ms) => format!("still waiting after {}", display::seconds(*ms)),
                Ending::Failed(error) => format!(
                    "it ended in an error: {}",
                    crate::text::clip(&display::shorten(&display::core(error)), 160)
                ),
                Ending::Done | Ending::Cut => return None,
            };
            Some(Gap::new(*kind, *name, reason))
        });
    let silent = seen
        .inside
        .hooks
        .iter()
        .filter(|(_, fired)| !**fired)
        .map(|(name, _)| Gap::new(GapKind::Hook, name, "it never fired"));
    let handlers = seen.inside_events().filter_map(pick!(InsideEvent::Served { name, fired } => (name, *fired)));
    let uncalled = handlers.clone().filter(|(name, _)| !handlers.clone().contains(&(name, true))).sorted().dedup();
    let uncalled = uncalled.map(|(name, _)| Gap::new(GapKind::Handler, name, "nothing that the lab does calls it"));
    seen.gaps().cloned().chain(stopped).chain(silent).chain(uncalled).collect()
}
