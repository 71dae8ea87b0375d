use crate::checks::{About, Family, Issue, Judgement, View};
use crate::pick;
use crate::protocol::clue::{Clue, HookKey};
use crate::trace::Trace;

pub static ABOUT: About = About {
    id: "search.hook-keys",
    family: Family::Search,
    passes_when: "No hook depends on a key that the host never sends, such as `sessionId` for `sessionID`. It does so if it never reads the key that is sent, and runs more of its code once the lab fills the other in. Trying one and falling back is fine.",
    remedy: "Read the key that the host sends. The SDK's types have each hook's input.",
};

pub fn judge(study: &Trace, search: &Trace, view: &View) -> Judgement {
    let opens_code = |key: &HookKey| search.clues().any(|clue| matches!(clue, Clue::KeyOpened(other) if other == key));
    let absent = study.clues().filter_map(pick!(Clue::AbsentKey { key, akin, frames } => (key, akin, frames)));
    let needed =
        absent.filter(|(key, ..)| opens_code(key) && search.keys_without_fallback().any(|other| other == *key));
    let issues = needed.map(|(HookKey { hook, key }, akin, frames)| {
        let message = format!(
            "the {hook} hook waits for the key {key}, which OpenCode {} never sends; it sends {akin}",
            view.host
        );
        Issue::fail(message).at(frames).at(&view.where_is_named("hook", hook)).seen_inside()
    });
    Judgement::unless(issues, "none depends on an absent key")
}
