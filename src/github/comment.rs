//! The pull request comment: one for each key, updated in place.

use std::env;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::api::{self, Api, Comment, Retry};
use crate::digest;
use crate::report::{Report, markdown, quote};

/// GitHub's limit is 65,536 characters, and the marker and the footer need room.
const REPORT_BYTES: usize = 63_000;
const ATTEMPTS: u32 = 4;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Target {
    pub api_url: String,
    /// `OWNER/NAME`.
    pub repository: String,
    pub number: u64,
    pub token: String,
    /// Tells apart the comments of different jobs and matrix legs.
    pub key: String,
    /// The most time to spend waiting between attempts, in all.
    pub patience: Duration,
}

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    head: Option<Head>,
}

#[derive(Deserialize)]
struct Head {
    sha: String,
}

/// The pull request that started this workflow, if one did.
pub fn pull_request() -> Option<PullRequest> {
    #[derive(Deserialize)]
    struct Event {
        pull_request: Option<PullRequest>,
    }
    serde_json::from_slice::<Event>(&fs::read(super::path_in("GITHUB_EVENT_PATH")?).ok()?).ok()?.pull_request
}

/// With no report, the comment says so: an earlier commit's green comment must not stay.
pub fn text(report: Option<&Report>, baseline: Option<&Report>) -> String {
    let options = markdown::Options { baseline, details: false, max_bytes: REPORT_BYTES };
    let page = match report {
        Some(report) => markdown::render(report, options),
        None => "## ❌ lab-ci: The run ended with no report\n\nThe job's log says why.\n\n".to_owned(),
    };
    let commit = pull_request().and_then(|it| it.head).map(|head| format!("Commit {}", quote::code(&head.sha)));
    let run = match ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(env::var) {
        [Ok(server), Ok(repository), Ok(run)] => {
            Some(format!("[Summary, logs and bundle]({server}/{repository}/actions/runs/{run})"))
        }
        _ => None,
    };
    format!("{}\n\n{}", page.trim_end(), [commit, run].into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

pub fn post(target: &Target, text: &str) -> Result<()> {
    // A digest, because a key could hold `-->`.
    let marker = format!("<!-- lab-ci:{} -->", &digest::of_bytes(target.key.as_bytes())[..16]);
    // The runner masks secrets in logs and summaries, but not in what is sent to the API.
    let body = format!("{marker}\n{}", text.replace(&target.token, "***"));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let api = Api::new(&target.api_url, &target.repository, &target.token)?;
        let mut patience = target.patience;
        let mut attempt = 1;
        loop {
            let outcome = tokio::time::timeout(ATTEMPT_TIMEOUT, upsert(&api, target.number, &marker, &body)).await;
            let Err(error) = outcome.context("GitHub took too long")? else { return Ok(()) };
            let wait = match error.retry {
                Retry::Never if error.status == Some(403) => bail!(
                    "{}. The job needs `pull-requests: write`, which pull requests from forks and Dependabot do not get",
                    error.message
                ),
                Retry::Never => bail!(error.message),
                Retry::Soon => Duration::from_secs(1 << (attempt - 1)),
                Retry::After(wait) => wait,
            };
            if attempt == ATTEMPTS || wait > patience {
                bail!(error.message);
            }
            tokio::time::sleep(wait).await;
            patience -= wait;
            attempt += 1;
        }
    })
}

/// Every attempt looks first, so a comment whose creation was answered with an error is found, not repeated.
async fn upsert(api: &Api, number: u64, marker: &str, body: &str) -> Result<(), api::Error> {
    let marked = api.comments(number, |it| it.body.as_ref().is_some_and(|body| body.starts_with(marker))).await?;
    let Some(id) = own(api, marked).await? else { return api.create(number, body).await };
    match api.update(id, body).await {
        // Someone has just deleted it.
        Err(error) if error.status == Some(404) => api.create(number, body).await,
        outcome => outcome,
    }
}

/// Anyone can paste the marker, so the author must match too. A token that has no user is a bot's.
async fn own(api: &Api, marked: Vec<Comment>) -> Result<Option<u64>, api::Error> {
    if marked.is_empty() {
        return Ok(None);
    }
    let me = match api.user().await {
        Ok(user) => Some(user.login),
        Err(error) if error.retry == Retry::Never => None,
        Err(error) => return Err(error),
    };
    let is_mine = |login: &str| me.as_ref().map_or(login.ends_with("[bot]"), |me| me == login);
    Ok(marked.iter().find(|it| it.user.as_ref().is_some_and(|user| is_mine(&user.login))).map(|it| it.id))
}
