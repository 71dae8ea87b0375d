use crate::checks::{About, Check, Family, Holds, Judgement, Needs, Occasion, View};
use crate::pick;
use crate::protocol::look::Response;
use crate::trace::motive::Motive;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.interface-starts",
        family: Family::Runtime,
        passes_when: "Every request that the terminal interface makes at its start succeeds.",
        remedy: "The interface cannot start for any user. Keep what the plugin puts in the settings within their schema.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).at(&view.where_it_edits_settings()),
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let errors_in = |seen| {
        view.taken_in(seen, Motive::Opening)
            .map(|taken| &taken.response)
            .filter_map(pick!(Response::StartErrors(errors) => errors))
            .flatten()
    };
    let new = errors_in(view.seen).filter(|(path, _)| errors_in(view.control).all(|(usual, _)| usual != *path));
    Judgement::unless(new.map(|(path, error)| view.issue(&format!("GET {path} failed"), error)), "each was answered")
}
