use crate::checks::view::glob_matches;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, View};
use crate::protocol::deed::DeedKind;
use crate::report::SkipKind;

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.no-network",
        family: Family::Runtime,
        passes_when: "Warns when the plugin looks up a host name or dials an address that `allow.hosts` does not list. With no such list the hosts are only listed, unless the run is strict.",
        remedy: "If the plugin means to call that host, as a login calls its vendor, list it in `allow.hosts`. OpenCode must still start for a user who is offline.",
    },
    needs: Needs::Boot,
    run,
    holds: Holds::Always,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    let patterns = view.members.iter().flat_map(|member| member.declared.allow.hosts.iter().flatten());
    let is_declared = |name: &str| {
        patterns.clone().any(|pattern| glob_matches(pattern, name))
            || view.members.iter().any(|member| member.declared.capabilities.network)
    };
    // Among several plugins, one that has no list may be the caller.
    let is_judged = view.is_strict || view.members.iter().all(|member| member.declared.allow.hosts.is_some());
    let undeclared = view.new_destinations().filter(|name| is_judged && !is_declared(name));
    let issue = |name: &String| {
        Issue::warn(format!("it tried to reach {name}"))
            .allowed_by("hosts", [name])
            .at(&view.where_it(DeedKind::Dial, |host| host == name))
    };
    match (
        Judgement::unless(
            undeclared.map(issue),
            if is_judged { "no undeclared attempt" } else { "its hosts are listed" },
        ),
        &view.seen.unwatched,
    ) {
        // Names are seen either way, but a bare address is not.
        (Judgement::Pass(_), Some(reason)) => Judgement::Skip(SkipKind::Lab, reason.clone()),
        (outcome, _) => outcome,
    }
}
