//! Checks of a package's `bin`. Each is given the trace of its commands, and the file of its first program.

automod::dir!(pub "src/checks/installer");

use crate::protocol::action::{Action, Invocation};
use crate::protocol::thrown::Frame;
use crate::trace::{Taken, Trace};

/// Each with its command line.
fn commands(trace: &Trace) -> impl Iterator<Item = (String, &Taken)> {
    trace.taken().iter().filter_map(|taken| {
        let Action::Invoke(Invocation::Bin { name, arguments }) = &taken.action else { return None };
        Some((format!("`{}`", [std::slice::from_ref(name), arguments].concat().join(" ")), taken))
    })
}

/// That which has installed the plugin, if any has.
fn last_command(trace: &Trace) -> String {
    commands(trace).last().map(|(line, _)| line).unwrap_or_default()
}

fn where_it_writes(program: &str) -> Vec<Frame> {
    vec![Frame::seeking(r"\b(writeFile|copyFile|cp|symlink|write)(Sync)?\(".to_owned(), program)]
}
