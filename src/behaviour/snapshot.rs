//! The text of a snapshot. `docs/changes.md` describes the format.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::json;
use similar::{Algorithm, DiffOp, DiffTag};

use super::script::Script;
use super::{Behaviour, Effect, Line};
use crate::host::HostVersion;

const FORMAT: u32 = 1;
const FEWEST_REFERRED_TO: usize = 10;
const HEADING: &str = "\
# What the plugin does in OpenCode. `lab-ci run` fails if that changes, and `lab-ci run --update` writes this anew.
# @ is an action, * an effect of it, = the same effect as the last time, and ? something that does not always happen.
# ‹…› differs from run to run.";

/// Of one plugin.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot(pub Vec<Recording>);

#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    pub host: HostVersion,
    /// The plugin's.
    pub version: String,
    pub script: Script,
    pub behaviour: Behaviour,
}

impl Snapshot {
    pub fn render(&self) -> String {
        let mut text = format!("{HEADING}\nformat {FORMAT}\n");
        self.0.iter().try_for_each(|recording| recording.render(&mut text)).expect("it writes to memory");
        text + "\nend\n"
    }

    pub fn parse(text: &str) -> Result<Snapshot> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end).zip(1..);
        if let Some((_, number)) = lines.clone().find(|(line, _)| line.starts_with("<<<<<<<")) {
            bail!("line {number} starts a merge conflict");
        }
        let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).collect_vec().into_iter();
        let format = lines.next().and_then(|(line, _)| line.strip_prefix("format ")?.parse::<u32>().ok());
        let format = format.context("it does not start with the version of its format")?;
        ensure!(format == FORMAT, "it has format {format}, which takes a later lab-ci");
        ensure!(lines.next_back().is_some_and(|(line, _)| line == "end"), "it does not finish with the line `end`");
        let mut snapshot = Snapshot::default();
        for (line, number) in lines {
            snapshot.read(line).with_context(|| format!("line {number}"))?;
        }
        ensure!(!snapshot.0.is_empty(), "it records nothing");
        Ok(snapshot)
    }
}

impl Recording {
    fn render(&self, text: &mut String) -> std::fmt::Result {
        let part = json!(self.script.part);
        writeln!(text, "\nrecording {} {} {}", part.as_str().unwrap_or_default(), self.host, self.version)?;
        let mut latest = HashMap::new();
        for (index, (action, effects)) in self.script.actions.iter().zip(&self.behaviour.0).enumerate() {
            if !effects.is_empty() {
                writeln!(text, "\n# {}", self.script.occasion(index))?;
            }
            writeln!(text, "@ {}", json!(action))?;
            for effect in effects {
                let before = latest.insert(effect.heading(), effect);
                if before == Some(effect) && !effect.lines.is_empty() {
                    writeln!(text, "= {}", effect.heading())?;
                    continue;
                }
                writeln!(text, "{} {}", if effect.is_sure { '*' } else { '?' }, effect.heading())?;
                render_lines(&effect.lines, before.map_or(&[], |before| &before.lines), text)?;
            }
        }
        Ok(())
    }
}

/// `before` are those of the last effect with the same heading.
fn render_lines(lines: &[Line], before: &[Line], text: &mut String) -> std::fmt::Result {
    for (tag, earlier, now) in
        similar::capture_diff_slices(Algorithm::Myers, before, lines).iter().map(DiffOp::as_tag_tuple)
    {
        if tag == DiffTag::Equal && now.len() >= FEWEST_REFERRED_TO {
            writeln!(text, "  = lines {} to {}", earlier.start + 1, earlier.end)?;
            continue;
        }
        lines[now]
            .iter()
            .try_for_each(|line| writeln!(text, "  {} {}", if line.is_sure { '|' } else { '?' }, line.text))?;
    }
    Ok(())
}

impl Snapshot {
    fn read(&mut self, line: &str) -> Result<()> {
        if let Some(fields) = line.strip_prefix("recording ") {
            let fields = fields.split(' ').collect_array();
            let [part, host, version] = fields.context("expected a part, a host and a version")?;
            self.0.push(Recording {
                host: HostVersion::exact(host).context("expected a version of OpenCode")?,
                version: version.to_owned(),
                script: Script { part: serde_json::from_value(part.into())?, actions: Vec::new() },
                behaviour: Behaviour::default(),
            });
            return Ok(());
        }
        let Recording { script, behaviour, .. } = self.0.last_mut().context("it is in no recording")?;
        if let Some(action) = line.strip_prefix("@ ") {
            script.actions.push(serde_json::from_str(action).context("it is no action")?);
            behaviour.0.push(Vec::new());
            return Ok(());
        }
        let heading = |text| Effect::of_heading(text).context("it is no effect");
        let effect = match (line.split_at_checked(2), line.split_at_checked(4)) {
            (Some((mark @ ("* " | "? "), text)), _) => Effect { is_sure: mark == "* ", ..heading(text)? },
            (Some(("= ", text)), _) => {
                let earlier = behaviour.0.iter().flatten().rfind(|effect| effect.heading() == text);
                earlier.context("no such effect came before")?.clone()
            }
            (_, Some((mark @ ("  | " | "  ? "), text))) => {
                let effect = behaviour.0.last_mut().and_then(|effects| effects.last_mut());
                let line = Line { text: text.to_owned(), is_sure: mark == "  | " };
                return effect.map(|effect| effect.lines.push(line)).context("it belongs to no effect");
            }
            (_, Some(("  = ", text))) => {
                let found = crate::pattern!(r"^lines ([1-9]\d*) to (\d+)$")
                    .captures(text)
                    .context("expected two numbers of lines")?;
                let mut effects = behaviour.0.iter_mut().flatten().rev();
                let effect = effects.next().context("it belongs to no effect")?;
                let before = effects.find(|before| before.heading() == effect.heading());
                let range = found[1].parse::<usize>()? - 1..found[2].parse()?;
                effect.lines.extend_from_slice(
                    before.and_then(|before| before.lines.get(range)).context("no such lines came before")?,
                );
                return Ok(());
            }
            _ => bail!("it is neither an action, an effect nor a line of one"),
        };
        behaviour.0.last_mut().map(|effects| effects.push(effect)).context("it follows no action")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::behaviour::script::Part;
    use crate::behaviour::wording::Wording;
    use crate::behaviour::{EffectKind, PHRASES};
    use crate::protocol::action::{Action, Turn};
    use crate::report::samples::{hostile_text, seeded};

    fn saying(kind: EffectKind, text: &str) -> Snapshot {
        let wording = Wording { ids: Vec::new() };
        let effect = Effect::new(kind, wording.name(text), wording.lines(text));
        Snapshot(vec![Recording {
            host: HostVersion::exact("2.2.5").unwrap(),
            version: "1.0.0".to_owned(),
            script: Script { part: Part::Server, actions: vec![Action::OpenProject, Turn::prompt(1, text, []).into()] },
            behaviour: Behaviour(vec![vec![effect.clone()], vec![effect]]),
        }])
    }

    #[test]
    fn it_opens_as_editors_and_git_save_it() {
        let snapshot = saying(EffectKind::Toasts, "one\n  two");
        assert_eq!(Snapshot::parse(&format!("\u{feff}{}", snapshot.render().replace('\n', "\r\n"))).unwrap(), snapshot);
    }

    #[test]
    fn a_long_text_that_changes_a_little_is_not_written_twice() {
        let mut snapshot = saying(EffectKind::System, &(1..=30).map(|number| format!("rule {number}\n")).join(""));
        snapshot.0[0].behaviour.0[1][0].lines[20].text = "another".to_owned();
        assert!(snapshot.render().contains("  = lines 1 to 20\n  | another\n  | rule 22\n"));
        assert_eq!(Snapshot::parse(&snapshot.render()).unwrap(), snapshot);
    }

    #[test]
    fn damage_is_named() {
        let text = saying(EffectKind::Toasts, "one").render();
        let cases = [
            (text.replace("  | one", "<<<<<<< HEAD\n  | one\n=======\n>>>>>>> main"), "starts a merge conflict"),
            (text[..text.len() - 10].to_owned(), "does not finish"),
            (text.replace("format 1", "format 2"), "a later lab-ci"),
            (text.replace("\"OpenProject\"", "\"Open"), "it is no action"),
            (text.replace("* shows", "* hides"), "it is no effect"),
            (String::new(), "does not start"),
        ];
        for (damaged, cause) in cases {
            let error = format!("{:#}", Snapshot::parse(&damaged).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn whatever_a_plugin_says_is_read_back(text in hostile_text(), kind in 0..PHRASES.len()) {
            let snapshot = saying(PHRASES[kind].0, &text);
            prop_assert_eq!(Snapshot::parse(&snapshot.render()).unwrap(), snapshot);
        }
    }
}
