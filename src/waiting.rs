//! Waiting for something that can only be asked about.

use std::time::{Duration, Instant};

/// Asks `probe` until it has an answer or the deadline passes.
pub fn wait_for<T>(deadline: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match probe() {
            None if started.elapsed() < deadline => {
                std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(25)))
            }
            answer => return answer,
        }
    }
}
