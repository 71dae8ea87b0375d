use super::{last_command, where_it_writes};
use crate::checks::{About, Family, Issue, Judgement};
use crate::text::loose_json;
use crate::trace::Trace;
use crate::trace::installation::{COMMENTS, OTHER_PLUGIN, SETTINGS_FILES, USERS_INSTRUCTIONS, contents};

pub static ABOUT: About = About {
    id: "installer.keeps-settings",
    family: Family::Installer,
    passes_when: "The package's `bin` leaves the user's settings and other plugins in place. It warns if only their comments are lost.",
    remedy: "Edit the text in place, as `modify` of `jsonc-parser` does, and leave a file alone that you cannot parse.",
};

pub fn judge(trace: &Trace, program: &str, had_comments: bool) -> Judgement {
    let now: String = SETTINGS_FILES[..2].iter().filter_map(|file| contents(trace, file).next_back()).collect();
    let (file, line) = (SETTINGS_FILES[usize::from(!had_comments)], last_command(trace));
    let is_broken = |file: &&&str| contents(trace, file).any(|text| !text.is_empty() && loose_json(text).is_null());
    let issue = if let Some(broken) = SETTINGS_FILES.iter().find(is_broken) {
        Some(Issue::fail(format!("after {line}, {broken} no longer parses")))
    } else if ![USERS_INSTRUCTIONS, OTHER_PLUGIN].iter().all(|setting| now.contains(setting)) {
        let lost = if now.contains(USERS_INSTRUCTIONS) { "other plugins" } else { "settings" };
        Some(Issue::fail(format!("{line} lost the user's {lost} in {file}")))
    } else {
        let has_lost_comments = had_comments && !COMMENTS.iter().all(|comment| now.contains(comment));
        has_lost_comments.then(|| Issue::warn(format!("{line} lost the user's comments in {file}")))
    };
    Judgement::unless(issue, "they are all there").at(&where_it_writes(program)).certain()
}
