//! Turns a session that a user has exported from OpenCode into a scenario. Nothing here runs any of it.

mod export;
mod privacy;
mod project;
mod steps;

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::exit::BadInput;
use crate::manifest::read_saved;
use crate::text::{clip, one_line};

const LARGEST_FILE: u64 = 32 << 20;

pub struct Imported {
    /// As a manifest has it.
    pub scenario: Value,
    pub name: String,
    /// What could not be carried over, and what else its reader should know.
    pub remarks: Vec<String>,
}

pub fn import(path: &Path) -> Result<Imported> {
    let refuse = |cause: &dyn std::fmt::Display| BadInput(format!("cannot import {}: {cause}", path.display()));
    let text = read_saved(path, LARGEST_FILE, &refuse)?;
    let session = export::parse(&text).map_err(|cause| refuse(&cause))?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = crate::pattern!("[a-z0-9]+").find_iter(&stem).map(|word| word.as_str()).take(6);
    let name = format!("{:.60}", ["imported"].into_iter().chain(words).join("-"));

    let draft = steps::Draft::of(&session);
    if draft.steps.is_empty() {
        return Err(refuse(&"the session has no prompt of its user's").into());
    }
    let mut scenario = json!({ "name": name, "generation": session.generation.facts().key });
    scenario.as_object_mut().into_iter().for_each(|keys| keys.extend(draft.keys()));
    let remarks = draft.remarks.into_iter().map(|remark| clip(&one_line(&remark), 400)).unique().collect();
    Ok(Imported { scenario, name, remarks })
}

impl Imported {
    /// To be pasted into a manifest.
    pub fn as_yaml(&self) -> Result<String> {
        let remarks = self.remarks.iter().map(|remark| format!("# {remark}\n")).join("");
        Ok(remarks + &serde_yaml::to_string(&json!({ "scenarios": [self.scenario] }))?)
    }
}
