//! Stops a host, and looks at which processes it had and which it leaves.

use std::time::Duration;

use super::conversation::{Conversation, response};
use crate::protocol::action::Action;
use crate::protocol::look::{Look, Process};
use crate::protocol::paths;
use crate::trace::motive::{Motive, Stage};

/// A child counts as long-lived only if it is still there after this. That also gives a script the time to start.
const SHORT_LIVED: Duration = Duration::from_millis(500);

/// Looks at the processes, but for these, once none of them is `awaited` or the deadline has passed.
fn look_when_gone(lab: &mut Conversation, but: Vec<String>, deadline: Duration, awaited: impl Fn(&Process) -> bool) {
    let look = Look::Processes { but };
    lab.poll(deadline, |lab| !response!(lab.glance(look.clone()), Processes).unwrap_or_default().iter().any(&awaited));
    let _ = lab.look(look);
}

pub fn count_children(lab: &mut Conversation) {
    let first = response!(lab.look(Look::Processes { but: Vec::new() }), Processes).unwrap_or_default();
    let matters = |child: &Process| !child.inherited.is_empty() || child.command.contains(paths::KEPT);
    if !first.is_empty() {
        look_when_gone(lab, Vec::new(), SHORT_LIVED, |child| {
            matters(child) && first.iter().any(|was| was.id == child.id)
        });
    }
}

pub fn shut_down(lab: &mut Conversation) {
    lab.begin(Motive::Closing, Stage::Cleanup);
    let (orphans, _) = (lab.rig.timeouts.orphans.duration(), lab.look(Look::Ping));
    let children: Vec<Process> = lab.trace.long_lived().cloned().collect();
    if !children.is_empty() {
        // A cleanup may have sent its signal without waiting for the end.
        let is_awaited = |child: &Process| {
            !child.inherited.is_empty() && !child.is_mcp_server && children.iter().any(|was| was.id == child.id)
        };
        look_when_gone(lab, Vec::new(), orphans, is_awaited);
    }
    lab.stage = Stage::Shutdown;
    lab.act(Action::StopHost);
    let daemons = lab.rig.plugins().flat_map(|plugin| plugin.daemons.clone()).collect();
    look_when_gone(lab, daemons, orphans, |_| true);
    let _ = lab.look(Look::Ports);
}
