//! Every check, once.

use super::layout::Beside;
use super::package::PackageCheck;
use super::{
    About, Check, authored, changes, installer, invocations, layout, model, online, package, process, runtime, search,
    terminal, vendor,
};
use crate::pick;
use Listed::*;

enum Listed {
    Package(&'static PackageCheck),
    Trace(&'static Check),
    Neighbours(&'static [Beside]),
    /// The judge has a unit of work for it, such as a scenario.
    Unit(&'static About),
}

/// In the order of the report. Those of a package follow the steps that they judge.
static ALL: &[Listed] = &[
    Package(&package::build_output::CHECK),
    Package(&package::present::CHECK),
    Package(&package::metadata::CHECK),
    Package(&package::no_secrets::CHECK),
    Package(&package::entry_resolves::CHECK),
    Package(&package::installs::CHECK),
    Package(&package::provenance::CHECK),
    Package(&package::named_files::CHECK),
    Package(&package::no_stale_files::CHECK),
    Trace(&runtime::server_boot::CHECK),
    Trace(&runtime::host_survives::CHECK),
    Trace(&runtime::plugins_active::CHECK),
    Trace(&runtime::tools_registered::CHECK),
    Trace(&runtime::does_something::CHECK),
    Trace(&runtime::no_collisions::CHECK),
    Trace(&runtime::lifecycle_setup::CHECK),
    Trace(&model::run_completes::CHECK),
    Trace(&model::request_reached_provider::CHECK),
    Trace(&model::control_transmits_secret::CHECK),
    Trace(&model::secret_redacted::CHECK),
    Trace(&model::tool_hooks::CHECK),
    Trace(&model::no_refusals::CHECK),
    Trace(&model::compaction::CHECK),
    Trace(&model::title::CHECK),
    Trace(&model::tool_schemas::CHECK),
    Trace(&model::tool_results::CHECK),
    Trace(&model::tools_run::CHECK),
    Trace(&model::commands_run::CHECK),
    Trace(&model::commands_succeed::CHECK),
    Trace(&model::calls_return::CHECK),
    Trace(&model::one_system_message::CHECK),
    Trace(&model::child_environment::CHECK),
    Trace(&model::tool_inputs::CHECK),
    Trace(&model::tools_succeed::CHECK),
    Trace(&model::conversation::CHECK),
    Trace(&model::valid_requests::CHECK),
    Trace(&model::provider_rules::CHECK),
    Trace(&model::prompt_caching::CHECK),
    Trace(&model::added_text_arrives::CHECK),
    Trace(&model::traffic_stops::CHECK),
    Trace(&model::abort_respected::CHECK),
    Trace(&model::choice_kept::CHECK),
    Trace(&model::shell_programs::CHECK),
    Trace(&model::undo_respected::CHECK),
    Trace(&model::sessions_apart::CHECK),
    Trace(&model::restart_unnoticed::CHECK),
    Trace(&runtime::cleanup::CHECK),
    Trace(&runtime::lifecycle_cleanup::CHECK),
    Trace(&process::server_alive::CHECK),
    Trace(&process::shutdown_exits::CHECK),
    Trace(&process::no_orphans::CHECK),
    Trace(&process::port_released::CHECK),
    Trace(&process::no_inherited_variables::CHECK),
    Trace(&process::handlers::CHECK),
    Trace(&runtime::host_not_run_as_node::CHECK),
    Trace(&runtime::no_uncaught_errors::CHECK),
    Trace(&runtime::logged_errors::IN_SETUP),
    Trace(&runtime::logged_errors::LATER),
    Trace(&runtime::scripts_run::CHECK),
    Trace(&runtime::no_missing_programs::CHECK),
    Trace(&runtime::quiet_output::CHECK),
    Trace(&runtime::write_boundaries::CHECK),
    Trace(&runtime::outside_writes::CHECK),
    Trace(&runtime::no_network::CHECK),
    Trace(&runtime::builtins_intact::CHECK),
    Trace(&runtime::known_hooks::CHECK),
    Trace(&runtime::known_events::CHECK),
    Trace(&runtime::pages_open::CHECK),
    Trace(&runtime::synchronous_transforms::CHECK),
    Trace(&runtime::second_project::CHECK),
    Trace(&runtime::no_swallowed_errors::CHECK),
    Trace(&runtime::sdk_calls::CHECK),
    Trace(&runtime::no_error_toasts::CHECK),
    Trace(&runtime::arguments_applied::CHECK),
    Trace(&runtime::project_folder::CHECK),
    Trace(&runtime::setup_time::CHECK),
    Trace(&runtime::setup_offline::CHECK),
    Trace(&runtime::interface_starts::CHECK),
    Trace(&runtime::user_settings::CHECK),
    Trace(&runtime::lived_in_project::CHECK),
    Trace(&runtime::ports::CHECK),
    Trace(&vendor::login::CHECK),
    Trace(&vendor::provider_turn::CHECK),
    Trace(&vendor::vendor_errors::CHECK),
    Trace(&vendor::credentials_private::CHECK),
    Trace(&terminal::loads::CHECK),
    Trace(&terminal::slots_draw::CHECK),
    Trace(&terminal::routes_open::CHECK),
    Trace(&terminal::commands_run::CHECK),
    Trace(&terminal::cleanup::CHECK),
    Trace(&terminal::survives::CHECK),
    Trace(&terminal::no_uncaught_errors::CHECK),
    Trace(&terminal::known_slots::CHECK),
    Trace(&terminal::keys_free::CHECK),
    Trace(&terminal::host_libraries::CHECK),
    Unit(&invocations::run_completes::ABOUT),
    Unit(&invocations::run_keeps_writes::ABOUT),
    Unit(&invocations::acp_exchange::ABOUT),
    Unit(&invocations::loads_in_node::ABOUT),
    Unit(&invocations::runs_in_node::ABOUT),
    Unit(&search::no_crashes::ABOUT),
    Unit(&search::hook_keys::ABOUT),
    Unit(&installer::runs::ABOUT),
    Unit(&installer::keeps_settings::ABOUT),
    Unit(&installer::installs::ABOUT),
    Unit(&changes::no_silent_break::ABOUT),
    Unit(&changes::upgrade::ABOUT),
    Unit(&changes::snapshot::ABOUT),
    Unit(&layout::LOADS_IN_RUNTIME),
    Unit(&layout::ORDER),
    Unit(&layout::DUPLICATE_ENTRY),
    Neighbours(&layout::NEIGHBOURS),
    Unit(&online::MODEL_REACHABLE),
    Unit(&online::OUTBOUND_REDACTION),
    Unit(&authored::SCENARIO),
    Unit(&authored::IDLE),
    Unit(&authored::EXTENSION),
    Unit(&authored::STALE_IGNORE),
];

pub fn all() -> impl Iterator<Item = &'static About> {
    ALL.iter().flat_map(|listed| match listed {
        Package(PackageCheck { about, .. }) | Trace(Check { about, .. }) | &Unit(about) => vec![about],
        Neighbours(all) => all.iter().map(|beside| &beside.about).collect(),
    })
}

pub fn of_packages() -> impl Iterator<Item = &'static PackageCheck> {
    ALL.iter().filter_map(pick!(&Package(check) => check))
}

pub fn of_traces() -> impl Iterator<Item = &'static Check> {
    ALL.iter().filter_map(pick!(&Trace(check) => check))
}

/// Takes a registry id, or a result's id with its plugin, scenario or order in it.
pub fn find(id: &str) -> Option<&'static About> {
    let fits = |about: &&About| {
        let (family, name) = about.id.split_once('.').expect("an id has a family");
        let has_inner_name = id
            .strip_prefix(family)
            .and_then(|it| it.strip_suffix(name))
            .is_some_and(|it| it.starts_with('.') && it.ends_with('.'));
        has_inner_name && ["package", "install"].contains(&family)
            || id.starts_with(&format!("{}.", about.id))
            || family == "scenario" && id.starts_with("scenario.")
    };
    all().find(|about| about.id == id).or_else(|| all().find(fits))
}

/// Ids of OpenCode Plugin Lab that no run gives, each with the reason.
pub const RETIRED: [(&str, &str); 11] = [
    ("runtime.boot", "A host that does not start fails `runtime.server-boot`, and the run exits 3."),
    ("process-cleanup.boot", "A host that does not start fails `runtime.server-boot`, and the run exits 3."),
    ("runtime.log-snapshot", "It could not fail. Every trial's log is in the run's `logs` folder."),
    ("model.redaction", "It was always skipped. `model.secret-redacted-before-transmission` is skipped in its place."),
    (
        "package.sdk-resolvable",
        "V2 supplies its SDK, and an import that does not resolve fails `runtime.plugins-active`.",
    ),
    (
        "package.inspector.present",
        "The lab's own plugins are part of the binary. If they do not load, the run exits 3.",
    ),
    ("load-order.permutations", "It was a placeholder for a skip. `load-order.order` is skipped in its place."),
    ("config-validation.unknown-configuration", "It tested the lab, not a plugin. An unknown configuration exits 2."),
    ("config-validation.invalid-manifest-rejected", "It tested the lab, not a plugin. An invalid manifest exits 2."),
    ("online.credential", "It was a placeholder for a skip. `online.model-reachable` is skipped in its place."),
    ("online.request-path", "It was a placeholder for a skip. `online.model-reachable` is skipped in its place."),
];

pub fn retired(id: &str) -> Option<&'static str> {
    let is_it = |retired: &str| {
        retired == id
            || retired.starts_with("package.")
                && id.starts_with("package.")
                && id.ends_with(&retired["package".len()..])
    };
    RETIRED.iter().find(|(retired, _)| is_it(retired)).map(|(_, reason)| *reason)
}
