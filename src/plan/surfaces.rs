//! Trials of the surfaces other than the server.

use super::{Planned, Planner, Setup, one_of_a_pair, planned};
use crate::host::HostVersion;
use crate::manifest::Config;
use crate::programs::trial::{Trial, Work};
use crate::protocol::JsonObject;
use crate::protocol::action::ScriptedCall;
use crate::protocol::rig::PluginEntry;
use crate::stage::entry::{self, EntryPoint};
use crate::trace::motive::Depth;

impl Planner<'_> {
    pub fn is_terminal_only(&self, plugin: &str) -> bool {
        self.built.get(plugin).is_some_and(|built| matches!(built.packaging.entry(), Some(EntryPoint::Terminal(_))))
    }

    /// A package with nothing else is given to any interface, which then says what it makes of it.
    pub fn has_terminal_part(&self, name: &str, host: &HostVersion) -> bool {
        let tarball = self.built.get(name).and_then(|built| built.packaging.installable());
        tarball
            .is_some_and(|tarball| self.is_terminal_only(name) || entry::has_terminal_part(tarball, host.generation()))
    }

    /// `None` for a plugin that could not be packaged, or that has no terminal part for that host.
    pub fn terminal_entry(&self, name: &str, host: &HostVersion, options: &JsonObject) -> Option<PluginEntry> {
        self.has_terminal_part(name, host).then_some(())?;
        // A shim stands in for the server's entry only.
        Some(PluginEntry { shim: None, ..self.installed(name, options)? })
    }

    /// The members whose terminal parts that host is given.
    pub fn terminal_entries(&self, host: &HostVersion, config: &Config) -> Vec<PluginEntry> {
        let members = config.members.iter().filter(|(name, _)| self.has_form(name, host));
        members.filter_map(|(name, options)| self.terminal_entry(name, host, options)).collect()
    }

    /// `server` holds the plugin's own server part, if it has one. With no plugin, this is the control.
    pub fn terminal(&self, server: &Setup, plugin: Option<&PluginEntry>, tuned: bool) -> Planned {
        let is_probed = plugin.is_some_and(|plugin| plugin.probed);
        let visit = if is_probed { server.probed().visit(Depth::Load) } else { server.visit(Depth::Load) };
        let terminal = Vec::from_iter(plugin.cloned());
        let setup = server.with(terminal.clone());
        let trial = Trial { terminal, work: Work::Terminal, ..self.trial(&setup, tuned, vec![visit]) };
        one_of_a_pair(format!("{} in the terminal", setup.name()), is_probed, trial)
    }

    /// `work` is one of those that send one prompt.
    pub fn invocation(&self, setup: &Setup, work: Work, tuned: bool) -> Planned {
        let surface = match work {
            Work::RunCommand => "in `opencode run`",
            Work::Acp => "over ACP",
            _ => "after a turn",
        };
        let trial = Trial { work, ..self.trial(setup, tuned, vec![setup.visit(Depth::Load)]) };
        planned(format!("{} {surface}", setup.name()), trial)
    }

    /// `None` unless the one plugin of `setup` has an entry that is plain JavaScript. With no `calls` it is only imported.
    pub fn in_node(&self, setup: &Setup, calls: Option<Vec<ScriptedCall>>) -> Option<Planned> {
        let file = setup.plugins.first()?.v1_path()?;
        let label = format!("{}{} in Node", setup.name(), if calls.is_some() { " used" } else { "" });
        let work = calls.map_or(Work::InNode(file.clone()), |calls| Work::UseInNode(file.clone(), calls));
        let trial =
            Trial { work, timeouts: self.manifest.timeouts, ..self.trial(setup, true, vec![setup.visit(Depth::Load)]) };
        crate::pattern!(r"\.[cm]?js$").is_match(&file).then(|| planned(label, trial))
    }

    /// Imports a `./tui` entry to learn its forms. Only the interface supplies what such an entry imports.
    pub fn terminal_survey(&self, host: &HostVersion, plugin: PluginEntry) -> Planned {
        let Planned { name, mut trial, .. } = self.survey(host, plugin.clone());
        trial.visits[0].entries.clear();
        planned(name, Trial { terminal: vec![plugin], work: Work::Terminal, ..trial })
    }
}
