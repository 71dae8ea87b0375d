//! Plans the search, the trials that shrink what it finds, and those of a package's `bin`.

use super::{Planned, Planner, Setup, planned};
use crate::programs::installer::InstallerPlan;
use crate::programs::search::SearchPlan;
use crate::programs::search::trail::Trail;
use crate::programs::trial::{ScenarioPlan, Trial, Visit, Work};
use crate::protocol::Variables;
use crate::trace::motive::Depth;

impl Planner<'_> {
    pub fn search(&self, setup: &Setup, plan: SearchPlan, variables: Variables, tuned: bool) -> Planned {
        let is_furnished =
            !(variables.is_empty() && plan.preparation.home.is_empty() && plan.preparation.files.is_empty());
        let visit = Visit { recorded: true, ..setup.probed().visit(Depth::Arrangement) };
        let mut trial = Trial { work: Work::Search(Box::new(plan)), ..self.trial(setup, tuned, vec![visit]) };
        trial.env.extend(variables);
        planned(format!("{} searched{}", setup.name(), if is_furnished { " with settings" } else { "" }), trial)
    }

    /// With the untouched tarball. Every step is taken, whatever comes of the one before.
    pub fn trail(&self, setup: &Setup, trail: &Trail, tuned: bool) -> Planned {
        let (steps, preparation, (ask, logins)) = (trail.steps(), trail.preparation(), Default::default());
        let work = Work::Scenario(ScenarioPlan {
            steps,
            fixture: None,
            git: true,
            ask,
            preparation,
            logins,
            is_rehearsal: true,
        });
        let mut trial = Trial { work, ..self.trial(setup, tuned, vec![setup.visit(Depth::Load)]) };
        trial.env.extend(trail.variables());
        planned(format!("{} on what the search found", setup.name()), trial)
    }

    pub fn installer(&self, setup: &Setup, plan: InstallerPlan, tuned: bool) -> Planned {
        let label =
            format!("the bin of {}{}", setup.name(), if plan.has_comments { "" } else { ", with plain settings" });
        let visit = setup.with(Vec::new()).visit(Depth::Arrangement);
        planned(label, Trial { work: Work::Installer(Box::new(plan)), ..self.trial(setup, tuned, vec![visit]) })
    }
}
