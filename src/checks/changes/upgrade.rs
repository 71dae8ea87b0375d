use itertools::Itertools;

use crate::behaviour::compare::{self, Difference, Presence};
use crate::behaviour::script::Script;
use crate::behaviour::{Behaviour, EffectKind};
use crate::checks::{About, Family, Issue, Judgement};

pub static ABOUT: About = About {
    id: "changes.upgrade",
    family: Family::Changes,
    passes_when: "The new version goes on where the old one stopped, in the same home, project and session. It fails for an error that neither version has after a restart of its own, and warns when something that both remember is lost.",
    remedy: "Read the old version's files and stored values too, or migrate them when the plugin starts.",
};

/// `upgraded` is the old version until the script's restart, and the new one from then on.
pub fn judge(script: &Script, [old, new, upgraded]: [&Behaviour; 3]) -> Judgement {
    let [from_old, from_new] = [old, new].map(|steady| compare::differences(steady, upgraded));
    let is_same = |one: &Difference, other: &Difference| {
        (one.moment, one.kind, &one.name) == (other.moment, other.kind, &other.name)
    };
    let from_both = from_new.iter().filter(|difference| Some(difference.moment) >= script.restart());
    let from_both =
        from_both.filter_map(|ours| Some((ours, from_old.iter().find(|theirs| is_same(ours, theirs))?))).collect_vec();
    let message = |difference: &Difference| {
        let lines = difference.shown().iter().map(|line| format!("\n  {line}")).join("");
        let occasion = script.occasion(difference.moment).replace("after a restart", "after the upgrade");
        format!("{occasion}: {}{lines}", difference.summary())
    };
    let is_an_error = |difference: &Difference| {
        matches!(difference.kind, EffectKind::Failure | EffectKind::Refusal) && difference.presence == Presence::New
    };
    // All that follows an error may come of it.
    if let Some((error, _)) = from_both.iter().find(|(ours, theirs)| is_an_error(ours) && is_an_error(theirs)) {
        return Issue::fail(message(error)).into();
    }
    let lost = from_both.iter().filter(|(ours, theirs)| {
        matches!(ours.kind, EffectKind::Result | EffectKind::System | EffectKind::Messages | EffectKind::Posts)
            && ours.removed.iter().any(|line| theirs.removed.contains(line))
    });
    let issues = lost.unique_by(|(ours, _)| ours.essence()).map(|(ours, _)| Issue::warn(message(ours)));
    Judgement::unless(issues, "it went on from the old version's state")
}
