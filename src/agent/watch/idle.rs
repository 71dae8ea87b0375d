//! Sees whether anything in the sandbox is at work, so that a wait can end as soon as nothing is.

use std::fs;
use std::time::Duration;

/// Work passes from thread to thread while they are read, so one look is not enough.
const LOOKS: usize = 3;
const BETWEEN_LOOKS: Duration = Duration::from_millis(4);

/// Every thread but the caller's sleeps, the agent's own included.
pub fn is_idle() -> bool {
    let own = nix::unistd::gettid().to_string();
    (0..LOOKS).all(|look| {
        if look > 0 {
            std::thread::sleep(BETWEEN_LOOKS);
        }
        !any_at_work(&own)
    })
}

fn any_at_work(but: &str) -> bool {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let numbered = processes.filter(|process| process.file_name().as_encoded_bytes()[0].is_ascii_digit());
    let mut threads = numbered.flat_map(|process| fs::read_dir(process.path().join("task"))).flatten().flatten();
    threads.any(|thread| {
        let stat = fs::read(thread.path().join("stat")).unwrap_or_default();
        // The state follows the thread's name, which is in brackets and may hold any.
        let state = stat.iter().rposition(|byte| *byte == b')').and_then(|end| stat.get(end + 2));
        matches!(state, Some(b'R' | b'D')) && thread.file_name() != but
    })
}
