//! Makes each project: its files, its plugins and its settings.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::packages::{self, Package};
use super::settings::ProjectSettings;
use crate::agent::{files, script};
use crate::protocol::JsonObject;
use crate::protocol::paths::{self, HOME, SAMPLE, SAMPLE_FILE};
use crate::protocol::rig::{Entry, Loading, ProjectLayout, Rig};
use crate::protocol::samples::USERS_OWN;
use crate::text::shell_word;

pub fn lay_out(rig: &Rig) -> Result<()> {
    rig.projects.iter().enumerate().try_for_each(|(index, layout)| lay_out_project(rig, layout, &rig.project(index)))
}

/// A plugin that mistakes this folder for the project finds one there, and so gets a warning instead of a crash.
pub fn lay_out_start(rig: &Rig) -> Result<()> {
    if !rig.starts_in_project {
        write_sample(paths::START)?;
        script::output("git init -q --template=", paths::START)?;
    }
    Ok(())
}

/// Each is a text, or a value to write as JSON.
pub fn write_given(folder: &str, by_path: &JsonObject) -> Result<()> {
    by_path.iter().try_for_each(|(path, content)| {
        let text = content.as_str().map_or_else(|| format!("{content:#}\n"), str::to_owned);
        files::write(format!("{folder}/{path}"), text).with_context(|| format!("cannot write {path}"))
    })
}

fn write_sample(folder: &str) -> io::Result<()> {
    files::write(format!("{folder}/{SAMPLE_FILE}"), format!("{SAMPLE}\n"))
}

/// Makes a folder of settings look as if V1 had installed its SDK there already.
pub fn forestall_sdk_install(rig: &Rig, folder: &str) -> io::Result<()> {
    let facts = rig.host.facts();
    if !facts.installs_its_sdk || !Path::new(folder).is_dir() {
        return Ok(());
    }
    std::fs::create_dir_all(format!("{folder}/node_modules"))?;
    let lock = json!({ "packages": { "": { "dependencies": { facts.sdk_package: "*" } } } });
    files::write(format!("{folder}/package-lock.json"), lock.to_string())
}

fn lay_out_project(rig: &Rig, layout: &ProjectLayout, folder: &str) -> Result<()> {
    let ProjectLayout { fixture, git, ask, is_exercised, is_lived_in, .. } = layout;
    match fixture {
        Some(fixture) => drop(script::output(&format!("cp -a {}/. .", shell_word(&fixture.path())), folder)?),
        None => write_sample(folder)?,
    }
    write_given(folder, &rig.preparation.files)?;
    let plugins = provide_plugins(rig, layout, folder)?;
    let mut settings = layout.settings.clone();
    let with_providers = rig.has_stand_in();
    ProjectSettings {
        plugins,
        tuned: rig.tuned,
        with_providers,
        is_exercised: *is_exercised,
        ask,
        lived_in: *is_lived_in,
        models: &rig.preparation.models,
    }
    .lay_over(rig.host.generation(), &mut settings);
    let json = serde_json::to_string_pretty(&settings)?;
    if layout.is_lived_in {
        files::write(format!("{folder}/opencode.jsonc"), json.replacen('{', "{\n  // My own settings.", 1))?;
        let skill = format!("---\nname: {USERS_OWN}\ndescription: The user's own skill.\n---\nSay hello.\n");
        files::write(format!("{folder}/.opencode/skills/{USERS_OWN}/SKILL.md"), skill)?;
    } else {
        files::write(format!("{folder}/opencode.json"), json)?;
    }
    forestall_sdk_install(rig, &format!("{folder}/.opencode"))?;
    if *git {
        // The host tells projects apart by their first commit.
        script::output(
            "git init -q --template= && git add -A && git -c maintenance.auto=false commit -q -m \"$PWD\"",
            folder,
        )?;
    }
    if rig.steady.is_some() {
        // The lab's settings differ with the plugin, and a search of the project would find them.
        files::write(format!("{folder}/.git/info/exclude"), "/opencode.json\n/.opencode\n")?;
    }
    Ok(())
}

/// Gives those that the settings must list, between the lab's two markers.
fn provide_plugins(rig: &Rig, layout: &ProjectLayout, folder: &str) -> io::Result<Vec<(String, JsonObject)>> {
    let marker = |position| packages::provide_marker(rig, position).map(|spec| (spec, JsonObject::new()));
    let mut listed = vec![marker("first")?];
    for entry in &layout.entries {
        let (_, package) = Package::of_entry(entry, layout, folder);
        match entry {
            Entry::Plugin(plugin) if plugin.local_file.is_some() && layout.loading != Loading::Plain => {
                files::write(&package.folder, packages::recording_module(rig, plugin, layout))?;
            }
            // A link, so that its imports and dependencies are found where they were installed.
            Entry::Plugin(plugin) if let Some(file) = &plugin.local_file => {
                files::write(&package.folder, "")?;
                std::fs::remove_file(&package.folder)?;
                std::os::unix::fs::symlink(format!("{}/{file}", plugin.package_folder()), &package.folder)?;
            }
            Entry::Plugin(plugin) => {
                packages::provide_plugin(rig, plugin, Some(layout))?;
                listed.push((package.spec, plugin.options.clone()));
            }
            Entry::Broken(neighbour) => {
                packages::provide_neighbour(rig, *neighbour, &package)?;
                listed.push((package.spec, JsonObject::new()));
            }
        }
    }
    let last = marker("last")?;
    if layout.plugins().any(|plugin| plugin.local_file.is_some()) {
        // The host gives such files a place of their own in the order, so one marker must move to stay outside them.
        if rig.host.facts().loads_files_first {
            listed.remove(0);
            files::write(format!("{folder}/.opencode/plugin/!lab-ci-first.js"), packages::marker_module(rig, "first"))?;
        } else {
            let settings = json!({ "$schema": "https://opencode.ai/config.json", "plugin": [last.0] });
            files::write(format!("{HOME}/.opencode/opencode.json"), settings.to_string())?;
            files::write(format!("{HOME}/.opencode/.gitignore"), "")?;
            forestall_sdk_install(rig, &format!("{HOME}/.opencode"))?;
        }
    }
    listed.push(last);
    Ok(listed)
}
