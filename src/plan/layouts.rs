//! The other arrangements in which a configuration's plugins are loaded.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::Setup;
use super::orders::orders;
use crate::checks::Family;
use crate::checks::layout::{Beside, NEIGHBOURS};
use crate::protocol::rig::{Entry, Neighbour};

#[derive(Clone)]
pub enum Arrangement {
    /// The plugins' names, in load order.
    Order(Vec<String>),
    Duplicate,
    Beside(&'static Beside),
}

#[derive(Clone)]
pub struct Layout {
    pub arrangement: Arrangement,
    pub entries: Vec<Entry>,
}

impl Layout {
    /// The entries for a first pass, in which the neighbours of `all` that stand on one side share a project.
    pub fn crowded(&self, all: &[Layout]) -> Vec<Entry> {
        let Arrangement::Beside(&Beside { is_first: side, .. }) = self.arrangement else { return self.entries.clone() };
        let neighbours = all.iter().filter_map(|layout| match layout.arrangement {
            Arrangement::Beside(beside) if beside.is_first == side => Some(Entry::Broken(beside.neighbour)),
            _ => None,
        });
        let plugins = self.entries.iter().filter(|entry| matches!(entry, Entry::Plugin(_))).cloned();
        if side { neighbours.chain(plugins).collect() } else { plugins.chain(neighbours).collect() }
    }
}

pub fn layouts(setup: &Setup, family: Family) -> Vec<Layout> {
    let entries = setup.entries();
    let beside = |beside: &'static Beside| {
        let mut entries = entries.clone();
        entries.insert(if beside.is_first { 0 } else { entries.len() }, Entry::Broken(beside.neighbour));
        Layout { arrangement: Arrangement::Beside(beside), entries }
    };
    match family {
        Family::LoadOrder => {
            let reordered = |order: &Vec<usize>| Layout {
                arrangement: Arrangement::Order(order.iter().map(|it| setup.plugins[*it].name.clone()).collect()),
                entries: order.iter().map(|it| entries[*it].clone()).collect(),
            };
            let twice = Layout {
                arrangement: Arrangement::Duplicate,
                entries: entries.iter().chain(&entries).cloned().collect(),
            };
            remembered_orders(entries.len()).iter().map(reordered).chain([twice]).collect()
        }
        _ => NEIGHBOURS.iter().filter(|beside| beside.about.family == family).map(beside).collect(),
    }
}

/// The plan is made again after every trial, and a large covering set is slow to find.
fn remembered_orders(count: usize) -> Vec<Vec<usize>> {
    static KNOWN: Mutex<BTreeMap<usize, Vec<Vec<usize>>>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap().entry(count).or_insert_with(|| orders(count)).clone()
}

impl Arrangement {
    pub fn describe(&self) -> String {
        match self {
            Arrangement::Order(names) => format!("in the order {}", names.join(", ")),
            Arrangement::Duplicate => "with every plugin listed twice".to_owned(),
            Arrangement::Beside(Beside { neighbour, is_first, .. }) => {
                let what = match neighbour {
                    Neighbour::Throws => "a plugin whose setup throws",
                    Neighbour::Unimportable => "a plugin that cannot be imported",
                    Neighbour::MissingFolder => "an entry for a missing folder",
                    Neighbour::MalformedPackage => "an entry with a malformed package.json",
                };
                format!("{} {what}", if *is_first { "after" } else { "before" })
            }
        }
    }
}
