//! The file and line of a finding about a package.

use super::sources::excerpt;
use super::supplier::SandboxSupplier;
use crate::checks::package::Spot;
use crate::judge::results::FindingSource;
use crate::manifest::json_line;
use crate::probes::place;
use crate::report::{Excerpt, Location};

const PACKAGE_JSON: &str = "package.json";

impl SandboxSupplier<'_> {
    /// With no better place, it is the top of the author's `package.json`.
    pub(super) fn locate_in_package(&self, plugin: &str, spot: Option<&Spot>) -> FindingSource {
        let place = spot.and_then(|spot| match spot {
            Spot::Field(pointers) => self.place_of_field(plugin, pointers),
            Spot::Line { file, line } => {
                let (on_disk, text) = self.authors_file(plugin, file)?;
                Some(shown(Some(on_disk), file, *line, &text))
            }
            Spot::Secret { file, line } => Some(self.place_of_secret(plugin, file, *line)),
        });
        place.unwrap_or_else(|| FindingSource {
            location: self.authors_file(plugin, PACKAGE_JSON).map(|(file, _)| Location { file, line: 1 }),
            excerpt: None,
        })
    }

    fn place_of_field(&self, plugin: &str, pointers: &[String]) -> Option<FindingSource> {
        let (on_disk, text) = self.authors_file(plugin, PACKAGE_JSON).unzip();
        let text = text.or_else(|| self.tarball(plugin)?.text(PACKAGE_JSON))?;
        let line = pointers.iter().find_map(|pointer| json_line(&text, pointer))?;
        Some(shown(on_disk, PACKAGE_JSON, line, &text))
    }

    fn place_of_secret(&self, plugin: &str, packed: &str, line: u32) -> FindingSource {
        let on_disk = self.staged(plugin).and_then(|(_, staged)| {
            let path = std::path::Path::new(&staged.plugin.folder).join(packed);
            // A file that the build wrote has no such line in the source.
            let secret = staged.tree.secret_in(path.to_str()?)?;
            (secret.line == line).then(|| staged.tree.root.join(path).display().to_string())
        });
        FindingSource {
            excerpt: on_disk.is_none().then(|| Excerpt::without_text(packed, line)),
            location: on_disk.map(|file| Location { file, line }),
        }
    }
}

fn shown(on_disk: Option<String>, path: &str, line: u32, text: &str) -> FindingSource {
    let text = text.trim_start_matches('\u{feff}');
    let own = text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
    let column = own.chars().take_while(|letter| letter.is_whitespace()).count() as u32 + 1;
    FindingSource {
        location: on_disk.map(|file| Location { file, line }),
        excerpt: excerpt(&place::SourcePosition { path: path.to_owned(), line, column, text: None }, text),
    }
}
