//! Builds the sandbox's images from the embedded Dockerfile: toolchain, then host, then agent, each keyed by content.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::docker::{IMAGE_REPOSITORY, QUICK, docker};
use super::engine::Engine;
use super::{Purpose, Scratch, release_agent};
use crate::cache::{Cache, Shelf};
use crate::digest;
use crate::protocol::paths;
use crate::settings::Settings;

const DOCKERFILE: &str = include_str!("../../Dockerfile");
const BUILD_DEADLINE: Duration = Duration::from_secs(1800);
const PROXY_VARIABLES: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

#[derive(Clone)]
pub struct Image {
    pub name: String,
    pub id: String,
}

pub struct Images {
    scratch: Arc<Scratch>,
    base: String,
    /// Empty until the engine holds the base image.
    base_id: String,
    platform: &'static str,
    pub network: Option<String>,
    /// Where the toolchain is kept for an engine that starts empty, as a hosted runner's does.
    archives: Option<Cache>,
    agent: PathBuf,
    agent_digest: String,
    ready: Mutex<HashMap<String, Arc<Mutex<Option<Image>>>>>,
}

/// One image of the chain.
enum Layer<'a> {
    Toolchain,
    Compiler,
    Programs(&'a [(&'static str, crate::cache::Entry)]),
    Agent,
}

impl Images {
    pub fn new(settings: &Settings, scratch: &Arc<Scratch>, engine: &Engine) -> Result<Images> {
        let Engine { arch, platform, .. } = *engine;
        let base = settings
            .get("LAB_BASE_IMAGE")
            .or_else(|| settings.get_aloud("NODE_IMAGE"))
            .unwrap_or("node:22-bookworm-slim".to_owned());
        let agent = match settings.get("LAB_AGENT_BINARY") {
            Some(path) => PathBuf::from(path),
            None if cfg!(target_os = "linux") && arch == super::own_arch() => std::env::current_exe()?,
            None => release_agent::fetch(settings, arch)?,
        };
        let (base_id, agent_digest) = std::thread::scope(|scope| {
            let digest = scope.spawn(|| digest::of_file(&agent));
            (image_id(&base).unwrap_or_default(), digest.join().expect("hashing does not panic"))
        });
        let agent_digest = agent_digest.with_context(|| format!("cannot read the agent {}", agent.display()))?;
        let network = settings.get("LAB_BUILD_NETWORK");
        let keeps_toolchain = settings.get("LAB_KEEP_TOOLCHAIN").is_some_and(|value| value == "true");
        Ok(Images {
            scratch: scratch.clone(),
            base,
            base_id,
            platform,
            network,
            archives: keeps_toolchain.then(Cache::open).transpose()?,
            agent,
            agent_digest,
            ready: Mutex::default(),
        })
    }

    pub fn toolchain(&self) -> String {
        self.name(&[Layer::Toolchain])
    }

    pub fn ensure(&self, purpose: Purpose) -> Result<Image> {
        match purpose {
            Purpose::Build { compiler: false } => self.ensure_chain(&[Layer::Toolchain, Layer::Agent]),
            Purpose::Build { compiler: true } => self.ensure_chain(&[Layer::Toolchain, Layer::Compiler, Layer::Agent]),
            Purpose::Trials { programs } => {
                self.ensure_chain(&[Layer::Toolchain, Layer::Programs(programs), Layer::Agent])
            }
        }
    }

    fn name(&self, chain: &[Layer]) -> String {
        let content = |layer: &Layer| match layer {
            Layer::Toolchain => format!("{DOCKERFILE} {} {} {}", self.base, self.base_id, self.platform),
            Layer::Compiler => "compiler".to_owned(),
            Layer::Programs(programs) => {
                programs.iter().map(|(name, entry)| format!("{name} {}", entry.sha256)).collect()
            }
            Layer::Agent => self.agent_digest.clone(),
        };
        format!("{IMAGE_REPOSITORY}:{}", &digest::of_value(&chain.iter().map(content).collect::<Vec<_>>())[..20])
    }

    fn ensure_chain(&self, chain: &[Layer]) -> Result<Image> {
        let name = self.name(chain);
        let slot = self.ready.lock().unwrap().entry(name.clone()).or_default().clone();
        let mut slot = slot.lock().unwrap();
        if let Some(image) = &*slot {
            return Ok(image.clone());
        }
        let id = image_id(&name).or_else(|_| {
            let made = match (chain, &self.archives) {
                ([Layer::Toolchain], Some(cache)) => self.load_or_build_toolchain(cache, &name),
                _ => self.build(chain, &name),
            };
            made.context("cannot build the sandbox's image")?;
            image_id(&name)
        })?;
        Ok(slot.insert(Image { name, id }).clone())
    }

    fn load_or_build_toolchain(&self, cache: &Cache, name: &str) -> Result<()> {
        let archive = cache.obtain(Shelf::Tools, &name, UNIX_EPOCH, |file| {
            self.build(&[Layer::Toolchain], name)?;
            let folder = tempfile::tempdir_in(self.scratch.path())?;
            let saved = folder.path().join("toolchain.tar");
            docker(&["save", &format!("--output={}", saved.display()), name], BUILD_DEADLINE)?;
            std::io::copy(&mut fs::File::open(saved)?, file)?;
            Ok(None)
        })?;
        if image_id(name).is_err() {
            tracing::info!("loading the image {name} from the cache");
            docker(&["load", &format!("--input={}", archive.path.display())], BUILD_DEADLINE)?;
        }
        Ok(())
    }

    fn build(&self, chain: &[Layer], name: &str) -> Result<()> {
        let (top, below) = chain.split_last().expect("a chain has a layer");
        let folder = tempfile::tempdir_in(self.scratch.path())?;
        let (dockerfile, context) = (folder.path().join("Dockerfile"), folder.path().join("context"));
        fs::write(&dockerfile, DOCKERFILE)?;
        fs::create_dir_all(context.join("bin"))?;
        fs::set_permissions(context.join("bin"), fs::Permissions::from_mode(0o755))?;
        let target = match top {
            Layer::Toolchain => "toolchain",
            Layer::Compiler => "compiler",
            Layer::Programs(programs) => {
                programs.iter().try_for_each(|(name, entry)| install(&entry.path, &context.join("bin").join(name)))?;
                "layer"
            }
            Layer::Agent => self.lay_out_agent(&context.join("bin")).map(|()| "layer")?,
        };
        let mut options =
            vec![format!("--build-arg=BASE_IMAGE={}", self.base), format!("--file={}", dockerfile.display())];
        if !below.is_empty() {
            options.push(format!("--build-arg=PARENT={}", self.ensure_chain(below)?.name));
        }
        options.extend(self.network.iter().map(|network| format!("--network={network}")));
        options.extend(
            PROXY_VARIABLES.iter().filter(|it| std::env::var_os(it).is_some()).map(|it| format!("--build-arg={it}")),
        );
        options.push(context.display().to_string());
        tracing::info!("building the image {name} ({target})");
        let arguments = ["build", "--force-rm", "--platform", self.platform, "--tag", name, "--target", target]
            .into_iter()
            .chain(options.iter().map(String::as_str));
        docker(&arguments.collect::<Vec<_>>(), BUILD_DEADLINE).map(drop)
    }

    /// A dynamically linked agent brings its own loader and libraries, since the image's may be older.
    fn lay_out_agent(&self, bin: &Path) -> Result<()> {
        install(&self.agent, &bin.join("lab-ci"))?;
        let needed = duct::cmd!("ldd", &self.agent).stderr_null().unchecked().read().unwrap_or_default();
        let mut loader = String::new();
        for found in crate::pattern!(r"(?m)^\s*(?:\S+ => )?(/.*/([^/]+)) \(0x").captures_iter(&needed) {
            install(Path::new(&found[1]), &bin.join(&found[2]))?;
            if found[2].starts_with("ld-") {
                loader = format!("{0}/{1} --library-path {0}", paths::BIN, &found[2]);
            }
        }
        fs::write(bin.join("lab-agent"), format!("#!/bin/sh\nexec {loader} {}/lab-ci agent\n", paths::BIN))?;
        Ok(fs::set_permissions(bin.join("lab-agent"), fs::Permissions::from_mode(0o755))?)
    }
}

fn install(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(fs::set_permissions(to, fs::Permissions::from_mode(0o755))?)
}

fn image_id(name: &str) -> Result<String> {
    docker(&["image", "inspect", "--format", "{{.Id}}", name], QUICK)
}
