//! The drivers of the surfaces that are one program with one job.

pub mod acp;
pub mod bin;
pub mod in_node;
mod program;
pub mod run_command;
