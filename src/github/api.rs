//! The few REST calls that a comment needs. Nothing is retried here: an error says whether and when it may be.

use std::time::Duration;

use anyhow::ensure;
use octocrab::{FromResponse, Octocrab, Page};
use serde::{Deserialize, Serialize};

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: Option<String>,
    /// Unset when the account was deleted.
    pub user: Option<User>,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Serialize)]
struct Body<'a> {
    body: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Retry {
    Never,
    /// An outage. The request may have taken effect.
    Soon,
    /// A rate limit.
    After(Duration),
}

#[derive(Debug)]
pub struct Error {
    pub status: Option<u16>,
    pub message: String,
    pub retry: Retry,
}

impl From<octocrab::Error> for Error {
    fn from(error: octocrab::Error) -> Error {
        // octocrab's own message ends in a backtrace.
        let message = format!("cannot reach GitHub: {}", anyhow::Error::from(error).root_cause());
        Error { status: None, message, retry: Retry::Soon }
    }
}

/// The response's body, or the error that its status and headers mean. A macro, as octocrab does not name the type.
macro_rules! accepted {
    ($client:expr, $request:expr) => {{
        let response = $request.await?;
        if !response.status().is_success() {
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let body = $client.body_to_string(response).await.unwrap_or_default();
            let number = |name: &str| headers.get(name)?.to_str().ok()?.parse().ok();
            return Err(refusal(status, number, &body, jiff::Timestamp::now().as_second().unsigned_abs()));
        }
        response
    }};
}

pub struct Api {
    client: Octocrab,
    /// Such as `/repos/OWNER/NAME/issues`.
    issues: String,
}

impl Api {
    /// Needs a Tokio runtime.
    pub fn new(url: &str, repository: &str, token: &str) -> anyhow::Result<Api> {
        ensure!(token.chars().all(|it| it.is_ascii_graphic()), "the token holds characters that no token has");
        let client = Octocrab::builder()
            .base_uri(url)
            .and_then(|builder| {
                let builder = builder.set_connect_timeout(Some(TIMEOUT)).set_read_timeout(Some(TIMEOUT));
                builder.set_write_timeout(Some(TIMEOUT)).personal_token(token).build()
            })
            .map_err(|error| anyhow::anyhow!(Error::from(error).message))?;
        Ok(Api { client, issues: format!("/repos/{repository}/issues") })
    }

    /// The comments on every page for which `keep` holds, oldest first.
    pub async fn comments(&self, number: u64, keep: impl Fn(&Comment) -> bool) -> Result<Vec<Comment>, Error> {
        let mut kept = Vec::new();
        let mut next = Some(format!("{}/{number}/comments?per_page=100", self.issues));
        while let Some(url) = next {
            let page = Page::<Comment>::from_response(accepted!(self.client, self.client._get(url))).await?;
            next = page.next.map(|it| it.to_string());
            kept.extend(page.items.into_iter().filter(&keep));
        }
        Ok(kept)
    }

    /// GitHub refuses this for the token of a workflow or an app.
    pub async fn user(&self) -> Result<User, Error> {
        Ok(User::from_response(accepted!(self.client, self.client._get("/user"))).await?)
    }

    pub async fn create(&self, number: u64, body: &str) -> Result<(), Error> {
        accepted!(self.client, self.client._post(format!("{}/{number}/comments", self.issues), Some(&Body { body })));
        Ok(())
    }

    pub async fn update(&self, id: u64, body: &str) -> Result<(), Error> {
        accepted!(self.client, self.client._patch(format!("{}/comments/{id}", self.issues), Some(&Body { body })));
        Ok(())
    }
}

/// Follows the order in GitHub's advice on rate limits, which it signals with 403 as well as 429.
fn refusal(status: u16, header: impl Fn(&str) -> Option<u64>, body: &str, now: u64) -> Error {
    #[derive(Deserialize)]
    struct Explanation {
        message: String,
    }
    let message = serde_json::from_str::<Explanation>(body).map(|it| it.message).unwrap_or_default();
    let after = |seconds| Retry::After(Duration::from_secs(seconds));
    let reset = header("x-ratelimit-reset").filter(|_| header("x-ratelimit-remaining") == Some(0));
    let retry = match (status, header("retry-after"), reset) {
        (403 | 429 | 500.., Some(seconds), _) => after(seconds),
        (403 | 429, _, Some(reset)) => after(reset.saturating_sub(now) + 1),
        (429, ..) => after(60),
        (403, ..) if message.contains("rate limit") => after(60),
        (500.., ..) => Retry::Soon,
        _ => Retry::Never,
    };
    Error { status: Some(status), message: format!("GitHub answered {status} {message}").trim_end().to_owned(), retry }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_as_long_as_github_asks() {
        let retry = |status, headers: &[(&str, u64)], message: &str| {
            let header = |name: &str| headers.iter().find(|it| it.0 == name).map(|it| it.1);
            refusal(status, header, &serde_json::json!({ "message": message }).to_string(), 1000).retry
        };
        let after = |seconds| Retry::After(Duration::from_secs(seconds));
        let (spent, reset) = (("x-ratelimit-remaining", 0), ("x-ratelimit-reset", 1030));
        assert_eq!(retry(403, &[("retry-after", 7), spent, reset], ""), after(7));
        assert_eq!(retry(403, &[spent, reset], ""), after(31));
        assert_eq!(retry(403, &[], "You have exceeded a secondary rate limit"), after(60));
        assert_eq!(retry(429, &[], ""), after(60));
        assert_eq!(retry(502, &[], ""), Retry::Soon);
        assert_eq!(retry(403, &[("x-ratelimit-remaining", 9), reset], "Resource not accessible"), Retry::Never);
    }
}
