//! Takes what the host does by itself out of a behaviour, and adds what the plugin keeps it from doing.

use std::collections::HashSet;

use itertools::Itertools;

use super::EffectKind::{self, *};
use super::{Behaviour, Effect, Line};

const MOST_LINES: usize = 300;
pub const TAKEN_AWAY: &str = "‹the host's own is taken away›";

/// Within one of these, a line that the host has once is its own wherever it stands.
fn pool_of(effect: &Effect) -> (EffectKind, &str) {
    match effect.kind {
        Messages | Posts => (Messages, ""),
        Settings | Request => (Settings, ""),
        System | Screen => (effect.kind, ""),
        kind => (kind, &effect.name),
    }
}

pub fn of(whole: &Behaviour, control: &Behaviour) -> Behaviour {
    let usual = || control.0.iter().flatten();
    let usual_effects: HashSet<_> = usual().map(|effect| (effect.kind, effect.name.as_str())).collect();
    let usual_lines: HashSet<_> =
        usual().flat_map(|effect| effect.texts().map(|text| (pool_of(effect), text))).collect();
    // The host ends some of its texts at random.
    let usual_starts: HashSet<_> =
        usual().filter(|effect| effect.kind == Screen).flat_map(Effect::texts).filter_map(start_of).collect();
    let own_share = |(index, effects): (usize, &Vec<Effect>)| {
        let mut own = effects.clone();
        for (kept, effect) in own.iter_mut().zip(effects) {
            kept.lines.retain(|line| !usual_lines.contains(&(pool_of(effect), line.text.as_str())));
            kept.lines.retain(|line| {
                effect.kind != Screen || start_of(&line.text).is_none_or(|start| !usual_starts.contains(start))
            });
        }
        control.0.get(index).into_iter().flatten().for_each(|usual| note_what_is_missing(usual, effects, &mut own));
        own.retain(|effect| {
            let needs_lines = matches!(effect.kind, System | Messages | Settings | Screen | Withheld | Posts);
            !effect.lines.is_empty() || !needs_lines && !usual_effects.contains(&(effect.kind, &effect.name))
        });
        own.iter_mut().for_each(shorten);
        own
    };
    Behaviour(whole.0.iter().enumerate().map(own_share).collect())
}

fn start_of(text: &str) -> Option<&str> {
    text.get(..12)
}

/// `own` starts with one effect for each of `whole`.
fn note_what_is_missing(usual: &Effect, whole: &[Effect], own: &mut Vec<Effect>) {
    let position = whole.iter().position(|effect| (effect.kind, &effect.name) == (usual.kind, &usual.name));
    let text = match (position, usual.kind) {
        (Some(position), System | Messages | Result | Permission | Variables | Tool | Command | Agent) => {
            let present: HashSet<&str> = whole[position].texts().collect();
            // The count of the host's own lines would change with its version.
            match usual.texts().filter(|text| !present.contains(text)).count() {
                0 => return,
                missing if 2 * missing > usual.lines.len() => "‹without most of the host's own lines›",
                _ => "‹without some of the host's own lines›",
            }
        }
        (None, Permission | Tool | Command | Agent) => TAKEN_AWAY,
        _ => return,
    };
    match position {
        Some(position) => own[position].lines.push(Line { text: text.to_owned(), is_sure: true }),
        None => own.push(Effect::new(usual.kind, &usual.name, [text.to_owned()])),
    }
}

fn shorten(effect: &mut Effect) {
    if effect.lines.len() > MOST_LINES {
        let rest = effect.lines.drain(MOST_LINES..).map(|line| line.text).collect_vec();
        let text = format!("‹and {} more lines, digest {}›", rest.len(), super::wording::digest_of(&rest.join("\n")));
        effect.lines.push(Line { text, is_sure: true });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn system(lines: &[&str]) -> Behaviour {
        Behaviour(vec![vec![Effect::new(System, "", lines.iter().map(|line| line.to_string()))]])
    }

    #[test]
    fn text_that_follows_the_hosts_is_told_from_text_that_replaces_it() {
        let control = system(&["You are OpenCode.", "Be brief."]);
        assert_eq!(of(&control, &control), Behaviour(vec![Vec::new()]));
        assert_eq!(of(&system(&["You are OpenCode.", "Be brief.", "Use notes."]), &control), system(&["Use notes."]));
        let replaced = system(&["Use notes.", "‹without most of the host's own lines›"]);
        assert_eq!(of(&system(&["Use notes."]), &control), replaced);
    }
}
