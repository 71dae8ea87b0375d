//! What the recorder and the probes report.

use serde::Deserialize;

use crate::protocol::clue::{Clue, Comparison, Holder, HookKey, How};
use crate::protocol::deed::{Deed, DeedKind};
use crate::protocol::inside::{Export, InsideEvent, RefusedCall};
use crate::protocol::paths;
use crate::protocol::thrown::{Fate, Frame, Origin, Sighting, Thrown};
use crate::text::clip;

const MOST_DEED_FRAMES: usize = 5;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum InsideReport {
    Hook { hook: String, fired: bool },
    Thrown { fate: Fate, within: String, error: Described },
    Served { name: String, fired: bool },
    Deed { deed: DeedKind, subject: String, within: String, stack: Option<String>, point: Option<u32> },
    Late { edit: String, stack: String },
    Replaced { hook: String, field: String },
    Stuck { event: String, change: i32 },
    Export(Export),
    Refused { call: String, reason: String, input: String, stack: String },
    Missing { program: String, stack: String },
    Path { path: String, stack: String },
    Compared { site: u32, how: How, seen: String, wanted: Vec<String>, within: String, stack: Option<String> },
    Unset { name: String, wanted: String },
    Absent { path: String },
    Lacks { key: HookKey, akin: String, stack: String },
    Akin { key: HookKey },
    Opened { key: HookKey },
    Options {},
    Learnt { holder: Holder, keys: Vec<String>, value: serde_json::Value },
    Bun {},
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Described {
    class: String,
    code: Option<String>,
    message: String,
    stack: String,
    is_own: bool,
    subject: Option<String>,
    causes: Vec<Described>,
    nearby: Vec<Described>,
}

impl InsideReport {
    /// `probed` are the folders of the probed copies' own files, as frames name them.
    pub fn into_event(self, probed: &[String]) -> InsideEvent {
        match self {
            InsideReport::Hook { hook, fired } => InsideEvent::Hook { hook: clip(&hook, 200), fired },
            InsideReport::Served { name, fired } => InsideEvent::Served { name: clip(&name, 200), fired },
            InsideReport::Thrown { fate, within, error } => {
                InsideEvent::Thrown(Sighting { fate, within: clip(&within, 200), error: thrown(error, probed) })
            }
            InsideReport::Deed { deed: kind, subject, within, stack, point } => {
                let function = point.map(|point| Frame { point: Some(point), ..Frame::default() });
                let stack = Frame::all_in(&stack.unwrap_or_default());
                let is_in_a_plugin = |frame: &Frame| frame.file.starts_with(paths::KEPT);
                let frames = stack.into_iter().filter(is_in_a_plugin).take(MOST_DEED_FRAMES).chain(function).collect();
                InsideEvent::Deed(Deed { kind, subject: clip(&subject, 2000), within: clip(&within, 200), frames })
            }
            InsideReport::Late { edit, stack } => {
                InsideEvent::LateEdit { edit: clip(&edit, 100), frames: Frame::all_in(&stack) }
            }
            InsideReport::Replaced { hook, field } => {
                InsideEvent::Replaced { hook: clip(&hook, 100), field: clip(&field, 20) }
            }
            InsideReport::Stuck { event, change } => InsideEvent::Stuck { event: clip(&event, 100), change },
            InsideReport::Export(export) => InsideEvent::Export(Export { name: clip(&export.name, 100), ..export }),
            InsideReport::Refused { call, reason, input, stack } => InsideEvent::Refused(RefusedCall {
                call,
                reason: clip(&reason, 1000),
                input,
                frames: Frame::all_in(&stack),
            }),
            InsideReport::Missing { program, stack } => {
                InsideEvent::MissingProgram { program: clip(&program, 200), frames: Frame::all_in(&stack) }
            }
            InsideReport::Path { path, stack } => InsideEvent::Sought { path, frames: Frame::all_in(&stack) },
            InsideReport::Compared { site, how, seen, wanted, within, stack } => {
                let frames = Frame::all_in(&stack.unwrap_or_default());
                InsideEvent::Clue(Clue::Compared(Comparison { site, how, seen, wanted, within, frames }))
            }
            InsideReport::Unset { name, wanted } => InsideEvent::Clue(Clue::Variable { name, wanted }),
            InsideReport::Absent { path } => InsideEvent::Clue(Clue::File { path }),
            InsideReport::Lacks { key, akin, stack } => {
                InsideEvent::Clue(Clue::AbsentKey { key, akin, frames: Frame::all_in(&stack) })
            }
            InsideReport::Akin { key } => InsideEvent::Clue(Clue::AkinKeyRead(key)),
            InsideReport::Opened { key } => InsideEvent::Clue(Clue::KeyOpened(key)),
            InsideReport::Options {} => InsideEvent::Clue(Clue::TakesOptions),
            InsideReport::Learnt { holder, keys, value } => InsideEvent::Clue(Clue::Learnt { holder, keys, value }),
            InsideReport::Bun {} => InsideEvent::Clue(Clue::UsedBun),
        }
    }
}

fn thrown(described: Described, probed: &[String]) -> Thrown {
    let Described { class, code, message, stack, is_own, subject, causes, nearby } = described;
    let all = |errors: Vec<Described>| errors.into_iter().map(|error| thrown(error, probed)).collect();
    let (frames, causes, nearby) = (Frame::all_in(&stack), all(causes), all(nearby));
    let mut thrown = Thrown { class, code, message, origin: Origin::Unknown, subject, frames, causes, nearby };
    // There every `new TypeError` is marked, so an unmarked one is the engine's. The runtime's own have a code.
    let is_probed = |frame: &Frame| probed.iter().any(|folder| frame.is_in_package(folder));
    if is_own {
        thrown.origin = Origin::Plugin;
    } else if thrown.is_of_an_engine_class() && thrown.code.is_none() && thrown.frames.first().is_some_and(is_probed) {
        thrown.origin = Origin::Engine;
    }
    thrown
}
