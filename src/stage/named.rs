//! The files that a packed `package.json` names in `exports`, `main` and `bin`.

use itertools::Itertools;
use serde_json::Value;

use super::entry;
use super::tarball::Tarball;
use crate::manifest::child;

/// The conditions under which OpenCode, which is Bun, imports a package.
const HOST_CONDITIONS: [&str; 5] = ["bun", "node-addons", "node", "import", "default"];

/// A part of `package.json`.
#[derive(Clone, Debug)]
pub struct Field {
    /// Such as `exports["./tui"].import`.
    pub written: String,
    pub pointer: String,
}

impl Field {
    fn top(key: &str) -> Field {
        Field { written: key.to_owned(), pointer: child("", key) }
    }

    fn member(&self, key: &str) -> Field {
        Field { written: format!("{}[{key:?}]", self.written), pointer: child(&self.pointer, key) }
    }

    fn condition(&self, name: &str) -> Field {
        Field { written: format!("{}.{name}", self.written), pointer: child(&self.pointer, name) }
    }

    fn fallback(&self, index: usize) -> Field {
        Field { written: self.written.clone(), pointer: format!("{}/{index}", self.pointer) }
    }
}

#[derive(Debug)]
pub struct Named {
    pub field: Field,
    pub path: String,
    pub is_packed: bool,
    /// Whether everyone who uses that part of the package is given this file.
    pub is_needed: bool,
    /// It would be the server's entry, and the package has no other.
    pub is_lost_entry: bool,
}

pub fn files(tarball: &Tarball) -> Vec<Named> {
    let (package, lost) = (&tarball.package, entry::lost_candidates(tarball));
    let mut named = Vec::new();
    let mut add = |field: Field, path: &str, is_packed: bool, is_needed: bool| {
        let is_lost_entry = lost.iter().any(|entry| normal(entry) == normal(path));
        named.push(Named { field, path: path.to_owned(), is_packed, is_needed, is_lost_entry });
    };
    let has_subpaths = package.exports.as_object().is_some_and(|all| all.keys().any(|key| key.starts_with('.')));
    let exports = if has_subpaths {
        members("exports", &package.exports)
    } else {
        vec![(Field::top("exports"), &package.exports)]
    };
    for (field, export) in exports {
        let given = resolved(export).and_then(Value::as_str);
        for (field, path) in targets(field, export) {
            let is_needed = given == Some(path) && !is_pattern(path) && !is_declaration(path);
            add(field, path, holds_export(tarball, path), is_needed);
        }
    }
    if let Some(main) = package.main.as_str().filter(|main| !normal(main).is_empty()) {
        // Where it is the only entry, its absence is another check's failure.
        add(Field::top("main"), main, entry::existing(tarball, &normal(main)).is_some(), false);
    }
    let commands =
        if package.bin.is_object() { members("bin", &package.bin) } else { vec![(Field::top("bin"), &package.bin)] };
    for (field, command) in commands {
        if let Some(path) = command.as_str().filter(|path| !path.is_empty()) {
            add(field, path, tarball.files.contains_key(&normal(path)), true);
        }
    }
    named
}

fn members<'a>(field: &str, object: &'a Value) -> Vec<(Field, &'a Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (Field::top(field).member(key), value)).collect()
}

/// The string, or the `null` that hides the export, at which an import in the host arrives.
fn resolved(export: &Value) -> Option<&Value> {
    match export {
        Value::Array(fallbacks) => fallbacks.iter().filter_map(resolved).find(|target| is_valid(target)),
        Value::Object(conditions) => conditions
            .iter()
            .filter(|(name, _)| HOST_CONDITIONS.contains(&name.as_str()))
            .find_map(|(_, target)| resolved(target)),
        _ => Some(export),
    }
}

/// Every target that some set of conditions reaches.
fn targets(field: Field, export: &Value) -> Vec<(Field, &str)> {
    match export {
        Value::String(path) => vec![(field, path)],
        // A fallback stands in for a target that is not valid, never for one that is not there.
        Value::Array(fallbacks) => fallbacks
            .iter()
            .enumerate()
            .filter(|(_, target)| !target.is_string() || is_valid(target))
            .take_while_inclusive(|(_, target)| !target.is_string())
            .flat_map(|(index, target)| targets(field.fallback(index), target))
            .collect(),
        Value::Object(conditions) => {
            entry::conditions(conditions).flat_map(|(name, target)| targets(field.condition(name), target)).collect()
        }
        _ => Vec::new(),
    }
}

fn is_valid(target: &Value) -> bool {
    target.as_str().is_some_and(|path| path.starts_with("./"))
}

fn is_pattern(path: &str) -> bool {
    path.contains('*') || path.ends_with('/')
}

fn is_declaration(path: &str) -> bool {
    crate::pattern!(r"\.d\.[cm]?ts$").is_match(path)
}

fn normal(path: &str) -> String {
    path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).join("/")
}

fn holds_export(tarball: &Tarball, written: &str) -> bool {
    let path = if written.ends_with('/') { normal(&format!("{written}*")) } else { normal(written) };
    // Bun also finds `index.ts` when asked for `index.js`.
    let sources = [(".js", ".ts"), (".js", ".tsx"), (".jsx", ".tsx"), (".mjs", ".mts")];
    let sources = sources.iter().filter_map(|(built, source)| Some(format!("{}{source}", path.strip_suffix(built)?)));
    sources.chain([path.clone()]).any(|path| {
        let pattern = regex::Regex::new(&format!("^{}$", path.split('*').map(regex::escape).join(".+")));
        pattern.is_ok_and(|pattern| tarball.files.keys().any(|file| pattern.is_match(file)))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each missing file, and whether it is needed.
    fn missing(package: Value) -> Vec<(String, bool)> {
        let tarball = Tarball {
            readme: String::new(),
            path: Default::default(),
            sha256: String::new(),
            package: serde_json::from_value(package).unwrap(),
            files: ["index.js", "lib/deep/a.js", "panel.ts"].map(|path| (path.to_owned(), String::new())).into(),
            sizes: Default::default(),
            secrets: Default::default(),
        };
        let missing = files(&tarball).into_iter().filter(|file| !file.is_packed && !file.is_lost_entry);
        missing.map(|file| (file.path, file.is_needed)).collect()
    }

    #[test]
    fn every_sound_form_of_naming_a_file_is_taken() {
        let exports = json!({
            ".": ["std:later", { "worker": null }, "./index.js", "./never.js"],
            "./lib/*": "./lib/*.js",
            "./lib/": "./lib/",
            "./private/*": null,
            "./tui": { "bun": { "import": "./panel.js" } },
        });
        assert_eq!(missing(json!({ "exports": exports, "main": "./index", "bin": "lib//deep/a.js" })), []);
    }

    #[test]
    fn only_what_a_user_is_given_is_needed() {
        let exports = json!({
            ".": { "types": "./a.d.ts", "import": "./index.js", "default": "./a.cjs" },
            "./tui": { "node": { "require": "./b.cjs" }, "default": ["./b.js", "./index.js"] },
            "./themes/*": "./themes/*.json",
        });
        let found = missing(json!({ "exports": exports, "main": "old.js", "bin": { "it": "cli.js" } }));
        let paths = |needed| found.iter().filter(|it| it.1 == needed).map(|it| it.0.as_str()).collect_vec();
        assert_eq!(paths(true), ["./b.js", "cli.js"]);
        assert_eq!(paths(false), ["./a.d.ts", "./a.cjs", "./b.cjs", "./themes/*.json", "old.js"]);
    }

    #[test]
    fn default_options_name_no_file() {
        let export = json!({ "config": { "notes": "./notes.md", "styles": ["./plain"] }, "import": "./index.js" });
        assert_eq!(missing(json!({ "exports": { "./server": export, "./tui": export } })), []);
    }

    #[test]
    fn a_lost_entry_is_left_to_its_own_check() {
        assert_eq!(missing(json!({ "main": "dist/a.js", "exports": "./dist/a.js" })), []);
    }
}
