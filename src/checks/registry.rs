//! Every check, once. The order is only that of the report.

pub use super::package::ALL as PACKAGE;
use super::{About, Check, authored, invocations, layout, model, online, process, runtime, terminal, vendor};

pub static TRIAL: &[Check] = &[
    runtime::server_boot::CHECK,
    runtime::host_survives::CHECK,
    runtime::plugins_active::CHECK,
    runtime::tools_registered::CHECK,
    runtime::does_something::CHECK,
    runtime::no_collisions::CHECK,
    runtime::lifecycle_setup::CHECK,
    model::run_completes::CHECK,
    model::request_reached_provider::CHECK,
    model::control_transmits_secret::CHECK,
    model::secret_redacted::CHECK,
    model::tool_hooks::CHECK,
    model::no_refusals::CHECK,
    model::compaction::CHECK,
    model::title::CHECK,
    model::tool_schemas::CHECK,
    model::tool_results::CHECK,
    model::tools_run::CHECK,
    model::commands_run::CHECK,
    model::calls_return::CHECK,
    model::one_system_message::CHECK,
    model::child_environment::CHECK,
    model::tool_inputs::CHECK,
    model::tools_succeed::CHECK,
    model::conversation::CHECK,
    model::valid_requests::CHECK,
    model::provider_rules::CHECK,
    model::prompt_caching::CHECK,
    model::added_text_arrives::CHECK,
    model::traffic_stops::CHECK,
    model::abort_respected::CHECK,
    model::choice_kept::CHECK,
    model::shell_programs::CHECK,
    runtime::cleanup::CHECK,
    runtime::lifecycle_cleanup::CHECK,
    process::server_alive::CHECK,
    process::shutdown_exits::CHECK,
    process::no_orphans::CHECK,
    process::port_released::CHECK,
    process::no_inherited_variables::CHECK,
    process::handlers::CHECK,
    runtime::host_not_run_as_node::CHECK,
    runtime::no_uncaught_errors::CHECK,
    runtime::no_load_errors::CHECK,
    runtime::no_host_errors::CHECK,
    runtime::scripts_run::CHECK,
    runtime::no_missing_programs::CHECK,
    runtime::quiet_output::CHECK,
    runtime::write_boundaries::CHECK,
    runtime::outside_writes::CHECK,
    runtime::no_network::CHECK,
    runtime::builtins_intact::CHECK,
    runtime::known_hooks::CHECK,
    runtime::synchronous_transforms::CHECK,
    runtime::second_project::CHECK,
    runtime::no_swallowed_errors::CHECK,
    runtime::sdk_calls::CHECK,
    runtime::no_error_toasts::CHECK,
    runtime::arguments_applied::CHECK,
    runtime::project_folder::CHECK,
    runtime::setup_time::CHECK,
    runtime::setup_offline::CHECK,
    runtime::interface_starts::CHECK,
    runtime::user_settings::CHECK,
    runtime::lived_in_project::CHECK,
    runtime::ports::CHECK,
];

/// Of the trial in which a stand-in answers for the plugin's vendor.
pub static VENDOR: &[Check] = &[
    vendor::login::CHECK,
    vendor::provider_turn::CHECK,
    vendor::vendor_errors::CHECK,
    vendor::credentials_private::CHECK,
];
/// Those of [`TRIAL`] that judge that trial too.
pub static ALSO_WITH_VENDOR: &[Check] = &[runtime::no_network::CHECK];

pub fn all() -> impl Iterator<Item = &'static About> {
    let others = invocations::ALL.into_iter().chain(layout::ALL).chain(online::ALL).chain(authored::ALL);
    PACKAGE
        .iter()
        .map(|it| &it.about)
        .chain(TRIAL.iter().chain(VENDOR).chain(terminal::ALL).map(|it| &it.about))
        .chain(others)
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
