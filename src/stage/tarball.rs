//! Reads a package tarball the way npm installs one, and refuses one that would reach outside its folder.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;

use super::{MOST_BYTES, MOST_FILES, secrets, tree};
use crate::digest::{self, FileDigests};
use crate::package_json::PackageJson;

/// Larger files are hashed without being searched for secrets.
const LARGEST_SEARCHED: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Tarball {
    pub path: PathBuf,
    pub sha256: String,
    pub package: PackageJson,
    /// Empty if it has none.
    pub readme: String,
    pub files: FileDigests,
    pub sizes: BTreeMap<String, u64>,
    /// Files that hold a secret, with what it is.
    pub secrets: BTreeMap<String, secrets::Secret>,
}

impl Tarball {
    pub fn read(path: &Path) -> Result<Tarball> {
        let (mut files, mut sizes, mut secrets, mut package) =
            (FileDigests::new(), BTreeMap::new(), BTreeMap::new(), None);
        let mut readme = String::new();
        each_file(path, |name, _, size, content| {
            let sha256 = if size <= LARGEST_SEARCHED {
                let mut bytes = Vec::new();
                content.read_to_end(&mut bytes)?;
                if name == "package.json" {
                    package = Some(PackageJson::parse(&bytes).context("its package.json is not valid")?);
                }
                if name.eq_ignore_ascii_case("readme.md") {
                    readme = String::from_utf8_lossy(&bytes).lines().collect::<Vec<_>>().join("\n");
                }
                secrets.extend(
                    secrets::embedded(name, &String::from_utf8_lossy(&bytes)).map(|what| (name.to_owned(), what)),
                );
                digest::of_bytes(&bytes)
            } else {
                digest::of_reader(content)?
            };
            files.insert(name.to_owned(), sha256);
            sizes.insert(name.to_owned(), size);
            Ok(())
        })?;
        let package = package.context("it holds no package.json")?;
        Ok(Tarball { path: path.to_owned(), sha256: digest::of_file(path)?, package, readme, files, sizes, secrets })
    }

    /// The name that `npm pack` gives it.
    pub fn file_name(&self) -> String {
        let name = format!("{}-{}.tgz", self.package.name.trim_start_matches('@'), self.package.version);
        crate::pattern!(r"[^A-Za-z0-9._+-]").replace_all(&name, "-").into_owned()
    }

    /// The text of one of its files.
    pub fn text(&self, wanted: &str) -> Option<String> {
        let mut text = None;
        let read = each_file(&self.path, |name, _, size, content| {
            if name == wanted && size <= LARGEST_SEARCHED {
                text = Some(io::read_to_string(content)?);
            }
            Ok(())
        });
        read.ok().and(text)
    }

    /// Its files as a plain archive, without the top folder.
    pub fn write_tar(&self, output: &mut dyn Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(output);
        let copied = each_file(&self.path, |name, executable, size, content| {
            Ok(archive.append_data(&mut tree::header(tar::EntryType::Regular, executable, size), name, content)?)
        });
        copied.map_err(io::Error::other)?;
        archive.finish()
    }
}

/// Gives each file's name, whether it is executable, its size and its content. Like npm, it skips links.
fn each_file(path: &Path, mut visit: impl FnMut(&str, bool, u64, &mut dyn Read) -> Result<()>) -> Result<()> {
    let allowance = Cell::new(LARGEST_HEADER);
    let mut archive =
        tar::Archive::new(BoundedGap { inner: MultiGzDecoder::new(File::open(path)?), allowance: &allowance });
    let mut bytes = 0u64;
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry.context("it is not a whole gzipped tar archive")?;
        let written = entry.path()?.into_owned();
        let size = entry.size();
        bytes = bytes.saturating_add(size);
        ensure!(count < MOST_FILES && bytes <= MOST_BYTES, "it expands past the limit of {MOST_FILES} files or 1 GiB");
        allowance.set(size + LARGEST_HEADER);
        let mut parts = Vec::new();
        for part in written.components() {
            match part {
                Component::Normal(part) => parts.push(part.to_string_lossy()),
                Component::CurDir => {}
                _ => bail!("its entry {} lies outside the package", written.display()),
            }
        }
        let kind = entry.header().entry_type();
        if let Some(target) = entry.link_name()? {
            // A hard link's target counts from the archive's root, a symbolic link's from its own folder.
            let depth = if kind.is_symlink() { parts.len() as isize - 2 } else { -1 };
            ensure!(stays_inside(&target, depth), "its link {} points outside the package", written.display());
        } else if kind.is_file() && parts.len() > 1 {
            let executable = entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0);
            visit(&parts[1..].join("/"), executable, size, &mut entry)?;
        }
    }
    // Reaching the end is what checks the gzip checksum.
    io::copy(&mut archive.into_inner(), &mut io::sink()).context("it is not a whole gzipped tar archive")?;
    Ok(())
}

fn stays_inside(target: &Path, mut depth: isize) -> bool {
    target.components().all(|part| {
        match part {
            Component::Normal(_) => depth += 1,
            Component::ParentDir => depth -= 1,
            Component::CurDir => return true,
            _ => return false,
        }
        depth >= 0
    })
}

/// The tar reader holds an entry's long name and attributes in memory, however large the archive says they are.
const LARGEST_HEADER: u64 = 4 << 20;

/// Fails once more is read than the current entry accounts for.
struct BoundedGap<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for BoundedGap<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header is past the limit of 4 MiB"))?);
        Ok(count)
    }
}
