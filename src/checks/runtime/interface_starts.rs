use crate::checks::{About, Check, Family, Judgement, Needs, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.interface-starts",
        family: Family::Runtime,
        passes_when: "Every request that the terminal interface makes at its start succeeds.",
        remedy: "The interface cannot start for any user. Keep what the plugin puts in the settings within their schema.",
    },
    needs: Needs::Loaded,
    run: |view| run(view).at(&view.where_it_edits_settings()),
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let usual = &view.control_visit().start_errors;
    let new = view.visit().start_errors.iter().filter(|(path, _)| !usual.contains_key(*path));
    Judgement::unless(new.map(|(path, error)| view.issue(&format!("GET {path} failed"), error)), "each was answered")
}
