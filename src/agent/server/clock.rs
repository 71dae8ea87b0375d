//! The plugins' clock: moving it, and waiting for what their timers do.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use super::{Began, Host, HostResult};
use crate::agent::host::reports;
use crate::agent::processes;
use crate::agent::watch::idle;
use crate::protocol::ending::Ending;
use crate::protocol::event::{Event, Timer};
use crate::waiting::wait_for;

/// A timer fires a little after it is due.
const LATENESS_MS: i64 = 5;
/// For what a timer has started.
const LONGEST_AFTERMATH: Duration = Duration::from_secs(1);
/// A request that is on its way leaves the sandbox idle for less than this.
const LULL: Duration = Duration::from_millis(40);

impl Host {
    pub fn now_ms(&self) -> i64 {
        jiff::Timestamp::now().as_millisecond() + self.ahead_ms.load(Ordering::Relaxed) as i64
    }

    pub fn is_clock_moved(&self) -> bool {
        self.ahead_ms.load(Ordering::Relaxed) > 0
    }

    /// How long the plugins have seen that wait last.
    pub fn since(&self, began: Began) -> Duration {
        Duration::from_millis((self.now_ms() - began.at_ms).max(0) as u64)
    }

    /// Returns when the timers that were due have fired.
    pub fn advance(&self, span_ms: u64) -> HostResult<()> {
        let in_terminal = self.hurries && self.has_terminal.load(Ordering::Relaxed);
        let orders = if in_terminal { &["advance", "advance-terminal"][..] } else { &["advance"] };
        let (expected, order) = (
            self.reports(|reports| reports.advances) + orders.len(),
            json!({ "spanMs": span_ms, "withHost": self.hurries }),
        );
        orders
            .iter()
            .try_for_each(|name| reports::order(name, &order.to_string()))
            .map_err(|error| Ending::Failed(error.to_string()))?;
        let is_done = || self.reports(|reports| reports.advances >= expected) || self.has_ended(Duration::ZERO);
        let outcome = wait_for(self.timeouts.turn.duration(), || is_done().then_some(()));
        self.ahead_ms.fetch_add(span_ms, Ordering::Relaxed);
        outcome.ok_or(Ending::Hung(self.timeouts.turn.millis()))
    }

    /// Nothing is at work, and nothing that began with the wait is about to be.
    pub fn is_quiet(&self, began: Began) -> bool {
        idle::is_idle()
            && self.reports(|reports| reports.pause_ends_at_ms) + LATENESS_MS < self.now_ms()
            && !processes::any_alive(began.first_process..processes::next_id())
    }

    pub fn await_quiet(&self, began: Began, at_most: Duration) {
        wait_for(at_most, || (self.has_ended(Duration::ZERO) || self.is_quiet(began)).then_some(()));
    }

    fn skip_to(&self, due_ms: i64) -> HostResult<()> {
        let ms = (due_ms + LATENESS_MS - self.now_ms()).max(1) as u64;
        self.journal.note(Event::Skipped { ms });
        self.advance(ms)
    }

    fn timers(&self) -> Vec<Timer> {
        self.reports(|reports| reports.timers.values().copied().collect())
    }

    /// Lets the timers that are set by now fire once. Gives whether there was any.
    pub fn await_timers(&self) -> bool {
        let (began, longest) = (self.begin(), self.timeouts.timers.duration());
        // Those who have just heard of something may be about to set one.
        wait_for(LONGEST_AFTERMATH, || idle::is_idle().then_some(()));
        let mut awaited = self.timers();
        awaited.retain(|timer| {
            timer.due_ms() + LATENESS_MS > began.at_ms && u128::from(timer.delay_ms) <= longest.as_millis()
        });
        wait_for(longest + LONGEST_AFTERMATH, || {
            let still_set = self.timers().into_iter().filter(|timer| awaited.iter().any(|known| known.id == timer.id));
            let next =
                still_set.map(|timer| timer.due_ms()).filter(|due_ms| due_ms + LATENESS_MS > self.now_ms()).min();
            match next.filter(|_| !self.has_ended(Duration::ZERO)) {
                Some(due_ms) if self.hurries && self.is_quiet(began) => self.skip_to(due_ms).err().map(drop),
                Some(_) => None,
                None => Some(()),
            }
        });
        self.await_quiet(began, LONGEST_AFTERMATH);
        !awaited.is_empty()
    }

    /// Runs `wait`. Whenever nothing is left to wait for but a timer that was set meanwhile, the clock is moved to it,
    /// as far as `patience` in all.
    pub fn hurrying<T>(&self, patience: Duration, wait: impl FnOnce() -> T) -> T {
        if !self.hurries {
            return wait();
        }
        let (began, is_over) = (self.begin(), AtomicBool::new(false));
        let next_due = || {
            let own = self.timers().into_iter().filter(|timer| timer.set_at_ms >= began.at_ms);
            own.filter_map(|timer| timer.next_due_ms(self.now_ms()))
                .min()
                .filter(|due_ms| *due_ms < began.at_ms + patience.as_millis() as i64)
        };
        let hurry = || {
            let mut was_quiet = false;
            while !is_over.load(Ordering::Relaxed) {
                let due_ms = next_due().filter(|_| self.is_quiet(began));
                match due_ms
                    .filter(|_| was_quiet && !is_over.load(Ordering::Relaxed))
                    .map(|due_ms| self.skip_to(due_ms))
                {
                    Some(Err(_)) => return,
                    Some(Ok(())) => was_quiet = false,
                    None => {
                        was_quiet = due_ms.is_some();
                        std::thread::park_timeout(LULL);
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            let (hurrier, outcome) = (scope.spawn(hurry), wait());
            is_over.store(true, Ordering::Relaxed);
            hurrier.thread().unpark();
            outcome
        })
    }
}
