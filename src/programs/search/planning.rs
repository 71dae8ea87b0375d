//! Works out from a plugin's study whether a search could find more, and where it starts.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::candidate::{Candidate, MARK};
use super::trail::Trail;
use super::{SearchPlan, opening, vary};
use crate::behaviour::script::Script;
use crate::programs::exercise::{self, hooks};
use crate::programs::scripting;
use crate::protocol::JsonObject;
use crate::protocol::action::{Input, ScriptedCall};
use crate::protocol::clue::Comparison;
use crate::protocol::paths::SAMPLE;
use crate::protocol::rig::{PluginEntry, Preparation};
use crate::protocol::samples::{MODEL, OTHER_MODEL, PROVIDER};
use crate::trace::Trace;
use crate::{pattern, pick};

const BUDGET: usize = 400;
const BUDGET_NEAR_EDITS: usize = 150;
/// With settings that the lab has made up.
const FURNISHED_BUDGET: usize = 40;
const MOST_MODELS: usize = 8;
const MOST_SEEDS_OF_A_TOOL: usize = 3;
const MOST_QUOTED: usize = 4;

pub struct Subject<'a> {
    pub entry: &'a PluginEntry,
    pub study: &'a Trace,
    pub readme: &'a str,
    /// Those that the README shows, each a program's name and its arguments.
    pub commands_of_bin: Vec<Vec<String>>,
    pub leads: &'a Leads,
}

/// What the plugin's code says, beside its study.
#[derive(Default)]
pub struct Leads {
    pub has_functions_left: bool,
    /// By name, a value of the kind that it expects.
    pub samples: JsonObject,
    /// The sites of the comparisons close to the lines that differ from the old version's.
    pub near_edits: BTreeSet<u32>,
}

impl Subject<'_> {
    /// `None` if the study leaves nothing to try. `earlier` is what the searches of other versions have kept.
    pub fn plan(&self, earlier: &[Script], seconds: Option<u64>) -> Option<SearchPlan> {
        let (study, absent_keys) = (self.study, self.study.keys_without_fallback().unique().cloned().collect_vec());
        let Leads { has_functions_left, ref near_edits, .. } = *self.leads;
        let suggested = self.documented_commands().into_iter().chain(self.quoted_arguments()).collect_vec();
        let could_reach_more =
            !suggested.is_empty() || study.inside.has_hook(&[hooks::MESSAGES, hooks::TOOL_CALLS, hooks::EVENTS]);
        let inherited =
            earlier.iter().flat_map(Candidate::all_in).filter(|candidate| self.may_try(candidate)).collect_vec();
        let has_leads =
            study.comparisons().any(Comparison::is_of_an_input) || !absent_keys.is_empty() || !inherited.is_empty();
        if !(has_leads || has_functions_left && could_reach_more) {
            return None;
        }
        let seeds = self.seeds().into_iter().chain(self.models().map(Candidate::Model)).chain(suggested).collect_vec();
        let models = seeds.iter().chain(&inherited).filter_map(pick!(Candidate::Model(name) => name.clone()));
        let preparation = Preparation { models: models.unique().collect(), ..Preparation::default() };
        Some(SearchPlan {
            preparation,
            opening: opening::varied(study, has_functions_left),
            seeds,
            budget: BUDGET + if near_edits.is_empty() { 0 } else { BUDGET_NEAR_EDITS },
            near_edits: near_edits.clone(),
            setup: Vec::new(),
            seconds,
            inherited,
            absent_keys,
            studied_tools: self.studied_tools(),
        })
    }

    /// `givens` is a trail with no steps.
    pub fn furnished_plan(&self, givens: &Trail) -> SearchPlan {
        let setup = givens.setup().map(|line| opening::setting_up(line)).unwrap_or_default();
        let (preparation, studied_tools) = (givens.preparation(), self.studied_tools());
        let plan = SearchPlan { preparation, setup, studied_tools, ..SearchPlan::default() };
        if plan.is_a_lesson() {
            return SearchPlan { opening: opening::plain(self.study), ..plan };
        }
        let (opening, budget) = (opening::furnished(self.study, self.leads.has_functions_left), FURNISHED_BUDGET);
        SearchPlan { opening, seeds: self.seeds(), budget, ..plan }
    }

    fn studied_tools(&self) -> Vec<String> {
        let tools = self.study.visits.iter().flat_map(|visit| &visit.registered.tools);
        tools.map(|tool| tool.id.clone()).sorted().dedup().collect()
    }

    /// Not if it is for a tool or a command that is gone, or whose input the manifest gives.
    fn may_try(&self, candidate: &Candidate) -> bool {
        let mut visits = self.study.visits.iter();
        match candidate {
            Candidate::Command { name, .. } => {
                !self.entry.commands.contains_key(name)
                    && visits.flat_map(|visit| &visit.commands).any(|(known, _)| known == name)
            }
            Candidate::Call { tool, .. } if candidate.is_the_plugins_own() => {
                !self.entry.tools.contains_key(tool)
                    && visits.any(|visit| visit.own_calls().any(|call| call.tool == *tool))
            }
            _ => true,
        }
    }

    fn seeds(&self) -> Vec<Candidate> {
        let (inside, mut seeds) = (&self.study.inside, Vec::new());
        if inside.has_hook(&[hooks::TOOL_CALLS, r"^shell\."]) {
            seeds.push(Candidate::call("shell", json!({ "command": format!("{MARK} {MARK} {MARK}") })));
            seeds.push(Candidate::call("read", json!({ "path": MARK })));
        }
        if inside.has_hook(&[hooks::MESSAGES, hooks::EVENTS, "text.complete"]) {
            seeds.push(Candidate::Prompt { text: [MARK; 2].join(" "), answer: MARK.to_owned() });
        }
        seeds.extend(self.commands().map(|name| Candidate::Command { name: name.clone(), arguments: MARK.to_owned() }));
        let compares = |tool: &str| {
            let mut scopes = self.study.comparisons().filter_map(|comparison| comparison.within.strip_prefix("tool "));
            scopes.any(|name| tool.ends_with(name))
        };
        for (tool, inputs) in self.own_calls().into_iter().filter(|(tool, _)| compares(tool)) {
            let marked = inputs.into_iter().take(MOST_SEEDS_OF_A_TOOL).map(|input| {
                Candidate::call(&tool, input)
                    .with_texts(&mut |text, _| if text == SAMPLE { MARK } else { text }.to_owned())
            });
            seeds.extend(marked);
        }
        seeds
    }

    /// Those that end, and whose arguments the manifest leaves to the lab.
    fn commands(&self) -> impl Iterator<Item = &String> {
        let runs = self.study.visits.iter().flat_map(|visit| &visit.commands);
        let hangs = |name: &String| {
            let mut runs = self.study.visits.iter().flat_map(|visit| &visit.commands);
            runs.any(|(other, attempt)| other == name && attempt.ending.is_fatal())
        };
        let compares =
            self.study.comparisons().any(|comparison| pattern!(r"^(hook )?command[ .]").is_match(&comparison.within));
        runs.map(|(name, _)| name)
            .unique()
            .filter(move |name| compares && !hangs(name) && !self.entry.commands.contains_key(*name))
    }

    /// By tool, the inputs that it has returned from, the fullest first.
    fn own_calls(&self) -> Vec<(String, Vec<Value>)> {
        let deeds = scripting::deeds(self.study);
        let inputs_of = |calls: Vec<&ScriptedCall>| {
            let inputs = calls.into_iter().map(|call| call.input.clone()).unique();
            inputs
                .sorted_by_key(|input| std::cmp::Reverse(input.as_object().map_or(0, |members| members.len())))
                .collect()
        };
        let tools = scripting::harmless_tools(&deeds, self.study).into_iter();
        let free = tools.filter(|(tool, _)| !self.entry.tools.contains_key(*tool));
        free.map(|(tool, calls)| (tool.clone(), inputs_of(calls))).collect()
    }

    /// The subcommands that the README names, and that the study has not run.
    fn documented_commands(&self) -> Vec<Candidate> {
        let run = self.study.taken().iter().filter_map(|taken| taken.action.turn());
        let run = run
            .map(|turn| &turn.input)
            .filter_map(pick!(Input::Command { name, arguments } => (name, arguments)))
            .collect_vec();
        let names = run.iter().map(|(name, _)| *name).unique().filter(|name| !self.entry.commands.contains_key(*name));
        let lines = names.flat_map(|name| {
            exercise::subcommands(name, self.readme).into_iter().map(move |arguments| (name, arguments))
        });
        let new = lines.filter(|(name, arguments)| !run.contains(&(name, arguments)));
        new.map(|(name, arguments)| Candidate::Command { name: name.clone(), arguments }).collect()
    }

    /// Each value that a parameter's description quotes. Those in the tool's own go to its last made-up text.
    fn quoted_arguments(&self) -> Vec<Candidate> {
        let (Some(visit), mut candidates) = (self.study.visits.first(), Vec::new()) else { return Vec::new() };
        for (tool, inputs) in self.own_calls() {
            let Some(members) = inputs[0].as_object() else { continue };
            let schema =
                visit.registered.tools.iter().find(|known| known.id == tool).and_then(|known| known.schema.as_ref());
            let parameters = schema.and_then(|schema| schema["properties"].as_object()).into_iter().flatten();
            let free = parameters.filter(|(_, parameter)| parameter["type"] == "string" && parameter["enum"].is_null());
            let last_text = members.iter().rfind(|(_, value)| *value == SAMPLE).map(|(name, _)| name);
            let offer = visit.first_offers().iter().find(|offer| offer.name == tool).map(|offer| &offer.description);
            for (name, description) in
                free.map(|(name, parameter)| (name, &parameter["description"])).chain(last_text.zip(offer))
            {
                let quotes = pattern!(r#"(?:^|[\s(=])["']([^"'\n]{1,60})["']"#)
                    .captures_iter(description.as_str().unwrap_or_default());
                for quoted in quotes.take(MOST_QUOTED) {
                    let mut input = inputs[0].clone();
                    input[name] = quoted[1].into();
                    candidates.push(Candidate::call(&tool, input));
                }
            }
        }
        candidates
    }

    /// Names that would get past what the plugin compares the model's and the provider's with.
    fn models(&self) -> impl Iterator<Item = String> {
        let usual = format!("{PROVIDER}/{MODEL}");
        let names_for = move |comparison: &Comparison| {
            let seen = comparison.seen.replace(OTHER_MODEL, MODEL);
            let texts = comparison.wanted.iter().flat_map(|wanted| vary::texts_for(comparison.how, wanted));
            let names =
                texts.map(|text| usual.replacen(&seen, &vary::in_place_of(&seen, comparison.how, &text, "-"), 1));
            names.filter(|name| *name != usual && pattern!(r"^\w[\w.-]*/\w[\w.:/-]*$").is_match(name)).collect_vec()
        };
        // The first wish of each place, before the second of any.
        let ranked = self.study.comparisons().flat_map(move |comparison| names_for(comparison).into_iter().enumerate());
        ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, name)| name).unique().take(MOST_MODELS)
    }
}
