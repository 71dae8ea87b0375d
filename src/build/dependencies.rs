//! What decides the install before a build, and what of it the sandbox cannot have.

use std::path::Path;

use serde_json::Value;

use crate::digest::{self, FileDigests};
use crate::package_json::PackageJson;
use crate::pattern;
use crate::probes::beside;
use crate::stage::tree::Tree;

/// No install reads these keys of a `package.json`, unless it runs scripts.
const BESIDE_THE_POINT: [&str; 9] =
    ["scripts", "description", "keywords", "files", "main", "module", "types", "exports", "repository"];

fn manifests(tree: &Tree) -> impl Iterator<Item = (&str, PackageJson)> {
    let paths = tree.paths().filter(|path| Path::new(path).ends_with("package.json"));
    paths.filter_map(|path| Some((path, PackageJson::parse(tree.text(path)?.as_bytes()).ok()?)))
}

fn local_path(range: &str) -> Option<&str> {
    let found = pattern!(r"^(?:file:|portal:)(.*)|^([./].*)").captures(range)?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

/// `manifest` is the path of the `package.json` that names it.
fn is_outside(manifest: &str, range: &str) -> bool {
    local_path(range).is_some_and(|path| path.starts_with(['/', '~']) || beside(manifest, path).starts_with(".."))
}

/// The digests of the files that decide it, unless it may read any file.
pub fn inputs(tree: &Tree) -> Option<FileDigests> {
    let is_a_source = |manifest, range: &str| {
        local_path(range).is_some_and(|path| !path.ends_with(".tgz")) && !is_outside(manifest, range)
    };
    if manifests(tree).any(|(path, package)| package.all_dependencies().any(|(_, range)| is_a_source(path, range))) {
        return None;
    }
    let decides = pattern!(
        r"(^|/)(package\.json|[\w-]+-(lock|shrinkwrap|workspace)\.\w+|\w+\.lockb?|\.npmrc|\.yarnrc.*|bunfig\.toml|\.pnpmfile\.\w+|\.yarn/.*)$|\.(patch|tgz)$"
    );
    let mut digests: FileDigests =
        tree.staged_digests().into_iter().filter(|(path, _)| decides.is_match(path)).collect();
    for (path, _) in manifests(tree) {
        let mut keys = keys_of(tree, path);
        keys.as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|key, _| !BESIDE_THE_POINT.contains(&key.as_str())));
        digests.insert(path.to_owned(), digest::of_value(&keys));
    }
    Some(digests)
}

fn keys_of(tree: &Tree, manifest: &str) -> Value {
    crate::text::loose_json(tree.text(manifest).unwrap_or_default().trim_start_matches('\u{feff}'))
}

/// A `package.json` with development dependencies that lie elsewhere on the author's disk, as a tool under trial does.
pub struct Trimmed<'a> {
    pub path: &'a str,
    pub names: Vec<String>,
    /// Without them.
    pub text: String,
}

pub fn trimmed(tree: &Tree) -> Vec<Trimmed<'_>> {
    let trim = |(path, package): (_, PackageJson)| {
        let outside = package.dev_dependencies.into_iter().filter(|(_, range)| is_outside(path, range));
        let (names, mut keys): (Vec<String>, _) = (outside.map(|(name, _)| name).collect(), keys_of(tree, path));
        keys.get_mut("devDependencies")?.as_object_mut()?.retain(|name, _| !names.contains(name));
        (!names.is_empty()).then(|| Trimmed { path, names, text: keys.to_string() })
    };
    manifests(tree).filter_map(trim).collect()
}
