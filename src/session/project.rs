//! Makes up the user's project, as far as the session's calls of OpenCode's own tools show it.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use indexmap::IndexMap;
use itertools::Itertools;

use super::export::Call;
use crate::pattern;

const MOST_LINES: usize = 5000;

#[derive(Default)]
pub struct Project {
    /// By path, the lines that each had before the session changed it.
    files: IndexMap<String, Vec<String>>,
    folders: BTreeSet<String>,
    /// By path, what each holds now that the session has changed it.
    changed: IndexMap<String, String>,
}

/// Relative to the project, and empty for the project itself. `None` if it lies elsewhere.
fn inside(path: &str) -> Option<String> {
    let name = |part| {
        crate::pick!(Component::Normal(name) => name)(part)?
            .to_str()
            .filter(|name| !name.starts_with('~') && !name.contains(':'))
    };
    let parts = Path::new(path).components().filter(|part| *part != Component::CurDir);
    parts.map(name).collect::<Option<Vec<_>>>().map(|names| names.join("/"))
}

impl Project {
    /// Gives the path under which it can be attached.
    pub fn attach(&mut self, name: &str, text: &str) -> Option<String> {
        let path = inside(name).or_else(|| inside(name.rsplit('/').next()?)).filter(|path| is_the_users(path))?;
        self.files.entry(path.clone()).or_insert_with(|| text.lines().map(str::to_owned).collect());
        Some(path)
    }

    /// The error says why the call cannot succeed in a replay.
    pub fn provide_for(&mut self, call: &Call) -> Result<(), &'static str> {
        let text = |key: &str| call.input.get(key).and_then(|value| value.as_str());
        let Some(path) = text("path").or(text("filePath")).or(text("workdir")) else { return Ok(()) };
        let path = inside(path).ok_or("it is about a path outside the project")?;
        if !path.is_empty() && !is_the_users(&path) {
            return Err("it is about OpenCode's own settings");
        }
        let result = call.outcome.iter().flatten().join("");
        match call.tool.as_str() {
            "read" if pattern!(r"^Read directory|<type>directory<").is_match(&result) => self.folders.extend([path]),
            // Any of its lines may hold a credential.
            "read" if pattern!(r"(^|/)\.(env(\.[\w.]+)?|npmrc|netrc)$").is_match(&path) => {
                _ = self.files.entry(path).or_default()
            }
            "read" if self.changed.contains_key(&path) => {}
            "read" => {
                let lines = pattern!(r"(?m)^(\d{1,9}): ?(.*)$").captures_iter(&result).collect_vec();
                if lines.is_empty() && pattern!(r"(?i)\.(png|jpe?g|gif|webp|pdf)$").is_match(&path) {
                    return Err("it reads a file that is no text");
                }
                let file = self.files.entry(path).or_default();
                for (number, line) in
                    lines.iter().filter_map(|found| Some((found[1].parse::<usize>().ok()?, &found[2])))
                {
                    if !(1..=MOST_LINES).contains(&number) {
                        return Err("it reads too far into a file");
                    }
                    file.resize(file.len().max(number), String::new());
                    file[number - 1] = line.to_owned();
                }
            }
            "write" => _ = self.changed.insert(path, text("content").unwrap_or_default().to_owned()),
            "edit" => {
                let (old, new) = (text("oldString").unwrap_or_default(), text("newString").unwrap_or_default());
                let at_first = || self.files.get(&path).map(|lines| text_of(lines)).unwrap_or_default();
                let mut now = self.changed.get(&path).cloned().unwrap_or_else(at_first);
                if !now.contains(old) {
                    self.files.entry(path.clone()).or_default().push(old.to_owned());
                    now += &format!("{old}\n");
                }
                self.changed.insert(path, now.replacen(old, new, 1));
            }
            _ if Path::new(&path).extension().is_some() => _ = self.files.entry(path).or_default(),
            _ => self.folders.extend([path]),
        }
        Ok(())
    }

    /// By path, as a scenario's `files` has them.
    pub fn files(&self) -> IndexMap<String, String> {
        let keeping = self.folders.iter().map(|folder| (format!("{folder}/.keep"), String::new()));
        let all = self.files.iter().map(|(path, lines)| (path.clone(), text_of(lines))).chain(keeping);
        let holds_a_file =
            |path: &str| self.files.keys().any(|other| other != path && Path::new(other).starts_with(path));
        all.filter(|(path, _)| {
            !matches!(path.as_str(), "" | "/.keep") && !holds_a_file(path.trim_end_matches("/.keep"))
        })
        .collect()
    }
}

fn text_of(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{line}\n")).join("")
}

/// The lab has settings of its own in the project.
fn is_the_users(path: &str) -> bool {
    !path.is_empty() && !pattern!(r"^opencode\.jsonc?$|^\.opencode/(plugins?/|opencode\.json)|^\.git/").is_match(path)
}
