use itertools::Itertools;

use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::deed::{Deed, DeedKind};
use crate::protocol::event::ErrorKind;
use crate::trace::Trace;
use crate::trace::inside::Inside;
use crate::trace::motive::Depth;
use crate::write_area::WriteArea;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.does-something",
        family: Family::Runtime,
        passes_when: "Warns when the plugin loads, registers nothing and does nothing, so that no other check has tested it.",
        remedy: "Return the hooks from the setup on V1, or register them on `ctx` on V2. If the plugin stays idle until it is set up, give it its `options` or `env` in the manifest, or test it with a scenario and declare `allow.idle`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

const MOST_PATHS_NAMED: usize = 3;

fn run(view: &View) -> Judgement {
    view.look_inside(|Trace { inside, .. }| {
        if view.declares(|allow| allow.idle) || view.members[0].has_terminal_part {
            return Judgement::not_applicable("its server part need not do anything");
        }
        let has_caught_a_defect =
            inside.errors.iter().any(|sighting| super::no_swallowed_errors::judge(view, sighting).is_some());
        if has_caught_a_defect
            || view.unexplained_errors().any(|(_, error)| error.kind != ErrorKind::Notice)
            || view.visit().states.values().any(|state| state.error().is_some())
        {
            return Judgement::not_applicable("an error may be why it does nothing");
        }
        let paths = inside.paths.keys().take(MOST_PATHS_NAMED).map(|path| display::shorten(path)).join(", ");
        let hint = if paths.is_empty() { paths } else { format!("; its setup looked for {paths}") };
        let issue = || {
            Issue::warn(format!("it registered nothing and did nothing in a new project{hint}"))
                .keyed("idle")
                .switched_off_by("idle")
                .at(&view.where_is("setup"))
        };
        Judgement::unless((!is_at_work(view, inside)).then(issue), "it does")
    })
}

fn is_at_work(view: &View, inside: &Inside) -> bool {
    let is_work = |deed: &Deed| match deed.kind {
        DeedKind::Define => deed.subject != "setup" && !deed.subject.starts_with("export "),
        DeedKind::Draw => false,
        _ => true,
    };
    let mut places = [WriteArea::Project, WriteArea::State, WriteArea::Start, WriteArea::Outside].into_iter();
    !inside.hooks.is_empty()
        || !inside.providers.is_empty()
        || inside.deeds.iter().any(is_work)
        || !view.visit().registered.tools.is_empty()
        || !view.visit().ports.is_empty()
        || view.new_output().next().is_some()
        || view.new_destinations().next().is_some()
        || places.any(|place| view.writes(place).next().is_some())
}
