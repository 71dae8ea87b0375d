//! Opens each local address that the plugin has given its user, and the scripts and styles that the page names.

use itertools::Itertools;

use super::user::{Exercise, ExerciseStep};
use crate::pattern;
use crate::programs::conversation::{Tried, response};
use crate::protocol::action::Action;
use crate::protocol::look::{Look, Response};
use crate::trace::motive::StepKind;

pub const STEP: ExerciseStep = ExerciseStep { kind: StepKind::Pages, is_noticed, run };

const MOST_PAGES: usize = 3;
const MOST_PARTS: usize = 8;

fn is_noticed(exercise: &mut Exercise) -> bool {
    !addresses(exercise).is_empty()
}

/// Each as its origin and its path. Something that the plugin started listens there.
fn addresses(exercise: &mut Exercise) -> Vec<(String, String)> {
    let (trace, visit) = (&exercise.lab.trace, exercise.lab.visit());
    let results = visit.own_calls().map(|call| &call.result);
    let shown =
        results.chain(trace.toasts().map(|toast| &toast.text)).chain(trace.output.iter().map(|line| &line.text));
    let address = pattern!(r"(http://(?:127\.0\.0\.1|localhost):(\d+))(/[\w./?=&%-]*[\w/]|/)?");
    let found = shown.flat_map(|text| address.captures_iter(text)).filter_map(|found| {
        let path = found.get(3).map_or("/", |path| path.as_str());
        Some((found[2].parse::<u16>().ok()?, found[1].to_owned(), path.to_owned()))
    });
    let found = found.filter(|(port, ..)| !visit.ports_before.contains(port)).unique().collect_vec();
    if found.is_empty() {
        return Vec::new();
    }
    let listening = response!(exercise.lab.glance(Look::Ports), Ports).unwrap_or_default();
    let served = found.into_iter().filter(|(port, ..)| listening.contains(port));
    served.map(|(_, origin, path)| (origin, path)).take(MOST_PAGES).collect()
}

fn run(exercise: &mut Exercise) -> Tried<()> {
    for (origin, path) in addresses(exercise) {
        let (_, Response::Page { status: 200, body }) = exercise.lab.act(Action::Browse(format!("{origin}{path}")))
        else {
            continue;
        };
        let parts = pattern!(r#"<(?:script|link)\b[^>]*\b(?:src|href)=["'](?:\./)?(/?\w[\w./-]*\.(?:m?js|css))["']"#);
        let folder = &path[..=path.split('?').next().and_then(|path| path.rfind('/')).unwrap_or_default()];
        for part in parts.captures_iter(&body).take(MOST_PARTS) {
            let base = if part[1].starts_with('/') { "" } else { folder };
            exercise.lab.act(Action::Browse(format!("{origin}{base}{}", &part[1])));
        }
    }
    Ok(())
}
