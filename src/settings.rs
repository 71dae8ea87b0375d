//! Settings that come from the environment, or from a file of variables that stands in for it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;

use crate::exit::BadInput;
use crate::protocol::Variables;
use crate::{bad_input, console, pattern, text};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    file: Variables,
    file_wins: bool,
}

impl Settings {
    /// `./lab.env`, which overrides the environment.
    pub fn for_sandboxes() -> Result<Settings> {
        Ok(Settings { file: read(Path::new("lab.env"))?, file_wins: true })
    }

    /// `./.env`, which fills what the environment leaves unset.
    pub fn for_provider() -> Result<Settings> {
        Ok(Settings { file: read(Path::new(".env"))?, file_wins: false })
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let (file, environment) = (self.file.get(name).cloned(), std::env::var(name).ok());
        let order = if self.file_wins { [file, environment] } else { [environment, file] };
        order.into_iter().flatten().map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    }

    /// For a variable without the lab's prefix, which may have been set for another program. Says once that it counts.
    pub fn get_aloud(&self, name: &'static str) -> Option<String> {
        static SAID: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let value = self.get(name)?;
        if SAID.lock().unwrap().insert(name) {
            console::complain(&text::one_line(&format!("note: the variable {name} is set, so `{value}` is used")));
        }
        Some(value)
    }

    /// Bytes, from a size such as `512m` or `1.5g`.
    pub fn size(&self, name: &str, default: &str) -> Result<u64> {
        let text = self.get(name).unwrap_or_else(|| default.to_owned());
        let lower = text.to_lowercase();
        let bytes = pattern!(r"^([0-9]+(?:\.[0-9]+)?)([kmg]?)i?b?$").captures(&lower).and_then(|parts| {
            let power = ["", "k", "m", "g"].iter().position(|unit| *unit == &parts[2])?;
            Some((parts[1].parse::<f64>().ok()? * 1024f64.powi(power as i32)) as u64)
        });
        match bytes {
            Some(bytes) if bytes > 0 => Ok(bytes),
            _ => bad_input!("{name} is `{text}`, which is not a size such as 512m or 2g"),
        }
    }

    pub fn number(&self, name: &str, default: f64) -> Result<f64> {
        let Some(text) = self.get(name) else { return Ok(default) };
        match text.parse::<f64>() {
            Ok(number) if number > 0.0 && number.is_finite() => Ok(number),
            _ => bad_input!("{name} is `{text}`, which is not a number above zero"),
        }
    }
}

fn read(path: &Path) -> Result<Variables> {
    if !path.is_file() {
        return Ok(Variables::new());
    }
    let refuse = |cause: String| BadInput(format!("cannot read {}: {cause}", path.display()));
    let text = std::fs::read_to_string(path)
        .map_err(|error| refuse(error.to_string()))?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let parsed: Result<Variables, _> =
        dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes()).collect();
    // The parser's own message quotes the line, which may hold a key.
    let line_of = |bad: &str| text.find(bad.trim()).map_or(0, |offset| text[..offset].matches('\n').count()) + 1;
    Ok(parsed.map_err(|error| match error {
        dotenvy::Error::LineParse(bad, _) => {
            refuse(format!("line {} is not NAME=value; quote a value that has spaces", line_of(&bad)))
        }
        other => refuse(other.to_string()),
    })?)
}
