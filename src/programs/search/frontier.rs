//! The inputs that are still to be tried, and their order. Nothing in it depends on a clock or on chance.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::candidate::{Candidate, marks};
use super::vary;
use crate::protocol::clue::{Comparison, How};

/// A group is given up after so many turns in a row that reach nothing new.
const MOST_FRUITLESS_TURNS: usize = 4;
/// How many places later each further member of one list is tried.
const MEMBER_PENALTY: i64 = 2;
const DEEPEST: i64 = 4;
/// How many places sooner an input is tried if a comparison close to an edit wants it.
const HEAD_START_NEAR_EDITS: i64 = 1000;
const MIXED_AT_ONCE: usize = 64;

#[derive(Default)]
pub struct Frontier {
    groups: IndexMap<String, Group>,
    next_group: usize,
    /// The shapes of all that was offered, and of all that was tried.
    offered: HashSet<Candidate>,
    tried: IndexSet<Candidate>,
    /// By mark: its input, and how many comparisons led to that.
    marked: HashMap<String, (Candidate, i64)>,
    /// By site: what it has been seen to want.
    wanted: HashMap<u32, HashSet<String>>,
    words: IndexSet<String>,
    mixed: usize,
    never_gives_up: bool,
    near_edits: BTreeSet<u32>,
}

#[derive(Default)]
struct Group {
    /// By rank and arrival, each with its depth.
    waiting: BTreeMap<(i64, usize), (Candidate, i64)>,
    fruitless_turns: usize,
}

impl Frontier {
    pub fn new(near_edits: BTreeSet<u32>) -> Frontier {
        Frontier { near_edits, ..Frontier::default() }
    }

    /// The lower its rank, the sooner it is tried.
    pub fn offer(&mut self, candidate: &Candidate, rank: i64, depth: i64) {
        if self.offered.insert(candidate.shape()) {
            let place = (rank, self.offered.len());
            self.groups.entry(candidate.group()).or_default().waiting.insert(place, (candidate.shape(), depth));
        }
    }

    /// The next turn's inputs, with new marks. The groups take turns.
    pub fn take(&mut self) -> Vec<Candidate> {
        let count = self.groups.len();
        let is_open = |index: &usize| {
            let group = &self.groups[*index];
            let is_hopeful = self.never_gives_up || group.fruitless_turns < MOST_FRUITLESS_TURNS;
            group.waiting.first_key_value().is_some_and(|((rank, _), _)| is_hopeful || *rank < 0)
        };
        let Some(index) = (0..count).map(|step| (self.next_group + step) % count).find(is_open) else {
            return Vec::new();
        };
        self.next_group = index + 1;
        let mut batch: Vec<Candidate> = Vec::new();
        while batch.first().is_none_or(|first| batch.len() < first.most_in_a_turn())
            && let Some((_, (shape, depth))) = self.groups[index].waiting.pop_first()
        {
            batch.push(self.mark(&shape, depth));
            self.tried.insert(shape);
        }
        batch
    }

    fn mark(&mut self, shape: &Candidate, depth: i64) -> Candidate {
        let mut own = Vec::new();
        let mut next_mark = |_: &regex::Captures| {
            own.push(format!("lab-sample-{:05}", (self.marked.len() + own.len() + 1) % 100_000));
            own[own.len() - 1].clone()
        };
        let candidate = shape.with_texts(&mut |text, _| marks().replace_all(text, &mut next_mark).into_owned());
        self.marked.extend(own.into_iter().map(|mark| (mark, (candidate.clone(), depth))));
        candidate
    }

    /// Offers the inputs that would get past it. Gives whether it is at a place that no mark had reached.
    pub fn follow(&mut self, comparison: &Comparison) -> bool {
        let mark = marks().find(&comparison.seen).map(|mark| mark.as_str());
        let Some((mark, (parent, depth))) = mark.and_then(|mark| Some((mark, self.marked.get(mark)?.clone()))) else {
            return false;
        };
        let is_new_site = !self.wanted.contains_key(&comparison.site);
        for wanted in comparison.wanted.iter().filter(|_| depth < DEEPEST) {
            let known = self.wanted.entry(comparison.site).or_default();
            let rank = if comparison.how == How::Among { MEMBER_PENALTY * known.len() as i64 } else { 0 };
            let rank = rank - if self.near_edits.contains(&comparison.site) { HEAD_START_NEAR_EDITS } else { 0 };
            if known.insert(wanted.clone()) {
                self.words.extend(vary::texts_for(comparison.how, wanted));
                for (child, penalty) in vary::toward(&parent, mark, comparison, wanted) {
                    self.offer(&child, rank + penalty, depth + 1);
                }
            }
        }
        is_new_site
    }

    pub fn note_outcome(&mut self, tried: &Candidate, is_new: bool) {
        let group = &mut self.groups[&tried.group()];
        group.fruitless_turns = if is_new { 0 } else { group.fruitless_turns + 1 };
    }

    pub fn never_give_up(&mut self) {
        self.never_gives_up = true;
    }

    /// Puts words that the plugin wanted somewhere into inputs that were tried. False if every pair has been offered.
    pub fn mix(&mut self) -> bool {
        let (before, pairs) = (self.offered.len(), self.tried.len() * self.words.len());
        for _ in 0..pairs {
            self.mixed += 1;
            // A large prime, so that the pairs are spread over both lists.
            let pair = self.mixed * 1_000_003 % pairs;
            let (input, word) = (&self.tried[pair % self.tried.len()], &self.words[pair / self.tried.len()]);
            let mixed = input.with_texts(&mut |text, _| marks().replace(text, regex::NoExpand(word)).into_owned());
            self.offer(&mixed, 0, 0);
            if self.offered.len() >= before + MIXED_AT_ONCE {
                break;
            }
        }
        self.offered.len() > before
    }

    /// From now on only those of these wait that have not been tried.
    pub fn start_afresh_with(&mut self, candidates: &[Candidate]) {
        (self.groups, self.offered) = (IndexMap::new(), self.tried.iter().cloned().collect());
        candidates.iter().for_each(|candidate| self.offer(candidate, 0, DEEPEST));
        self.marked.values_mut().for_each(|(_, depth)| *depth = DEEPEST);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::programs::search::candidate::MARK;

    fn shell(command: &str) -> Candidate {
        Candidate::call("shell", json!({ "command": command.replace('_', MARK) }))
    }

    fn compared(site: u32, seen: &str, wanted: &str) -> Comparison {
        let (seen, wanted, within, frames) = (seen.to_owned(), vec![wanted.to_owned()], String::new(), Vec::new());
        Comparison { site, how: How::Equals, seen, wanted, within, frames }
    }

    #[test]
    fn each_comparison_leads_one_word_further() {
        let mut frontier = Frontier::default();
        frontier.offer(&shell("_ _ _"), 0, 0);
        frontier.take();
        assert!(frontier.follow(&compared(1, "lab-sample-00001", "git")));
        assert!(!frontier.follow(&compared(1, "lab-sample-00001", "git")));
        assert_eq!(frontier.take()[0].shape(), shell("git _ _"));
        frontier.follow(&compared(2, "lab-sample-00004", "reset"));
        assert_eq!(frontier.take()[0].shape(), shell("git reset _ _"));
        assert_eq!(frontier.take(), []);
    }

    #[test]
    fn what_is_wanted_near_an_edit_comes_first_and_is_not_given_up() {
        let prompt = |text: &str| Candidate::Prompt { text: text.to_owned(), answer: String::new() };
        let mut frontier = Frontier::new([2].into());
        frontier.offer(&prompt(MARK), 0, 0);
        let first = frontier.take().remove(0);
        frontier.follow(&compared(1, "lab-sample-00001", "far"));
        frontier.follow(&compared(2, "lab-sample-00001", "near"));
        (0..MOST_FRUITLESS_TURNS).for_each(|_| frontier.note_outcome(&first, false));
        assert_eq!(frontier.take(), [prompt("near")]);
        assert!(std::iter::from_fn(|| frontier.take().pop()).all(|later| later != prompt("far")));
    }

    #[test]
    fn a_group_that_finds_nothing_is_given_up_and_what_is_inherited_is_not() {
        let prompt = |text: usize| Candidate::Prompt { text: text.to_string(), answer: String::new() };
        let mut frontier = Frontier::default();
        (0..10).for_each(|text| frontier.offer(&prompt(text), 0, 0));
        while let [tried] = &frontier.take()[..] {
            frontier.note_outcome(tried, false);
        }
        assert_eq!(frontier.tried.len(), MOST_FRUITLESS_TURNS);
        frontier.start_afresh_with(&[prompt(0), prompt(9)]);
        assert_eq!([frontier.take(), frontier.take()], [vec![prompt(9)], Vec::new()]);
    }
}
