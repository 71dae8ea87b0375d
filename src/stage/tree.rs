//! The files of a folder that may enter a sandbox.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::secrets::{self, LARGEST_JUDGED, Secret};
use super::{MOST_BYTES, MOST_FILES};
use crate::bad_input;
use crate::digest::{self, FileDigests};
use crate::ownership::Survey;

/// The folder of the snapshots, which must never reach a tarball.
pub const SNAPSHOTS: &str = "lab.snapshots";
/// Installed, recorded or incremental state: never an input.
const LEFT_OUT: [&str; 7] =
    [SNAPSHOTS, "node_modules", ".git", ".DS_Store", ".turbo", ".pnpm-store", "install-state.gz"];
/// A folder that holds one of these is some tool's output.
const OUTPUT_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

#[derive(Debug)]
pub struct Tree {
    pub root: PathBuf,
    items: BTreeMap<String, Item>,
    /// Files that stay out as credentials, with what each is.
    pub withheld: BTreeMap<String, Secret>,
    /// Links that stay out because they lead outside the root.
    pub escaping_links: Vec<String>,
}

#[derive(Debug)]
enum Item {
    Folder,
    /// With its target, relative to the link's own folder.
    Link(PathBuf),
    File {
        /// When it was scanned. What is added later stays out, such as the lab's own output in a log.
        bytes: u64,
        sha256: String,
        executable: bool,
        without_tokens: Option<String>,
    },
}

impl Tree {
    pub fn scan(root: &Path, excluded: &[PathBuf]) -> Result<Tree> {
        let mut tree = Tree {
            root: root.to_owned(),
            items: BTreeMap::new(),
            withheld: BTreeMap::new(),
            escaping_links: Vec::new(),
        };
        for entry in inputs(root, excluded)? {
            let relative = entry.path().strip_prefix(root)?;
            if relative.to_str().is_none() {
                // Neither npm nor an import can name such a file.
                if entry.file_name().to_str().is_none() {
                    tracing::warn!("left out {relative:?}: its name is not UTF-8");
                }
                continue;
            }
            tree.add(&entry).with_context(|| format!("cannot read {}", entry.path().display()))?;
        }
        Ok(tree)
    }

    fn add(&mut self, entry: &DirEntry) -> Result<()> {
        let (path, kind) = (entry.path(), entry.file_type());
        let relative = path.strip_prefix(&self.root)?.to_string_lossy().into_owned();
        let item = if kind.is_dir() {
            Item::Folder
        } else if kind.is_symlink() {
            let Some(target) = self.link_target(entry) else {
                self.escaping_links.push(relative);
                return Ok(());
            };
            Item::Link(target)
        } else if kind.is_file() {
            let metadata = entry.metadata()?;
            let content = if metadata.len() <= LARGEST_JUDGED { fs::read(path)? } else { Vec::new() };
            let text = String::from_utf8_lossy(&content);
            if let Some(what) = secrets::credential_file(&relative, &text) {
                self.withheld.insert(relative, what);
                return Ok(());
            }
            let bytes = if content.is_empty() { metadata.len() } else { content.len() as u64 };
            Item::File {
                bytes,
                sha256: if content.is_empty() {
                    digest::of_reader(start_of(path, bytes)?)?
                } else {
                    digest::of_bytes(&content)
                },
                executable: metadata.permissions().mode() & 0o100 != 0,
                without_tokens: secrets::without_tokens(&relative, &text),
            }
        } else {
            return Ok(());
        };
        self.items.insert(relative, item);
        Ok(())
    }

    fn link_target(&self, link: &DirEntry) -> Option<PathBuf> {
        let written = fs::read_link(link.path()).ok()?;
        match link.path().canonicalize() {
            Ok(real) => {
                Some(Path::new(&"../".repeat(link.depth() - 1)).join(".").join(real.strip_prefix(&self.root).ok()?))
            }
            // It may point at something that the build makes. Inside the sandbox it can reach nothing of the caller's.
            Err(_) => written.is_relative().then_some(written),
        }
    }

    pub fn contains(&self, relative: &str) -> bool {
        self.items.contains_key(relative)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.items.keys().map(String::as_str)
    }

    /// The text of a staged file; never through a link.
    pub fn text(&self, relative: &str) -> Option<String> {
        matches!(self.items.get(relative)?, Item::File { .. })
            .then(|| fs::read_to_string(self.root.join(relative)).ok())?
    }

    /// The secret in a file of the folder, staged or not.
    pub fn secret_in(&self, relative: &str) -> Option<Secret> {
        self.withheld.get(relative).copied().or_else(|| secrets::embedded(relative, &self.text(relative)?))
    }

    /// The login that staging took out of a file.
    pub fn lost_login(&self, relative: &str) -> Option<Secret> {
        let was_edited = matches!(self.items.get(relative), Some(Item::File { without_tokens: Some(_), .. }));
        secrets::literal_login(relative, &was_edited.then(|| self.text(relative))??)
    }

    pub fn source_digests(&self) -> FileDigests {
        let digest = |(path, item): (&String, &Item)| match item {
            Item::File { sha256, .. } => Some((path.clone(), sha256.clone())),
            _ => None,
        };
        self.items.iter().filter_map(digest).collect()
    }

    /// Covers all that a build can see: contents, modes, links and folders.
    pub fn staged_digests(&self) -> FileDigests {
        let describe = |item: &Item| match item {
            Item::Folder => "folder".to_owned(),
            Item::Link(target) => format!("link {}", target.display()),
            Item::File { without_tokens: Some(text), .. } => digest::of_bytes(text.as_bytes()),
            Item::File { sha256, executable, .. } => {
                format!("{sha256}{}", if *executable { " executable" } else { "" })
            }
        };
        self.items.iter().map(|(path, item)| (path.clone(), describe(item))).collect()
    }

    pub fn write_tar(&self, output: &mut dyn Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(output);
        for (relative, item) in &self.items {
            let path = self.root.join(relative);
            match item {
                Item::Folder => {
                    archive.append_data(&mut header(tar::EntryType::Directory, true, 0), relative, io::empty())?
                }
                Item::Link(target) => {
                    archive.append_link(&mut header(tar::EntryType::Symlink, true, 0), relative, target)?
                }
                Item::File { without_tokens: Some(text), .. } => append_file(&mut archive, relative, text.as_bytes())?,
                Item::File { bytes, sha256, executable, .. } => {
                    let mut header = header(tar::EntryType::Regular, *executable, *bytes);
                    archive.append_data(&mut header, relative, start_of(&path, *bytes)?)?;
                    // Or else the build would be cached under the digest of other content.
                    if digest::of_reader(start_of(&path, *bytes)?)? != *sha256 {
                        return Err(io::Error::other(format!(
                            "{} changed while it was read; run again",
                            path.display()
                        )));
                    }
                }
            }
        }
        archive.finish()
    }
}

fn start_of(path: &Path, bytes: u64) -> io::Result<impl Read> {
    Ok(File::open(path)?.take(bytes))
}

/// What is under `root`, by its metadata alone.
pub fn inputs(root: &Path, excluded: &[PathBuf]) -> Result<Vec<DirEntry>> {
    let mut survey = Survey::default();
    // The root itself may be an output folder too.
    survey.wrote(root);
    let is_input = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_output = entry.file_type().is_dir() && OUTPUT_MARKERS.iter().any(|it| entry.path().join(it).exists());
        !(LEFT_OUT.contains(&&*name)
            || name.ends_with(".tsbuildinfo")
            || is_output
            || survey.wrote(entry.path())
            || excluded.iter().any(|it| it == entry.path()))
    };
    // Sizes come first, so that a folder past the limits is refused before any of it is read.
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_input) {
        let entry = entry?;
        bytes += entry.metadata()?.len();
        entries.push(entry);
        if entries.len() > MOST_FILES || bytes > MOST_BYTES {
            bad_input!("{} holds more than the limit of {MOST_FILES} files or 1 GiB", root.display());
        }
    }
    Ok(entries)
}

pub fn append_file(archive: &mut tar::Builder<impl Write>, path: &str, content: &[u8]) -> io::Result<()> {
    archive.append_data(&mut header(tar::EntryType::Regular, false, content.len() as u64), path, content)
}

/// The same for everyone who stages the same content, so that packs are repeatable.
pub fn header(kind: tar::EntryType, executable: bool, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(if executable { 0o755 } else { 0o644 });
    header.set_size(size);
    header.set_mtime(1_000_000_000);
    header
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_may_grow_after_the_scan_and_may_not_change() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("run.log");
        fs::write(&log, "one\n").unwrap();
        let (tree, mut before, mut after) = (Tree::scan(folder.path(), &[]).unwrap(), Vec::new(), Vec::new());
        tree.write_tar(&mut before).unwrap();
        fs::write(&log, "one\ntwo\n").unwrap();
        tree.write_tar(&mut after).unwrap();
        assert_eq!(before, after);

        fs::write(&log, "two\n").unwrap();
        assert!(tree.write_tar(&mut after).unwrap_err().to_string().contains("changed while it was read"));
    }

    #[test]
    fn stages_sources_and_leaves_credentials_and_outside_links() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("plugin é $x");
        fs::create_dir_all(root.join("src/node_modules")).unwrap();
        for (path, content) in [
            ("../outside", "private"),
            ("src/credentials.ts", "export {}"),
            ("logo.png", "png"),
            (".env", "API_KEY=abc123"),
            (".npmrc", "fund=false\n//host/:_authToken=abc123\n"),
        ] {
            fs::write(root.join(path), content).unwrap();
        }
        symlink("../outside", root.join("escape")).unwrap();
        symlink(root.join("logo.png"), root.join("src/logo")).unwrap();

        let tree = Tree::scan(&root, &[]).unwrap();
        let mut archive = Vec::new();
        tree.write_tar(&mut archive).unwrap();
        let copy = folder.path().join("copy");
        tar::Archive::new(archive.as_slice()).unpack(&copy).unwrap();

        assert_eq!(tree.paths().collect::<Vec<_>>(), [".npmrc", "logo.png", "src", "src/credentials.ts", "src/logo"]);
        assert_eq!(tree.escaping_links, ["escape"]);
        assert_eq!(fs::read_to_string(copy.join(".npmrc")).unwrap(), "fund=false\n");
        assert_eq!(copy.join("src/logo").canonicalize().unwrap(), copy.join("logo.png").canonicalize().unwrap());
    }
}
