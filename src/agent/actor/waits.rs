//! Waits for something to happen.

use std::time::Duration;

use super::Actor;
use crate::agent::host::reports;
use crate::agent::server::{HostResult, Project};
use crate::protocol::action::Until;
use crate::protocol::look::Response;
use crate::waiting::wait_for;

/// For a turn that a plugin has started to reach the model, on a busy machine too.
const SLOWEST_TURN: Duration = Duration::from_secs(10);
const SLOWEST_TITLE: Duration = Duration::from_secs(1);

impl Actor<'_> {
    pub(super) fn wait(&mut self, project: usize, until: &Until) -> HostResult<Response> {
        let lingering = if matches!(until, Until::LingeringCalls { .. }) {
            std::mem::take(&mut self.lingering)
        } else {
            Vec::new()
        };
        let host = self.host()?;
        let began = host.begin();
        match until {
            Until::McpTools { server } => {
                let Project { api, dialect } = self.project(project)?;
                dialect.await_mcp(host, &api, server.as_deref());
            }
            Until::Titles => {
                wait_for(SLOWEST_TITLE, || host.reports(|reports| reports.open_titles <= 0).then_some(()));
            }
            Until::Timers => return Ok(Response::Waited(host.await_timers())),
            Until::Quiet { at_most_ms } => {
                host.await_quiet(self.latest_deed.unwrap_or(began), Duration::from_millis(*at_most_ms))
            }
            Until::Aftermath { at_most_ms } => {
                let began = self.latest_deed.unwrap_or(began);
                let has_timer = || host.under_way(began, began.first_process).timer_due_in_ms.is_some_and(|ms| ms >= 0);
                let is_over = || {
                    reports::are_orders_taken() && host.is_quiet(began) && !has_timer() && self.processes().is_empty()
                };
                wait_for(Duration::from_millis(*at_most_ms), || {
                    (host.has_ended(Duration::ZERO) || is_over()).then_some(())
                });
            }
            Until::Rest { span_ms, or_a_request } => {
                let (span, unprompted) =
                    (Duration::from_millis(*span_ms), || host.model.heard.lock().unwrap().unprompted);
                let before = unprompted();
                let has_rested = || began.at.elapsed() >= span && host.events.has_rested_for(span);
                wait_for(SLOWEST_TURN, || {
                    (*or_a_request && unprompted() > before || host.model.is_flooded(None) || has_rested())
                        .then_some(())
                });
            }
            Until::LingeringCalls { patience_ms } => {
                lingering.into_iter().try_for_each(|call| call.collect(host, Duration::from_millis(*patience_ms)))?
            }
        }
        Ok(Response::Nothing)
    }
}
