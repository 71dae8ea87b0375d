//! What makes a steady rig go the same way each time: a clock that moves only between actions, and actions that end
//! only when their aftermath has. `js/host/steady.js` is the other half.

use std::io;
use std::time::Duration;

use serde::Serialize;

use super::files;
use super::host::reports;
use super::server::{Began, Host};
use crate::protocol::action::Action;
use crate::protocol::login::LoginAction;
use crate::protocol::paths;
use crate::protocol::samples::{STEADY_START_MS, STEADY_STEP_MS};
use crate::waiting::wait_for;

/// A plugin that is still at work after this is taken to be so for good.
const LONGEST_AFTERMATH: Duration = Duration::from_secs(3);
/// A host hands its events on in batches, with less than this between them.
const LULL: Duration = Duration::from_millis(20);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moment {
    clock_ms: i64,
    host_offset_ms: i64,
    seed: u32,
}

impl Moment {
    pub fn first(seed: u32) -> io::Result<Moment> {
        let host_offset_ms = STEADY_START_MS - jiff::Timestamp::now().as_millisecond();
        let moment = Moment { clock_ms: STEADY_START_MS, host_offset_ms, seed };
        moment.publish().map(|()| moment)
    }

    fn publish(&self) -> io::Result<()> {
        files::write(format!("{}/steady.json", paths::TRIAL), serde_json::to_vec(self)?)
    }

    /// Waits for all that the action has set going, and then moves the clock on.
    pub fn finish(&mut self, action: &Action, host: &Host, began: Began) {
        let reaches_plugins = matches!(
            action,
            Action::OpenProject
                | Action::CloseProject
                | Action::Turn(_)
                | Action::Abort { .. }
                | Action::Undo { .. }
                | Action::DeleteSession { .. }
                | Action::Login { action: LoginAction::EnterKey { .. } | LoginAction::Authorize { .. }, .. }
        );
        let is_new_session = matches!(action, Action::NewSession { .. });
        if !reaches_plugins && !is_new_session || host.reports(|reports| reports.loaded.is_empty()) {
            return;
        }
        host.await_quiet(began, LONGEST_AFTERMATH);
        // It takes no time on the clock, but a timer that it has set must not fire in the turn that follows.
        if is_new_session && host.reports(|reports| reports.timers.is_empty()) {
            return;
        }
        std::thread::sleep(LULL);
        host.await_timers();
        self.clock_ms += if is_new_session { 0 } else { STEADY_STEP_MS };
        let (moved, before) = (host.begin(), host.reports(|reports| reports.advances));
        if self.publish().and_then(|()| reports::order("next-moment", "")).is_ok() {
            let has_moved = || host.reports(|reports| reports.advances > before) || host.has_ended(Duration::ZERO);
            wait_for(LONGEST_AFTERMATH, || has_moved().then_some(()));
            if host.reports(|reports| !reports.timers.is_empty()) {
                host.await_quiet(moved, LONGEST_AFTERMATH);
            }
        }
    }
}
