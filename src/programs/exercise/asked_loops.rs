//! Aborts the turns that one of the plugin's commands has set going, as the user who ran it would.

use super::user::Exercise;
use crate::programs::conversation::Tried;
use crate::protocol::action::Action;

/// Each session is aborted once. Gives whether any was.
pub fn abort(exercise: &mut Exercise) -> Tried<bool> {
    let flooded: Vec<_> = exercise.command_sessions.extract_if(.., |id, _| exercise.lab.flooded.contains(id)).collect();
    flooded.iter().try_for_each(|(_, session)| exercise.lab.try_to(Action::Abort { session: *session }).map(drop))?;
    Ok(!flooded.is_empty())
}
