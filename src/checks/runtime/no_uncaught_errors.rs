use crate::checks::{About, Check, Family, Judgement, Needs, View};
use crate::protocol::event::ErrorKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-uncaught-errors",
        family: Family::Runtime,
        passes_when: "No promise rejects and no timer or event handler throws without being caught.",
        remedy: "Await or catch every promise that the plugin starts, and catch inside timers and event handlers.",
    },
    needs: Needs::Boot,
    run,
    is_general: true,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let uncaught = view.unexplained_errors().map(|(_, error)| error).filter(|error| error.kind == ErrorKind::Uncaught);
    Judgement::unless(uncaught.map(|error| view.issue(&error.message, &error.cause)), "none was seen")
}
