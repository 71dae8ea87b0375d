//! Takes a host through a trial's projects and to its end.

use std::time::{Duration, Instant};

use super::exercise::exercise;
use super::host::probe::Timer;
use super::host::{Host, Outcome, Project};
use super::processes::{running_except, wait_for};
use crate::host::Generation;
use crate::protocol::observation::{Ending, Kind, PluginState, Process, Shutdown, Stage, VisitSeen};
use crate::protocol::paths;
use crate::protocol::trial::{Depth, Neighbour, Trial, Visit};

/// `services` are the process groups of the services' commands.
pub fn run(trial: &Trial, host: &Host, services: &[i32]) {
    let mut all = Vec::new();
    let reached_end = visit_all(trial, host, services, &mut all).is_some() && !host.has_crashed(Duration::ZERO);
    let shutdown = reached_end.then(|| shut_down(trial, host, services));
    if !reached_end {
        host.has_crashed(Duration::ZERO);
    }
    let seen = &mut host.journal.lock().seen;
    (seen.visits, seen.shutdown) = (all, shutdown);
}

/// `None` when the host hangs or is gone.
fn visit_all(trial: &Trial, host: &Host, services: &[i32], all: &mut Vec<VisitSeen>) -> Option<()> {
    let mut open = Vec::new();
    for (index, visit) in trial.visits.iter().enumerate() {
        let project = host.project(paths::project(index));
        all.push(self::open(host, &project, visit));
        let seen = all.last_mut().expect("just pushed");
        (!seen.setup.is_fatal()).then_some(())?;
        if visit.recorded {
            seen.hooks = host.probe(|probe| probe.hooks.clone());
        }
        let has_purpose =
            if visit.recorded { !seen.hooks.is_empty() } else { visit.entries.is_empty() || any_active(seen) };
        if visit.depth > Depth::Load && seen.setup.is_done() && has_purpose {
            exercise(host, &project, visit, seen);
            (![&seen.prompt, &seen.compaction].into_iter().flatten().any(|it| it.ending.is_fatal())).then_some(())?;
        }
        if index == 0 && visit.depth != Depth::Arrangement {
            note_long_lived(host, services);
        }
        open.push((index, project));
        if trial.visits.get(index + 1).is_some_and(|next| next.overlaps) {
            continue;
        }
        // Each plugin has a trial of its own, so one that it shares need not wait again.
        if trial.visits[0].depth == Depth::Full && trial.visits[0].entries.len() == 1 {
            all[0].not_exercised.extend(await_timers(host));
        }
        while let Some((index, project)) = open.pop() {
            let seen = &mut all[index];
            let ending = dispose(host, &project);
            if trial.visits[index].recorded {
                (seen.hooks, seen.hook_errors, seen.late_edits) =
                    host.probe(|probe| (probe.hooks.clone(), probe.hook_errors.clone(), probe.late_edits.clone()));
            }
            // V1's event about a failed import may have trailed the reply, but not the disposal.
            if trial.host.generation() == Generation::V1 && index + 1 == all.len() && all[index].setup.is_done() {
                all[index].states =
                    project.dialect.states(host, &project.api, &trial.visits[index]).unwrap_or_default();
            }
            (!all[index].cleanup.insert(ending).is_fatal()).then_some(())?;
        }
    }
    Some(())
}

fn any_active(seen: &VisitSeen) -> bool {
    seen.states.iter().any(|(name, state)| name != Neighbour::NAME && matches!(state, PluginState::Active { .. }))
}

pub fn open(host: &Host, project: &Project, visit: &Visit) -> VisitSeen {
    host.enter(Stage::Setup);
    let (mut seen, started) = (VisitSeen::default(), Instant::now());
    let (api, dialect) = (project.api.within(host.timeouts.setup.duration()), project.dialect);
    let mut look = || -> Outcome<()> {
        dialect.open(&api)?;
        seen.load_ms = started.elapsed().as_millis() as u64;
        seen.states = dialect.states(host, &api, visit)?;
        seen.markers_loaded = host.probe(|probe| probe.loaded.get(&api.folder).is_some_and(|count| *count >= 2));
        if seen.markers_loaded {
            seen.registered = dialect.tools(host, &api)?;
            seen.tools_at_setup = seen.registered.tools.iter().map(|tool| tool.id.clone()).collect();
        }
        let others = [Kind::McpServer, Kind::Provider, Kind::AuthMethod]
            .into_iter()
            .filter(|_| visit.depth != Depth::Arrangement);
        for kind in [Kind::Command, Kind::Agent, Kind::Skill].into_iter().chain(others) {
            seen.registered.listed.insert(kind, dialect.list(&api, kind)?);
        }
        Ok(())
    };
    seen.setup = host.conclude(look());
    if matches!(seen.setup, Ending::Hung(_)) {
        seen.retrying = host.journal.lock().dialled_within(api.deadline / 2);
    }
    if !visit.entries.is_empty() && !any_active(&seen) {
        host.journal.lock().mark_failed(&Stage::Setup);
    }
    seen
}

pub fn dispose(host: &Host, project: &Project) -> Ending {
    host.enter(Stage::Cleanup);
    host.conclude(project.dialect.dispose(host, &project.api.within(host.timeouts.cleanup.duration())))
}

/// Lets the timers that are set by now fire once. Says so if one is too long for that.
fn await_timers(host: &Host) -> Option<String> {
    /// For what a timer starts to go wrong, and for the host to log it.
    const AFTERMATH_MS: i64 = 150;
    let longest = host.timeouts.timers.duration();
    let is_pending = |it: &Timer| {
        jiff::Timestamp::now().as_millisecond() < it.set_at_ms.saturating_add(i64::from(it.delay_ms) + AFTERMATH_MS)
    };
    let (awaited, too_long): (Vec<Timer>, Vec<Timer>) = host.probe(|probe| {
        let pending = probe.timers.values().copied().filter(is_pending);
        pending.partition(|it| Duration::from_millis(it.delay_ms.into()) <= longest)
    });
    if !awaited.is_empty() {
        host.enter(Stage::Timers);
        wait_for(longest + Duration::from_millis(AFTERMATH_MS as u64), || {
            let waits =
                host.probe(|probe| awaited.iter().any(|it| is_pending(it) && probe.timers.contains_key(&it.id)));
            (!waits || host.has_crashed(Duration::ZERO)).then_some(())
        });
    }
    let shortest = too_long.iter().map(|it| it.delay_ms).min()?;
    Some(format!("a timer of {} s: longer than `timeouts.timers`", f64::from(shortest) / 1000.0))
}

/// A child counts as long-lived only if it is still there a moment later. That also gives a script the time to start.
fn note_long_lived(host: &Host, services: &[i32]) {
    let first = running_except(Some(host.id()), services);
    let children = || {
        running_except(Some(host.id()), services)
            .into_iter()
            .filter(|it| first.iter().any(|was| was.id == it.id))
            .collect::<Vec<_>>()
    };
    let matters = |it: &Process| !it.inherited.is_empty() || it.command.contains(paths::KEPT);
    wait_for(Duration::from_millis(500), || (!children().iter().any(matters)).then_some(()));
    let commands = host.probe(|probe| probe.mcp_commands.clone());
    let mark =
        |it: Process| Process { is_mcp_server: commands.iter().any(|command| it.command.ends_with(command)), ..it };
    let children = children().into_iter().map(mark).collect();
    host.journal.lock().seen.long_lived = children;
}

fn shut_down(trial: &Trial, host: &Host, services: &[i32]) -> Shutdown {
    let alive_before = host.answers();
    host.enter(Stage::Shutdown);
    let exit = host.terminate();
    if !exit.is_done() {
        host.journal.lock().mark_failed(&Stage::Shutdown);
        host.kill();
    }
    let is_declared =
        |it: &Process| trial.plugins().flat_map(|plugin| &plugin.daemons).any(|daemon| it.command.contains(daemon));
    let leftovers = || running_except(None, services).into_iter().filter(|it| !is_declared(it)).collect::<Vec<_>>();
    wait_for(trial.timeouts.orphans.duration(), || leftovers().is_empty().then_some(()));
    Shutdown { alive_before, exit, port_released: !host.port_is_open(), leftovers: leftovers() }
}
