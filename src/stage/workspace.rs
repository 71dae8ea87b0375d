//! The members of a workspace that a package depends on.

use std::path::Path;

use super::tree::Tree;
use crate::manifest::Workspace;
use crate::package_json::PackageJson;

#[derive(Clone, Debug)]
pub struct Member {
    /// Relative to the staged root; empty for the root itself.
    pub folder: String,
    pub package: PackageJson,
}

/// Direct and indirect, each after its own dependencies.
pub fn dependencies_of(plugin: &Member, workspace: &Workspace, tree: &Tree) -> Vec<Member> {
    let folders = tree.paths().filter_map(|path| path.strip_suffix("/package.json"));
    let member = |folder: &str| {
        Some(Member { folder: folder.to_owned(), package: PackageJson::in_folder(&workspace.root.join(folder)).ok()? })
    };
    let is_sibling = |folder: &&str| *folder != plugin.folder && workspace.includes(Path::new(folder));
    let (mut unvisited, mut ordered) = (folders.filter(is_sibling).filter_map(member).collect(), Vec::new());
    visit(&plugin.package, &mut unvisited, &mut ordered);
    ordered
}

fn visit(package: &PackageJson, unvisited: &mut Vec<Member>, ordered: &mut Vec<Member>) {
    for (name, _) in package.all_dependencies() {
        if let Some(index) = unvisited.iter().position(|member| member.package.name == *name) {
            let member = unvisited.remove(index);
            visit(&member.package, unvisited, ordered);
            ordered.push(member);
        }
    }
}
