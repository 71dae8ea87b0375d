//! Shows what is running: live on a terminal, and as plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::report::wording;
use crate::text;

#[derive(Clone)]
pub struct Progress {
    live: Option<MultiProgress>,
}

pub struct Task {
    progress: Progress,
    name: String,
    started: Instant,
    spinner: Option<ProgressBar>,
}

impl Progress {
    pub fn new() -> Progress {
        let is_live = std::io::stderr().is_terminal() && !tracing::enabled!(tracing::Level::INFO);
        Progress { live: is_live.then(MultiProgress::new).filter(|it| !it.is_hidden()) }
    }

    pub fn say(&self, line: &str) {
        let print = || drop(writeln!(std::io::stderr(), "{}", text::one_line(line)));
        self.live.as_ref().map_or_else(print, |live| live.suspend(print));
    }

    pub fn begin(&self, name: String) -> Task {
        let spinner = self.live.as_ref().map(|live| {
            let style = ProgressStyle::with_template("  {spinner} {msg} {elapsed}").expect("a valid template");
            let spinner = live.add(ProgressBar::new_spinner().with_style(style).with_message(text::one_line(&name)));
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        Task { progress: self.clone(), name, started: Instant::now(), spinner }
    }
}

impl Default for Progress {
    fn default() -> Progress {
        Progress::new()
    }
}

impl Task {
    pub fn end(self) {
        let (progress, line) = (
            self.progress.clone(),
            format!("{} ({})", self.name, wording::duration(self.started.elapsed().as_millis() as u64)),
        );
        drop(self);
        progress.say(&format!("- {line}"));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}
