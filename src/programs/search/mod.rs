//! Looks for inputs that reach more of a plugin's code. Each input holds marks, the probes tell what a mark is compared
//! with, and that text takes the mark's place in the next input. An input that reaches something new is kept.

mod candidate;
mod frontier;
pub mod furnishing;
pub mod learnt;
mod opening;
pub mod planning;
pub mod trail;
mod vary;

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, Tried};
use super::exercise::{self, Steps, hooks};
use super::{projects, replay};
use crate::causes::display;
use crate::pick;
use crate::protocol::action::{Action, Speaker, Turn, Until};
use crate::protocol::clue::{Clue, HookKey, SAMPLES_FILE};
use crate::protocol::ending::Ending;
use crate::protocol::event::Event;
use crate::protocol::inside::InsideEvent;
use crate::protocol::look::Response;
use crate::protocol::rig::Preparation;
use crate::protocol::vendor::Supplied;
use crate::trace::motive::{Depth, Motive, Stage, StepKind};
use crate::trace::note::Note;
use candidate::Candidate;
use frontier::Frontier;

const BETWEEN_PROGRESS_LINES: Duration = Duration::from_secs(15);
const LONGEST_AFTERMATH_MS: u64 = 300;
const COST_OF_A_TURN: usize = 6;
const MOST_KEYS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchPlan {
    pub preparation: Preparation,
    /// Taken before the host starts.
    setup: Vec<Action>,
    /// Taken first, and all kept. Its last session is the one for the plugin's tools and commands.
    opening: Vec<Action>,
    seeds: Vec<Candidate>,
    /// Each input takes one from it, and each turn [`COST_OF_A_TURN`].
    budget: usize,
    /// The sites of the comparisons to follow first and furthest.
    near_edits: BTreeSet<u32>,
    /// In place of the budget.
    pub seconds: Option<u64>,
    /// What the search of another version has kept. They come last, and are all kept.
    inherited: Vec<Candidate>,
    /// To be filled in at the end, to see whether the plugin depends on them.
    absent_keys: Vec<HookKey>,
    /// The ids of those in the study. Others, which only the settings have brought, are put through the exercise.
    studied_tools: Vec<String>,
}

impl SearchPlan {
    /// It only shows which keys the plugin reads. What it runs is no coverage, and no ground for a finding.
    pub fn is_a_lesson(&self) -> bool {
        self.preparation.home.contains_key(SAMPLES_FILE)
    }

    pub fn begins_with_the_host(&self) -> bool {
        self.setup.is_empty()
    }

    /// One that only takes the actions which this one has kept before.
    pub fn replaying(&self, mut kept: Vec<Action>) -> SearchPlan {
        kept.retain(|action| !matches!(action, Action::StartHost | Action::OpenProject));
        SearchPlan { opening: kept, seeds: Vec::new(), inherited: Vec::new(), ..self.clone() }
    }
}

/// A variable with which the host carries no command out. The search learns its commands from plugins that guard against them.
pub fn idle_shell() -> (String, String) {
    ("SHELL".to_owned(), "/bin/true".to_owned())
}

struct Search<'s, 'a> {
    lab: &'s mut Conversation<'a>,
    frontier: Frontier,
    /// That for the plugin's tools and commands.
    main_session: Option<usize>,
    /// How many of the trace's actions have been learnt from.
    studied: usize,
    errors: HashSet<String>,
    kept: usize,
    spent: usize,
}

pub fn run(plan: &SearchPlan, lab: &mut Conversation) {
    plan.setup.iter().for_each(|action| drop(lab.act(action.clone())));
    if !lab.start_host() || !projects::visit(lab, Depth::Arrangement).is_ok_and(|loaded| loaded.failure().is_none()) {
        return;
    }
    lab.begin(Motive::Search, Stage::Prompt);
    let (frontier, errors) = (Frontier::new(plan.near_edits.clone()), HashSet::new());
    // The trace tells of a host that was lost.
    let _ = Search { lab, frontier, main_session: None, studied: 0, errors, kept: 0, spent: 0 }.follow(plan);
}

impl Search<'_, '_> {
    fn follow(&mut self, plan: &SearchPlan) -> Tried<()> {
        for action in &plan.opening {
            self.main_session = action.session().or(self.main_session);
            self.take(action.clone(), true)?;
        }
        plan.seeds.iter().for_each(|seed| self.frontier.offer(seed, 0, 0));
        match plan.seconds {
            Some(seconds) => self.explore_for(Duration::from_secs(seconds))?,
            None => while self.spent < plan.budget && self.try_next(false)? {},
        }
        self.frontier.start_afresh_with(&plan.inherited);
        while self.try_next(true)? {}
        if self.lab.visit().registered.tools.iter().any(|tool| !plan.studied_tools.contains(&tool.id)) {
            let steps = Steps::only([StepKind::FollowUp, StepKind::OwnTools, StepKind::Commands, StepKind::Compaction]);
            exercise::run(Depth::Full, &steps, self.lab)?;
        }
        self.lab.wait(Until::Quiet { at_most_ms: LONGEST_AFTERMATH_MS });
        self.fill_in_keys(&plan.absent_keys)
    }

    fn explore_for(&mut self, span: Duration) -> Tried<()> {
        let (started, mut told, mut turns) = (Instant::now(), Instant::now(), 0);
        self.frontier.never_give_up();
        while started.elapsed() < span && (self.try_next(false)? || self.frontier.mix()) {
            turns += 1;
            if told.elapsed() >= BETWEEN_PROGRESS_LINES {
                told = Instant::now();
                let (passed, all, kept) = (started.elapsed().as_secs(), span.as_secs(), self.kept);
                crate::console::complain(&format!("searching: {passed} of {all} s, {turns} turns, {kept} kept"));
            }
        }
        Ok(())
    }

    /// False if nothing is left to try.
    fn try_next(&mut self, is_inherited: bool) -> Tried<bool> {
        let batch = self.frontier.take();
        let Some(first) = batch.first() else { return Ok(false) };
        self.spent += COST_OF_A_TURN + batch.len();
        let session = match self.main_session.filter(|_| first.is_the_plugins_own()) {
            Some(session) => session,
            None => self.lab.new_session(true, first.speaker())?.number,
        };
        if first.is_the_plugins_own() {
            self.main_session = Some(session);
        }
        let turn = candidate::turn_of(&batch, session, self.lab.rig.timeouts.tool.millis());
        let is_new = self.take(turn.into(), is_inherited)?;
        self.frontier.note_outcome(first, is_new || is_inherited);
        Ok(true)
    }

    /// Gives whether it reached something new.
    fn take(&mut self, action: Action, is_kept_anyway: bool) -> Tried<bool> {
        let (session, action) = (action.session(), replay::filled_in(action, "", self.lab));
        let (attempt, response) = self.lab.act(action);
        if attempt.ending == Ending::Cut {
            return Err(attempt);
        }
        // The host does not wait for that hook, and what it runs must count for this action and not for the next.
        if self.lab.trace.inside.has_hook(&[hooks::EVENTS]) && matches!(response, Response::Turn(_)) {
            self.lab.wait(Until::Quiet { at_most_ms: LONGEST_AFTERMATH_MS });
        }
        let is_new = self.learn();
        let is_stuck = attempt.ending.is_fatal() || matches!(response, Response::Turn(end) if end.is_interrupted);
        if let Some(session) = session.filter(|_| is_stuck) {
            self.main_session = self.main_session.filter(|main| *main != session);
            self.lab.try_to(Action::Abort { session })?;
        } else if is_new || is_kept_anyway {
            self.kept += 1;
            self.lab.trace.note(Note::Kept);
        }
        Ok(is_new && !is_stuck)
    }

    /// From the latest actions. Gives whether they ran new code, or ended in a new way.
    fn learn(&mut self) -> bool {
        let (all, mut is_new) = (self.lab.trace.taken(), false);
        // The action before may have had more events since.
        for taken in &all[self.studied.saturating_sub(1)..] {
            let comparisons = taken.clues().filter_map(pick!(Clue::Compared(comparison) => comparison));
            comparisons.for_each(|comparison| is_new |= self.frontier.follow(comparison));
        }
        for taken in &all[self.studied..] {
            is_new |= taken.events().any(|event| matches!(event, Event::Inside(InsideEvent::Covered { .. })));
            for (error, _) in taken.errors().filter(|(error, _)| !crate::causes::is_made_up(&display::core(error))) {
                let gist = error.split_whitespace().take(10).collect::<Vec<_>>().join(" ");
                is_new |= !gist.contains('/') && self.errors.insert(display::normalised(&gist));
            }
        }
        self.studied = all.len();
        is_new
    }

    /// The same turn twice as it is, and then with the keys. Whatever is new the third time comes of those.
    fn fill_in_keys(&mut self, keys: &[HookKey]) -> Tried<()> {
        for round in (0..3).filter(|_| !keys.is_empty()) {
            if round == 2 {
                self.lab.motive = Motive::OtherInput;
                let keys = keys.iter().take(MOST_KEYS).cloned().collect();
                self.lab.try_to(Action::Supply(Supplied { keys, ..Supplied::default() }))?;
            }
            let session = self.lab.new_session(true, Speaker::default())?;
            self.lab.act(Turn::prompt(session.number, "Look around.", opening::usual_calls()));
        }
        Ok(())
    }
}
