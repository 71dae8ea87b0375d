//! The rules for services and scenario steps.

use std::path::{Component, Path};

use itertools::Itertools;

use super::login::StoredLogin;
use super::problems::Problems;
use super::scenario::{Expect, FileMatch, LinesMatch, ListMatch, Reply, ScenarioStep, TextMatch, ToolsMatch};
use crate::protocol::keys;
use crate::protocol::rig::Preparation;
use crate::protocol::service::{Response, Service};
use crate::protocol::shapes::TextOr;

pub fn validate_services(services: &[Service], problems: &mut Problems) {
    problems.require_unique("services", &services.iter().map(|it| it.name.as_str()).collect_vec());
    for (index, service) in services.iter().enumerate() {
        let at = format!("/services/{index}");
        let earlier = &services[..index];
        let rules = [
            (
                service.url_env.is_none() && service.hosts.is_empty() && service.listen.is_none(),
                "nothing can reach this service: give `urlEnv`, `hosts` or `listen`",
            ),
            (
                service.listen.is_some()
                    && (earlier.iter().any(|other| other.listen == service.listen)
                        || services.iter().any(|other| other.port == service.listen)),
                "`listen` needs a port that is no service's `port` and no other's `listen`",
            ),
            (service.command.is_some() && service.image.is_some(), "give `command` or `image`, not both"),
            (service.image.is_some() && service.port.is_none(), "an `image` needs the `port` that it listens on"),
            (service.args.is_some() && service.image.is_none(), "`args` needs an `image`"),
            (
                earlier.iter().any(|it| it.hosts.iter().any(|host| service.hosts.contains(host))),
                "another service has one of these hosts",
            ),
            (earlier.iter().any(|it| it.port.is_some() && it.port == service.port), "another service has this port"),
            (
                earlier.iter().any(|it| it.url_env.is_some() && it.url_env == service.url_env),
                "another service has this `urlEnv`",
            ),
        ];
        rules.into_iter().filter(|(broken, _)| *broken).for_each(|(_, message)| problems.add(&at, message));
        for (index, route) in service.routes.iter().enumerate() {
            let at = format!("{at}/routes/{index}");
            if !route.responses.is_empty() && route.response != Response::default() {
                problems.add(&at, "give `responses` or one response, not both");
            }
            if route.responses.iter().chain([&route.response]).any(|it| it.json.is_some() && it.body.is_some()) {
                problems.add(&at, "give `json` or `body`, not both");
            }
            for response in route.responses.iter().chain([&route.response]) {
                if !response.stream.is_empty() && (response.json.is_some() || response.body.is_some()) {
                    problems.add(&at, "`stream` takes the place of `json` and `body`");
                } else if response.stream.is_empty() && response.every_ms > 0 {
                    problems.add(&at, "`everyMs` goes only with `stream`");
                }
            }
            let alone = Response { stand_in: true, ..Response::default() };
            if route.responses.iter().chain([&route.response]).any(|response| response.stand_in && *response != alone) {
                problems.add(&at, "`standIn` is the whole response, and takes no other key");
            }
        }
    }
}

pub fn validate_logins(at: &str, logins: &[StoredLogin], problems: &mut Problems) {
    for (index, login) in logins.iter().enumerate() {
        if login.key.is_some() == login.token.is_some() {
            problems.add(format!("{at}/{index}"), "give either `key` or `token`");
        }
    }
}

pub fn validate_steps(at: &str, steps: &[ScenarioStep], services: &[&str], problems: &mut Problems) {
    for (index, step) in steps.iter().enumerate() {
        let at = format!("{at}/{index}");
        let actions = step.actions();
        if actions.len() > 1 {
            problems.add(&at, format!("a step takes one action, and this has {}", actions.join(" and ")));
        }
        let mut needs = |key: &str, set: bool, allowed: &[&str]| {
            if set && !actions.iter().any(|action| allowed.contains(action)) {
                let name = key.replace('/', ".");
                problems.add(format!("{at}/{key}"), format!("`{name}` goes only with {}", allowed.join(", ")));
            }
        };
        let nothing = Expect::default();
        let expect = step.expect.as_ref().unwrap_or(&nothing);
        let calls_a_tool = step.reply.iter().any(|reply| Reply::of(reply).tool.is_some());
        needs("reply", !step.reply.is_empty(), &["prompt"]);
        needs("attach", !step.attach.is_empty(), &["prompt"]);
        needs("subagentReply", !step.subagent_reply.is_empty(), &["prompt", "call", "command"]);
        needs("choose", !step.choose.is_empty(), &["prompt", "call", "command"]);
        needs("model", step.model.is_some(), &["prompt", "call"]);
        needs("agent", step.agent.is_some(), &["prompt", "call"]);
        needs("answer", step.answer.is_some(), &["prompt", "call", "command"]);
        needs("midTurn", step.mid_turn.is_some(), &["prompt", "call"]);
        needs("expect/result", expect.result.is_some() && !calls_a_tool, &["call", "shell", "bin", "run"]);
        needs(
            "expect/error",
            expect.error.is_some(),
            &["prompt", "call", "command", "compact", "shell", "bin", "run", "login"],
        );
        needs(
            "expect/request",
            expect.request.is_some(),
            &["prompt", "call", "command", "compact", "run", "advanceMs", "press", "terminalCommand"],
        );
        needs("expect/tools", expect.tools.is_some(), &["prompt", "call", "command"]);
        needs("expect/asked", expect.asked.is_some(), &["prompt", "call", "command"]);
        validate_replies(&format!("{at}/reply"), &step.reply, problems);
        validate_replies(&format!("{at}/subagentReply"), &step.subagent_reply, problems);
        if step.subagent_reply.iter().any(|reply| Reply::of(reply).abort) {
            problems
                .add(format!("{at}/subagentReply"), "a user aborts only their own turn, so `abort` goes in `reply`");
        }
        for key in step.press.iter().filter(|key| keys::sequence(key).is_none()) {
            let message = format!(
                "`{key}` is no key: give one character or a name such as `enter`, `down`, `f2`, `ctrl+y` or `alt+k`"
            );
            problems.add(format!("{at}/press"), message);
        }
        if step.bin.as_deref().is_some_and(|line| shlex::split(line).is_none_or(|words| words.is_empty())) {
            problems.add(format!("{at}/bin"), "give a program's name and its arguments, with each quote closed");
        }
        if step.login.as_ref().is_some_and(|login| login.key.is_some() && login.code.is_some()) {
            problems.add(format!("{at}/login"), "give `key` or `code`, not both");
        }
        let mid_turn = step.mid_turn.as_ref().and_then(|it| it.service.as_ref());
        for (key, service) in [("service", step.service.as_ref()), ("midTurn/service", mid_turn)] {
            if let Some(service) = service {
                problems.require_known(format!("{at}/{key}/name"), "service", &service.name, services);
            }
        }
        if let Some(expect) = &step.expect {
            validate_expect(&format!("{at}/expect"), expect, services, problems);
        } else if actions.is_empty() {
            problems.add(&at, "this step has no action and no expectation");
        }
    }
}

fn validate_replies(at: &str, replies: &[TextOr<Reply>], problems: &mut Problems) {
    for (index, reply) in replies.iter().map(Reply::of).enumerate() {
        let kinds = [reply.text.is_some(), reply.tool.is_some(), reply.status.is_some(), reply.abort];
        let is_last = index + 1 == replies.len();
        if kinds.into_iter().filter(|is_set| *is_set).count() != 1 {
            problems.add(at, "a reply takes one of `text`, `tool`, `status` and `abort`");
        } else if reply.text.is_some() && !is_last {
            problems.add(at, "a text reply ends the turn, so it must come last");
        } else if reply.abort && !is_last {
            problems.add(at, "an abort ends the turn, so it must come last");
        } else if reply.tool.is_none() && !reply.input.is_empty() {
            problems.add(at, "`input` goes only with `tool`");
        } else if reply.tokens.is_some() && (reply.status.is_some() || reply.abort) {
            problems.add(at, "`tokens` goes only with `text` or `tool`");
        }
    }
}

/// `at` is the scenario.
pub fn validate_preparation(at: &str, preparation: &Preparation, problems: &mut Problems) {
    for (key, files, folder) in
        [("home", &preparation.home, "the home folder"), ("files", &preparation.files, "the project")]
    {
        for path in files.keys() {
            let is_inside =
                Path::new(path).components().all(|part| matches!(part, Component::Normal(name) if name != "~"));
            if path.is_empty() || !is_inside {
                problems.add(format!("{at}/{key}"), format!("{path:?} must be a path relative to {folder}"));
            }
        }
    }
    for name in preparation.models.iter().filter(|name| !crate::pattern!("^[^/]+/.+$").is_match(name)) {
        problems.add(format!("{at}/models"), format!("{name:?} must be written as PROVIDER/MODEL"));
    }
    for name in preparation.programs.keys().filter(|name| !crate::pattern!(r"^\w[\w.+-]*$").is_match(name)) {
        problems.add(format!("{at}/programs"), format!("{name:?} must be a program's name, with no folder"));
    }
}

pub fn validate_expected_programs(
    at: &str,
    preparation: &Preparation,
    steps: &[ScenarioStep],
    problems: &mut Problems,
) {
    let names = preparation.programs.keys().map(String::as_str).collect_vec();
    for (index, step) in steps.iter().enumerate() {
        for wanted in step.expect.iter().flat_map(|expect| expect.program.iter()) {
            let at = format!("{at}/{index}/expect/program");
            problems.require_known(format!("{at}/name"), "program", &wanted.name, &names);
            let ignores_stdin = preparation.programs.get(&wanted.name).is_some_and(|program| !program.reads_stdin);
            if wanted.stdin.is_some() && ignores_stdin {
                problems.add(at, "`stdin` needs a program with `readsStdin: true`");
            }
        }
    }
}

fn validate_expect(at: &str, expect: &Expect, services: &[&str], problems: &mut Problems) {
    let mut empty = |key: &str, is_empty: bool| {
        if is_empty {
            problems.add(format!("{at}{key}"), "this expectation is empty");
        }
    };
    empty("", *expect == Expect::default());
    empty("/tools", expect.tools == Some(ToolsMatch::default()));
    empty("/providers", expect.providers == Some(ListMatch::default()));
    empty("/models", expect.models == Some(ListMatch::default()));
    empty("/file", expect.file.iter().any(|file| file.json_lines == Some(LinesMatch::default())));
    if expect.result.is_some() && expect.error.is_some() {
        problems.add(at, "expect a `result` or an `error`, not both");
    }
    let texts = [
        ("result", &expect.result),
        ("error", &expect.error),
        ("request", &expect.request),
        ("asked", &expect.asked),
        ("log", &expect.log),
        ("toast", &expect.toast),
        ("messages", &expect.messages),
        ("screen", &expect.screen),
    ];
    let files = expect.file.iter().map(|file| ("file", &file.content));
    let receipts = expect.service.iter().flat_map(|it| [("service", &it.body), ("service", &it.query)]);
    let programs = expect.program.iter().flat_map(|it| [("program", &it.line), ("program", &it.stdin)]);
    for (key, text) in texts.into_iter().chain(files).chain(receipts).chain(programs) {
        if let Some(problem) = text.as_ref().and_then(text_problem) {
            problems.add(format!("{at}/{key}"), problem);
        }
    }
    for file in expect.file.iter().filter(|file| file.exists == Some(false)) {
        if *file != (FileMatch { path: file.path.clone(), exists: Some(false), ..FileMatch::default() }) {
            problems.add(format!("{at}/file"), "nothing else can be expected of a file with `exists: false`");
        }
    }
    for receipt in expect.service.iter() {
        problems.require_known(format!("{at}/service/name"), "service", &receipt.name, services);
        if receipt.count.is_some() && receipt.at_least.is_some() {
            problems.add(format!("{at}/service"), "give `count` or `atLeast`, not both");
        }
    }
}

fn text_problem(text: &TextMatch) -> Option<String> {
    let mut parts = text.contains.iter().chain(text.not_contains.iter()).map(|it| &it.0).chain(&text.matches);
    if *text == TextMatch::default() || parts.any(String::is_empty) {
        return Some("this expectation is empty".to_owned());
    }
    regex::Regex::new(text.matches.as_ref()?)
        .err()
        .map(|error| format!("`matches` is not a regular expression: {error}"))
}
