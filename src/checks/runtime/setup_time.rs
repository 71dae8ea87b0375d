use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.setup-time",
        family: Family::Runtime,
        passes_when: "Warns when importing the plugin and setting it up takes over two seconds of its own time.",
        remedy: "No project opens until every setup has returned. Do slow work in the background or on first use, or declare `allow.slowSetup`.",
    },
    needs: Needs::Loaded,
    run,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

pub const SLOW_MS: u64 = 2000;

fn run(view: &View) -> Judgement {
    // Probes take time, and several plugins share theirs.
    if view.is_probed || view.members.len() != 1 {
        return Judgement::Absent;
    }
    let own_ms = view.visit().setup_ms.saturating_sub(view.control_visit().setup_ms);
    let is_slow = own_ms > SLOW_MS && !view.declares(|allow| allow.slow_setup);
    let issue = || {
        Issue::warn(format!("its setup took {:.1} s, and every start of OpenCode waits for it", own_ms as f64 / 1000.0))
            .keyed("slow setup")
            .switched_off_by("slowSetup")
            .at(&view.where_is("setup"))
    };
    Judgement::unless(is_slow.then(issue), format!("{own_ms} ms"))
}
