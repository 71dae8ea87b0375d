use super::{UnderServe, failure};
use crate::causes::display;
use crate::checks::{About, Family, Issue, Judgement};
use crate::protocol::ending::Ending;
use crate::protocol::look::Invoked;
use crate::protocol::look::StrayText;

pub static ABOUT: About = About {
    id: "acp.exchange",
    family: Family::Acp,
    passes_when: "`opencode acp` answers an editor's prompt. A line of its output that is not a JSON-RPC message warns, unless `runtime.quiet-output` reports it.",
    remedy: "An editor talks to OpenCode over standard input and output. Leave both alone, and give a child process streams of its own.",
};

pub fn judge(ending: &Ending, exchange: &Invoked, served: &UnderServe) -> Judgement {
    if let Some(issue) = failure("opencode acp", ending) {
        return served.at_its_hooks(issue);
    }
    if exchange.answer.is_empty() && served.keeps_answer {
        return served.at_its_hooks(Issue::fail("`opencode acp` ended the turn without sending the model's answer"));
    }
    // An editor can skip a declared line, but loses a message that does not start its line.
    let undeclared = exchange.stray.iter().filter(|line| line.spoils_message || !served.declares_output(&line.text));
    let issue = |StrayText { text, spoils_message }: &StrayText| {
        let harm = if *spoils_message {
            "has no line break, and so spoils the next message"
        } else {
            "is no JSON-RPC message"
        };
        Issue::warn(format!("this output {harm} in the ACP stream: {}", display::shorten(text)))
    };
    served.judge_stray(undeclared.map(issue).collect(), "the prompt was answered")
}
