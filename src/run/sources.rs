//! Ties what happened in a sandbox to the author's sources: the place of a finding, and coverage.
//!
//! A path from a sandbox or a source map is only ever looked up among the files that were staged. It is never opened.

use std::collections::BTreeSet;
use std::path::Path;

use super::supplier::SandboxSupplier;
use crate::checks::Issue;
use crate::judge::Finished;
use crate::judge::results::FindingSource;
use crate::probes::ProbedCopy;
use crate::probes::edits::Edit;
use crate::probes::{self, place};
use crate::programs::search::planning::Leads;
use crate::protocol::paths;
use crate::report::{Coverage, Excerpt, Location, Unprobed};
use crate::stage::secrets::{self, is_sample_path};
use crate::trace::Trace;

/// Lines shown before and after that of a finding.
const CONTEXT: usize = 2;
const WIDEST: usize = 160;

impl SandboxSupplier<'_> {
    /// The place on disk and the text of a file of the package, if the author's folder has one of that name.
    pub(super) fn authors_file(&self, plugin: &str, packed: &str) -> Option<(String, String)> {
        let (declared, staged) = self.staged(plugin)?;
        let inside = probes::beside(&format!("{}/package.json", staged.plugin.folder), declared.source_path(packed)?);
        let inside = inside.trim_start_matches('/');
        Some((staged.tree.root.join(inside).display().to_string(), staged.tree.text(inside)?))
    }

    pub fn locate(&self, plugin: &str, issue: &Issue, is_of_packaging: bool) -> FindingSource {
        if is_of_packaging {
            return self.locate_in_package(plugin, issue.spot.as_ref());
        }
        let Some(place) = self.place_of(plugin, issue) else { return FindingSource::default() };
        // A built file's lines are not those of whatever the source holds under that name.
        let is_same = |text: &str| {
            place.text.as_ref().is_none_or(|packed| {
                packed.trim_start_matches('\u{feff}').lines().eq(text.trim_start_matches('\u{feff}').lines())
            })
        };
        let (file, text) = self.authors_file(plugin, &place.path).filter(|(_, text)| is_same(text)).unzip();
        // A source map may name a file that was not packed.
        let quoted = text.as_ref().or(place.text.as_ref()).and_then(|text| excerpt(&place, text));
        FindingSource {
            location: file.map(|file| Location { file, line: place.line }),
            excerpt: quoted.or_else(|| Some(Excerpt::without_text(&place.path, place.line))),
        }
    }

    fn place_of(&self, plugin: &str, issue: &Issue) -> Option<place::SourcePosition> {
        let tarball = self.tarball(plugin).filter(|_| !issue.frames.is_empty())?;
        let root = format!("{}/", paths::installed_package(plugin, &tarball.package.name));
        let copy = self.probed_if_made(plugin).and_then(|copy| copy.as_ref().ok());
        place::of_frames(tarball, copy.map(|copy| &copy.index), &root, &issue.frames).ok()?
    }

    pub(super) fn path_in_repository(&self, plugin: &str, packed: &str) -> String {
        let Some((declared, staged)) = self.staged(plugin) else { return probes::beside("", packed) };
        let folder = staged.tree.root.join(&staged.plugin.folder);
        let repository = folder.ancestors().find(|above| above.is_absolute() && above.join(".git").exists());
        let prefix = folder.strip_prefix(repository.unwrap_or(&staged.tree.root)).unwrap_or(Path::new(""));
        let inside = declared.source_path(packed).unwrap_or(packed);
        probes::beside(&format!("{}/package.json", prefix.display()), inside).trim_start_matches('/').to_owned()
    }

    /// Since the old version. `hits` are the points of the new one that have run.
    pub(super) fn edits(&self, plugin: &str, hits: &BTreeSet<u32>) -> Vec<Edit> {
        let old = format!("{plugin}{}", paths::OLD);
        let copies = (!hits.is_empty()).then(|| self.probed_copy(&old).zip(self.probed_copy(plugin))).flatten();
        let Some((old_copy, new_copy)) = copies else { return Vec::new() };
        let read = |build: &str, path: &str| {
            self.tarball(build)?.text(path).or_else(|| self.authors_file(build, path).map(|(_, text)| text))
        };
        probes::edits::between(
            (&old_copy.index, &|path| read(&old, path)),
            (&new_copy.index, &|path| read(plugin, path)),
            hits,
        )
    }

    /// `build` names a plugin, or its old version.
    pub(super) fn leads(&self, build: &str, study: &Trace) -> Leads {
        let Some(ProbedCopy { index, .. }) = self.probed_copy(build) else { return Leads::default() };
        let hits = study.covered(&index.global);
        Leads {
            has_functions_left: !probes::coverage::is_complete(index, &hits),
            samples: index.samples.clone(),
            near_edits: probes::edits::sites_near(index, &self.edits(build, &hits)),
        }
    }

    /// `None` if no trial that sends a prompt ran the plugin's probed copy.
    pub fn coverage<'f>(&self, plugin: &str, trials: impl Iterator<Item = &'f Finished>) -> Option<Coverage> {
        let index = match self.probed_if_made(plugin)? {
            Ok(copy) => &copy.index,
            Err(reason) => {
                let whole = Unprobed { file: "the whole package".to_owned(), reason: reason.clone() };
                return Some(Coverage::new(plugin.to_owned(), Vec::new(), vec![whole]));
            }
        };
        let hits: BTreeSet<u32> = trials.flat_map(|trial| trial.seen.covered(&index.global)).collect();
        let read = |packed: &str| self.authors_file(plugin, packed).map(|(_, text)| text);
        let locate = |packed: &str| self.path_in_repository(plugin, packed);
        let mut coverage = probes::coverage::measure(plugin, index, &hits, &locate, &read);
        // A tarball that holds a secret is not kept with the reports, so neither is its text.
        let leaks = self.tarball(plugin).into_iter().flat_map(|tarball| tarball.secrets.keys());
        let is_withheld = leaks.clone().any(|path| !is_sample_path(path));
        let samples: BTreeSet<String> = leaks.map(|path| locate(path)).collect();
        for file in coverage.files.iter_mut().filter(|file| is_withheld || samples.contains(&file.path)) {
            (file.source, file.obstacles) = (None, Vec::new());
        }
        Some(coverage)
    }
}

pub(super) fn excerpt(place: &place::SourcePosition, text: &str) -> Option<Excerpt> {
    let (line, column) = ((place.line as usize).checked_sub(1)?, (place.column as usize).saturating_sub(1));
    let own = text.lines().nth(line)?;
    // Masking cannot tell a secret that spans lines, or that is cut off.
    if secrets::embedded(&place.path, text).is_some() {
        return Some(Excerpt::without_text(&place.path, place.line));
    }
    // Of a minified line, only the part around the place.
    let (skipped, around) =
        if own.chars().count() > WIDEST { (column.saturating_sub(WIDEST / 2), 0) } else { (0, CONTEXT) };
    let first = line.saturating_sub(around);
    let shown = |line: &str, width| place::fit_to_show(&line.chars().skip(skipped).take(width).collect::<String>());
    Some(Excerpt {
        path: crate::text::one_line(&place.path),
        line: place.line,
        column: shown(own, column - skipped).chars().count() as u32 + 1,
        first_line: first as u32 + 1,
        lines: text.lines().skip(first).take(line - first + around + 1).map(|line| shown(line, WIDEST)).collect(),
    })
}
