//! How far a verdict reaches: the share of each plugin's code that ran, and what of the plugin never did.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Coverage, Facts, Share, Unprobed, wording};
use crate::trace::gap::GapKind;

/// Follows the word "lines".
pub const MINIFIED: &str = "not measured in minified code";

/// One plugin, over the whole run.
pub struct Reach<'a> {
    pub plugin: &'a str,
    pub coverage: Option<&'a Coverage>,
    /// Tools, commands and hooks first.
    pub never_ran: Vec<NeverRan<'a>>,
}

pub struct NeverRan<'a> {
    /// Such as `tool search`.
    pub subject: String,
    /// Empty when it is so on every host that the plugin was loaded in.
    pub only_on: Vec<&'a str>,
}

impl<'a> Reach<'a> {
    pub fn of_each_plugin(facts: &'a Facts) -> Vec<Reach<'a>> {
        let measured = facts.coverage.iter().map(|coverage| coverage.plugin.as_str());
        let loaded = facts.inventory.iter().map(|inventory| inventory.plugin.as_str());
        measured.chain(loaded).unique().map(|plugin| Reach::of(facts, plugin)).collect()
    }

    pub fn of(facts: &'a Facts, plugin: &'a str) -> Reach<'a> {
        let inventories = facts.inventory.iter().filter(|inventory| inventory.plugin == plugin).collect_vec();
        let gaps = inventories.iter().flat_map(|inventory| inventory.gaps.iter().map(|gap| (gap, &inventory.host)));
        let is_minor = |kind| !matches!(kind, GapKind::Tool | GapKind::Command | GapKind::Hook);
        let mut hosts_by_subject: IndexMap<String, Vec<&str>> = IndexMap::new();
        for (gap, host) in gaps.sorted_by_key(|(gap, _)| is_minor(gap.kind)) {
            hosts_by_subject.entry(gap.subject()).or_default().push(host);
        }
        let never_ran = hosts_by_subject.into_iter().map(|(subject, hosts)| {
            let is_everywhere = hosts.len() >= inventories.len();
            NeverRan { subject, only_on: if is_everywhere { Vec::new() } else { hosts } }
        });
        let coverage = facts.coverage.iter().find(|coverage| coverage.plugin == plugin);
        Reach { plugin, coverage, never_ran: never_ran.collect() }
    }

    pub fn functions(&self) -> Share {
        self.coverage.map(|coverage| coverage.functions).unwrap_or_default()
    }

    pub fn lines(&self) -> Share {
        self.coverage.map(|coverage| coverage.lines).unwrap_or_default()
    }

    pub fn unprobed(&self) -> &'a [Unprobed] {
        self.coverage.map_or(&[], |coverage| &coverage.unprobed)
    }

    /// Untrusted text, like the two lists below.
    pub fn figures(&self) -> String {
        format!("coverage of {}: {}", self.plugin, self.shares())
    }

    pub fn is_minified(&self) -> bool {
        self.coverage.is_some_and(Coverage::is_minified)
    }

    /// Such as `functions 66% (2 of 3), lines 50% (5 of 10)`.
    pub fn shares(&self) -> String {
        if self.functions().total == 0 {
            return "not measured".to_owned();
        }
        let lines = if self.is_minified() { MINIFIED.to_owned() } else { wording::share(self.lines()) };
        format!("functions {}, lines {lines}", wording::share(self.functions()))
    }

    pub fn never_ran_line(&self) -> Option<String> {
        let list = self.never_ran.iter().map(NeverRan::label).join("; ");
        (!list.is_empty()).then(|| format!("not exercised in {}: {list}", self.plugin))
    }

    pub fn unprobed_line(&self) -> Option<String> {
        let list = self.unprobed().iter().map(|Unprobed { file, reason }| format!("{file} ({reason})")).join("; ");
        (!list.is_empty()).then(|| format!("not probed in {}, and so in no figure: {list}", self.plugin))
    }
}

impl NeverRan<'_> {
    pub fn label(&self) -> String {
        if self.only_on.is_empty() {
            self.subject.clone()
        } else {
            format!("{} (on {})", self.subject, self.only_on.join(", "))
        }
    }
}

/// The functions of all the plugins together.
pub fn all_functions(facts: &Facts) -> Share {
    facts.coverage.iter().map(|coverage| coverage.functions).sum()
}

/// The whole run in a few words, to stand beside its verdict. They hold no untrusted text.
pub fn brief(facts: &Facts) -> String {
    let lines: Share = facts.coverage.iter().map(|coverage| coverage.lines).sum();
    let Some(functions) = all_functions(facts).percent() else { return "coverage not measured".to_owned() };
    let figures = if facts.coverage.iter().any(Coverage::is_minified) {
        format!("{functions}% of functions ran (lines {MINIFIED})")
    } else {
        format!("{functions}% of functions and {}% of lines ran", lines.percent().unwrap_or(0))
    };
    match facts.coverage.iter().map(|coverage| coverage.unprobed.len()).sum() {
        0 => figures,
        unprobed => format!("{figures}, not counting {}", wording::counted(unprobed, "unprobed file")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Inventory, samples};
    use crate::trace::gap::Gap;

    #[test]
    fn a_gap_names_its_hosts_unless_it_is_on_all() {
        let mut facts = samples::facts(Vec::new());
        let (timer, tool) = (Gap::new(GapKind::Timer, "9 s", ""), Gap::new(GapKind::Tool, "search", ""));
        facts.inventory[0].gaps = vec![timer.clone()];
        facts.inventory.push(Inventory {
            host: "1.19.5".into(),
            gaps: vec![timer, tool],
            ..facts.inventory[0].clone()
        });
        let line = Reach::of(&facts, "notes").never_ran_line().unwrap();
        assert_eq!(line, "not exercised in notes: tool search (on 1.19.5); a timer of 9 s");
    }

    #[test]
    fn the_verdict_says_what_its_figures_leave_out() {
        let mut facts = samples::facts(Vec::new());
        assert_eq!(brief(&facts), "coverage not measured");
        facts.coverage.push(samples::coverage(&["save", "load"]));
        facts.coverage[0].unprobed.push(Unprobed { file: "a.js".into(), reason: "it does not parse".into() });
        assert_eq!(brief(&facts), "66% of functions and 66% of lines ran, not counting 1 unprobed file");
    }
}
