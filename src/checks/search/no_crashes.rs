use crate::causes::{Cause, Fault, display};
use crate::checks::{About, Family, Issue, View};
use crate::pick;
use crate::protocol::event::Event;
use crate::protocol::inside::InsideEvent;
use crate::protocol::paths;
use crate::protocol::thrown::Fate;
use crate::trace::Trace;

pub static ABOUT: About = About {
    id: "search.no-crashes",
    family: Family::Search,
    passes_when: "No input that the search makes of the plugin's own code ends in a programming error: a subcommand, a keyword, an argument, a model's name, a variable or a file that it looks for. Under a setting that the lab had to guess, only an error that no setting could cause counts.",
    remedy: "Mend the error. The scenario that comes with the finding fails until you have, and can go in the manifest as it is.",
};

/// A programming error that got out of the probed copy.
pub struct Crash<'t> {
    /// The index of the search's action, and the id of its call.
    pub action: usize,
    pub call: Option<&'t str>,
    pub fault: Fault,
}

pub fn crashes(search: &Trace) -> Vec<Crash<'_>> {
    let mut crashes = Vec::new();
    for (action, taken) in search.taken().iter().enumerate().filter(|(_, taken)| !taken.motive.is_troublemaking()) {
        let raised = taken
            .events()
            .filter_map(pick!(Event::Inside(InsideEvent::Thrown(seen)) if seen.fate == Fate::Raised => seen));
        for fault in raised.map(|seen| Fault::of(seen.error.clone())).filter(|fault| fault.cause.is_defect()) {
            let is_in_plugin = fault.frames().iter().any(|frame| frame.file.starts_with(paths::KEPT));
            // The host tells of a failed setup only when it is asked.
            let mut outside = search.taken()[action..].iter().take(2).flat_map(|taken| taken.errors());
            if let Some((_, call)) = outside.find(|(error, _)| is_in_plugin && is_the_same(error, &fault)) {
                crashes.push(Crash { action, call, fault });
            }
        }
    }
    crashes
}

/// Without the code that the engine quotes, which probes change.
fn gist(fault: &Fault) -> &str {
    let first_line = fault.error.message.lines().next().unwrap_or_default();
    first_line.split(" (").next().unwrap_or(first_line)
}

fn is_the_same(error: &str, fault: &Fault) -> bool {
    !gist(fault).is_empty() && display::normalised(error).contains(&display::normalised(gist(fault)))
}

impl Crash<'_> {
    pub fn gist(&self) -> &str {
        gist(&self.fault)
    }

    /// No value of any type could have caused it.
    pub fn is_beyond_any_input(&self) -> bool {
        self.fault.cause.is_certain() && self.fault.cause != Cause::NotCallable
    }

    pub fn shows_in(&self, trace: &Trace) -> bool {
        trace.taken().iter().flat_map(|taken| taken.errors()).any(|(error, _)| is_the_same(error, &self.fault))
    }

    pub fn issue(&self, circumstances: &str, view: &View) -> Issue {
        view.issue_of(&format!("it crashed {circumstances}"), &self.fault)
    }
}
