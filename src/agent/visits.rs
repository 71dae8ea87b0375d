//! Takes a host through a trial's projects.

use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use super::host::settings::{USERS_OWN, USERS_RULE};
use super::server::{Host, HostResult, Project, is_absent};
use super::surroundings::Surroundings;
use super::{mcp, processes, shutdown, steps};
use crate::protocol::observation::{Ending, Kind, PluginState, Stage, VisitSeen};
use crate::protocol::trial::{Depth, Neighbour, Visit};

pub fn run(around: &Surroundings, host: &Host) {
    let (mut all, services) = (Vec::new(), around.services.process_groups());
    let is_usable = visit_all(around, host, &mut all);
    let has_crashed = host.has_crashed(Duration::ZERO);
    let shutdown = (is_usable && !has_crashed).then(|| shutdown::shut_down(around.trial, host, &services));
    let seen = &mut host.journal.lock().seen;
    (seen.visits, seen.shutdown) = (all, shutdown);
}

/// False when the host hangs or is gone.
fn visit_all(around: &Surroundings, host: &Host, all: &mut Vec<VisitSeen>) -> bool {
    let (trial, services) = (around.trial, around.services.process_groups());
    let mut open = Vec::new();
    for (index, visit) in trial.visits.iter().enumerate() {
        let (project, ports_before) = (host.project(trial.project(index)), processes::listening_ports());
        all.push(self::open(host, &project, visit));
        let seen = all.last_mut().expect("just pushed");
        if seen.setup.is_fatal() {
            return false;
        }
        let has_purpose = visit.entries.is_empty() || any_active(seen);
        if visit.depth > Depth::Load
            && seen.setup.is_done()
            && has_purpose
            && !steps::exercise(around, host, &project, visit, seen)
        {
            return false;
        }
        if index == 0 && visit.depth >= Depth::Load {
            shutdown::note_long_lived(host, &services);
        }
        seen.ports = &processes::listening_ports() - &ports_before;
        open.push((index, project));
        if trial.visits.get(index + 1).is_some_and(|next| next.overlaps) {
            continue;
        }
        while let Some((index, project)) = open.pop() {
            let ending = dispose(host, &project);
            // V1's event about a failed import may have trailed the reply, but not the disposal.
            if trial.host.facts().reports_failures_late && index + 1 == all.len() && all[index].setup.is_done() {
                all[index].states =
                    project.dialect.states(host, &project.api, &trial.visits[index]).unwrap_or_default();
            }
            if all[index].cleanup.insert(ending).is_fatal() {
                return false;
            }
        }
    }
    true
}

fn any_active(seen: &VisitSeen) -> bool {
    seen.states
        .iter()
        .any(|(name, state)| !name.starts_with(Neighbour::NAME) && matches!(state, PluginState::Active { .. }))
}

pub fn open(host: &Host, project: &Project, visit: &Visit) -> VisitSeen {
    host.enter(Stage::Setup);
    let (mut seen, started) = (VisitSeen { is_lived_in: visit.lived_in, ..VisitSeen::default() }, Instant::now());
    let project = Project { api: project.api.within(host.timeouts.setup.duration()), dialect: project.dialect };
    let opened = project.dialect.open(&project.api);
    seen.load_ms = started.elapsed().as_millis() as u64;
    seen.dialled_in_setup = host.journal.lock().dialled_within(started.elapsed()).is_some();
    let looked = opened.and_then(|()| look(host, &project, visit, &mut seen));
    seen.setup = host.conclude(looked);
    if matches!(seen.setup, Ending::Hung(_)) {
        seen.retrying = host.journal.lock().dialled_within(project.api.deadline / 2);
    }
    if !visit.entries.is_empty() && !any_active(&seen) {
        host.journal.lock().mark_failed(&Stage::Setup);
    }
    seen
}

fn look(host: &Host, Project { api, dialect }: &Project, visit: &Visit, seen: &mut VisitSeen) -> HostResult<()> {
    seen.states = dialect.states(host, api, visit)?;
    let (markers, setup_ms) = host.reports(|reports| reports.loaded.get(&api.folder).copied().unwrap_or_default());
    (seen.markers_loaded, seen.setup_ms) = (markers >= 2, setup_ms);
    if seen.markers_loaded {
        seen.registered = dialect.tools(host, api)?;
        seen.tools_at_setup = seen.registered.tools.iter().map(|tool| tool.id.clone()).collect();
    }
    for kind in [Kind::Command, Kind::Agent, Kind::Skill] {
        seen.registered.listed.insert(kind, dialect.list(api, kind)?);
    }
    if visit.depth < Depth::Load {
        return Ok(());
    }
    for kind in [Kind::McpServer, Kind::Provider, Kind::AuthMethod] {
        seen.registered.listed.insert(kind, dialect.list(api, kind)?);
    }
    for path in dialect.start_paths() {
        match api.get::<IgnoredAny>(path) {
            Err(ending) if ending.is_fatal() => return Err(ending),
            outcome if outcome.is_ok() || is_absent(&outcome) => {}
            failed => seen
                .start_errors
                .extend(host.conclude(failed).error().map(|error| (path.to_string(), error.to_owned()))),
        }
    }
    if visit.lived_in {
        let is_listed = |kind, name: &str| seen.registered.names(kind).any(|listed| listed == name);
        let kept = [
            ("command", is_listed(Kind::Command, USERS_OWN)),
            ("agent", is_listed(Kind::Agent, USERS_OWN)),
            ("skill", is_listed(Kind::Skill, USERS_OWN)),
            ("MCP server", is_listed(Kind::McpServer, mcp::SERVER)),
            (
                "permission rule",
                dialect.agents(api)?.iter().any(|agent| agent.permissions.to_string().contains(USERS_RULE)),
            ),
        ];
        seen.lost_settings =
            kept.into_iter().filter(|(_, is_kept)| !is_kept).map(|(what, _)| what.to_owned()).collect();
    }
    Ok(())
}

pub fn dispose(host: &Host, project: &Project) -> Ending {
    host.enter(Stage::Cleanup);
    host.conclude(project.dialect.dispose(host, &project.api.within(host.timeouts.cleanup.duration())))
}
