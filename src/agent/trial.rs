//! Runs one trial in an otherwise empty sandbox, so that all that happens there belongs to it.

use anyhow::Result;
use serde_json::Value;

use super::files::Snapshot;
use super::host::reports;
use super::journal::{Journal, MOST_EVENTS};
use super::surroundings::Surroundings;
use super::web::Web;
use super::{afterwards, extension, invocations, processes, scenario, terminal, vendor_trial, visits};
use crate::protocol::observation::Observation;
use crate::protocol::paths;
use crate::protocol::trial::{Trial, Work};
use crate::{pattern, text};

pub fn run(trial: &Trial) -> Observation {
    let journal = Journal::new(trial.markers.clone());
    let password = uuid::Uuid::new_v4().simple().to_string();
    let outcome = conduct(trial, &journal, &password);
    processes::kill_all();
    processes::take_exceeded();
    let mut record = journal.lock();
    record.close_interval();
    // The stand-in holds the journal in turn.
    record.before_port_use = None;
    record.seen.inside.hits = reports::hits();
    let observation = Observation {
        not_started: outcome.err().map(|error| format!("{error:#}")),
        log: record.log.text(),
        ..std::mem::take(&mut record.seen)
    };
    without_secrets(&observation, &secrets_of(trial, password))
}

fn conduct(trial: &Trial, journal: &Journal, password: &str) -> Result<()> {
    let web = Web::start()?;
    let mut surroundings = Surroundings::raise(trial, &web, journal, password)?;
    match &trial.work {
        Work::Visits => {
            let watched = [paths::HOME, paths::TMP, paths::PROJECTS, paths::START];
            let before = Snapshot::of(watched);
            let host = surroundings.boot().map_err(anyhow::Error::msg)?;
            visits::run(&surroundings, &host);
            let has_handlers = host.reports(|reports| !reports.handlers.is_empty());
            drop(host);
            afterwards::run(&surroundings, has_handlers).map_err(anyhow::Error::msg)?;
            processes::kill_all();
            // For each folder apart, so that a flood in one cannot hide a write in another.
            let changes = Snapshot::of(watched).changes_since(&before);
            let in_folder = |folder: &'static str| {
                changes.iter().filter(move |it| it.starts_with(folder)).take(MOST_EVENTS).cloned()
            };
            journal.lock().seen.writes.extend(watched.into_iter().flat_map(in_folder));
        }
        Work::Scenario { steps, preparation, logins, .. } => {
            scenario::run(steps, preparation, logins, &mut surroundings)?
        }
        Work::Vendor(plan) => vendor_trial::run(plan, &surroundings)?,
        Work::Terminal => terminal::tour::run(&surroundings)?,
        Work::RunCommand => invocations::run_command::run(&surroundings)?,
        Work::LateWrites => invocations::run_command::under_serve(&surroundings)?,
        Work::Acp => invocations::acp::run(&surroundings)?,
        Work::InNode(file) => invocations::in_node::run(file, &surroundings)?,
        Work::Extension(module) => extension::run(module, &surroundings)?,
    }
    Ok(())
}

/// The server's password, and whatever the manifest gives under a name that says it is secret.
fn secrets_of(trial: &Trial, password: String) -> Vec<String> {
    fn gather(name: &str, value: &Value, secrets: &mut Vec<String>) {
        match value {
            Value::String(text)
                if text.len() >= 8 && pattern!("(?i)(key|token|secret|password|credential)s?$").is_match(name) =>
            {
                secrets.push(text.clone())
            }
            Value::Array(items) => items.iter().for_each(|item| gather(name, item, secrets)),
            Value::Object(members) => members.iter().for_each(|(name, value)| gather(name, value, secrets)),
            _ => {}
        }
    }
    let mut secrets = vec![password];
    let options = trial.plugins().map(|plugin| &plugin.options).chain(trial.visits.iter().map(|visit| &visit.settings));
    options.flatten().for_each(|(name, value)| gather(name, value, &mut secrets));
    let of_services = trial.services.iter().flat_map(|it| &it.env).map(|(name, value)| (name, &value.0));
    trial.env.iter().chain(of_services).for_each(|(name, value)| gather(name, &value.as_str().into(), &mut secrets));
    secrets
}

/// Cleans every text of the observation here, so that no later step can forget to.
fn without_secrets(observation: &Observation, secrets: &[String]) -> Observation {
    fn clean(value: &mut Value, scrub: &dyn Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|it| clean(it, scrub)),
            Value::Object(members) => {
                // The checks compare these with the manifest, whose own values may well be part of them.
                let is_name = |key: &str| {
                    ["id", "tool", "writes", "tools_at_setup", "markers_printed", "markers_logged"].contains(&key)
                };
                members.iter_mut().for_each(|(key, it)| clean(it, if is_name(key) { &str::to_owned } else { scrub }));
            }
            _ => {}
        }
    }
    let scrub = |text: &str| {
        secrets
            .iter()
            .fold(text::mask_credentials(&text::printable(text)), |text, secret| text.replace(secret, text::MASK))
    };
    let mut value = serde_json::to_value(observation).expect("plain data serialises");
    clean(&mut value, &scrub);
    serde_json::from_value(value)
        .unwrap_or_else(|error| Observation { not_started: Some(error.to_string()), ..Observation::default() })
}
