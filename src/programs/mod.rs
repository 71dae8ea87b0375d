//! Programs choose actions, each from the events so far. They run outside the sandbox, and touch no host.

mod afterwards;
pub mod client;
mod conversation;
mod exercise;
pub mod installer;
mod invocations;
mod projects;
mod replay;
mod scenario;
pub mod scripting;
mod seal;
pub mod search;
mod shutdown;
mod tour;
pub mod trial;
mod vendor;
mod visits;

use crate::protocol::action::Invocation;
pub use conversation::{Conversation, Sandbox};
pub use replay::Replay;
pub use scenario::live::Live;
pub use seal::seal;
use trial::{Trial, Work};
pub use vendor::VendorPlan;

pub fn run(trial: &Trial, lab: &mut Conversation) {
    match &trial.work {
        Work::Visits => visits::run(&trial.visits, lab),
        Work::Scenario(scenario) => scenario::run(scenario, lab),
        Work::Vendor(plan) => vendor::run(plan, lab),
        Work::Replay(script) => replay::run(script, lab),
        Work::Search(plan) => search::run(plan, lab),
        Work::Installer(plan) => installer::run(plan, lab),
        Work::UseInNode(file, calls) => {
            invocations::invoke(Invocation::UseInNode { file: file.clone(), calls: calls.clone() }, lab)
        }
        Work::Terminal => tour::run(trial.visits[0].depth, lab),
        Work::LateWrites => invocations::prompt_under_serve(lab),
        Work::RunCommand => invocations::invoke(Invocation::Run, lab),
        Work::Acp => invocations::invoke(Invocation::Acp, lab),
        Work::InNode(file) => invocations::invoke(Invocation::ImportInNode { file: file.clone() }, lab),
        Work::Extension(module) => invocations::invoke(Invocation::Module(Box::new(module.clone())), lab),
    }
}
