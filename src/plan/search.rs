//! Plans the search, the trials that shrink what it finds, and those of a package's `bin`.

use super::{Planned, Planner, Setup, planned};
use crate::manifest::needs::Needs;
use crate::programs::installer::InstallerPlan;
use crate::programs::search::SearchPlan;
use crate::programs::search::trail::Trail;
use crate::programs::trial::{ScenarioPlan, Trial, Visit, Work};
use crate::trace::motive::Depth;

impl Planner<'_> {
    /// `givens` is a trail with no steps.
    pub fn search(&self, setup: &Setup, plan: SearchPlan, givens: &Trail, tuned: bool) -> Planned {
        let label = match (plan.is_a_lesson(), givens.0.is_empty()) {
            (true, _) => format!("what {} reads", setup.name()),
            (_, true) => format!("{} searched", setup.name()),
            (_, false) => format!("{} searched with settings", setup.name()),
        };
        let visit = Visit { recorded: true, ..with_options(setup, givens).probed().visit(Depth::Arrangement) };
        planned(label, self.furnished(setup, Work::Search(Box::new(plan)), visit, givens, tuned))
    }

    fn furnished(&self, setup: &Setup, work: Work, visit: Visit, trail: &Trail, tuned: bool) -> Trial {
        let mut trial = Trial { work, ..self.trial(setup, tuned, vec![visit]) };
        trial.env.extend(trail.variables());
        trial.services.extend(trail.services());
        trial
    }

    /// With the untouched tarball. Every step is taken, whatever comes of the one before.
    pub fn trail(&self, setup: &Setup, trail: &Trail, tuned: bool) -> Planned {
        let (steps, preparation, (ask, logins)) = (trail.steps(), trail.preparation(), Default::default());
        let work = Work::Scenario(ScenarioPlan {
            needs: Needs::of(&steps, &preparation.models),
            steps,
            fixture: None,
            git: true,
            ask,
            preparation,
            logins,
            is_rehearsal: true,
            is_in_code: false,
        });
        let trial = self.furnished(setup, work, with_options(setup, trail).visit(Depth::Load), trail, tuned);
        planned(format!("{} on what the search found", setup.name()), trial)
    }

    pub fn installer(&self, setup: &Setup, plan: InstallerPlan, tuned: bool) -> Planned {
        let label =
            format!("the bin of {}{}", setup.name(), if plan.has_comments { "" } else { ", with plain settings" });
        let visit = setup.with(Vec::new()).visit(Depth::Arrangement);
        planned(label, Trial { work: Work::Installer(Box::new(plan)), ..self.trial(setup, tuned, vec![visit]) })
    }
}

fn with_options<'a>(setup: &Setup<'a>, trail: &Trail) -> Setup<'a> {
    let mut setup = setup.clone();
    setup.plugins.iter_mut().for_each(|plugin| plugin.options.extend(trail.options()));
    setup
}
