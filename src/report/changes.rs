//! How the plugins' behaviour differs from what they were compared with. All of its text is untrusted.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Facts, wording};

const MOST_ECHOES_SHOWN: usize = 2;
const MOST_PLACES_SHOWN: usize = 12;

/// One cause, with all that it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub plugin: String,
    pub hosts: Vec<String>,
    /// Such as `main`, `the snapshot` or `OpenCode 2.1.2`.
    pub against: String,
    #[serde(flatten)]
    pub first: Sign,
    /// Where else it shows.
    pub also: Vec<Sign>,
    /// The edits that had run by then, the latest first.
    pub edits: Vec<EditedPlace>,
}

/// How a change shows after one action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sign {
    /// Such as `When the project opens`.
    pub action: String,
    pub summary: String,
    /// Lines that start with `-` or `+`.
    pub diff: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EditedPlace {
    /// In the repository, or else in the package.
    pub file: String,
    pub line: u32,
    pub function: Option<String>,
}

/// One plugin against its old version, or against its snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub plugin: String,
    pub against: String,
    /// Those on which it was made.
    pub hosts: Vec<String>,
    /// What was not compared, and why.
    pub gaps: Vec<String>,
    /// Edits that no action reached, so that nothing is known of them.
    pub unreached: Vec<EditedPlace>,
}

impl Change {
    /// Of a run's shards, which may each have met one change on another host.
    pub fn merged<'c>(parts: impl Iterator<Item = &'c Change>) -> Vec<Change> {
        let mut all: Vec<Change> = Vec::new();
        for part in parts {
            match all.iter_mut().find(|known| {
                (&known.plugin, &known.against, &known.first.diff, &known.first.summary)
                    == (&part.plugin, &part.against, &part.first.diff, &part.first.summary)
            }) {
                Some(known) => known.hosts.extend(part.hosts.clone()),
                None => all.push(part.clone()),
            }
        }
        all
    }

    pub fn only_on(plugin: &str, here: &str, there: &str, deeds: &[String]) -> Change {
        let (action, summary) = (format!("On OpenCode {here}"), format!("does what it does not on {there}"));
        Change {
            plugin: plugin.to_owned(),
            hosts: vec![here.to_owned()],
            against: format!("OpenCode {there}"),
            first: Sign { action, summary, diff: deeds.iter().take(50).map(|deed| format!("+ {deed}")).collect() },
            also: Vec::new(),
            edits: Vec::new(),
        }
    }

    pub fn subject(&self) -> String {
        format!("{} on OpenCode {}, against {}", self.plugin, self.hosts.join(" and "), self.against)
    }

    /// The first, and a few of those that show something else.
    pub fn signs(&self) -> Vec<&Sign> {
        let all = [&self.first].into_iter().chain(&self.also);
        all.unique_by(|sign| &sign.summary).take(1 + MOST_ECHOES_SHOWN).collect()
    }

    /// For those that [`Change::signs`] leaves out.
    pub fn rest(&self) -> Option<String> {
        let count = 1 + self.also.len() - self.signs().len();
        (count > 0).then(|| format!("It shows in {} too.", wording::counted(count, "more place")))
    }
}

impl Sign {
    pub fn sentence(&self) -> String {
        format!("{}: {}", self.action, self.summary)
    }
}

impl EditedPlace {
    pub fn label(&self) -> String {
        format!("{}:{}{}", self.file, self.line, self.function.iter().map(|name| format!(" in {name}")).join(""))
    }
}

impl Comparison {
    /// Of a run's shards. An edit is unreached only if no shard that compared anything reached it.
    pub fn merged<'c>(parts: impl Iterator<Item = &'c Comparison>) -> Vec<Comparison> {
        let mut all: Vec<Comparison> = Vec::new();
        for part in parts {
            let Some(known) =
                all.iter_mut().find(|known| (&known.plugin, &known.against) == (&part.plugin, &part.against))
            else {
                all.push(part.clone());
                continue;
            };
            if known.hosts.is_empty() {
                known.unreached.clone_from(&part.unreached);
            }
            known.unreached.retain(|place| part.hosts.is_empty() || part.unreached.contains(place));
            known.hosts.extend(part.hosts.clone());
            known.gaps = known.gaps.iter().chain(&part.gaps).unique().cloned().collect();
        }
        all
    }

    /// Sentences on what its changes leave unsaid. Their names are in backticks.
    pub fn remarks(&self, facts: &Facts) -> Vec<String> {
        let Comparison { plugin, against, hosts, gaps, unreached } = self;
        let has_changes = facts.changes.iter().any(|change| change.plugin == *plugin);
        let is_shard = facts.environment.requested.shard.is_some();
        // As from a scenario, which is not compared.
        let has_new_failure = facts.results().any(|(_, result)| {
            result.plugin.as_ref() == Some(plugin) && result.failure().is_some_and(|it| it.is_new != Some(false))
        });
        let overall = match (hosts.is_empty(), gaps.is_empty()) {
            (true, true) if !is_shard => {
                Some(format!("`{plugin}` was not compared with `{against}`: no host of this run loads it."))
            }
            (false, true) if !has_changes && !has_new_failure => {
                Some(format!("No change in what `{plugin}` does, against `{against}`."))
            }
            (false, _) if !has_changes => {
                Some(format!("No change in the part of `{plugin}` that was compared with `{against}`."))
            }
            _ => None,
        };
        let how = if hosts.is_empty() { "not" } else { "only in part" };
        let gaps = gaps.iter().map(|gap| format!("`{plugin}` was {how} compared with `{against}`: {gap}"));
        let more = unreached
            .len()
            .checked_sub(MOST_PLACES_SHOWN)
            .filter(|count| *count > 0)
            .map(|count| format!("and {count} more"));
        let places =
            unreached.iter().take(MOST_PLACES_SHOWN).map(|place| format!("`{}`", place.label())).chain(more).join(", ");
        let unknown = (!places.is_empty())
            .then(|| format!("No action reached these edits, so nothing is known of them: {places}"));
        overall.into_iter().chain(gaps).chain(unknown).collect()
    }
}

impl Facts {
    pub fn comparison_remarks(&self) -> Vec<String> {
        self.comparisons.iter().flat_map(|comparison| comparison.remarks(self)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples::{facts, failed, passed};

    #[test]
    fn a_failure_narrows_the_claim_that_nothing_changed() {
        let (plugin, against, hosts) = ("notes".to_owned(), "main".to_owned(), vec!["2.2.5".to_owned()]);
        let comparison = Comparison { plugin, against, hosts, gaps: Vec::new(), unreached: Vec::new() };
        let remark = |result| comparison.remarks(&facts(vec![result])).concat();
        assert!(remark(passed("scenario.adds")).starts_with("No change in what"));
        assert!(remark(failed("scenario.adds", "it is empty")).starts_with("No change in the part"));
    }
}
