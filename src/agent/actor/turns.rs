//! A prompt, a command or a compaction, with the user answering whatever the host asks meanwhile.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Actor, attachments};
use crate::agent::server::turn::Session;
use crate::agent::server::{HostResult, Project, Prompt};
use crate::protocol::action::{Input, Turn};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::look::{Response, TurnEnd};

impl Actor<'_> {
    pub(super) fn take_turn(&mut self, project: usize, turn: &Turn) -> HostResult<(Attempt, Response)> {
        let (Project { api, dialect }, (id, speaker)) = (self.project(project)?, self.session(turn.session)?.clone());
        let project =
            Project { api: api.within(turn.patience_ms.map_or(api.deadline, Duration::from_millis)), dialect };
        if let Input::Prompt { text, .. } = &turn.input {
            self.prompts.insert(turn.session, text.clone());
        }
        let attached = if let Input::Prompt { files, .. } = &turn.input { files.as_slice() } else { &[] };
        let files = attached
            .iter()
            .map(|file| attachments::attach(file, &api.folder))
            .collect::<Result<_, _>>()
            .map_err(Ending::Failed)?;

        let meanwhile = turn.mid_turn.as_ref().and_then(|interruption| interruption.prompt.as_ref());
        let meanwhile =
            meanwhile.map(|(other, text)| Ok::<_, Ending>((self.session(*other)?.0.clone(), text))).transpose()?;

        let (host, services) = (self.hosts.last().ok_or(Ending::Cut)?, &mut self.around.services);
        let session = Session { host, project: &project, id, speaker, lets_linger: turn.lets_linger };
        *host.events.choices.lock().unwrap() = turn.choices.clone().into();
        *host.events.answer.lock().unwrap() = Some(turn.permission);
        let (mut script, mut mid_turn) = (VecDeque::from(turn.replies.clone()), None);
        let mut interrupt = || {
            let Some(interruption) = &turn.mid_turn else { return };
            let applied = interruption.service.iter().try_for_each(|(name, action)| services.apply(name, *action));
            mid_turn = Some(applied.map_err(|error| format!("{error:#}")));
            if let Some((id, text)) = &meanwhile {
                let prompt = Prompt { text: text.to_string(), files: Vec::new() };
                Session::existing(host, &project, id.clone()).prompt(prompt, &mut VecDeque::new(), &mut || ());
            }
            if interruption.kills {
                host.kill();
            }
        };
        let play = || match &turn.input {
            Input::Prompt { text, .. } => {
                session.prompt(Prompt { text: text.clone(), files }, &mut script, &mut interrupt)
            }
            Input::Command { name, arguments } => {
                session.perform(|project, id| dialect.command(&project.api, id, name, arguments))
            }
            Input::Compact => session.perform(|project, id| dialect.compact(&project.api, id)),
        };
        // In a plain turn the waiting is the host's own, and a plugin's timer is more likely a deadline than a pause.
        let is_plugins_own =
            turn.lets_linger || matches!(turn.input, Input::Command { .. }) || self.around.rig.has_stand_in();
        let play = || if is_plugins_own { host.hurrying(api.deadline, play) } else { play() };
        let (played, subagent) = if turn.subagent_replies.is_empty() {
            (play(), None)
        } else {
            session.with_other_session(turn.subagent_replies.clone().into(), play)
        };

        let choices_left = std::mem::take(&mut *host.events.choices.lock().unwrap()).len();
        self.lingering.extend(played.lingering);
        if mid_turn.is_some() && turn.mid_turn.as_ref().is_some_and(|interruption| interruption.kills) {
            self.drop_host();
        }
        let (answer, is_interrupted, replies_left) = (played.answer, played.is_interrupted, script.len());
        Ok((
            played.attempt,
            Response::Turn(TurnEnd { answer, replies_left, choices_left, is_interrupted, mid_turn, subagent }),
        ))
    }
}
