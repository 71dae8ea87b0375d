//! One conversation, in an otherwise empty sandbox, so that all that happens there belongs to it.

use anyhow::{Context, Result, bail, ensure};

use super::actor::Actor;
use super::copies::Copies;
use super::files::{self, Kept};
use super::journal::Journal;
use super::surroundings::Surroundings;
use super::web::Web;
use super::{processes, stream};
use crate::protocol::message::{Reply, Request};
use crate::protocol::rig::Rig;

/// Gives the reply to the request that closes it.
pub fn hold(mut rig: Rig, password: &str, kept: &mut Kept) -> Result<Reply> {
    let (copies, journal) = (Copies::of(&rig), Journal::new(&rig));
    rig.timeouts.setup.0 += copies.more_setup_seconds();
    let exchanged = copies.exchange().context("the probed copy could not be put in place");
    let is_in_place = exchanged.is_ok();
    let outcome = exchanged.and_then(|()| converse(&rig, password, &journal, &copies, kept));
    processes::kill_all();
    if let Err(error) = outcome {
        let request = stream::exchange(&Reply::Failed(format!("{error:#}")))?;
        ensure!(matches!(request, Request::Close), "a request came out of turn");
    }
    let spoiled = is_in_place.then(|| copies.exchange().and_then(|()| kept.reset()).ok()).flatten();
    Ok(Reply::Closed { last: journal.lock().take(), spoiled })
}

fn converse(rig: &Rig, password: &str, journal: &Journal, copies: &Copies, kept: &mut Kept) -> Result<()> {
    let web = Web::start()?;
    let mut actor = Actor::new(Surroundings::raise(rig, &web, journal, password)?, copies)?;
    let mut reply = Reply::Done;
    loop {
        reply = match stream::exchange(&reply)? {
            Request::Do { project, action } => Reply::Acted(Box::new(actor.act(project, &action))),
            Request::Reset(next) => {
                let reset = actor.reset(*next);
                copies.exchange()?;
                let is_unchanged = kept.is_unchanged();
                copies.exchange()?;
                match reset {
                    Ok(()) if is_unchanged => Reply::Done,
                    Ok(()) => Reply::Unclean("a plugin's own files were changed".to_owned()),
                    Err(error) => Reply::Unclean(format!("{error:#}")),
                }
            }
            Request::Close => {
                actor.finish();
                return Ok(());
            }
            // The next program's files.
            Request::Unpack { into } => files::receive(&into).map_or_else(failed, |()| Reply::Done),
            Request::Seal { folder, read_back } => {
                kept.seal(folder, read_back.as_deref()).map_or_else(failed, Reply::Sealed)
            }
            _ => bail!("a request came out of turn"),
        };
    }
}

fn failed(error: std::io::Error) -> Reply {
    Reply::Failed(error.to_string())
}
