//! Opening and closing a project, as the terminal interface does.

use super::conversation::{Conversation, Tried, response};
use crate::protocol::action::Action;
use crate::protocol::look::Look;
use crate::protocol::registered::{Kind, Loaded};
use crate::trace::motive::{Depth, Motive, Stage};

/// Opens the present project, and asks it for what a visit of that depth is judged by.
pub fn open(lab: &mut Conversation, depth: Depth) -> Tried<Loaded> {
    lab.stage = Stage::Setup;
    lab.try_to(Action::OpenProject)?;
    let loaded = response!(lab.look(Look::Plugins), Plugins)?;
    let mut looks = Vec::from_iter(loaded.markers_loaded.then_some(Look::Tools));
    looks.extend([Kind::Command, Kind::Agent, Kind::Skill].map(Look::Listed));
    if depth >= Depth::Load {
        looks.extend([Kind::McpServer, Kind::Provider, Kind::AuthMethod].map(Look::Listed));
        looks.push(Look::StartRequests);
        looks.extend(lab.rig.projects[lab.project].is_lived_in.then_some(Look::Agents));
    }
    looks.into_iter().try_for_each(|look| lab.look(look).map(drop))?;
    Ok(loaded)
}

/// The same, as the start of a visit.
pub fn visit(lab: &mut Conversation, depth: Depth) -> Tried<Loaded> {
    let motive = std::mem::replace(&mut lab.motive, Motive::Opening);
    let opened = open(lab, depth);
    lab.motive = motive;
    opened
}

pub fn close(lab: &mut Conversation) -> Tried<()> {
    lab.stage = Stage::Cleanup;
    lab.try_to(Action::CloseProject).map(drop)
}
