//! Checks of the tarball, which hold for every host.

mod broken;
pub mod build_output;
pub mod entry_resolves;
pub mod installs;
pub mod metadata;
pub mod named_files;
pub mod no_secrets;
pub mod no_stale_files;
pub mod present;
pub mod provenance;
mod spot;

use super::{About, Issue, Judged, Judgement};
use crate::build::packaging::{Packaging, PackagingStep};
use crate::manifest::SourceKind;
pub use spot::Spot;

/// In the order of the steps that they judge.
pub static ALL: &[PackageCheck] = &[
    build_output::CHECK,
    present::CHECK,
    metadata::CHECK,
    no_secrets::CHECK,
    entry_resolves::CHECK,
    installs::CHECK,
    provenance::CHECK,
    named_files::CHECK,
    no_stale_files::CHECK,
];

pub struct PackageCheck {
    pub about: About,
    applies_to: AppliesTo,
    run: fn(&Subject) -> Judgement,
}

#[derive(Clone, Copy)]
enum AppliesTo {
    AnyPlugin,
    /// It means nothing for a plugin that is one file, which is neither built nor published.
    Packages,
}

pub struct Subject<'a> {
    pub packaging: &'a Packaging,
    /// Files of the installed package that are not as in the tarball.
    pub differences: &'a [String],
}

impl Subject<'_> {
    pub fn judge(&self) -> Vec<Judged> {
        let mut all: Vec<Judged> = Vec::new();
        for check in ALL {
            let outcome = match check.applies_to {
                AppliesTo::Packages if self.packaging.is_local() => {
                    Judgement::not_applicable("the plugin is a file, not a package")
                }
                _ => (check.run)(self).pointing_at(&all),
            };
            all.push(Judged { about: &check.about, outcome });
        }
        all
    }

    fn broke_at(&self, steps: &[PackagingStep]) -> Option<Issue> {
        self.packaging.breakage.as_ref().filter(|breakage| steps.contains(&breakage.step)).map(broken::issue)
    }

    fn is_packed_already(&self) -> bool {
        matches!(self.packaging.declared.source.kind, SourceKind::Tarball | SourceKind::Npm)
    }
}
