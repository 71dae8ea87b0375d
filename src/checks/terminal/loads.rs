use crate::causes::{Cause, display};
use crate::checks::{About, Check, Family, Holds, Issue, Judgement, Occasion, Severity, View};
use crate::host::Generation;
use crate::protocol::terminal::{CallbackKind, Mishap, Trouble};
use crate::protocol::thrown::Frame;
use crate::report::SkipKind;
use crate::trace::terminal::TerminalSeen;

pub const CHECK: Check = Check {
    about: About {
        id: "terminal.loads",
        family: Family::Terminal,
        passes_when: "The terminal interface loads the package's terminal part by name, and its setup ends without an error. For a package of themes, it installs each one.",
        remedy: "Mend the error. The interface shows it in a toast at most, and goes on without the plugin.",
    },
    run,
    holds: Holds::OnlyIn(Occasion::Tour),
    ..Check::USUAL
};

const COMPILE_JSX: &str = "OpenCode compiles JSX only outside `node_modules`, so this works from a folder and not once installed. \
    Publish JavaScript that was compiled with `babel-preset-solid` for `@opentui/solid`.";
const ADD_FORM: &str =
    "Export `{ id, setup(ctx) }` as the default for V2, and `{ id, tui(api) }` for V1. One object can have both.";

fn run(view: &View) -> Judgement {
    let (Some(terminal), name) = (&view.seen.terminal, &view.members[0].entry.name) else { return Judgement::Blocked };
    let part = terminal.parts.get(name).cloned().unwrap_or_default();
    if terminal.is_active(name) {
        return Judgement::pass(format!("{} is active", part.id.as_ref().unwrap_or(name)));
    }
    let is_early = |trouble: &&Trouble| match &trouble.place {
        Some(place) => place.kind <= CallbackKind::Setup,
        None => !matches!(trouble.mishap, Mishap::Uncaught(_) | Mishap::Logged(_)),
    };
    if let Some(issue) =
        terminal.troubles.iter().filter(is_early).find_map(|trouble| explained(view, terminal, trouble))
    {
        return issue.into();
    }
    let is_v1 = view.host.generation() == Generation::V1;
    let issue = match (part.forms, terminal.refusals.first()) {
        (Some(forms), _) if is_v1 && !forms.v1 => {
            // V1 loads a terminal part only if the user lists it, so a server part works without it.
            let severity = if forms.v2 && view.visit().is_active(name) { Severity::Warn } else { Severity::Fail };
            Issue { severity, ..Issue::fail("its `./tui` entry has no V1 form: a default export with `tui`") }
                .with_remedy(ADD_FORM)
        }
        _ if !is_v1 && !view.members[0].entry.themes.is_empty() => {
            Issue::fail("it has only themes, and V2 does not read `oc-themes`")
                .with_remedy("Test it on OpenCode 1.x only.")
        }
        (Some(forms), _) if !is_v1 && !forms.v2 => {
            Issue::fail("its terminal part has no V2 form: a default export with `id` and `setup`")
                .with_remedy(ADD_FORM)
        }
        (_, Some(refusal)) => {
            Issue::fail(format!("the host refused it: {}", display::brief(refusal.trim_start_matches("[tui.plugin] "))))
        }
        _ if part.is_unwatchable => {
            return Judgement::Skip(SkipKind::Lab, "the lab cannot watch a definition that is read-only".to_owned());
        }
        _ => Issue::fail("the host silently skipped its `./tui` entry"),
    };
    Issue { screen: terminal.screens.first().cloned(), ..issue.certain() }.into()
}

fn explained(view: &View, terminal: &TerminalSeen, trouble: &Trouble) -> Option<Issue> {
    let issue = view.issue_of_trouble(terminal, trouble)?;
    let Mishap::Threw(error) = &trouble.mishap else { return Some(issue) };
    Some(match view.fault(error, None).cause {
        Cause::MissingPackage(_)
            if let Some(importer) =
                crate::pattern!(r"(?:@opentui/solid|react)\S*' (?:imported )?from '?(.*\.[jt]sx)\b")
                    .captures(error) =>
        {
            let first_tag = Frame::seeking(r"</[\w.]*>|/>".to_owned(), &importer[1]);
            issue.with_remedy(COMPILE_JSX).certain().at(&[first_tag])
        }
        Cause::MissingPackage(_) => issue.certain(),
        _ => issue,
    })
}
