//! Watches the host from outside, with no capabilities.

pub mod names;
pub mod syscalls;
