//! One report model; every output is a pure rendering of it.

mod environment;
mod inventory;
mod model;
mod results;

pub use environment::*;
pub use inventory::*;
pub use model::*;
pub use results::*;
