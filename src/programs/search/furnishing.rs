//! The variables, files and programs that a plugin has looked for in vain, as a user might have them.

use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use super::planning::Subject;
use crate::protocol::clue::{Clue, switches_off};
use crate::protocol::deed::DeedKind;
use crate::protocol::{made_up, paths};
use crate::{causes, pattern, pick};

const MOST_VARIABLES: usize = 30;
const MOST_FILES: usize = 12;
const MOST_PROGRAMS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    pub place: Place,
    pub name: String,
    pub value: String,
    pub realism: Realism,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Variables,
    Home,
    Project,
    /// The value is what it prints.
    Programs,
    /// These two have JSON for a value. A reply's name is a method and an address.
    Options,
    Replies,
    /// The name is a command of the package's own, which its user runs first.
    Setup,
}

/// How sure it is that a user could have given just this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Realism {
    /// It may be of the wrong type.
    Guessed,
    /// It is a text, as it should be, though perhaps not one that makes sense.
    WellFormed,
    /// It is a switch, or what the plugin's own code or README names.
    Real,
}

impl Given {
    pub fn guessed(place: Place, name: &str, value: String) -> Given {
        Given { place, name: name.to_owned(), value, realism: Realism::Guessed }
    }
}

impl Subject<'_> {
    pub fn givens(&self) -> Vec<Given> {
        let has_done = |kind, subject: &str| {
            self.study
                .inside
                .deeds
                .iter()
                .any(|deed| deed.kind == kind && Path::new(&deed.subject).starts_with(subject))
        };
        let variables = self.study.clues().filter_map(pick!(Clue::Variable { name, wanted } => (name, wanted)));
        let variables = variables.sorted_by_key(|(_, wanted)| wanted.is_empty()).unique_by(|(name, _)| *name);
        let variables = variables
            .filter(|(name, _)| !has_done(DeedKind::Set, name))
            .filter_map(|(name, wanted)| variable(name, wanted));

        let absent = self.study.clues().filter_map(pick!(Clue::File { path } => path)).unique().collect_vec();
        let is_folder = |path: &str| absent.iter().any(|other| *other != path && Path::new(other).starts_with(path));
        let is_its_own = |path: &str| {
            has_done(DeedKind::Write, path) || self.study.writes().any(|written| written.starts_with(path))
        };
        let files = absent.iter().filter(|path| !is_folder(path)).filter_map(|path| Some((path, self.file(path)?)));
        // It may write a default for settings that its user then edits.
        let is_an_example = |file: &Given| file.realism == Realism::WellFormed && file.value.starts_with('{');
        let files = files.filter(|(path, file)| !is_its_own(path) || is_an_example(file)).map(|(_, file)| file);
        // Of `a.jsonc` and `a.json`, a user has one.
        let files = files.unique_by(|file| (file.place as u8, Path::new(&file.name).with_extension("")));
        let programs =
            self.study.inside.missing_programs.keys().filter(|name| pattern!(r"^\w[\w.+-]*$").is_match(name));
        let programs = programs.filter(|name| !causes::is_made_up(name)).take(MOST_PROGRAMS);
        let programs = programs.map(|name| Given::guessed(Place::Programs, name, "1.0.0\n".to_owned()));
        let setup = self.commands_of_bin.iter().find(|words| words.get(1).is_some_and(|verb| verb == "init"));
        let setup = setup.map(|words| Given {
            realism: Realism::Real,
            ..Given::guessed(Place::Setup, &words.join(" "), String::new())
        });
        // It makes the project's files itself, and may not if they are there.
        let files = files.filter(|file| setup.is_none() || file.place != Place::Project).take(MOST_FILES).collect_vec();
        variables.take(MOST_VARIABLES).chain(files).chain(programs).chain(setup).collect()
    }

    fn file(&self, path: &str) -> Option<Given> {
        let roots = [(Place::Home, paths::HOME.to_owned()), (Place::Project, paths::project(0))];
        let (place, name) =
            roots.iter().find_map(|(place, root)| Some((*place, path.strip_prefix(root)?.strip_prefix('/')?)))?;
        let is_no_setting = pattern!(
            r"^\.(local|cache|git)/|node_modules|(^|/)(opencode|auth|package|tui)\.jsonc?$|opencode/config\.json|\block\b"
        );
        let base = name.rsplit('/').next()?;
        let (value, realism) = match Path::new(base).extension().and_then(|extension| extension.to_str()) {
            _ if causes::is_made_up(name) || is_no_setting.is_match(name) => return None,
            Some("json" | "jsonc") => {
                self.example_of(base).map_or(("{}".to_owned(), Realism::Guessed), |text| (text, Realism::WellFormed))
            }
            Some("md" | "txt") => (format!("# {}\n", paths::SAMPLE), Realism::WellFormed),
            None if pattern!(r"^\.\w*(rc|version|ignore)$|-version$").is_match(base) => {
                ("1\n".to_owned(), Realism::WellFormed)
            }
            // A hidden folder of the project, as an `init` makes. Any other name may as well be a program's.
            None if place == Place::Project
                && name.starts_with('.')
                && ![".git", ".env", ".opencode"].contains(&name) =>
            {
                return Some(Given::guessed(place, &format!("{name}/.keep"), String::new()));
            }
            _ => return None,
        };
        Some(Given { place, name: name.to_owned(), value, realism })
    }

    /// The largest block of JSON that comes soon after the file's name in the README.
    fn example_of(&self, file: &str) -> Option<String> {
        const NEAR_BYTES: usize = 1200;
        let blocks =
            pattern!(r"(?ms)^```jsonc?\n(.*?)^```").captures_iter(self.readme).filter_map(|block| block.get(1));
        let stem = file.trim_end_matches('c');
        let near = blocks.filter(|block| {
            let (start, end) = (block.start().saturating_sub(NEAR_BYTES), block.end().min(block.start() + 100));
            self.readme[self.readme.floor_char_boundary(start)..self.readme.floor_char_boundary(end)].contains(stem)
        });
        let parsed = near.map(|block| crate::text::loose_json(block.as_str()));
        let own = parsed.filter(|value| value.is_object() && value["plugin"].is_null() && value["plugins"].is_null());
        own.map(|value| format!("{:#}\n", switched_on("", value))).max_by_key(String::len)
    }
}

/// An example mostly shows the defaults, with which the plugin has already run.
fn switched_on(key: &str, value: Value) -> Value {
    match value {
        Value::Bool(false) => (!switches_off(key)).into(),
        // Whatever is under such a key switches things off too.
        Value::Object(members) if !switches_off(key) => {
            members.into_iter().map(|(key, member)| (key.clone(), switched_on(&key, member))).collect()
        }
        other => other,
    }
}

fn variable(name: &str, wanted: &str) -> Option<Given> {
    let is_of_the_machine = pattern!(concat!(
        "^(NODE|BUN|NPM|XDG|LD|LC|GIT|SSH|TERM|TMUX|WSL|CI|VITEST|JEST|FORCE)(_|$)",
        "|^OPENCODE(_[A-Z]+$|$|_(EXPERIMENTAL|SERVER|ENABLE|AUTH|TEST|FAKE)_)",
    ));
    let switches_off = switches_off(name) || ["0", "false", "off", "no"].contains(&wanted);
    let (value, realism) = match wanted {
        _ if switches_off || is_of_the_machine.is_match(name) || !pattern!(r"^[A-Z][A-Z_\d]+$").is_match(name) => return None,
        "" if pattern!("(^|_)(DEBUG|VERBOSE|TRACE|ENABLED?|LOG|LOGGING)$|_ENABLE_").is_match(name) => ("1", Realism::Real),
        "" if pattern!("(KEY|TOKEN|SECRET)$").is_match(name) => (made_up::KEY, Realism::WellFormed),
        // A path, an address or a number that is made up would only switch things off.
        "" if pattern!("(^|_)(PATH|DIR|HOME|ROOT|FILE|BIN|CONFIG|URL|URI|HOST|PORT|PROXY|ENDPOINT|MODEL|MS|TIMEOUT|MAX|LIMIT|SIZE)S?(_|$)").is_match(name) => return None,
        "" if name.contains('_') => ("1", Realism::Guessed),
        "" => return None,
        named => (named, Realism::Real),
    };
    Some(Given { place: Place::Variables, name: name.to_owned(), value: value.to_owned(), realism })
}
