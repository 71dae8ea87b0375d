//! Says how two behaviours of the same script differ.

use std::collections::BTreeSet;

use itertools::Itertools;
use similar::{DiffOp, DiffTag};

use super::noise::{self, fits};
use super::{Behaviour, Effect, EffectKind, Line};
use crate::text;

const MOST_SHOWN: usize = 6;
const WIDEST: usize = 160;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The index of the script's action.
    pub moment: usize,
    pub kind: EffectKind,
    pub name: String,
    pub presence: Presence,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Gone,
    New,
    Both,
}

/// Only what every run of one side has, and no run of the other.
pub fn differences(old: &Behaviour, new: &Behaviour) -> Vec<Difference> {
    let mut all = Vec::new();
    for (moment, (old, new)) in old.0.iter().zip(&new.0).enumerate() {
        all.extend(noise::paired(old, new).into_iter().filter_map(|(old, new)| between(moment, old, new)));
    }
    if let Some(moment) = new
        .0
        .len()
        .checked_sub(1)
        .filter(|last| last + 1 < old.0.len() && all.iter().all(|known| known.moment != *last))
    {
        let (name, removed, added) = ("to go on".to_owned(), Vec::new(), Vec::new());
        all.push(Difference { moment, kind: EffectKind::Failure, name, presence: Presence::New, removed, added });
    }
    // A tool that is gone answers no call and requires nothing.
    let is_gone = |tool: &Difference| {
        tool.kind == EffectKind::Tool && tool.presence == Presence::Gone && !tool.is_of_the_hosts_own()
    };
    let gone: BTreeSet<String> = all.iter().filter(|tool| is_gone(tool)).map(|tool| tool.name.clone()).collect();
    all.retain(|difference| is_gone(difference) || difference.tool().is_none_or(|tool| !gone.contains(tool)));
    all
}

fn between(moment: usize, old: Option<&Effect>, new: Option<&Effect>) -> Option<Difference> {
    let [old_lines, new_lines] = [old, new].map(|effect| effect.map_or(&[][..], |effect| &effect.lines));
    let (removed, added) = unmatched(old_lines, new_lines);
    let (effect, presence) = match (old, new) {
        (Some(old), None) => (old, Presence::Gone),
        (None, Some(new)) => (new, Presence::New),
        (_, new) => (new?, Presence::Both),
    };
    // With no line that came every time, there may be nothing to it but noise.
    let is_firm = effect.is_sure && effect.lines.is_empty() && presence != Presence::Both;
    let (kind, name) = (effect.kind, effect.name.clone());
    (is_firm || !removed.is_empty() || !added.is_empty()).then_some(Difference {
        moment,
        kind,
        name,
        presence,
        removed,
        added,
    })
}

fn unmatched(old: &[Line], new: &[Line]) -> (Vec<String>, Vec<String>) {
    // Lines that come and go also come in any order.
    let is_ordered = old.iter().chain(new).all(|line| line.is_sure);
    let lacking = |lines: &[Line], others: &[Line]| {
        let is_elsewhere = |line: &Line| !is_ordered && others.iter().any(|other| fits(&line.text, &other.text));
        lines.iter().filter(|line| line.is_sure && !is_elsewhere(line)).map(|line| line.text.clone()).collect_vec()
    };
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for (tag, old_range, new_range) in noise::aligned(old, new).iter().map(DiffOp::as_tag_tuple) {
        if tag != DiffTag::Equal {
            removed.extend(lacking(&old[old_range], new));
            added.extend(lacking(&new[new_range], old));
        }
    }
    (removed, added)
}

impl Difference {
    /// Such as "no longer runs `notify-send`".
    pub fn summary(&self) -> String {
        let is_prose =
            matches!(self.kind, EffectKind::Failure | EffectKind::System | EffectKind::Messages | EffectKind::Settings);
        let name = match self.name.as_str() {
            "" => String::new(),
            name if is_prose => format!(" {name}"),
            name => format!(" `{}`", text::clip(name, 100).replace('`', "'")),
        };
        match self.presence {
            Presence::Gone if self.is_of_the_hosts_own() => format!("no longer takes away the host's own{name}"),
            Presence::New if self.is_of_the_hosts_own() => format!("now takes away the host's own{name}"),
            Presence::Gone => format!("no longer {}{name}", self.kind.phrase()),
            Presence::New => format!("now {}{name}", self.kind.phrase()),
            Presence::Both => format!("{}{name} differently", self.kind.phrase()),
        }
    }

    /// A few lines, each after `-` or `+`. Of a long one, the part in which the two sides first differ.
    pub fn shown(&self) -> Vec<String> {
        let side = |sign: char, lines: &[String], others: &[String]| {
            let window = |(index, line): (usize, &String)| {
                let other = others.get(index).map_or("", String::as_str);
                let common = line.chars().zip(other.chars()).take_while(|(ours, theirs)| ours == theirs).count();
                let skipped = if common > WIDEST * 2 / 3 { common - WIDEST / 3 } else { 0 };
                let rest = text::clip(&line.chars().skip(skipped).collect::<String>(), WIDEST);
                format!("{sign} {}{rest}", if skipped > 0 { "…" } else { "" })
            };
            let more = lines.len().checked_sub(MOST_SHOWN).filter(|count| *count > 0);
            let shown = lines.iter().enumerate().take(MOST_SHOWN).map(window);
            shown.chain(more.map(|count| format!("{sign} ‹and {count} more›"))).collect_vec()
        };
        [side('-', &self.removed, &self.added), side('+', &self.added, &self.removed)].concat()
    }

    /// The plugin took away one of the host's tools, commands or agents on one side, and leaves it alone on the other.
    pub fn is_of_the_hosts_own(&self) -> bool {
        self.removed.iter().chain(&self.added).any(|line| line == super::own_share::TAKEN_AWAY)
    }

    /// The tool that it is about, if any.
    pub fn tool(&self) -> Option<&str> {
        let is_of_a_tool =
            matches!(self.kind, EffectKind::Tool | EffectKind::Required | EffectKind::Result | EffectKind::Refusal);
        self.name.split(' ').next().filter(|_| is_of_a_tool)
    }

    /// The words that went and those that came. They are the same wherever one changed text turns up.
    pub fn essence(&self) -> [BTreeSet<&str>; 2] {
        let [mut removed, mut added] = [&self.removed, &self.added].map(|lines| {
            lines.iter().flat_map(|line| noise::words(line)).filter(|word| *word != " ").collect::<BTreeSet<_>>()
        });
        match self.presence {
            Presence::Gone => removed.extend([self.kind.phrase(), &self.name]),
            Presence::New => added.extend([self.kind.phrase(), &self.name]),
            Presence::Both if removed == added => return [removed, [self.name.as_str()].into()],
            Presence::Both => {}
        }
        [&removed - &added, &added - &removed]
    }
}
