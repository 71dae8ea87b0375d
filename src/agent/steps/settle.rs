//! Waits for what is still to come: slow tools, timers, and whatever the plugin goes on sending the model.

use std::time::Duration;

use itertools::Itertools;

use super::asked_loops;
use super::exercise::{Exercise, ExerciseStep, Halt};
use crate::agent::host::reports::Timer;
use crate::agent::processes::{self, wait_for};
use crate::agent::server::Host;
use crate::agent::server::turn::Session;
use crate::agent::waiting;
use crate::protocol::observation::{Ending, Stage};
use crate::protocol::steps::StepKind;
use crate::protocol::steps::{Gap, GapKind, MOST_NUDGES};

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Settle, what: "waiting for quiet", is_noticed, run };

/// Timers need no hook.
fn is_noticed(_: &Exercise) -> bool {
    true
}

/// For what a timer starts to go wrong, and for the host to log it.
const AFTERMATH: Duration = Duration::from_millis(150);
/// For a plugin to hear of a turn's end and to start another.
const ECHO: Duration = Duration::from_millis(1200);
/// Each round waits for one more prompt. Twice the limit, since a round may also end between two.
const MOST_ROUNDS: usize = 2 * MOST_NUDGES;
/// A slow tool gets this many times `timeouts.tool` in all.
const SLOW_TOOL_FACTOR: u32 = 3;

fn run(exercise: &mut Exercise) -> Result<(), Halt> {
    collect_slow_calls(exercise)?;
    let host = exercise.host;
    host.enter(Stage::Timers);
    let unprompted =
        || host.model.heard.lock().unwrap().recorded.all.iter().filter(|request| request.unprompted).count();
    let can_prompt = exercise.seen.steps.contains(&StepKind::Abort) && !exercise.visit.entries.is_empty();
    let mut rounds = 0..=MOST_ROUNDS;
    while rounds.next().is_some() {
        let before = unprompted();
        let has_waited = await_timers(host);
        if asked_loops::abort(exercise)? {
            rounds = 0..=MOST_ROUNDS;
        }
        if host.model.is_flooded(None) {
            break;
        }
        let has_prompted = || unprompted() > before;
        if can_prompt {
            let grace = if has_waited || is_nudging(host) { ECHO } else { Duration::ZERO };
            wait_for(grace, || has_prompted().then_some(()));
            host.events.await_rest(grace, has_prompted);
        }
        if !has_prompted() {
            break;
        }
        std::thread::sleep(AFTERMATH);
    }
    let longest = host.timeouts.timers.duration();
    let delays = host.reports(|reports| reports.timers.values().map(delay).collect::<Vec<_>>());
    if let Some(shortest) = delays.into_iter().filter(|delay| *delay > longest).min() {
        let name = format!("{} s", shortest.as_secs_f64());
        exercise.seen.gaps.push(Gap::new(GapKind::Timer, name, "it is longer than `timeouts.timers`"));
    }
    Ok(())
}

/// Whether some session has had more than the one further request that the host itself may make.
fn is_nudging(host: &Host) -> bool {
    let heard = host.model.heard.lock().unwrap();
    let sessions = heard.recorded.all.iter().filter(|request| request.unprompted).map(|request| &request.session);
    !{ sessions }.all_unique()
}

fn delay(timer: &Timer) -> Duration {
    Duration::from_millis(timer.delay_ms.into())
}

/// Lets the timers that are set by now fire once. Gives whether there was any.
pub fn await_timers(host: &Host) -> bool {
    let longest = host.timeouts.timers.duration();
    let is_pending = |timer: &Timer| {
        let due = timer.due_ms().saturating_add(AFTERMATH.as_millis() as i64);
        jiff::Timestamp::now().as_millisecond() < due
    };
    let mut awaited: Vec<Timer> = host.reports(|reports| reports.timers.values().copied().collect());
    awaited.retain(|timer| is_pending(timer) && delay(timer) <= longest);
    wait_for(longest + AFTERMATH, || {
        let waits = host
            .reports(|reports| awaited.iter().any(|timer| is_pending(timer) && reports.timers.contains_key(&timer.id)));
        (!waits || host.has_crashed(Duration::ZERO)).then_some(())
    });
    !awaited.is_empty()
}

fn collect_slow_calls(exercise: &mut Exercise) -> Result<(), Halt> {
    let (host, project) = (exercise.host, exercise.project);
    let patience = host.timeouts.tool.duration() * SLOW_TOOL_FACTOR;
    for (lingering, session, index) in std::mem::take(&mut exercise.lingering) {
        let session = Session::existing(host, project, session);
        let outcome = wait_for(patience.saturating_sub(lingering.since.elapsed()), || {
            let mut transcript = project.dialect.transcript(&project.api, &session.id).ok()?;
            transcript.calls.remove(&lingering.call_id).filter(|_| !transcript.running.contains(&lingering.call_id))
        });
        let call = &mut exercise.seen.calls[index];
        match outcome {
            Some(outcome) => session.settle(call, outcome),
            None => {
                call.attempt.ending = Ending::Hung(patience.as_millis() as u64);
                call.attempt.waits_for_nothing =
                    waiting::is_for_nothing(host, lingering.since.elapsed(), lingering.processes.clone());
                processes::abandon(lingering.processes);
                exercise.require(session.interrupt())?;
            }
        }
    }
    Ok(())
}
