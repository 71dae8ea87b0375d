//! Aborts the turns that one of the plugin's commands has set going, as the user who ran it would.

use super::exercise::{Exercise, Halt};
use crate::agent::server::turn::Session;
use crate::protocol::observation::AbortedLoop;

/// Each session is aborted once. Gives whether any was.
pub fn abort(exercise: &mut Exercise) -> Result<bool, Halt> {
    let (host, project) = (exercise.host, exercise.project);
    let flooded = exercise.command_sessions.extract_if(.., |session, _| host.model.is_flooded(Some(session)));
    let flooded: Vec<(String, String)> = flooded.collect();
    for (session, command) in &flooded {
        let requests_before = host.model.count_afresh(session);
        let aborted = AbortedLoop { command: command.clone(), requests_before };
        exercise.seen.aborted_loops.insert(session.clone(), aborted);
        exercise.require(Session::existing(host, project, session.clone()).interrupt())?;
    }
    Ok(!flooded.is_empty())
}
