use nodejs_semver::Version;

use crate::behaviour::EffectKind;
use crate::behaviour::compare::{Difference, Presence};
use crate::checks::{About, Family, Issue, Judgement};

pub static ABOUT: About = About {
    id: "changes.no-silent-break",
    family: Family::Changes,
    passes_when: "Warns when a tool, command, provider or hook of the old version is gone, or a tool requires an argument that it did not, and the version number announces no break.",
    remedy: "Keep what users rely on, or raise the major version, which is the minor one before 1.0.",
};

/// `lost` are whole parts or forms of the plugin.
pub fn judge(differences: &[&Difference], lost: &[String], old_version: &str, new_version: &str) -> Judgement {
    if announces_a_break(old_version, new_version) {
        return Judgement::pass(format!("{new_version} announces a break with {old_version}"));
    }
    let is_new_tool = |name: &str| {
        differences
            .iter()
            .any(|tool| (tool.kind, tool.presence, tool.name.as_str()) == (EffectKind::Tool, Presence::New, name))
    };
    let breaks = differences.iter().filter_map(|difference| match (difference.kind, difference.presence) {
        (
            EffectKind::Tool | EffectKind::Command | EffectKind::Provider | EffectKind::Login | EffectKind::Hook,
            Presence::Gone,
        ) if !difference.is_of_the_hosts_own() => Some(format!("it {}", difference.summary())),
        (EffectKind::TerminalPart, Presence::Gone) if difference.name.starts_with("command ") => {
            Some(format!("it {}", difference.summary()))
        }
        (EffectKind::Required, _) if !difference.added.is_empty() && !is_new_tool(&difference.name) => {
            Some(format!("the tool `{}` now requires `{}`", difference.name, difference.added.join("`, `")))
        }
        _ => None,
    });
    let issue = |what| Issue::warn(format!("{what}, and {new_version} announces no break with {old_version}"));
    Judgement::unless(
        lost.iter().map(|part| format!("it no longer has {part}")).chain(breaks).map(issue),
        format!("all that {old_version} registered is still there"),
    )
}

/// As npm's `^` has it: the first number that is not zero has gone up.
fn announces_a_break(old: &str, new: &str) -> bool {
    let series = |text: &str| {
        Version::parse(text).ok().map(|version| match (version.major, version.minor) {
            (0, 0) => (0, 0, version.patch),
            (0, minor) => (0, minor, 0),
            (major, _) => (major, 0, 0),
        })
    };
    series(new) > series(old)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_break_is_announced_by_the_first_number_that_is_not_zero() {
        let pairs = [
            ("1.4.0", "2.0.0-rc.1"),
            ("0.3.1", "0.4.0"),
            ("0.0.1", "0.0.2"),
            ("1.4.0", "1.5.0"),
            ("0.3.1", "0.3.2"),
            ("2.0.0", "1.0.0"),
        ];
        assert_eq!(pairs.map(|(old, new)| super::announces_a_break(old, new)), [true, true, true, false, false, false]);
    }
}
