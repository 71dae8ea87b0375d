//! One report model; every output is a pure rendering of it.

mod changes;
mod coverage;
mod environment;
mod excerpt;
mod inventory;
mod model;
mod picture;
mod results;

pub use changes::*;
pub use coverage::*;
pub use environment::*;
pub use excerpt::*;
pub use inventory::*;
pub use model::*;
pub use picture::*;
pub use results::*;

pub mod diff;
pub mod html;
pub mod junit;
pub mod lcov;
pub mod load;
pub mod markdown;
pub mod merge;
pub mod overview;
pub mod quote;
pub mod reach;
pub use transcript::{Actor, TranscriptLine};

#[cfg(test)]
pub(crate) mod samples;
pub mod screens;
pub mod terminal;
mod transcript;
pub mod wording;
