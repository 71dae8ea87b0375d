//! The build sandboxes that `--watch` keeps from one run to the next, with their dependencies installed.

use std::collections::HashMap;
use std::sync::Mutex;

use super::manager::Manager;
use super::node_supply::BuildNode;
use crate::protocol::Variables;
use crate::sandbox::Link;

pub(super) struct Workshop {
    /// Of all that decided its install.
    pub digest: String,
    pub link: Link,
    pub env: Variables,
    pub manager: Manager,
    pub node: Option<BuildNode>,
}

/// By the plugin's name.
#[derive(Default)]
pub struct Workshops(Mutex<HashMap<String, Workshop>>);

impl Workshops {
    pub(super) fn keep(&self, plugin: &str, workshop: Workshop) {
        self.0.lock().unwrap().insert(plugin.to_owned(), workshop);
    }

    pub(super) fn take(&self, plugin: &str, digest: &str) -> Option<Workshop> {
        self.0.lock().unwrap().remove(plugin).filter(|workshop| workshop.digest == digest)
    }
}
