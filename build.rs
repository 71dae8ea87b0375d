fn main() {
    // `include_dir!` cannot tell Cargo when a file is added to a folder that it embeds.
    for embedded in ["examples/default", "js/harness", "js/host", "profiles"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
}
