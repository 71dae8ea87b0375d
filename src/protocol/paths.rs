//! The layout of a sandbox. It is the same in both kinds and in every trial, so paths compare against the control's.

pub const USER_ID: u32 = 10001;

/// Read-only: the agent, the host and `rg`.
pub const BIN: &str = "/opt/lab/bin";
pub const HOST_BINARY: &str = "/opt/lab/bin/opencode";
pub const SEARCH_PATH: &str = "/opt/lab/bin:/opt/node/bin:/usr/local/bin:/usr/bin:/bin";

pub const HOME: &str = "/lab/home";
pub const TMP: &str = "/tmp";
pub const WORK: &str = "/lab/work";
/// Outlives a trial that leaves it unchanged: one folder for each installed plugin and set of support files.
pub const KEPT: &str = "/lab/work/kept";
pub const PROJECTS: &str = "/lab/work/projects";
/// Where the host is started: another folder than the project, as in the desktop app.
pub const START: &str = "/lab/work/start";
/// A project as people have them: outside git, with an awkward name and settings of the user's own.
pub const LIVED_IN: &str = "/lab/work/projects/my café";
/// Ends the name of the kept folder that holds a plugin's probed copy between trials. No plugin's name can.
pub const PROBED: &str = "+probed";
/// Follows a plugin's name in the kept folders of the version that it is compared with.
pub const OLD: &str = "+old";
/// In a probed copy's folder: the probed scripts as they were packed, under the same paths.
pub const UNTOUCHED: &str = ".lab-ci-untouched";
/// The lab's own files for one trial.
pub const TRIAL: &str = "/lab/work/trial";

/// Where files may be written, and where changes are therefore looked for.
pub const WATCHED: [&str; 4] = [HOME, TMP, PROJECTS, START];

/// Marks every value that the lab makes up, so that what a plugin does with one is not held against it.
pub const SAMPLE: &str = "lab-sample";
pub const SAMPLE_FILE: &str = "lab-sample.txt";

pub fn kept(folder: &str) -> String {
    format!("{KEPT}/{folder}")
}

pub fn installed_package(plugin: &str, package: &str) -> String {
    format!("{KEPT}/{plugin}/node_modules/{package}")
}

pub fn project(index: usize) -> String {
    format!("{PROJECTS}/project-{}", index + 1)
}
