//! What a run leaves on disk, and the gate that reads it.

pub mod bundle;
pub mod chain;
mod checkout;
pub mod gate;
mod out_dir;
mod run_dir;
#[cfg(test)]
pub(crate) mod samples;
pub mod shards;

pub use bundle::Published;
pub use out_dir::OutDir;
pub use run_dir::RunDir;
