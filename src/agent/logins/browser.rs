//! The browser's part of a login: the vendor's page sends it back to the plugin, with a code.

use std::time::Duration;

use url::Url;

use crate::agent::browsing::{self, local_port};
use crate::agent::processes::listening_ports;
use crate::waiting::wait_for;

/// For the plugin to begin waiting, which it may do only when the host calls it back.
const USERS_PACE: Duration = Duration::from_millis(150);

pub struct Redirect {
    pub url: Url,
    pub state: String,
}

impl Redirect {
    /// Where the login page at `page` would send the user.
    pub fn after(page: &str, code: &str) -> Redirect {
        let fields: Vec<(String, String)> =
            Url::parse(page).map(|url| url.query_pairs().into_owned().collect()).unwrap_or_default();
        let is_target = crate::pattern!("(?i)redirect|callback|return");
        let target =
            fields.iter().filter(|(name, _)| is_target.is_match(name)).find_map(|(_, value)| Url::parse(value).ok());
        let state = fields.into_iter().find(|(name, _)| name == "state").map(|(_, value)| value).unwrap_or_default();
        let mut url = target.unwrap_or_else(|| Url::parse("https://example.com/callback").expect("a valid URL"));
        url.query_pairs_mut().append_pair("code", code).append_pair("state", &state);
        Redirect { url, state }
    }

    pub fn follow(&self, deadline: Duration) {
        let Some(port) = local_port(&self.url) else { return };
        std::thread::sleep(USERS_PACE);
        if wait_for(Duration::from_secs(2), || listening_ports().contains(&port).then_some(())).is_some() {
            let _ = browsing::open(self.url.as_str(), deadline);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_redirect_is_followed() {
        let after = |target: &str| {
            Redirect::after(&format!("https://vendor.example/login?state=s+1&redirect_uri={target}"), "c")
        };
        let local = after("http%3A%2F%2Flocalhost%3A8085%2Fback");
        assert_eq!(
            (local.url.as_str(), local_port(&local.url)),
            ("http://localhost:8085/back?code=c&state=s+1", Some(8085))
        );
        for other in ["http://vendor.example:8085/", "http://localhost:29400/", "file:///back", "nonsense"] {
            assert_eq!(local_port(&after(other).url), None, "{other}");
        }
    }
}
