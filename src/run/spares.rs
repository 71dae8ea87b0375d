//! The sandboxes that `--watch` keeps from one run to the next.

use std::sync::Mutex;

use crate::protocol::message::Request;
use crate::sandbox::Link;

/// Two hosts in the most sandboxes that run by default. Older ones are of hosts or limits that have since changed.
const MOST: usize = 16;

/// Each is empty, and lies under a digest of all that it was started with.
#[derive(Default)]
pub struct Spares(Mutex<Vec<(String, Link)>>);

impl Spares {
    pub fn keep(&self, kind: String, mut link: Link) {
        if link.ask(&Request::Wipe).is_ok() {
            let mut all = self.0.lock().unwrap();
            all.insert(0, (kind, link));
            all.truncate(MOST);
        }
    }

    pub fn take(&self, kind: &str) -> Option<Link> {
        let (_, mut link) = self.0.lock().unwrap().extract_if(.., |(other, _)| other == kind).next()?;
        // It may have ended while it waited, as when Docker restarts.
        link.ask(&Request::Wipe).is_ok().then_some(link)
    }
}
