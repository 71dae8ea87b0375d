use itertools::Itertools;

use crate::causes::display;
use crate::checks::{About, Check, Family, Issue, Judgement, Needs, View};
use crate::protocol::requests::Purpose;
use crate::trace::motive::Depth;
use crate::trace::visit::VisitSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "model.added-text-arrives",
        family: Family::Model,
        passes_when: "Warns when system text that the plugin adds reaches only the request for the session's title.",
        remedy: "The title's request runs the same hook, and may come first. Add the text to every request, or declare `allow.titleText`.",
    },
    needs: Needs::Prompted,
    run: |view| run(view).at(&view.where_it_adds_system_text()),
    depth: Depth::Full,
    ..Check::USUAL
};

fn run(view: &View) -> Judgement {
    // That hook is for the title alone.
    let has_title_hook = view.insides().any(|inside| inside.hooks.contains_key("session.title"));
    if has_title_hook || view.declares(|allow| allow.title_text) {
        return Judgement::not_applicable("the plugin changes titles on purpose");
    }
    let (titles, usual) = (title_lines(view.visit()), title_lines(view.control_visit()));
    if titles.is_empty() || !usual.iter().all(|line| titles.contains(line)) {
        return Judgement::not_applicable("the host's own request for a title was not made");
    }
    let turns = view.visit().turns_of(&view.visit().session).flat_map(|request| request.system_lines()).unique();
    let turns = turns.map(display::normalised).collect_vec();
    // Text that is added to the end of a line stands after other words in each request.
    let added = titles.iter().filter(|line| !usual.contains(line)).map(|line| {
        usual
            .iter()
            .filter_map(|start| line.strip_prefix(start.as_str()))
            .min_by_key(|rest| rest.len())
            .unwrap_or(line)
            .trim()
    });
    let lost = added.filter(|text| !turns.iter().any(|line| line.contains(text))).take(1);
    let issue = |text| {
        let text = crate::text::clip(text, 200);
        Issue::warn(format!("text that it added reached only the request for the title, and not the turn: {text:?}"))
            .certain()
            .switched_off_by("titleText")
    };
    Judgement::unless(lost.map(issue), "the turn got all that the title did")
}

fn title_lines(visit: &VisitSeen) -> Vec<String> {
    let lines = visit
        .requests
        .iter()
        .filter(|request| request.purpose == Purpose::Title)
        .flat_map(|request| request.system_lines());
    lines.unique().map(display::normalised).collect()
}
