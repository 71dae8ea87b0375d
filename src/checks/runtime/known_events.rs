use itertools::Itertools;

use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::manifest::suggestion;
use crate::pick;
use crate::protocol::deed::DeedKind;
use crate::protocol::look::Response;
use crate::trace::motive::{Depth, Motive, StepKind};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.known-events",
        family: Family::Runtime,
        passes_when: "OpenCode has at least one of the event types that the plugin waits for.",
        remedy: "Correct the type. OpenCode's SDK lists them.",
    },
    needs: Needs::Loaded,
    run,
    depth: Depth::Full,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.look_inside(|study| {
        let mut looks = study.taken_for(Motive::Step(StepKind::EventTypes)).map(|taken| &taken.response);
        let known = looks
            .find_map(pick!(Response::Names(kinds) if kinds.iter().any(|kind| kind == "session.created") => kinds));
        let (Some(known), waits) = (known, study.vain_waits()) else {
            return Judgement::not_applicable("it waits for no event that did not come");
        };
        let kinds = waits.iter().flat_map(|wait| &wait.wanted).unique().collect_vec();
        // Then it only keeps those out, and acts on the rest.
        let acts_anyway = study
            .inside
            .deeds
            .iter()
            .any(|deed| deed.kind != DeedKind::Define && waits.iter().any(|wait| wait.within == deed.within));
        if kinds.is_empty() || acts_anyway || kinds.iter().any(|kind| known.contains(kind) || is_unlisted(kind)) {
            return Judgement::pass(kinds.iter().join(", "));
        }
        let hint = Some(suggestion(kinds[0], known.iter().map(String::as_str))).filter(|hint| hint.ends_with('?'));
        let message =
            format!("it waits only for {}, which OpenCode {} never sends", kinds.iter().join(", "), view.host);
        Issue::fail(message + &hint.unwrap_or_default()).at(&waits[0].frames).at(&view.where_is("hook event")).into()
    })
}

/// The host's description of itself leaves these out.
fn is_unlisted(kind: &str) -> bool {
    kind.starts_with("rpc.") || kind.starts_with("server.")
}
