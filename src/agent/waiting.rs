//! Says whether a call that the lab gives up on still has anything to wait for.

use std::ops::Range;
use std::time::Duration;

use super::host::reports::Timer;
use super::processes;
use super::server::Host;

/// A loop that sleeps, or that tries a connection again, shows within this time.
const RECENT: Duration = Duration::from_secs(2);

/// `waited` is how long the call has run, and `children` are the ids of the processes that it may have started.
pub fn is_for_nothing(host: &Host, waited: Duration, children: Range<i32>) -> bool {
    let now_ms = jiff::Timestamp::now().as_millisecond();
    let is_running = |timer: &Timer| {
        let is_its_own = timer.set_at_ms >= now_ms - waited.as_millis() as i64;
        is_its_own && (timer.repeats || timer.due_ms() >= now_ms - RECENT.as_millis() as i64)
    };
    !host.reports(|reports| reports.timers.values().any(is_running))
        && host.journal.lock().dialled_within(RECENT).is_none()
        && !processes::any_alive(children)
}
