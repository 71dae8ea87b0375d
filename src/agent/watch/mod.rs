//! Watches the host from outside, with no capabilities.

pub mod coverage;
pub mod idle;
pub mod names;
mod ports;
pub mod syscalls;

pub mod writes;
