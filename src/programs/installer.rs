//! Runs a package's `bin` in a home folder with settings of its user's own, and opens a project if that has installed
//! the plugin.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::projects;
use crate::host::Generation;
use crate::package_json::PackageJson;
use crate::pattern;
use crate::protocol::action::{Action, Invocation};
use crate::protocol::look::Look;
use crate::protocol::rig::{PluginEntry, Preparation};
use crate::trace::installation::{self, COMMENTS, OTHER_PLUGIN, SETTINGS_FILES, USERS_INSTRUCTIONS};
use crate::trace::motive::{Depth, Motive, Stage};

const MOST_COMMANDS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstallerPlan {
    pub plugin: PluginEntry,
    /// Each a program's name and its arguments.
    pub commands: Vec<Vec<String>>,
    /// The user's settings have comments and a trailing comma.
    pub has_comments: bool,
    /// The version that takes the plugin's place before the commands run for the second time.
    pub upgrade: Option<PluginEntry>,
}

impl InstallerPlan {
    pub fn preparation(&self, generation: Generation) -> Preparation {
        let list = if generation == Generation::V1 { "plugin" } else { "plugins" };
        let ([first, second], comma, file) = match self.has_comments {
            true => ([format!("// {}", COMMENTS[0]), format!("/* {} */", COMMENTS[1])], ",", SETTINGS_FILES[0]),
            false => (Default::default(), "", SETTINGS_FILES[1]),
        };
        let text = format!(
            r#"{{
  {first}
  "$schema": "https://opencode.ai/config.json",
  "instructions": ["{USERS_INSTRUCTIONS}"], {second}
  "{list}": [
    "{OTHER_PLUGIN}"{comma}
  ]
}}
"#
        );
        Preparation {
            home: [(file.trim_start_matches("~/").to_owned(), text.into())].into_iter().collect(),
            ..Preparation::default()
        }
    }
}

/// Each command of the package's that the README shows whole, on a line or between backticks.
pub fn documented(package: &PackageJson, readme: &str) -> Vec<Vec<String>> {
    let programs = package.programs();
    let line = pattern!(
        r"^\s*(?:\$ )?((?:npx|bunx|pnpm dlx)(?: --?\w+)* )?(@?[\w./-]+)(?:@[\w.]+)?((?: [a-z\d=-]+)*) *(?:#.*)?$"
    );
    let spans = readme.lines().flat_map(|line| line.split('`').skip(1).step_by(2).chain([line]));
    let commands =
        spans.filter_map(|span| line.captures(span)).filter(|found| found.get(1).is_some() || !found[3].is_empty());
    let words = |found: regex::Captures| {
        let of_package = || main_program(package).filter(|_| found[2] == package.name);
        let name = programs.contains_key(&found[2]).then(|| found[2].to_owned()).or_else(of_package)?;
        Some([name].into_iter().chain(found[3].split_whitespace().map(str::to_owned)).collect())
    };
    commands.filter_map(words).collect()
}

fn main_program(package: &PackageJson) -> Option<String> {
    package.programs().into_keys().find_or_first(|name| package.name.rsplit('/').next() == Some(name))
}

/// Those to run, with what installs first. If the README shows none, the main program with no arguments.
pub fn commands(package: &PackageJson, readme: &str) -> Vec<Vec<String>> {
    let shown = documented(package, readme);
    if shown.is_empty() {
        return Vec::from_iter(main_program(package).map(|name| vec![name]));
    }
    let verb = |words: &Vec<String>| words.get(1).cloned().unwrap_or_default();
    let undoes_or_stays = pattern!("uninstall|remove|reset|clean|serve|start|login|auth|mcp|watch|up(date|grade)|ui$");
    let tried = shown.into_iter().filter(|words| !undoes_or_stays.is_match(&verb(words))).unique_by(verb);
    tried
        .sorted_by_key(|words| !pattern!("^(install|setup|init|)$").is_match(&verb(words)))
        .take(MOST_COMMANDS)
        .collect()
}

pub fn run(plan: &InstallerPlan, lab: &mut Conversation) {
    lab.begin(Motive::Installing, Stage::Step("the package's bin".to_owned()));
    if plan.has_comments {
        lab.act(Action::Shell(format!("rm {}", SETTINGS_FILES[1])));
    }
    // Those after it may be other ways of installing, of which a user takes one.
    let installs = |words: &&Vec<String>| {
        run_command(words, lab);
        installation::has_installed(&lab.trace, &plan.plugin.package)
    };
    let Some(installing) = plan.commands.iter().find(installs) else { return };
    if let Some(plugin) = plan.upgrade.clone() {
        lab.act(Action::Upgrade(Box::new(plugin)));
    }
    // A user runs it again for each new version, or just to be sure.
    run_command(installing, lab);
    if plan.upgrade.is_none() && lab.start_host() && projects::visit(lab, Depth::Arrangement).is_ok() {
        let _ = lab.look(Look::OtherPlugins);
    }
}

fn run_command(words: &[String], lab: &mut Conversation) {
    lab.act(Action::Invoke(Invocation::Bin { name: words[0].clone(), arguments: words[1..].to_vec() }));
    let files = SETTINGS_FILES.into_iter().map(str::to_owned).chain(installation::plugin_files(&lab.trace).cloned());
    for path in files.collect_vec() {
        let _ = lab.look(Look::File { path, with_content: true });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readme_says_what_to_run() {
        let package = PackageJson::parse(br#"{ "name": "@a/notes", "bin": { "notes": "./cli.js" } }"#).unwrap();
        let lines = |readme: &str| commands(&package, readme).iter().map(|words| words.join(" ")).collect_vec();
        let readme = "# notes\nRun `notes doctor`, or:\n```\n$ npx -y @a/notes@latest install --yes # once\nnotes uninstall\nnotes add <text>\nnotes show NAME\n```";
        assert_eq!(lines(readme), ["notes install --yes", "notes doctor"]);
        assert_eq!(lines("Nothing about `notes`."), ["notes"]);
        assert_eq!(lines("notes serve"), [""; 0]);
    }
}
