//! Plans the trial in which a stand-in answers for the plugin's vendor.

use itertools::Itertools;

use super::{Planned, Planner, Setup, planned};
use crate::programs::VendorPlan;
use crate::programs::trial::{Trial, Visit, Work};
use crate::trace::Trace;
use crate::trace::motive::Depth;
use crate::trace::motive::Stage;

/// Each is called five times.
const MOST_CALLERS: usize = 8;

/// `None` for a plugin that has no provider and calls nobody. `study` is the trial of its probed copy.
pub fn needed(study: &Trace, control: &Trace) -> Option<VendorPlan> {
    let visit = study.visits.first()?;
    let dials_name = study.destinations().any(|name| !control.has_dialled(name) && !crate::causes::is_made_up(name));
    let dials_port =
        study.closed_ports().any(|port| !control.closed_ports().contains(&port) && !visit.ports.contains(&port));
    if study.inside.providers.is_empty() && !dials_name && !dials_port {
        return None;
    }
    let tools = visit.own_calls().filter(|call| study.dialled_during.contains(&Stage::Tool(call.tool.clone())));
    let commands = visit
        .commands
        .iter()
        .map(|(name, _)| name.clone())
        .filter(|name| study.dialled_during.contains(&Stage::Command(name.clone())));
    Some(VendorPlan {
        providers: study.inside.providers.clone(),
        tools: tools
            .unique_by(|call| &call.tool)
            .take(MOST_CALLERS)
            .map(|call| (call.tool.clone(), call.input.clone()))
            .collect(),
        commands: commands.unique().take(MOST_CALLERS).collect(),
    })
}

impl Planner<'_> {
    pub fn probed_with_vendor(&self, setup: &Setup, plan: VendorPlan, tuned: bool) -> Planned {
        let visit = Visit { recorded: true, ..setup.probed().visit(Depth::Arrangement) };
        let trial = Trial {
            work: Work::Vendor(plan),
            timeouts: self.manifest.timeouts,
            ..self.trial(setup, tuned, vec![visit])
        };
        planned(format!("{} with probes and its vendor", setup.name()), trial)
    }

    pub fn untouched_with_vendor(&self, setup: &Setup, plan: VendorPlan) -> Planned {
        let trial =
            Trial { work: Work::Vendor(plan), ..self.trial(setup, false, vec![setup.visit(Depth::Arrangement)]) };
        planned(format!("{} with its vendor", setup.name()), trial)
    }
}
