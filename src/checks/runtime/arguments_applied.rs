use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::host::Generation;
use crate::pick;
use crate::protocol::inside::InsideEvent;
use crate::trace::motive::Depth;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.arguments-applied",
        family: Family::Runtime,
        passes_when: "Warns when a V1 hook assigns a new `output.args`, `output.parts`, `output.message`, `output.messages` or `output.system`, which OpenCode ignores.",
        remedy: "Change the object in place, as in `output.args.command = command` or `output.parts.splice(0, Infinity, ...parts)`. Or declare `allow.replacedArgs`.",
    },
    needs: Needs::Used,
    run,
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    view.look_inside(|study| {
        if view.host.generation() != Generation::V1
            || study.inside.hooks.is_empty()
            || view.declares(|allow| allow.replaced_args)
        {
            return Judgement::not_applicable("no V1 hook is looked at");
        }
        let replaced = study.inside_events().filter_map(pick!(InsideEvent::Replaced { hook, field } => (hook, field)));
        let issue = |(hook, field): (&String, &String)| {
            Issue::warn(format!("its {hook} hook replaced output.{field}, and the host went on with the old value"))
                .at(&view.where_is_named("hook", hook))
                .switched_off_by("replacedArgs")
        };
        Judgement::unless(replaced.map(issue), "no change was lost")
    })
}
