use crate::causes::display;
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Needs, Occasion, View};
use crate::protocol::action::Action;
use crate::protocol::clue::Clue;
use crate::protocol::deed::DeedKind;
use crate::protocol::look::Response;
use crate::protocol::paths;
use crate::trace::Taken;
use crate::trace::motive::{Depth, Motive, StepKind};
use crate::{pattern, pick};

pub const CHECK: Check = Check {
    about: About {
        id: "runtime.pages-open",
        family: Family::Runtime,
        passes_when: "Each local address that the plugin gives its user opens, with the scripts and styles that the page names. It fails for an error of the server's, and for a page that is not found because the package lacks a file.",
        remedy: "Add the page's files to `files` in `package.json`, and find them from `import.meta.url`.",
    },
    needs: Needs::Prompted,
    run,
    depth: Depth::Full,
    holds: Holds::OnlyIn(Occasion::Exercise),
    ..Check::USUAL
};

fn path_of(taken: &Taken) -> Option<String> {
    let Action::Browse(address) = &taken.action else { return None };
    Some(pattern!(r"^http://[^/]+|\?.*").replace_all(address, "").into_owned())
}

fn run(view: &View) -> Judgement {
    let motive = Motive::Step(StepKind::Pages);
    let opened: Vec<_> = view.taken_in(view.seen, motive).filter_map(|taken| Some((path_of(taken)?, taken))).collect();
    if opened.is_empty() {
        return Judgement::not_applicable("it gives its user no address of its own");
    }
    let issue = |(path, taken): &(String, &Taken)| {
        let Response::Page { status: status @ 400.., .. } = taken.response else { return None };
        let studied = view
            .studies()
            .flat_map(|study| study.taken_for(motive))
            .filter(|same| path_of(same).as_ref() == Some(path));
        let absent = studied
            .flat_map(Taken::clues)
            .find_map(pick!(Clue::File { path } if path.starts_with(paths::KEPT) => path));
        // An address may be that of an API, which has nothing to show and may lack its vendor.
        let is_a_page = pattern!(r"^/$|\.(html|m?js|css)$").is_match(path);
        let cause = match absent {
            Some(file) => format!(", because the package lacks {}", display::shorten(file)),
            None if status == 500 && is_a_page && view.new_destinations().next().is_none() => String::new(),
            None => return None,
        };
        Some(
            Issue::fail(format!("its page {path} answers with HTTP {status}{cause}"))
                .keyed(format!("page {}", display::normalised(path))),
        )
    };
    Judgement::unless(opened.iter().filter_map(issue), format!("{} addresses", opened.len())).at(&[
        view.where_it(DeedKind::Listen, |_| true),
        view.where_is("setup"),
    ]
    .concat())
}
