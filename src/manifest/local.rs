//! Finds plugins that are not packages: files that OpenCode loads from a project's `.opencode` folder.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::package_json::PackageJson;
use crate::pattern;

const SETTINGS_FOLDER: &str = ".opencode";
/// Both generations read both.
const PLUGIN_FOLDERS: [&str; 2] = ["plugin", "plugins"];

/// A plugin that is one file. Its tarball is laid out like a `.opencode` folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalFile {
    /// The folder that is staged.
    pub root: PathBuf,
    /// The plugin's file, relative to `root`.
    pub relative: String,
    /// What stands before a staged path in the tarball.
    prefix: &'static str,
}

impl LocalFile {
    pub fn at(file: &Path) -> Result<LocalFile, String> {
        let file = file.canonicalize().map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        if !is_plugin_file(&file) {
            return Err(format!("{} is not a .js or .ts file, so OpenCode would not load it", file.display()));
        }
        let folder = file.parent().expect("a file lies in a folder");
        let (root, prefix) = match folder.parent() {
            Some(above) if is_plugin_folder(folder) => (above, ""),
            _ => (folder, "plugins/"),
        };
        let relative = file.strip_prefix(root).ok().and_then(Path::to_str);
        let relative = relative.ok_or_else(|| format!("the name of {} is not UTF-8", file.display()))?;
        Ok(LocalFile { root: root.to_owned(), relative: relative.to_owned(), prefix })
    }

    /// Otherwise `root` may be any folder, and only what the plugin imports belongs to it.
    pub fn is_in_settings_folder(&self) -> bool {
        self.prefix.is_empty() && self.root.ends_with(SETTINGS_FOLDER)
    }

    /// The plugin's file in the tarball.
    pub fn entry(&self) -> String {
        self.packed_path(&self.relative)
    }

    pub fn packed_path(&self, staged: &str) -> String {
        format!("{}{staged}", self.prefix)
    }

    /// The inverse of [`LocalFile::packed_path`].
    pub fn staged_path<'a>(&self, packed: &'a str) -> Option<&'a str> {
        packed.strip_prefix(self.prefix)
    }
}

pub fn is_plugin_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.ends_with(".js") || name.ends_with(".ts")) && path.is_file()
}

fn is_plugin_folder(folder: &Path) -> bool {
    PLUGIN_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// What lies in the plugin folders of a project, of its `.opencode`, or in one such folder.
fn entries_in(folder: &Path) -> Vec<PathBuf> {
    let in_settings = folder.parent().is_some_and(|above| above.ends_with(SETTINGS_FOLDER));
    let folders = if folder.ends_with(SETTINGS_FOLDER) {
        PLUGIN_FOLDERS.map(|name| folder.join(name)).to_vec()
    } else if in_settings && is_plugin_folder(folder) {
        vec![folder.to_owned()]
    } else {
        PLUGIN_FOLDERS.map(|name| folder.join(SETTINGS_FOLDER).join(name)).to_vec()
    };
    folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path()).sorted().collect()
}

/// In the order in which V2 loads them.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let is_declaration = |file: &Path| file.to_string_lossy().ends_with(".d.ts");
    entries_in(folder).into_iter().filter(|file| is_plugin_file(file) && !is_declaration(file)).collect()
}

/// Folders beside the plugin files that V2 would load too.
pub fn subfolders_in(folder: &Path) -> Vec<PathBuf> {
    let is_loaded = |path: &PathBuf| path.join("package.json").exists() || default_entry(path).is_some();
    entries_in(folder).into_iter().filter(is_loaded).collect()
}

pub(super) fn default_entry(folder: &Path) -> Option<PathBuf> {
    let names = itertools::iproduct!(["server", "server/index", "index"], ["ts", "js", "mjs", "cjs", "mts", "tsx"]);
    names.map(|(stem, extension)| folder.join(format!("{stem}.{extension}"))).find(|file| file.is_file())
}

/// False only for a package that is plainly no plugin, as an application's is. A broken plugin must not be passed over.
pub fn may_be_plugin_package(folder: &Path) -> bool {
    if !folder.join("package.json").exists() {
        return false;
    }
    let Ok(package) = PackageJson::in_folder(folder) else { return true };
    if !package.exports.is_null() || pattern!("(?i)opencode|plugin").is_match(&package.name) && package.has_build() {
        return true;
    }
    let main = package.main.as_str().map(|main| folder.join(main));
    let Some(entry) = main.or_else(|| default_entry(folder)) else { return false };
    let mut names = package.all_dependencies().map(|(name, _)| name).chain([&package.name]);
    if names.any(|name| name.contains("opencode")) {
        return true;
    }
    if entry.is_file() {
        return fs::read(&entry).is_ok_and(|code| String::from_utf8_lossy(&code).contains("export"));
    }
    // `npm init` writes a `main` that many applications never make.
    package.has_build() || package.main != "index.js" || default_entry(folder).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (path, content) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    #[test]
    fn finds_the_files_that_hosts_load() {
        let names = ["plugins/b.ts", "plugin/a.js", "plugins/b.d.ts", "plugins/notes.md", "plugins/deep/index.ts"];
        let paths = names.map(|name| format!(".opencode/{name}"));
        let folder = project(&paths.each_ref().map(|path| (path.as_str(), "")));
        let settings = folder.path().join(".opencode");
        let both = [settings.join("plugin/a.js"), settings.join("plugins/b.ts")];
        assert_eq!(files_in(folder.path()), both);
        assert_eq!(files_in(&settings), both);
        assert_eq!(files_in(&settings.join("plugins")), both[1..]);
        assert_eq!(subfolders_in(folder.path()), [settings.join("plugins/deep")]);
    }

    #[test]
    fn a_file_anywhere_is_packed_in_a_plugin_folder() {
        let folder = project(&[(".opencode/plugin/a.js", ""), ("b.ts", "")]);
        let inside = LocalFile::at(&folder.path().join(".opencode/plugin/a.js")).unwrap();
        assert_eq!((inside.entry().as_str(), inside.is_in_settings_folder()), ("plugin/a.js", true));
        let lone = LocalFile::at(&folder.path().join("b.ts")).unwrap();
        assert_eq!((lone.entry().as_str(), lone.is_in_settings_folder()), ("plugins/b.ts", false));
        assert_eq!(lone.staged_path("plugins/b.ts"), Some("b.ts"));
    }

    #[test]
    fn only_a_package_that_is_plainly_no_plugin_is_passed_over() {
        let cases = [
            (r#"{ "name": "shop", "scripts": { "build": "vite build" } }"#, None, false),
            (r#"{ "name": "shop", "devDependencies": { "@opencode-ai/plugin": "1" } }"#, None, false),
            (r#"{ "name": "shop", "main": "index.js" }"#, None, false),
            (r#"{ "name": "shop", "main": "index.js" }"#, Some("listen(80)"), false),
            (r#"{ "name": "notes" }"#, Some("export default {}"), true),
            (r#"{ "name": "notes", "main": "dist/index.js" }"#, None, true),
            (r#"{ "name": "notes", "exports": "./gone.js" }"#, None, true),
            (r#"{ "name": "opencode-notes", "main": "index.js" }"#, None, true),
            ("{ broken", None, true),
        ];
        for (package, index, expected) in cases {
            let files = [("package.json", package)].into_iter().chain(index.map(|code| ("index.js", code)));
            assert_eq!(may_be_plugin_package(project(&files.collect_vec()).path()), expected, "{package}");
        }
    }
}
