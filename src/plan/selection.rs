//! Which suites a run covers, and how they are cut into shards.

use anyhow::Result;
use itertools::Itertools;

use crate::bad_input;
use crate::checks::Family::{
    self, ConfigValidation, Extension, FailureIsolation, Install, LoadOrder, Model, Online, Package, ProcessCleanup,
    Runtime,
};
use crate::manifest::{self, Config, Manifest, Module, Plugin, Scenario};
use crate::report::Shard;
use crate::trace::motive::Depth;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Tier {
    /// The package, loading and cleanup
    Smoke,
    /// The same as smoke
    Functional,
    /// Loading and cleanup
    Runtime,
    /// Prompts, tools and commands
    Model,
    /// Smoke, and load orders
    Integration,
    /// Broken entries in the plugin list
    Security,
    /// The same as all
    Validate,
    /// Every suite, with scenarios and extensions
    #[default]
    All,
}

/// Those that each configuration has.
fn of_a_config() -> impl Iterator<Item = Family> {
    [Runtime, Model, ProcessCleanup].into_iter().chain(Family::SURFACES)
}

impl Tier {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn has(self, family: Family) -> bool {
        let families: &[Family] = match self {
            Tier::Smoke | Tier::Functional => &[Package, Runtime],
            Tier::Runtime => &[Runtime],
            Tier::Model => &[Model],
            Tier::Integration => &[Package, Runtime, LoadOrder],
            Tier::Security => &[ConfigValidation],
            Tier::Validate | Tier::All => return true,
        };
        families.contains(&family)
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Filters {
    /// Run one configuration [default: all of them]
    #[arg(long, value_name = "NAME")]
    pub config: Option<String>,
    /// Run the manifest's `defaultConfig` only
    #[arg(long, conflicts_with = "config")]
    pub default_config: bool,
    /// How much to test
    #[arg(long, value_enum, default_value_t)]
    pub tier: Tier,
    /// Run one suite, scenario or extension module, such as `load-order` or `runtime/baseline`
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    /// Also send one prompt to a real provider, from LAB_TEST_API_KEY and LAB_TEST_MODEL
    #[arg(long)]
    pub online: bool,
}

/// What is run on each host, and what a shard gets whole.
#[derive(Clone, Copy)]
pub enum Unit<'a> {
    /// Its runtime, model-path and process-cleanup suites, and those of the other surfaces.
    Config(&'a Config),
    Install,
    Layouts(Family, &'a Config),
    Scenario(&'a Scenario),
    Module(&'a Module),
    Online(&'a Config),
}

pub struct Selection<'a> {
    pub filters: &'a Filters,
    pub families: Vec<Family>,
    /// Set when one configuration was picked.
    pub config: Option<&'a Config>,
    pub plugins: Vec<&'a Plugin>,
    pub units: Vec<Unit<'a>>,
}

impl<'a> Selection<'a> {
    pub fn new(manifest: &'a Manifest, filters: &'a Filters) -> Result<Selection<'a>> {
        let config = match filters.config.as_deref().or(filters.default_config.then_some(&manifest.default_config)) {
            Some(name) if name != "all" || manifest.config(name).is_some() => Some(named_config(manifest, name)?),
            _ => None,
        };
        // The widest first would make it the owner of findings that a narrower one shows more plainly.
        let configs = config
            .map_or_else(|| manifest.configs.iter().sorted_by_key(|it| it.members.len()).collect(), |one| vec![one]);
        let is_member = |name: &str| config.is_none_or(|it| it.members.iter().any(|(member, _)| member == name));
        let widest = manifest::widest(configs.iter().copied()).expect("a manifest has a configuration");

        let mut all: Vec<(Family, String, Option<Unit>)> = vec![(Package, String::new(), None)];
        all.extend(configs.iter().flat_map(|config| {
            of_a_config().map(move |family| (family, config.name.clone(), Some(Unit::Config(config))))
        }));
        all.push((Install, String::new(), Some(Unit::Install)));
        all.extend(
            [LoadOrder, FailureIsolation, ConfigValidation]
                .map(|family| (family, String::new(), Some(Unit::Layouts(family, widest)))),
        );
        let scenarios = manifest.scenarios.iter().filter(|it| config.is_none_or(|config| config.name == it.config));
        all.extend(scenarios.map(|it| (Family::Scenario, it.config.clone(), Some(Unit::Scenario(it)))));
        let modules = manifest.modules.iter().filter(|it| it.plugin.as_deref().is_none_or(is_member));
        all.extend(modules.map(|it| (Extension, it.name.clone(), Some(Unit::Module(it)))));

        let names = |(family, second, unit): &(Family, String, Option<Unit>)| {
            let own = match unit {
                Some(Unit::Scenario(it)) => Some(it.name.clone()),
                Some(Unit::Module(it)) => Some(it.name.clone()),
                _ => None,
            };
            [family.name().to_owned(), family.suite(second)].into_iter().chain(own).collect_vec()
        };
        let known = all.iter().flat_map(names).unique().collect_vec();
        match &filters.suite {
            Some(suite) if !known.contains(suite) => {
                bad_input!("unknown suite `{suite}`{}", manifest::suggestion(suite, known.iter().map(String::as_str)))
            }
            Some(suite) => all.retain(|it| names(it).contains(suite)),
            None => all.retain(|(family, ..)| filters.tier.has(*family)),
        }
        let online = configs.iter().filter(|it| filters.online && (config.is_some() || it.name == widest.name));
        all.extend(online.map(|it| (Online, it.name.clone(), Some(Unit::Online(it)))));

        let is_same = |a: &Unit, b: &Unit| matches!((a, b), (Unit::Config(a), Unit::Config(b)) if a.name == b.name);
        Ok(Selection {
            filters,
            families: all.iter().map(|it| it.0).collect(),
            config,
            plugins: manifest.plugins.iter().filter(|it| is_member(it.name())).collect(),
            units: all.into_iter().filter_map(|it| it.2).dedup_by(is_same).collect(),
        })
    }

    pub fn without(&self, family: Family) -> Selection<'a> {
        let families = self.families.iter().copied().filter(|other| *other != family).collect();
        Selection { families, plugins: self.plugins.clone(), units: self.units.clone(), ..*self }
    }

    /// Only the suites that need a prompt pay for one.
    pub fn depth(&self) -> Depth {
        let is_quick = self.filters.suite.is_none() && !self.families.contains(&Model);
        if is_quick { Depth::Load } else { Depth::Full }
    }

    /// The units of that host which the shard runs. They are dealt out host after host.
    pub fn share(&self, host_index: usize, shard: Option<Shard>) -> Vec<Unit<'a>> {
        let is_ours =
            |index: usize| shard.is_none_or(|it| (host_index * self.units.len() + index) % it.count + 1 == it.index);
        self.units.iter().enumerate().filter(|(index, _)| is_ours(*index)).map(|(_, unit)| *unit).collect()
    }
}

pub fn named_config<'a>(manifest: &'a Manifest, name: &str) -> Result<&'a Config> {
    match manifest.config(name) {
        Some(config) => Ok(config),
        None => bad_input!(
            "unknown configuration `{name}`{}",
            manifest::suggestion(name, manifest.configs.iter().map(|it| it.name.as_str()))
        ),
    }
}
