use std::process::ExitCode;

fn main() -> ExitCode {
    lab_ci::http::resolve_names_without_plugins();
    ExitCode::from(lab_ci::cli::main().code())
}
