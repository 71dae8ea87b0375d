//! Learns from several runs of one version what differs by itself, and matches texts in spite of that.

use itertools::Itertools;
use similar::algorithms::{Capture, Replace, myers};
use similar::{Algorithm, DiffOp, DiffTag};

use super::{Behaviour, Effect, Line};

/// Stands for a part of a line that was not the same twice, and fits any text.
pub const VARIES: &str = "‹…›";

/// What the runs agree on, with all else marked.
pub fn agreed(runs: impl IntoIterator<Item = Behaviour>) -> Behaviour {
    let both = |one: Behaviour, other: Behaviour| {
        // A run that was cut short takes nothing away from the others.
        let moments = one.0.into_iter().zip_longest(other.0);
        Behaviour(moments.map(|moment| moment.reduce(|ours, theirs| merge_effects(&ours, &theirs))).collect())
    };
    runs.into_iter().reduce(both).unwrap_or_default()
}

/// Each effect with its counterpart, if it has one.
pub(super) fn paired<'e>(ours: &'e [Effect], theirs: &'e [Effect]) -> Vec<(Option<&'e Effect>, Option<&'e Effect>)> {
    let mut pairs = ours.iter().map(|effect| (Some(effect), None)).collect_vec();
    let mut left = theirs.iter().collect_vec();
    // Equal names first, so that a name with a gap cannot take another's counterpart.
    for is_counterpart in [|one: &str, other: &str| one == other, fits] {
        for (our, their) in ours.iter().zip(&mut pairs).filter(|(_, pair)| pair.1.is_none()) {
            let found = left.iter().position(|other| other.kind == our.kind && is_counterpart(&our.name, &other.name));
            their.1 = found.map(|index| left.remove(index));
        }
    }
    pairs.into_iter().chain(left.into_iter().map(|effect| (None, Some(effect)))).collect()
}

fn merge_effects(ours: &[Effect], theirs: &[Effect]) -> Vec<Effect> {
    let pairs = paired(ours, theirs);
    let mut strays = pairs.iter().filter(|(our, _)| our.is_none()).filter_map(|(_, their)| *their).collect_vec();
    let mut merged = Vec::new();
    for (our, their) in pairs.iter().filter_map(|(our, their)| Some(((*our)?, *their))) {
        // Such as a file with a random name.
        let renamed =
            || strays.iter().position(|stray| stray.kind == our.kind && blurred(&our.name, &stray.name).is_some());
        let their = their.or_else(|| { renamed }().map(|index| strays[index]));
        strays.retain(|stray| their.is_none_or(|their| !std::ptr::eq(*stray, their)));
        merged.push(match their {
            Some(their) => Effect {
                kind: our.kind,
                name: blurred(&our.name, &their.name).unwrap_or(our.name.clone()),
                lines: merge_lines(&our.lines, &their.lines),
                is_sure: our.is_sure && their.is_sure,
            },
            None => unsure(our),
        });
    }
    merged.into_iter().chain(strays.into_iter().map(unsure)).collect()
}

pub fn unsure(effect: &Effect) -> Effect {
    Effect { is_sure: false, lines: unsure_lines(&effect.lines).collect(), ..effect.clone() }
}

fn unsure_lines(lines: &[Line]) -> impl Iterator<Item = Line> {
    lines.iter().map(|line| Line { is_sure: false, ..line.clone() })
}

fn merge_lines(ours: &[Line], theirs: &[Line]) -> Vec<Line> {
    let mut merged = Vec::new();
    for (_, our_range, their_range) in aligned(ours, theirs).iter().map(DiffOp::as_tag_tuple) {
        let (ours, theirs) = (&ours[our_range], &theirs[their_range]);
        for (our, their) in ours.iter().zip(theirs) {
            match blurred(&our.text, &their.text) {
                Some(text) => merged.push(Line { text, is_sure: our.is_sure && their.is_sure }),
                None => merged.extend(unsure_lines(&[our.clone(), their.clone()])),
            }
        }
        let common = ours.len().min(theirs.len());
        merged.extend(unsure_lines(&ours[common..]).chain(unsure_lines(&theirs[common..])));
    }
    merged
}

struct Fitting<'a>(&'a str);

impl PartialEq for Fitting<'_> {
    fn eq(&self, other: &Self) -> bool {
        fits(self.0, other.0)
    }
}

pub(super) fn aligned(ours: &[Line], theirs: &[Line]) -> Vec<DiffOp> {
    let [ours, theirs] = [ours, theirs].map(|lines| lines.iter().map(|line| Fitting(&line.text)).collect_vec());
    let mut operations = Replace::new(Capture::new());
    let Ok(()) = myers::diff(&mut operations, &ours, 0..ours.len(), &theirs, 0..theirs.len());
    operations.into_inner().into_ops()
}

/// A number keeps its decimals, and an id its dashes.
pub(super) fn words(text: &str) -> Vec<&str> {
    crate::pattern!(r"‹…›|\w(?:[\w-]|[.,:]\d)*|.").find_iter(text).map(|word| word.as_str()).collect()
}

/// Each stretch of the two texts, with whether it is the same in both.
fn stretches(one: &str, other: &str) -> Vec<(bool, String, String)> {
    let (ours, theirs) = (words(one), words(other));
    let operations = similar::capture_diff_slices(Algorithm::Myers, &ours, &theirs);
    let stretch = |(tag, our_range, their_range): (DiffTag, std::ops::Range<usize>, std::ops::Range<usize>)| {
        (tag == DiffTag::Equal, ours[our_range].concat(), theirs[their_range].concat())
    };
    operations.iter().map(DiffOp::as_tag_tuple).map(stretch).collect()
}

/// What both texts fit. `None` if they have no word in common.
fn blurred(one: &str, other: &str) -> Option<String> {
    if let Some(pattern) = [(one, other), (other, one)].iter().find(|(pattern, text)| covers(pattern, text)) {
        return Some(pattern.0.to_owned());
    }
    let parts = stretches(one, other).into_iter().map(|(is_same, text, _)| if is_same { text } else { VARIES.into() });
    // Two random texts may have a slash or a space in the same place by chance.
    let text = crate::pattern!(r"‹…›(?:[^\w‹]{0,2}‹…›)+").replace_all(&parts.collect::<String>(), VARIES).into_owned();
    text.contains(char::is_alphanumeric).then_some(text)
}

fn covers(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(VARIES) else { return pattern == text };
    let (middle, end) = rest.rsplit_once(VARIES).unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.and_then(|inner| middle.split(VARIES).try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

/// Whether the two could be one line in two runs.
pub(super) fn fits(one: &str, other: &str) -> bool {
    let is_excused = |(is_same, ours, theirs): &(bool, String, String)| *is_same || ours == VARIES || theirs == VARIES;
    let have_gaps = one.contains(VARIES) && other.contains(VARIES);
    covers(one, other) || covers(other, one) || have_gaps && stretches(one, other).iter().all(is_excused)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::behaviour::{EffectKind, compare};
    use crate::report::samples::seeded;

    fn writing(path: &str, text: &str) -> Behaviour {
        Behaviour(vec![vec![Effect::new(EffectKind::File, path, text.lines().map(str::to_owned))]])
    }

    #[test]
    fn what_differs_between_two_runs_hides_nothing_beside_it() {
        let old =
            agreed([writing("jobs/a81f.txt", "id a81f is done\nok"), writing("jobs/07c2.txt", "id 07c2 is done\nok")]);
        assert_eq!(old, writing("jobs/‹…›.txt", "id ‹…› is done\nok"));
        assert!(compare::differences(&old, &writing("jobs/5e5e.txt", "id 5e5e is done\nok")).is_empty());
        let changed = compare::differences(&old, &writing("jobs/5e5e.txt", "id 5e5e has failed\nok"));
        assert_eq!(changed[0].added, ["id 5e5e has failed"]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_run_differs_from_what_was_learnt_from_it(texts in prop::collection::vec("([a-c ]{1,5}\n){0,5}", 2..4)) {
            let runs = texts.iter().map(|text| writing("log", text)).collect_vec();
            let learnt = agreed(runs.clone());
            for run in &runs {
                prop_assert_eq!(compare::differences(&learnt, run), []);
            }
        }
    }
}
