//! Where in a package a finding about it lies.

use crate::checks::Issue;
use crate::manifest::child;

const DEPENDENCY_LISTS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

#[derive(Clone, Debug)]
pub enum Spot {
    /// The first of these JSON pointers that `package.json` has.
    Field(Vec<String>),
    /// In a file of the source.
    Line { file: String, line: u32 },
    /// In a file that would be published. The line is never shown.
    Secret { file: String, line: u32 },
}

impl Spot {
    pub fn field(pointer: &str) -> Spot {
        Spot::Field(vec![pointer.to_owned()])
    }

    pub fn dependency(name: &str) -> Spot {
        Spot::Field(DEPENDENCY_LISTS.map(|list| child(&child("", list), name)).to_vec())
    }

    pub fn dependencies() -> Spot {
        Spot::Field(DEPENDENCY_LISTS.map(|list| child("", list)).to_vec())
    }

    /// The first of these scripts that the package has.
    pub fn script<'a>(names: impl IntoIterator<Item = &'a str>) -> Spot {
        Spot::Field(names.into_iter().map(|name| child("/scripts", name)).collect())
    }
}

impl Issue {
    pub(super) fn in_package(self, spot: Spot) -> Issue {
        Issue { spot: Some(spot), ..self }
    }
}
