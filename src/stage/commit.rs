//! Copies a folder out of a git commit, with no change to the repository and no program of its choosing.
//! `git archive` and `git checkout` would run its filters and leave out what its attributes say.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::provenance::{git, git_command};
use super::{MOST_BYTES, MOST_FILES};

/// The commit that `reference` names in the repository around `folder`.
pub fn resolve(folder: &Path, reference: &str) -> Option<String> {
    let hash =
        git(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{reference}^{{commit}}")])?;
    Some(String::from_utf8_lossy(&hash).trim().to_owned())
}

/// Writes what `folder` held at that commit into `target`, and gives the submodules, which it leaves out.
pub fn copy_out(folder: &Path, commit: &str, target: &Path) -> Result<Vec<String>> {
    let listing = git(folder, &["ls-tree", "-r", "-l", "-z", commit]).context("git cannot list its files")?;
    let listing = String::from_utf8_lossy(&listing);
    let (mut files, mut submodules) = (Vec::new(), Vec::new());
    for (facts, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
        let [mode, _, hash, size] =
            facts.split_whitespace().collect_array().context("git lists it in an unknown way")?;
        let Ok(bytes) = size.parse::<u64>() else {
            submodules.push(path.to_owned());
            continue;
        };
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        ensure!(Path::new(path).components().all(is_plain), "it holds the path {path:?}");
        files.push((mode, hash, bytes, target.join(path)));
    }
    ensure!(!files.is_empty(), "the plugin's folder is not in that commit");
    let bytes: u64 = files.iter().map(|(_, _, bytes, _)| bytes).sum();
    ensure!(files.len() <= MOST_FILES && bytes <= MOST_BYTES, "it is past the limit of {MOST_FILES} files or 1 GiB");

    let hashes = files.iter().map(|(_, hash, ..)| format!("{hash}\n")).join("");
    let mut contents = BufReader::new(git_command(folder, &["cat-file", "--batch"]).stdin_bytes(hashes).reader()?);
    let mut links = Vec::new();
    for (mode, _, bytes, path) in files {
        let mut header = String::new();
        contents.read_line(&mut header)?;
        ensure!(header.contains(" blob "), "the clone lacks some of that commit's files");
        fs::create_dir_all(path.parent().expect("it lies in the target"))?;
        let mut content = contents.by_ref().take(bytes);
        if mode == "120000" {
            links.push((std::io::read_to_string(content)?, path));
        } else {
            let permissions = if mode == "100755" { 0o755 } else { 0o644 };
            std::io::copy(
                &mut content,
                &mut fs::File::options().write(true).create_new(true).mode(permissions).open(path)?,
            )?;
        }
        contents.read_line(&mut header)?;
    }
    // Last, and with their folders made already, so that nothing is written through one.
    links.into_iter().try_for_each(|(leads_to, path)| symlink(leads_to, path))?;
    Ok(submodules)
}
