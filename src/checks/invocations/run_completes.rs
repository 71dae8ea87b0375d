use super::{UnderServe, failure};
use crate::causes::display;
use crate::checks::{About, Family, Issue, Judgement};
use crate::protocol::ending::Ending;
use crate::protocol::look::Invoked;
use crate::protocol::samples::UNSCRIPTED;
use crate::text::clip;

pub static ABOUT: About = About {
    id: "run.completes",
    family: Family::RunCommand,
    passes_when: "`opencode run` prints the model's answer and exits with status 0. Anything else in its output warns.",
    remedy: "Scripts and CI jobs use this command. It has no user and no interface, and on V1 no server listens, so a hook must not wait for any of them.",
};

pub fn judge(ending: &Ending, run: &Invoked, served: &UnderServe) -> Judgement {
    let answer = UNSCRIPTED;
    if let Some(issue) = failure("opencode run", ending) {
        return served.at_its_hooks(issue);
    }
    if !served.keeps_answer {
        return Judgement::pass("it exited; the plugin rewrites answers, so the output was not compared");
    }
    if !answer.lines().all(|line| run.answer.contains(line)) {
        let message = format!("`opencode run` did not print the model's answer, but {:?}", clip(&run.answer, 300));
        return served.at_its_hooks(Issue::fail(message));
    }
    let is_stray =
        |line: &&str| !line.is_empty() && answer.lines().all(|own| own != *line) && !served.declares_output(line);
    let issue = |line: &str| {
        Issue::warn(format!("the output of `opencode run` also holds: {}", clip(&display::shorten(line), 300)))
    };
    served.judge_stray(
        run.answer.lines().map(str::trim).filter(is_stray).map(issue).collect(),
        "it printed the answer and exited",
    )
}
