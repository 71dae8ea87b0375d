//! `lab-ci comment` against a loopback API that pages, refuses and rate-limits as GitHub's does.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::{Arc, Mutex};

use lab_ci::report::{Facts, Report};
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

const TOKEN: &str = "token-of-this-test";
const BOT: &str = "github-actions[bot]";
/// The path of a GitHub Enterprise Server.
const PREFIX: &str = "/api/v3";

struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Value,
}

fn answer(status: u16, body: Value) -> Answer {
    Answer { status, headers: Vec::new(), body }
}

fn refusal(status: u16, message: &str, headers: &[(&'static str, &str)]) -> Answer {
    let headers = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
    Answer { status, headers, body: json!({ "message": message }) }
}

#[derive(Default)]
struct State {
    /// Author and body; a comment's id is its position.
    comments: Vec<(String, String)>,
    /// Whose token it is. A workflow's has no user.
    user: Option<&'static str>,
    /// Answers for the next writes, each with whether the write takes effect all the same.
    faults: VecDeque<(Answer, bool)>,
    writes: usize,
}

impl State {
    fn serve(&mut self, request: &mut Request, base: &str) -> Answer {
        let header = |name| request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.to_string());
        if header("User-Agent").is_none() || header("Authorization") != Some(format!("Bearer {TOKEN}")) {
            return refusal(401, "Bad credentials", &[]);
        }
        let url = request.url().strip_prefix(PREFIX).unwrap_or("/outside").to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let edited = path.strip_prefix("/repos/o/r/issues/comments/").and_then(|it| it.parse().ok());
        match (request.method().as_str(), path) {
            ("GET", "/user") => match self.user {
                Some(login) => answer(200, json!({ "login": login })),
                None => refusal(403, "Resource not accessible by integration", &[]),
            },
            ("GET", "/repos/o/r/issues/7/comments" | "/repositories/1/issues/7/comments") => self.page(query, base),
            ("POST", "/repos/o/r/issues/7/comments") => self.write(request, None),
            ("PATCH", _) if edited.is_some() => self.write(request, edited),
            _ => refusal(404, "Not Found", &[]),
        }
    }

    fn page(&self, query: &str, base: &str) -> Answer {
        let number = |name| query.split('&').find_map(|it| it.strip_prefix(name)?.parse::<usize>().ok());
        let (size, page) = (number("per_page=").unwrap_or(30).min(100), number("page=").unwrap_or(1));
        let comments = self.comments.iter().enumerate().skip(size * (page - 1)).take(size);
        let items = comments.map(|(id, (login, body))| json!({ "id": id, "body": body, "user": { "login": login } }));
        let mut answer = answer(200, items.collect());
        if size * page < self.comments.len() {
            let next = format!("<{base}/repositories/1/issues/7/comments?per_page={size}&page={}>", page + 1);
            answer.headers.push(("Link", format!("{next}; rel=\"next\"")));
        }
        answer
    }

    fn write(&mut self, request: &mut Request, id: Option<usize>) -> Answer {
        self.writes += 1;
        let sent: Value = serde_json::from_reader(request.as_reader()).unwrap();
        let body = sent["body"].as_str().unwrap().to_owned();
        if body.len() > 65_536 {
            return refusal(422, "Validation Failed", &[]);
        }
        let success = answer(if id.is_some() { 200 } else { 201 }, json!({}));
        let (answer, takes_effect) = self.faults.pop_front().unwrap_or((success, true));
        match id {
            _ if !takes_effect => {}
            Some(id) => self.comments[id].1 = body,
            None => self.comments.push((self.user.unwrap_or(BOT).to_owned(), body)),
        }
        answer
    }
}

struct GitHub {
    url: String,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    fn start() -> GitHub {
        let server = Server::http("127.0.0.1:0").unwrap();
        let github = GitHub { url: format!("http://{}{PREFIX}", server.server_addr()), state: Arc::default() };
        let (state, base) = (github.state.clone(), github.url.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let Answer { status, headers, body } = state.lock().unwrap().serve(&mut request, &base);
                let mut response = Response::from_string(body.to_string()).with_status_code(status);
                for (name, value) in headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                request.respond(response).unwrap();
            }
        });
        github
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Comments with a report that says `texts`, and returns what was printed. The command must always succeed.
    fn comment(&self, texts: &[&str], arguments: &[&str]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let report =
            Report::new(Facts { lab_errors: texts.iter().map(|it| it.to_string()).collect(), ..Facts::default() });
        std::fs::write(folder.path().join("test-report.json"), serde_json::to_vec(&report).unwrap()).unwrap();
        let event = json!({ "pull_request": { "number": 7, "head": { "sha": "abc123" } } });
        std::fs::write(folder.path().join("event.json"), event.to_string()).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_lab-ci"))
            .args(["comment", "--out=."])
            .args(arguments)
            .current_dir(folder.path())
            .env_clear()
            .envs([("GITHUB_ACTIONS", "true"), ("GITHUB_REPOSITORY", "o/r"), ("GITHUB_EVENT_PATH", "event.json")])
            .envs([("GITHUB_API_URL", self.url.as_str()), ("GITHUB_TOKEN", TOKEN)])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn bodies(&self) -> Vec<String> {
        self.state().comments.iter().map(|it| it.1.clone()).collect()
    }
}

#[test]
fn each_key_has_one_comment_that_is_updated_in_place() {
    let github = GitHub::start();
    github.comment(&["first"], &[]);
    github.comment(&["other leg"], &["--key=b -->"]);
    github.comment(&["second"], &[]);
    let [one, other] = &github.bodies()[..] else { panic!("{:?}", github.bodies()) };
    assert!(one.contains("second") && !one.contains("first") && one.contains("abc123"), "{one}");
    assert!(other.contains("other leg"));
}

#[test]
fn the_comment_is_found_on_a_later_page_and_a_copied_marker_is_passed_over() {
    for user in [None, Some("release-account")] {
        let github = GitHub::start();
        github.state().user = user;
        github.comment(&["first"], &[]);
        let copy = github.bodies().remove(0);
        let impostor = if user.is_some() { BOT } else { "visitor" };
        github.state().comments.splice(0..0, vec![(impostor.to_owned(), copy.clone()); 250]);
        github.comment(&["second"], &[]);
        let bodies = github.bodies();
        assert_eq!(bodies[..250], vec![copy; 250]);
        assert!(bodies.len() == 251 && bodies[250].contains("second"));
    }
}

#[test]
fn a_creation_that_was_answered_with_an_error_is_not_repeated() {
    let github = GitHub::start();
    github.state().faults.push_back((refusal(502, "Bad Gateway", &[]), true));
    assert!(github.comment(&["text"], &[]).contains("up to date"));
    assert_eq!(github.bodies().len(), 1);
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let github = GitHub::start();
    github.state().faults.extend([
        (refusal(403, "You have exceeded a secondary rate limit", &[("retry-after", "1")]), false),
        (refusal(429, "API rate limit exceeded", &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1")]), false),
    ]);
    github.comment(&["text"], &[]);
    assert_eq!(github.bodies().len(), 1);
    assert_eq!(github.state().writes, 3);
}

#[test]
fn a_read_only_token_or_a_long_rate_limit_warns_with_no_second_try() {
    let cases = [
        (refusal(403, "Resource not accessible by integration", &[]), "pull-requests: write"),
        (refusal(403, "API rate limit exceeded", &[("retry-after", "3600")]), "rate limit"),
    ];
    for (fault, expected) in cases {
        let github = GitHub::start();
        github.state().faults.push_back((fault, false));
        let printed = github.comment(&["text"], &[]);
        assert!(printed.starts_with("::warning ") && printed.contains(expected), "{printed}");
        assert_eq!(github.state().writes, 1);
    }
}

#[test]
fn an_outage_warns_after_a_bounded_number_of_tries() {
    let github = GitHub::start();
    github.state().faults.extend((0..9).map(|_| (refusal(503, "Unavailable", &[("retry-after", "0")]), false)));
    assert!(github.comment(&["text"], &[]).starts_with("::warning "));
    assert_eq!(github.state().writes, 4);
}

#[test]
fn a_server_that_hangs_up_warns() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let github = GitHub { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let printed = github.comment(&["text"], &["--max-wait=0"]);
    assert!(printed.starts_with("::warning ") && printed.contains("cannot reach GitHub"), "{printed}");
}

#[test]
fn a_flood_fits_and_the_token_is_never_posted() {
    let github = GitHub::start();
    github.comment(&[format!("{TOKEN} {}", "漢".repeat(900)).as_str(); 100], &[]);
    let body = github.bodies().remove(0);
    assert!(body.contains("*** 漢") && !body.contains(TOKEN) && body.contains("left out"));
}

#[test]
fn a_run_with_no_report_replaces_the_earlier_comment() {
    let github = GitHub::start();
    github.comment(&["earlier"], &[]);
    github.comment(&[], &["--no-report"]);
    let [body] = &github.bodies()[..] else { panic!("{:?}", github.bodies()) };
    assert!(body.contains("no report") && !body.contains("earlier"));
}
