//! Holds a file against a step's expectations.

use serde_json::Value;

use super::matching::{self, holds, unmet};
use crate::manifest::scenario::{FileMatch, LinesMatch};
use crate::protocol::look::{FileFacts, Look};
use crate::text::clip;
use crate::trace::note::Unmet;

pub fn look_at(wanted: &FileMatch) -> Look {
    Look::File {
        path: wanted.path.clone(),
        with_content: wanted.content.is_some() || wanted.json.is_some() || wanted.json_lines.is_some(),
    }
}

pub fn compare(wanted: &FileMatch, found: &Result<Option<FileFacts>, String>) -> Vec<Unmet> {
    let name = &wanted.path;
    let FileFacts { mode, age_ms, content } = match (found, wanted.exists.unwrap_or(true)) {
        (Ok(Some(facts)), true) => facts,
        (Ok(Some(_)), false) => return vec![unmet(format!("{name} not to exist"), "it exists")],
        (_, false) => return Vec::new(),
        (absent, true) => {
            return vec![unmet(
                format!("{name} to exist"),
                absent.as_ref().err().map_or("it does not", String::as_str),
            )];
        }
    };
    let mode = format!("{mode:03o}");
    let wrong_mode = wanted
        .mode
        .iter()
        .filter(|wanted| !wanted.ends_with(&mode))
        .map(|wanted| unmet(format!("{name} to have mode {wanted}"), &mode));
    let too_old = wanted
        .max_age_ms
        .filter(|most| age_ms > most)
        .map(|most| unmet(format!("{name} to be at most {most} ms old"), format!("{age_ms} ms old")));
    let mut all: Vec<Unmet> = wrong_mode.chain(too_old).collect();
    let content = match content {
        None => return all,
        Some(Ok(content)) => content,
        Some(Err(error)) => return vec![unmet(format!("{name} to be readable"), error)],
    };
    all.extend(wanted.content.iter().flat_map(|text| matching::text(name, text, content, true)));
    let fits = |json: &Value| serde_json::from_str(content).is_ok_and(|actual| holds(&actual, json));
    all.extend(
        wanted
            .json
            .iter()
            .filter(|json| !fits(json))
            .map(|json| unmet(format!("{name} to hold {json}"), clip(content, 400))),
    );
    all.extend(wanted.json_lines.iter().flat_map(|lines| lines_unmet(name, lines, content)));
    all
}

fn lines_unmet(name: &str, wanted: &LinesMatch, content: &str) -> Vec<Unmet> {
    let shown = || crate::text::last_lines(content, 5);
    let Ok(lines) = content
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()
    else {
        return vec![unmet(format!("every line of {name} to be JSON"), shown())];
    };
    let count = wanted
        .count
        .filter(|count| *count != lines.len())
        .map(|count| unmet(format!("{name} to have {count} line(s)"), format!("{} line(s)", lines.len())));
    let missing =
        wanted.contains.iter().cloned().map(Value::Object).filter(|json| !lines.iter().any(|line| holds(line, json)));
    let last = wanted.last.iter().filter(|json| !lines.last().is_some_and(|line| holds(line, json)));
    let missing = missing.map(|json| unmet(format!("a line of {name} to hold {json}"), shown()));
    count
        .into_iter()
        .chain(missing)
        .chain(last.map(|json| unmet(format!("the last line of {name} to hold {json}"), shown())))
        .collect()
}
