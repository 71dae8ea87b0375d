use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(lab_ci::cli::main().code())
}
