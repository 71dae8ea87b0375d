//! One build sandbox: runs commands in it, keeps their log, and tells whose fault a failure is.

use std::fs::File;
use std::io;

use anyhow::{Context, Result, bail};

use super::Builder;
use super::network::Network;
use super::packaging::{Breakage, PackagingStep};
use super::refusals::{self, LOGIN_REMEDY, Reason};
use crate::host::Generation;
use crate::protocol::{Script, ScriptResult, Variables, paths};
use crate::sandbox::{Link, Purpose};
use crate::stage::MOST_BYTES;
use crate::stage::tree::append_file;
use crate::{pattern, text};

pub const TOOLS: &str = "/lab/work/tools";
pub const OUTPUT: &str = "/lab/work/output";
const LARGEST_LAYER: u64 = 8 << 30;

pub struct BuildSandbox<'a> {
    builder: &'a Builder<'a>,
    pub link: Link,
    pub env: Variables,
    pub log: String,
}

impl<'a> BuildSandbox<'a> {
    pub fn open(builder: &'a Builder<'a>, compiler: bool) -> Result<BuildSandbox<'a>> {
        let Network { mut env, files, .. } = Network::of_caller();
        let settings = [
            ("HOME", paths::HOME),
            ("PATH", &format!("{TOOLS}/bin:{}", paths::SEARCH_PATH)),
            ("LANG", "C.UTF-8"),
            ("CI", "true"),
            ("NO_COLOR", "1"),
            ("npm_config_audit", "false"),
            ("npm_config_fund", "false"),
            ("npm_config_update_notifier", "false"),
            ("npm_config_fetch_retries", "1"),
            ("npm_config_fetch_retry_mintimeout", "500"),
            ("YARN_ENABLE_TELEMETRY", "false"),
        ];
        env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let link = builder.sandboxes.open(Purpose::Build { compiler })?;
        let mut build_sandbox = BuildSandbox { builder, link, env, log: String::new() };
        build_sandbox.write_files(paths::HOME, files.iter().map(|(name, text)| (*name, text.as_bytes())))?;
        Ok(build_sandbox)
    }

    pub fn resume(builder: &'a Builder<'a>, link: Link, env: Variables) -> BuildSandbox<'a> {
        BuildSandbox { builder, link, env, log: String::new() }
    }

    pub fn write_files<'f>(
        &mut self,
        folder: &str,
        files: impl IntoIterator<Item = (&'f str, &'f [u8])>,
    ) -> Result<()> {
        self.link.unpack(folder, |stream| {
            let mut archive = tar::Builder::new(stream);
            files.into_iter().try_for_each(|(name, content)| append_file(&mut archive, name, content))?;
            archive.finish()
        })
    }

    pub fn run(&mut self, folder: &str, command: &str, extra: &[(&str, &str)]) -> Result<ScriptResult> {
        tracing::info!("{command}");
        let env = self
            .env
            .clone()
            .into_iter()
            .chain(extra.iter().map(|(name, value)| (name.to_string(), value.to_string())))
            .collect();
        let seconds = self.builder.deadline.0.ceil() as u64;
        let mut result =
            self.link.run(Script { command: command.to_owned(), folder: folder.to_owned(), env, seconds })?;
        result.output = text::mask_credentials(&text::printable(&result.output));
        self.log += &format!("$ {command}\n{}\n", result.output);
        Ok(result)
    }

    /// Runs a command of the lab's own.
    pub fn must(&mut self, folder: &str, command: &str) -> Result<String> {
        let result = self.run(folder, command, &[])?;
        if !result.succeeded() && refusals::wants_login(&result.output) {
            bail!("{LOGIN_REMEDY}: {}", explain(&result));
        }
        anyhow::ensure!(result.succeeded(), "{}", explain(&result));
        Ok(result.output)
    }

    /// Runs a command whose failure is the plugin's, unless the registry is what failed.
    pub fn step(&mut self, step: PackagingStep, folder: &str, command: &str, extra: &[(&str, &str)]) -> Result<()> {
        let result = self.run(folder, command, extra)?;
        if result.succeeded() {
            return Ok(());
        }
        let cause = format!("`{command}` failed: {}", explain(&result));
        let damaged = pattern!(
            r"\b(EINTEGRITY|TAR_BAD_ARCHIVE|Z_BUF_ERROR|Z_DATA_ERROR|ECONNRESET|E5\d\d|E429)\b|TARBALL_INTEGRITY|(?i)integrity ?check ?failed"
        );
        let is_install = matches!(step, PackagingStep::Install | PackagingStep::HostInstall);
        let errors = refusals::without_warnings(&result.output);
        if is_install && self.was_refused_for_login(folder, &errors)? {
            bail!("{LOGIN_REMEDY}: {cause}");
        }
        if is_install && damaged.is_match(&errors) {
            bail!("the registry did not deliver a dependency whole, or not the one in the lockfile: {cause}");
        }
        if step != PackagingStep::Pack && sounds_like_network(&result) {
            // In a new sandbox, where the plugin's code has had no say.
            let probe = format!("npm view {} name --prefer-online", Generation::V2.package());
            BuildSandbox::open(self.builder, false)?
                .must(paths::HOME, &probe)
                .with_context(|| format!("the registry does not answer, so {cause}"))?;
        }
        let reason = refusals::reason(&errors).filter(|_| is_install);
        let cause = match &reason {
            Some(Reason::MissingPackage(package)) => format!("the registry has no {package} that fits, so {cause}"),
            _ => cause,
        };
        Err(Breakage { step, cause, log: self.log.clone(), reason }.into())
    }

    fn was_refused_for_login(&mut self, folder: &str, output: &str) -> Result<bool> {
        // Yarn 1 says this of a 401 too, so npm is asked what the registry answers.
        let Some(found) = pattern!(r#"Couldn't find package "(@?\w[\w./-]*)"#).captures(output) else {
            return Ok(refusals::wants_login(output));
        };
        let answer = self.run(folder, &format!("npm view --force {} name", text::shell_word(&found[1])), &[])?;
        Ok(refusals::wants_login(&answer.output))
    }

    /// Copies out the one file under `root` with that name.
    pub fn fetch_file(&mut self, root: &str, name: &str, into: &mut impl io::Write) -> Result<()> {
        let copied = self.link.collect(root, &[name], |stream| {
            let mut archive = tar::Archive::new(stream);
            let mut files =
                archive.entries()?.flatten().filter(|it| it.header().entry_type().is_file() && it.size() <= MOST_BYTES);
            files.next().map(|mut file| io::copy(&mut file, into)).transpose()
        })?;
        copied.map(drop).with_context(|| format!("{name} is missing, or larger than 1 GiB"))
    }

    pub fn fetch_archive(&mut self, root: &str, names: &[&str], into: &mut File) -> Result<()> {
        let bytes =
            self.link.collect(root, names, |stream| io::copy(&mut io::Read::take(stream, LARGEST_LAYER), into))?;
        anyhow::ensure!(bytes < LARGEST_LAYER, "{root} holds more than the limit of 8 GiB");
        Ok(())
    }
}

fn sounds_like_network(result: &ScriptResult) -> bool {
    let words = pattern!(
        r"(?i)ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|connection|network|socket|resolve|fetch|CERT|\bE?(5\d\d|40[13]|429)\b"
    );
    result.code.is_none() || words.is_match(&result.output)
}

/// The lines that say why, without the package manager's boilerplate.
pub fn explain(result: &ScriptResult) -> String {
    let boilerplate = pattern!(concat!(
        r"(?i)^npm notice|complete log of this run|^npm error( path| command| workspace| location|\s*$)|^info Visit|^\s+at ",
        r"|^npm error\s+(node_modules/\S+$|Fix the upstream|For a full report|\S+-eresolve-report\.txt)",
    ));
    let errors = refusals::without_warnings(&result.output);
    let lines: Vec<&str> = errors.lines().filter(|line| !boilerplate.is_match(line)).collect();
    let ending = result
        .code
        .map_or("it was stopped at its deadline or by a signal".to_owned(), |code| format!("exit status {code}"));
    format!("{ending}\n{}", text::last_lines(&lines.join("\n"), 10))
}
