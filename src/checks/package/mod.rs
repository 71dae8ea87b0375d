//! Checks of the tarball, which hold for every host.

automod::dir!(pub "src/checks/package");

use super::{About, Issue, Judged, Judgement};
use crate::build::packaging::{Packaging, PackagingStep};
use crate::manifest::SourceKind;
pub use spot::Spot;

use super::registry;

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
        for check in registry::of_packages() {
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
