//! A copy of a plugin's own files with probes in them, which tell what ran and what was thrown.

mod clues;
pub mod coverage;
pub mod edits;
mod insert;
mod origins;
pub mod place;
mod quotes;
mod samples;
mod text_position;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Shelf};
use crate::protocol::{JsonObject, paths};
use crate::report::Unprobed;
use crate::stage::tarball::Tarball;
use crate::stage::tree::header;
use origins::Origins;
pub use origins::beside;
pub use quotes::without_probes;

/// Of one script or source map. The largest bundles of published plugins have a tenth of this.
pub const LARGEST_FILE: u64 = 64 << 20;
/// Of all the scripts and source maps of one package.
const MOST_BYTES: u64 = 256 << 20;
/// The parser recurses once for each level of nesting. Only the pages that it touches are real memory.
const STACK_BYTES: usize = 256 << 20;
const LARGEST_KEPT_SOURCE: usize = 512 << 10;
const INDEX_FILE: &str = ".lab-ci-probes.json";

pub struct ProbedCopy {
    /// The files that differ from the tarball's, to unpack over a kept folder in which that is installed.
    pub archive: PathBuf,
    pub index: Index,
}

/// What each probe stands for. A probe is known by its number, its "point".
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Index {
    /// The global variable through which the probes report.
    pub global: String,
    pub files: BTreeMap<String, ProbedFile>,
    pub unprobed: Vec<Unprobed>,
    pub sources: Vec<SourceFile>,
    points: u32,
    /// For each comparison that has a probe, an index into `sources` and a line. Its number is one more than its place here.
    sites: Vec<Option<(usize, u32)>>,
    /// By name, a value of the kind that the code expects under it.
    pub samples: JsonObject,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ProbedFile {
    /// Hit when the file is evaluated.
    pub loaded: u32,
    /// How many comparisons the files before it have.
    sites_before: usize,
    /// The package's files that it names in an `import` or a `require`.
    pub imports: Vec<String>,
    /// Those that it imports as text.
    pub texts: Vec<String>,
    /// Each a point, an index into [`Index::sources`] and a line.
    pub statements: Vec<(u32, usize, u32)>,
    pub functions: Vec<Function>,
    pub conditions: Vec<Condition>,
}

/// That of an `if`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Condition {
    pub source: usize,
    pub line: u32,
    /// The last line of what runs when it holds.
    pub branch_end: u32,
    /// If that ends in a `return` or the like: the last line of what is then skipped.
    pub skipped_to: Option<u32>,
    pub text: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Function {
    pub point: u32,
    pub source: usize,
    pub name: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
}

/// A file as its author wrote it: what a source map names, or else the packed file itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceFile {
    /// Relative to the package. It may lead out of it.
    pub path: String,
    pub text: Option<String>,
    /// Its lines say too little, so only its functions have probes.
    pub is_minified: bool,
}

/// The texts of a package's scripts and source maps, by path.
#[derive(Default)]
struct Scripts {
    texts: BTreeMap<String, String>,
    executable: BTreeSet<String>,
    unread: Vec<Unprobed>,
}

impl ProbedCopy {
    /// The parser runs in a process of its own, since a file nested deeply enough would end this one.
    pub fn obtain(cache: &Cache, tarball: &Tarball) -> Result<ProbedCopy> {
        let key = (crate::identity::of_this_build()?, "probes", &tarball.sha256);
        let entry = cache.obtain(Shelf::Packages, &key, SystemTime::UNIX_EPOCH, |file| {
            let maker = duct::cmd!(std::env::current_exe()?, "insert-probes", &tarball.path);
            let ended = maker.stdin_null().stdout_file(file.try_clone()?).stderr_capture().unchecked().run()?;
            crate::interrupt::check()?;
            let said = crate::text::last_lines(&String::from_utf8_lossy(&ended.stderr), 2);
            anyhow::ensure!(ended.status.success(), "the parser stopped ({}): {said}", ended.status);
            Ok(None)
        })?;
        let mut archive = tar::Archive::new(std::fs::File::open(&entry.path)?);
        let mut json = Vec::new();
        archive.entries()?.next().context("the probed copy is empty")??.read_to_end(&mut json)?;
        Ok(ProbedCopy { index: serde_json::from_slice(&json)?, archive: entry.path })
    }
}

/// Writes the archive of a [`ProbedCopy`], with its index as the first entry.
pub fn write_copy(tarball: &Tarball, output: impl Write) -> Result<()> {
    let scripts = Scripts::read(tarball)?;
    let (index, probed) = with_deep_stack(|| probe_all(&scripts, global_of(tarball)))?;
    let mut archive = tar::Builder::new(output);
    let mut add = |path: &str, is_executable: bool, text: &str| {
        let mut header = header(tar::EntryType::Regular, is_executable, text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes())
    };
    add(INDEX_FILE, false, &serde_json::to_string(&index)?)?;
    for (path, text) in probed {
        let installed = format!("node_modules/{}/{path}", tarball.package.name);
        let is_executable = scripts.executable.contains(path);
        add(&installed, is_executable, &text)?;
        add(&format!("{}/{installed}", paths::UNTOUCHED), is_executable, &scripts.texts[path])?;
    }
    Ok(archive.into_inner()?.flush()?)
}

fn global_of(tarball: &Tarball) -> String {
    format!("__lab{}", &tarball.sha256[..6])
}

fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        worker.join().ok().context("the parser failed")
    })
}

fn probe_all(scripts: &Scripts, global: String) -> (Index, Vec<(&str, String)>) {
    let mut index = Index { global, unprobed: scripts.unread.clone(), ..Index::default() };
    let (mut probed, mut uses) = (Vec::new(), samples::Uses::default());
    for (path, text) in scripts.texts.iter().filter(|(path, _)| is_script(path)) {
        match insert::plan(path, scripts, &mut index, Some(&mut uses)) {
            Ok((file, insertions)) => {
                probed.push((path.as_str(), insert::apply(text, &insertions)));
                index.files.insert(path.clone(), file);
            }
            Err(reason) => index.unprobed.push(Unprobed { file: path.clone(), reason }),
        }
    }
    index.samples = uses.samples();
    index.leave_out_texts();
    probed.retain(|(path, _)| index.files.contains_key(*path));
    (index, probed)
}

impl Index {
    /// The runtime cannot come between an `import` and the text that it gives.
    fn leave_out_texts(&mut self) {
        let texts: BTreeSet<String> = self.files.values().flat_map(|file| file.texts.clone()).collect();
        for path in texts {
            let Some(file) = self.files.remove(&path) else { continue };
            if file.texts.contains(&path) || self.files.values().any(|other| other.imports.contains(&path)) {
                self.unprobed.push(Unprobed { file: path, reason: "it is also imported as text".to_owned() });
            }
        }
    }

    fn next_point(&mut self) -> u32 {
        self.points += 1;
        self.points - 1
    }

    fn source(&mut self, origins: &Origins, source: usize) -> usize {
        let path = origins.path(source);
        self.sources.iter().position(|known| known.path == path).unwrap_or_else(|| {
            let text = origins.text(source).filter(|text| text.len() <= LARGEST_KEPT_SOURCE);
            self.sources.push(SourceFile { path: path.to_owned(), text: text.map(str::to_owned), is_minified: false });
            self.sources.len() - 1
        })
    }
}

pub fn is_script(path: &str) -> bool {
    crate::pattern!(r"\.[cm]?[jt]sx?$").is_match(path) && !crate::pattern!(r"\.d\.[cm]?ts$").is_match(path)
}

fn is_dependency(path: &str) -> bool {
    path.split('/').any(|part| part == "node_modules")
}

impl Scripts {
    fn read(tarball: &Tarball) -> Result<Scripts> {
        let mut plain = tempfile::tempfile()?;
        tarball.write_tar(&mut plain)?;
        plain.rewind()?;
        let (mut scripts, mut bytes) = (Scripts::default(), 0);
        for entry in tar::Archive::new(plain).entries()? {
            let mut entry = entry?;
            let path = entry.path()?.to_string_lossy().into_owned();
            if is_dependency(&path) || !is_script(path.trim_end_matches(".map")) {
                continue;
            }
            let mut text = String::new();
            let reason = if entry.size() > LARGEST_FILE {
                format!("it is past the limit of {} MiB", LARGEST_FILE >> 20)
            } else if bytes + entry.size() > MOST_BYTES {
                format!("the package's scripts are past the limit of {} MiB", MOST_BYTES >> 20)
            } else if entry.read_to_string(&mut text).is_err() {
                "it is not UTF-8".to_owned()
            } else {
                bytes += entry.size();
                scripts.executable.extend((entry.header().mode()? & 0o100 != 0).then(|| path.clone()));
                scripts.texts.insert(path, text);
                continue;
            };
            scripts.unread.push(Unprobed { file: path, reason });
        }
        Ok(scripts)
    }

    /// The script that a relative specifier names, as Bun finds it.
    fn resolve(&self, importer: &str, specifier: &str) -> Option<String> {
        let path = origins::beside(importer, specifier);
        let stems = [path.clone(), format!("{path}/index"), crate::pattern!(r"\.[cm]?jsx?$").replace(&path, "").into()];
        let extensions = ["", ".tsx", ".ts", ".mts", ".cts", ".js", ".mjs", ".cjs", ".jsx"];
        let mut candidates = itertools::iproduct!(stems, extensions).map(|(stem, extension)| stem + extension);
        candidates.find(|candidate| self.texts.contains_key(candidate))
    }
}
