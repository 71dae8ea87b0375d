//! Which of a tarball's files is the plugin's entry.

use serde_json::Value;

use super::tarball::Tarball;
use crate::host::Generation;
use crate::manifest::PluginFile;

const EXTENSIONS: [&str; 8] = ["", ".tsx", ".ts", ".mts", ".js", ".mjs", ".cjs", ".jsx"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryPoint {
    /// What a user who installs the package by name gets.
    Own(String),
    /// The manifest names another file than the package does.
    Shimmed { file: String, own: Option<String> },
    /// A plugin that is no package: OpenCode finds this file, such as `plugins/guard.ts`, in `.opencode`.
    Local(String),
    /// The package has no server part, and this is its terminal part, or the first of its themes.
    Terminal(String),
    /// None of these files is in the tarball.
    Missing(Vec<String>),
}

pub fn resolve(tarball: &Tarball, declared: &PluginFile) -> EntryPoint {
    let candidates = own_candidates(tarball);
    let mut own = candidates.iter().filter_map(|it| existing(tarball, it));
    let Some(entry) = &declared.build.entry else {
        return match (own.next(), terminal_candidates(tarball)) {
            (Some(file), _) => EntryPoint::Own(file),
            (None, wanted) if !wanted.is_empty() && !names_a_server(tarball) => {
                terminal_entry(tarball).map_or(EntryPoint::Missing(wanted), EntryPoint::Terminal)
            }
            (None, _) if let Some(theme) = only_themes(tarball).first() => EntryPoint::Terminal(theme.clone()),
            (None, _) => EntryPoint::Missing(candidates.clone()),
        };
    };
    let mut named = [format!("{}/{}", declared.build.output_folder(), entry.trim_start_matches("./")), entry.clone()];
    if declared.build.root_entry {
        named.reverse();
    }
    match (named.iter().find_map(|it| existing(tarball, it)), own.next()) {
        (None, _) => EntryPoint::Missing(named[..1].to_vec()),
        (Some(file), Some(own)) if file == own => EntryPoint::Own(file),
        (Some(file), own) => EntryPoint::Shimmed { file, own },
    }
}

/// The files that could be the package's own entry, if none of them is there.
pub(super) fn lost_candidates(tarball: &Tarball) -> Vec<String> {
    let is_terminal_only = !names_a_server(tarball) && !terminal_candidates(tarball).is_empty();
    let candidates = if is_terminal_only { terminal_candidates(tarball) } else { own_candidates(tarball) };
    if candidates.iter().any(|file| existing(tarball, file).is_some()) { Vec::new() } else { candidates }
}

/// Parts of the package that the lab does not start.
pub fn other_parts(tarball: &Tarball) -> impl Iterator<Item = &'static str> {
    ["./gui-experimental"].into_iter().filter(|part| tarball.package.exports.get(part).is_some())
}

pub fn names_a_server(tarball: &Tarball) -> bool {
    let package = &tarball.package;
    !package.main.is_null() || [".", "./server"].iter().any(|part| package.exports.get(part).is_some())
}

fn terminal_entry(tarball: &Tarball) -> Option<String> {
    terminal_candidates(tarball).iter().find_map(|file| existing(tarball, file))
}

/// Whether that generation's terminal interface looks for something in the package.
pub fn has_terminal_part(tarball: &Tarball, generation: Generation) -> bool {
    let is_sought = generation == Generation::V2 || tarball.package.exports.get("./tui").is_some();
    is_sought && terminal_entry(tarball).is_some()
}

/// The file that V1 imports for the server.
pub fn v1_entry(tarball: &Tarball) -> Option<String> {
    let named = v1_target(&tarball.package.exports["./server"]).or(tarball.package.main.as_str());
    existing(tarball, named.unwrap_or("index.js"))
}

pub fn v1_terminal_entry(tarball: &Tarball) -> Option<String> {
    existing(tarball, v1_target(&tarball.package.exports["./tui"])?)
}

/// V1 knows no pattern, and no conditions but these two.
fn v1_target(export: &Value) -> Option<&str> {
    [export, &export["import"], &export["default"]].into_iter().find_map(Value::as_str)
}

/// The files of a package that has themes and no code.
pub fn only_themes(tarball: &Tarball) -> Vec<String> {
    let has_code = names_a_server(tarball)
        || !terminal_candidates(tarball).is_empty()
        || own_candidates(tarball).iter().any(|file| existing(tarball, file).is_some());
    let listed = tarball.package.themes.as_array().into_iter().flatten().filter_map(Value::as_str);
    listed.filter(|_| !has_code).map(|file| file.trim().trim_start_matches("./").to_owned()).collect()
}

/// As V2 resolves `PACKAGE/tui`: by name in `exports`, by a pattern there, or with no `exports` as a path.
fn terminal_candidates(tarball: &Tarball) -> Vec<String> {
    let exports = &tarball.package.exports;
    if exports.is_null() {
        return Vec::from_iter(existing(tarball, "tui").filter(|file| file != "tui"));
    }
    if let Some(named) = exports.get("./tui") {
        return targets(named);
    }
    let matching = exports.as_object().into_iter().flatten().filter_map(|(pattern, export)| {
        let (before, after) = pattern.split_once('*')?;
        Some((before.len(), "./tui".strip_prefix(before)?.strip_suffix(after)?, export))
    });
    let Some((_, star, export)) = matching.max_by_key(|(length, ..)| *length) else { return Vec::new() };
    let files = targets(export).into_iter().map(|target| target.replace('*', star));
    files.filter(|file| tarball.files.contains_key(file.trim_start_matches("./"))).collect()
}

/// In the hosts' order of preference. This only has to be right when nothing exists: the host decides the rest.
fn own_candidates(tarball: &Tarball) -> Vec<String> {
    let package = &tarball.package;
    let exports = &package.exports;
    let has_subpaths = exports.as_object().is_some_and(|it| it.keys().any(|key| key.starts_with('.')));
    let exported = if has_subpaths { vec![&exports["./server"], &exports["."]] } else { vec![exports] };
    let mut candidates: Vec<String> = exported.into_iter().flat_map(targets).collect();
    candidates.extend(package.main.as_str().map(str::to_owned));
    if exports.is_null() || candidates.is_empty() {
        candidates.extend(["index.js", "index", "server"].map(str::to_owned));
    }
    candidates
}

fn targets(export: &Value) -> Vec<String> {
    match export {
        Value::String(target) => vec![target.clone()],
        Value::Array(choices) => choices.iter().flat_map(targets).collect(),
        Value::Object(export) => {
            conditions(export).filter(|(name, _)| *name != "types").flat_map(|(_, it)| targets(it)).collect()
        }
        _ => Vec::new(),
    }
}

/// OpenCode reads an export's `config` as the plugin's default options.
pub(super) fn conditions(export: &serde_json::Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    export.iter().filter(|(name, value)| !(*name == "config" && value.is_object()))
}

pub(super) fn existing(tarball: &Tarball, written: &str) -> Option<String> {
    let path = written.trim_start_matches("./").trim_end_matches('/');
    // Bun also finds `index.ts` when asked for `index.js`.
    let stems = [path.to_owned(), format!("{path}/index"), path.trim_end_matches(".js").to_owned()];
    itertools::iproduct!(stems, EXTENSIONS)
        .map(|(stem, extension)| stem + extension)
        .find(|it| tarball.files.contains_key(it))
}
