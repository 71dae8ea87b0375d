//! The parts of a run that compare its plugins with old versions and with snapshots.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::snapshots::{self, SnapshotUse};
use super::supplier::{SandboxSupplier, Sources};
use super::{Run, changes, old_version};
use crate::bad_input;
use crate::behaviour::snapshot::{Recording, Snapshot};
use crate::build::Built;
use crate::checks::Family;
use crate::host::HostVersion;
use crate::judge::results::EarlierFindings;
use crate::judge::{Judge, Row, Searching, Verdicts};
use crate::plan::Planner;
use crate::plan::selection::Unit;
use crate::report::Facts;

#[derive(Default)]
pub struct Comparing {
    /// As `--against` names the old versions.
    pub against: Option<String>,
    pub snapshots: SnapshotUse,
}

type Work<'a> = [(HostVersion, Vec<Unit<'a>>)];
/// By plugin: its new recordings, and why it lacks some.
type Recorded = (Vec<(String, Recording)>, Vec<(String, String)>);

impl Run<'_> {
    fn compares(&self) -> bool {
        self.selection.families.contains(&Family::Changes)
    }

    /// Adds the old versions to `sources`, and gives the snapshots.
    pub(super) fn read_baselines(&self, sources: &mut Sources) -> Result<BTreeMap<String, Snapshot>> {
        let Comparing { against, snapshots: usage } = &self.comparing;
        if *usage == SnapshotUse::Update && !self.compares() {
            bad_input!("--update needs the suite `changes`, which this tier or suite leaves out");
        }
        if let Some(against) = against {
            sources.old = old_version::read(against, self.manifest, &sources.inputs, self.engine)?;
        }
        if !self.compares() {
            sources.old.clear();
            return Ok(BTreeMap::new());
        }
        snapshots::read(self.manifest, &self.selection.plugins, *usage)
    }

    /// Tests the old versions wherever the new ones have findings. `settle` runs all that a judge asks for.
    pub(super) fn earlier_findings<'w>(
        &self,
        (old, searching): (&Planner, Searching),
        work: &Work<'w>,
        rows: &[Row],
        settle: &mut dyn FnMut(&mut Judge, &Work) -> Result<()>,
    ) -> Option<EarlierFindings> {
        let found = rows
            .iter()
            .filter(|row| !row.outcome.issues().is_empty() && row.about.family != Family::Changes)
            .collect_vec();
        let shows = |unit: &Unit, row: &Row| match unit {
            Unit::Config(config) => {
                row.config.as_ref() == Some(&config.name)
                    && !matches!(row.about.family, Family::Scenario | Family::Extension)
            }
            Unit::Install => row.about.family == Family::Install,
            Unit::Layouts(family, _) => row.about.family == *family,
            Unit::Scenario(scenario) => row.selector.as_ref() == Some(&scenario.name),
            Unit::Module(module) => row.selector.as_ref() == Some(&module.name),
            Unit::Online(_) => false,
        };
        let of_host = |(host, units): &(HostVersion, Vec<Unit<'w>>)| {
            let is_needed = |unit: &&Unit| found.iter().any(|row| row.host.as_ref() == Some(host) && shows(unit, row));
            (host.clone(), units.iter().filter(is_needed).copied().collect_vec())
        };
        let plugins: HashSet<String> = old
            .built
            .iter()
            .filter(|(_, built)| built.packaging.installable().is_some())
            .map(|(name, _)| name.clone())
            .collect();
        if found.is_empty() || plugins.is_empty() {
            return None;
        }
        let selection = self.selection.without(Family::Changes);
        let (mut judge, work) = (
            Judge::new(old, &selection, self.isolate, None).strict(self.strict).searching(searching),
            work.iter().map(of_host).collect_vec(),
        );
        settle(&mut judge, &work).ok()?;
        Some(EarlierFindings::new(plugins, &judge.verdicts(&work, &|_| Vec::new()).rows))
    }

    pub(super) fn describe_changes(
        &self,
        verdicts: &mut Verdicts,
        supplier: &SandboxSupplier,
        (old, snapshots): (&BTreeMap<String, Built>, &BTreeMap<String, Snapshot>),
        facts: &mut Facts,
    ) {
        for (name, built) in old.iter().filter(|(_, built)| built.packaging.installable().is_none()) {
            let cause =
                built.packaging.breakage.as_ref().map_or("its package cannot be installed", |broken| &broken.cause);
            let cause = crate::text::clip(&crate::text::mask_credentials(&crate::text::one_line(cause)), 400);
            verdicts.uncompared.push((name.clone(), format!("the old version cannot be built: {cause}")));
        }
        if self.comparing.against.is_some() && !self.compares() {
            facts
                .notes
                .push("Nothing was compared, since this tier or suite leaves out the suite `changes`.".to_owned());
        }
        // A commit is known well enough by the start of its hash.
        let label = self
            .comparing
            .against
            .as_deref()
            .filter(|_| self.compares())
            .map(|against| crate::pattern!("^([0-9a-f]{12})[0-9a-f]{28,}$").replace(against, "$1"));
        let has_snapshot =
            |plugin: &str| self.comparing.snapshots == SnapshotUse::Compare && snapshots.contains_key(plugin);
        verdicts.uncompared.extend(supplier.lacking_in_old());
        changes::describe(facts, supplier, label.as_deref(), &verdicts.compared, &verdicts.uncompared, &has_snapshot);
        if self.comparing.snapshots != SnapshotUse::Ignore && self.compares() {
            facts.notes.extend(snapshots::orphans(self.manifest));
        }
        facts.host_differences.append(&mut verdicts.across_generations);
    }

    /// Writes all of them or none.
    pub(super) fn update_snapshots(
        &self,
        earlier: &BTreeMap<String, Snapshot>,
        (recordings, lacking): Recorded,
        facts: &mut Facts,
    ) -> Result<()> {
        if self.comparing.snapshots != SnapshotUse::Update {
            return Ok(());
        }
        let is_recorded = |name: &&str| recordings.iter().any(|(plugin, _)| plugin == name);
        let in_use = self.manifest.configs.iter().flat_map(|config| &config.members).map(|(name, _)| name.as_str());
        let unloaded = in_use
            .filter(|name| facts.environment.plugins.contains_key(*name) && !is_recorded(name))
            .map(|name| format!("{name} could not be run"));
        let causes = lacking
            .iter()
            .map(|(plugin, cause)| format!("{plugin}: {cause}"))
            .chain(unloaded)
            .chain(facts.lab_errors.clone())
            .collect_vec();
        match causes.first() {
            None => {
                let [asked, usual] = [self.hosts, &self.manifest.hosts]
                    .map(|hosts| hosts.iter().map(|host| &host.version).collect_vec());
                facts.notes.extend(snapshots::update(self.manifest, earlier, recordings, asked == usual)?);
                facts.notes.extend(facts.coverage.iter().filter_map(snapshots::remark_if_thin));
            }
            // A run that fails says why, and keeps its exit code.
            Some(cause) if facts.verdict() != crate::report::Verdict::Pass => {
                facts.notes.push(format!("No snapshot was written: {cause}"))
            }
            Some(cause) => anyhow::bail!("no snapshot was written: {cause}"),
        }
        Ok(())
    }
}
