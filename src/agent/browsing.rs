//! Opens an address that a plugin has given its user.

use std::io::Read;
use std::time::Duration;

use url::Url;

use super::web;
use crate::protocol::ending::Ending;

const LARGEST_BODY: u64 = 64 << 10;

/// The address is the plugin's word, so it is followed only to a loopback port that is not the lab's.
pub fn local_port(url: &Url) -> Option<u16> {
    let is_local = url.scheme() == "http" && ["localhost", "127.0.0.1", "[::1]"].contains(&url.host_str()?);
    url.port().filter(|port| is_local && !web::LAB_PORTS.contains(port))
}

/// Gives the status and the start of the body. A redirect is not followed.
pub fn open(address: &str, deadline: Duration) -> Result<(u16, String), Ending> {
    if Url::parse(address).ok().as_ref().and_then(local_port).is_none() {
        return Err(Ending::Failed("it is no address of a plugin's".to_owned()));
    }
    let settings = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let request = settings.timeout_global(Some(deadline)).build().new_agent().get(address);
    let mut response = request.header("accept", "text/html,*/*").header("connection", "close").call().map_err(
        |error| match error {
            ureq::Error::Timeout(_) => Ending::Hung(deadline.as_millis() as u64),
            other => Ending::Failed(other.to_string()),
        },
    )?;
    let mut body = Vec::new();
    // A stream of events never ends.
    let _ = response.body_mut().as_reader().take(LARGEST_BODY).read_to_end(&mut body);
    Ok((response.status().as_u16(), String::from_utf8_lossy(&body).into_owned()))
}
