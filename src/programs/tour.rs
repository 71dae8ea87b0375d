//! The default exercise of the terminal interface: the home screen and a session at two widths, then each command and
//! route of the plugin's, and the way out.

use std::collections::BTreeSet;

use super::conversation::{Conversation, Tried, response};
use super::projects;
use crate::protocol::action::{Action, Line, Speaker, Turn, Until};
use crate::protocol::ending::Ending;
use crate::protocol::look::Look;
use crate::protocol::rig::PluginEntry;
use crate::protocol::samples::{MODEL, SAMPLE_PROMPT};
use crate::protocol::screen::Size;
use crate::protocol::terminal::{Callback, CallbackKind, Order, Showing, TerminalAction};
use crate::trace::gap::GapKind;
use crate::trace::motive::{Depth, Motive, Stage};
use crate::trace::note::Note;
use crate::trace::terminal::PartSeen;

const ANSWER: &str = "OK, from the scripted model.";
const MOST_COMMANDS: usize = 60;
const MOST_ROUTES: usize = 20;

struct Tour<'t, 'a> {
    lab: &'t mut Conversation<'a>,
    /// Unset in the control.
    plugin: Option<&'a PluginEntry>,
    tried: BTreeSet<String>,
}

pub fn run(depth: Depth, lab: &mut Conversation) {
    if !lab.start_host() || projects::visit(lab, depth).is_err() {
        return;
    }
    lab.begin(Motive::Tour, Stage::Step("terminal start".to_owned()));
    let started = lab.act(Action::Terminal(TerminalAction::Start)).0.ending;
    if let Ending::Failed(cause) = started {
        return lab.trace.set_not_started(cause);
    }
    let mut tour = Tour { plugin: lab.rig.terminal.iter().flatten().next(), lab, tried: BTreeSet::new() };
    let is_toured = started.is_done() && depth != Depth::Survey && tour.take().is_ok();
    lab.stage = Stage::Cleanup;
    lab.act(Action::Terminal(if is_toured { TerminalAction::Quit } else { TerminalAction::Kill }));
}

impl Tour<'_, '_> {
    fn part(&self) -> PartSeen {
        self.plugin
            .and_then(|plugin| self.lab.trace.terminal.as_ref()?.parts.get(&plugin.name))
            .cloned()
            .unwrap_or_default()
    }

    /// The error means that the interface has stopped.
    fn act(&mut self, action: TerminalAction) -> Tried<Showing> {
        response!(self.lab.try_to(Action::Terminal(action)), Terminal)
    }

    fn order(&mut self, order: Order) -> Tried<Showing> {
        self.act(TerminalAction::Order(order))
    }

    fn picture(&mut self, title: &str) {
        self.lab.act(Action::Terminal(TerminalAction::Picture(title.to_owned())));
    }

    fn take(&mut self) -> Tried<()> {
        self.lab.stage = Stage::Step("home".to_owned());
        self.order(Order::Draw)?;
        if self.plugin.is_some_and(|plugin| !self.lab.trace.is_active_in_terminal(&plugin.name)) {
            self.picture("home");
            return Err(Ending::Cut.into());
        }
        self.show("home", Order::ShowHome, MODEL)?;

        self.lab.stage = Stage::Prompt;
        let in_session = self.converse()?;
        if let Some(order) = &in_session {
            self.show("session", order.clone(), ANSWER)?;
        }
        self.act(TerminalAction::Resize(Size::NARROW))?;
        if in_session.is_some() {
            self.picture("session at 80 columns");
        }
        self.order(Order::ShowHome)?;
        self.picture("home at 80 columns");
        self.act(TerminalAction::Resize(Size::WIDE))?;
        self.order(Order::Inspect)?;

        for view in in_session.iter().chain([&Order::ShowHome]) {
            self.run_commands(view)?;
        }
        let part = self.part();
        for name in part.names(CallbackKind::Route).take(MOST_ROUTES) {
            let view = Order::ShowRoute { plugin_id: part.id.clone().unwrap_or_default(), name: name.clone() };
            self.lab.stage = Stage::Step(format!("route {name}"));
            self.order(view.clone())?;
            self.picture(&format!("route {name}"));
            self.run_commands(&view)?;
        }

        self.lab.stage = Stage::Timers;
        self.order(in_session.unwrap_or(Order::ShowHome))?;
        self.lab.wait(Until::Timers);
        self.order(Order::Inspect)?;
        self.lab.trace.note(Note::Toured);
        Ok(())
    }

    /// A plugin may have replaced what `awaited` stands in, so its absence is no fault.
    fn show(&mut self, title: &str, order: Order, awaited: &str) -> Tried<()> {
        self.order(order)?;
        self.act(TerminalAction::AwaitText(awaited.to_owned()))?;
        self.order(Order::Draw)?;
        self.picture(title);
        // For the keys that hold on this screen.
        self.lab.look(Look::Terminal).map(drop)
    }

    /// Has a turn while the interface shows it, and gives the order that shows it again. A prompt that fails is the
    /// server's business, and still makes a session.
    fn converse(&mut self) -> Tried<Option<Order>> {
        let Ok(session) = self.lab.new_session(true, Speaker::default()) else { return Ok(None) };
        self.order(Order::ShowSession(session.number))?;
        self.lab.act(Turn::prompt(session.number, SAMPLE_PROMPT, [Line::Say(ANSWER.to_owned())]));
        Ok(Some(Order::ShowSession(session.number)))
    }

    /// Those of the plugin's commands that a user can run in that view, and that have not been run in another.
    fn run_commands(&mut self, view: &Order) -> Tried<()> {
        let is_skipped =
            |name: &str| self.plugin.is_some_and(|plugin| plugin.commands.get(name).is_some_and(|usage| usage.skip));
        let part = self.part();
        let untried: Vec<_> =
            part.names(CallbackKind::Command).filter(|name| !self.tried.contains(*name) && !is_skipped(name)).collect();
        let mut in_view = None;
        for name in untried {
            let showing = in_view.take().map_or_else(|| self.order(view.clone()), Ok)?;
            if showing.commands.contains_key(name) && self.tried.len() < MOST_COMMANDS {
                self.tried.insert(name.clone());
                self.run_command(name, showing.text)?;
            } else {
                in_view = Some(showing);
            }
        }
        Ok(())
    }

    fn run_command(&mut self, name: &str, screen_before: String) -> Tried<()> {
        let place = Callback { kind: CallbackKind::Command, name: name.to_owned() };
        self.lab.stage = Stage::Command(name.to_owned());
        self.order(Order::Run(name.to_owned()))?;
        // One that has opened a dialog waits for its user.
        self.act(TerminalAction::AwaitCommand { command: name.to_owned(), or_change_from: Some(screen_before) })?;
        self.order(Order::Draw)?;
        self.picture(&place.to_string());
        self.order(Order::CloseDialogs)?;
        if self
            .act(TerminalAction::AwaitCommand { command: name.to_owned(), or_change_from: None })?
            .open
            .contains(&place)
        {
            self.lab.note_gap(
                GapKind::TerminalCommand,
                name,
                format!("still waiting after {} s", self.lab.rig.timeouts.tool.0),
            );
        }
        Ok(())
    }
}
