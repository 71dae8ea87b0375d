//! From what went wrong in the terminal interface to issues.

use itertools::Itertools;

use crate::causes::display::{self, core};
use crate::checks::{Issue, Judgement, View};

use crate::protocol::terminal::{CallbackKind, Mishap, Trouble};
use crate::trace::terminal::{PartSeen, TerminalSeen};

impl<'a> View<'a> {
    /// For a check that needs the plugin to be active.
    pub(super) fn in_terminal(&self, look: impl FnOnce(&'a TerminalSeen, &'a PartSeen) -> Judgement) -> Judgement {
        let name = &self.members[0].entry.name;
        match &self.seen.terminal {
            Some(terminal) if terminal.is_active(name) => look(terminal, &terminal.parts[name]),
            _ => Judgement::Blocked,
        }
    }

    /// For the slots, the routes or the commands.
    pub(super) fn judge_each(&self, kind: CallbackKind, noun: &str) -> Judgement {
        self.in_terminal(|terminal, part| {
            let issues = terminal.troubles_in(kind).filter_map(|trouble| self.issue_of_trouble(terminal, trouble));
            let called = part.names(kind).filter(|name| part.has_entered(kind, name)).join(", ");
            match Judgement::unless(issues, called) {
                Judgement::Pass(_) if !terminal.is_toured && !terminal.has_quit => Judgement::Blocked,
                Judgement::Pass(called) if called.is_empty() => {
                    Judgement::not_applicable(&format!("no {noun} of the plugin's was reached"))
                }
                outcome => outcome,
            }
        })
    }

    pub(super) fn issue_of_trouble(&self, terminal: &TerminalSeen, trouble: &Trouble) -> Option<Issue> {
        let (subject, circumstance) = match &trouble.place {
            Some(place) => (format!("its {place}"), format!("in its {place}")),
            None => ("the interface".to_owned(), format!("on the screen `{}`", trouble.screen.title)),
        };
        let thrown = |what: String, error: &str| {
            let fault = self.fault(error, trouble.place.as_ref().map(|place| place.name.as_str()));
            Issue { is_certain: fault.cause.is_certain(), ..self.issue_of(&what, &fault) }
        };
        let issue = match &trouble.mishap {
            Mishap::Threw(error) | Mishap::Uncaught(error) | Mishap::Logged(error) => {
                thrown(format!("{subject} failed"), error)
            }
            Mishap::ThrewWithoutData(error) => {
                Some(thrown(format!("{subject} failed"), error)).filter(|issue| issue.is_certain)?
            }
            Mishap::Hung(ms) => {
                self.stall(&format!("{subject} was stuck for {}", display::seconds(*ms)), trouble.dialling.as_ref())
            }
            Mishap::Crashed(message) if is_echo(terminal, message) => return None,
            Mishap::Crashed(message) => Issue::fail(format!("the interface crashed {circumstance}: {message}"))
                .keyed(display::normalised(message)),
            Mishap::Ended(how) => Issue::fail(format!("the interface {how} {circumstance}")),
        };
        // No setting of the host decides whether text stands inside `<text>`.
        let is_certain =
            issue.is_certain || crate::pattern!("Orphan text error|drew the bare text").is_match(&issue.message);
        let site = trouble.place.as_ref().map(|place| self.where_is(&place.to_string())).unwrap_or_default();
        Some(Issue { is_certain, screen: Some(trouble.screen.clone()), ..issue }.at(&site))
    }
}

/// Whether the error page only shows what was seen to be thrown. It breaks lines anywhere.
fn is_echo(terminal: &TerminalSeen, page: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().join("");
    let is_shown = |trouble: &Trouble| matches!(&trouble.mishap, Mishap::Threw(error) if squeezed(page).contains(&squeezed(&core(error))));
    terminal.troubles.iter().any(is_shown)
}
