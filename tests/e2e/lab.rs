//! A folder to work in, with a cache of its own, and the binary to run there.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lab_ci::report::Report;
use serde_json::{Value, json};

pub struct Lab {
    scratch: tempfile::TempDir,
    pub sandbox: &'static str,
}

pub struct Ran {
    pub code: i32,
    /// Both streams.
    pub text: String,
    report: Option<Report>,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn case(name: &str) -> String {
    repository("tests/fixtures/cases").join(name).display().to_string()
}

/// The module of a V2 plugin with this body in its setup.
pub fn setup(body: &str) -> String {
    // A plugin that does nothing at all has a finding.
    let body = if body.is_empty() { "await ctx.command.transform(() => {});" } else { body };
    let imports = ["fs", "net", "child_process"].map(|it| format!("import * as {it} from 'node:{it}';")).join("");
    format!("{imports}\nexport default {{ id: 'test', async setup(ctx) {{ {body} }} }};\n")
}

/// The deadline only keeps a broken test from hanging.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Lab {
    pub fn new() -> Lab {
        Lab::in_sandbox("native")
    }

    /// Hosts and package managers are downloaded once, and each control runs once, for all tests.
    pub fn in_sandbox(sandbox: &'static str) -> Lab {
        let lab = Lab::cold(sandbox);
        for shelf in ["hosts", "tools", "trials"] {
            let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join(shelf);
            fs::create_dir_all(&shared).unwrap();
            std::os::unix::fs::symlink(shared, lab.cache().join(shelf)).unwrap();
        }
        lab
    }

    pub fn cold(sandbox: &'static str) -> Lab {
        let lab = Lab { scratch: tempfile::tempdir().unwrap(), sandbox };
        [lab.cache(), lab.path(""), lab.outside("tmp")].iter().for_each(|it| fs::create_dir_all(it).unwrap());
        lab
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.outside("cache é $x")
    }

    /// Every test works in a folder with an awkward name.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.outside("my plugin é $HOME").join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Lab {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Writes a package with `extra` in its `package.json`.
    pub fn package(&self, folder: &str, extra: Value, index: &str) -> &Lab {
        let name = folder.rsplit('/').next().unwrap().replace('.', "plugin");
        let mut package = json!({ "name": name, "version": "1.0.0", "type": "module", "main": "index.js" });
        package.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        self.write(&format!("{folder}/package.json"), package.to_string()).write(&format!("{folder}/index.js"), index)
    }

    /// A manifest for the package in this folder, with more YAML at its top level.
    pub fn manifest(&self, plugin_keys: &str, more: &str) -> &Lab {
        let plugin = format!("{{ name: it, source: {{ type: directory, path: . }}, {plugin_keys} }}");
        self.write(
            "lab.config.yaml",
            format!("version: 1\nplugins: [{plugin}]\nconfigs: [{{ name: it, plugins: [it] }}]\n{more}"),
        )
    }

    pub fn copy(&self, from: &str, to: &str) -> &Lab {
        self.shell(&format!("mkdir -p '{to}' && cp -r '{}/.' '{to}'", repository(from).display()));
        self
    }

    pub fn shell(&self, script: &str) -> String {
        let output = self.program("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("LAB_CACHE_DIR", self.cache()).env("TMPDIR", self.outside("tmp"));
        for name in ["GITHUB_ACTIONS", "OPENCODE_VERSION", "PROFILE", "LAB_MANIFEST_FILE"] {
            command.env_remove(name);
        }
        if self.sandbox == "native" {
            command.env("DOCKER_HOST", "unix:///nonexistent/docker.sock");
        }
        command.env("LAB_CI", env!("CARGO_BIN_EXE_lab-ci")).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_lab-ci"));
        command.args(arguments);
        command
    }

    pub fn run_command(&self, arguments: &[&str]) -> Command {
        self.command(&[&["run", "--sandbox", self.sandbox], arguments].concat())
    }

    pub fn finish(&self, command: &mut Command) -> Ran {
        let load = || Report::load(&self.path("reports/test-report.json")).ok();
        let earlier = load().map(|report| report.facts.environment.run_id);
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        // An earlier run's report says nothing of this command.
        let report = load().filter(|report| Some(&report.facts.environment.run_id) != earlier.as_ref());
        Ran { code: output.status.code().unwrap_or(-1), text, report }
    }

    pub fn cli(&self, arguments: &[&str]) -> Ran {
        self.finish(&mut self.command(arguments))
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.finish(&mut self.run_command(arguments))
    }

    /// Starts the command, and gives the lines of its stderr as they come.
    pub fn start(&self, command: &mut Command) -> (Child, impl Iterator<Item = String> + use<>) {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        (child, lines)
    }

    /// Every file under the reports, as one text.
    pub fn everything_reported(&self) -> String {
        let files =
            walkdir::WalkDir::new(self.path("reports")).into_iter().flatten().filter(|it| it.file_type().is_file());
        files.map(|it| String::from_utf8_lossy(&fs::read(it.path()).unwrap()).into_owned()).collect()
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Ran {
        assert!(self.text.contains(part), "{part:?} is not in:\n{}", self.text);
        self
    }

    /// Passed with no warning.
    #[track_caller]
    pub fn passes_cleanly(self) -> Ran {
        assert!(self.code == 0 && self.report().warnings.is_empty(), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn report(&self) -> &Report {
        self.report.as_ref().unwrap_or_else(|| panic!("there is no report:\n{}", self.text))
    }

    pub fn failed_ids(&self) -> Vec<&str> {
        self.report().failures.iter().map(|it| it.result.id.as_str()).collect()
    }

    #[track_caller]
    pub fn passed(self, id: &str) -> Ran {
        let is_it = |it: &lab_ci::report::CheckResult| {
            it.id == id && it.status == lab_ci::report::Status::Pass && it.finding.is_none()
        };
        assert!(self.report().facts.results().any(|(_, it)| is_it(it)), "{id} did not pass:\n{}", self.text);
        self
    }
}
