//! Answers what a program asks about the host and the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind::NotFound;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::Value;
use walkdir::WalkDir;

use super::Actor;
use crate::agent::server::{Host, HostResult, Project, is_absent};
use crate::agent::terminal::Terminal;
use crate::agent::{files, logins, processes};
use crate::protocol::ending::Ending;
use crate::protocol::look::{FileFacts, FoundFile, Look, Messages, Process, Response};
use crate::protocol::paths;
use crate::protocol::registered::Loaded;
use crate::protocol::rig::PluginEntry;
use crate::{pattern, probes};

const LARGEST_FILE: u64 = 16 << 20;

impl Actor<'_> {
    pub(super) fn look(&self, project: usize, look: &Look) -> HostResult<Response> {
        Ok(match look {
            Look::Ports => Response::Ports(processes::listening_ports()),
            Look::Processes { but } => {
                let is_named = |process: &Process| but.iter().any(|part| process.command.contains(part));
                Response::Processes(self.processes().into_iter().filter(|process| !is_named(process)).collect())
            }
            Look::Environment => Response::Environment(self.around.env.clone()),
            Look::File { path, with_content } => {
                Response::File(file_facts(path, &self.folder(project)?, *with_content))
            }
            Look::Search { files, texts } => {
                Response::Found(files.iter().filter_map(|path| search(path, texts)).collect())
            }
            Look::Words(sought) => {
                let words: BTreeSet<String> = self.around.rig.plugins().flat_map(words_of).collect();
                Response::Names(sought.iter().filter(|word| words.contains(*word)).cloned().collect())
            }
            Look::Phrases(sought) => {
                let scripts: Vec<String> = self.around.rig.plugins().flat_map(scripts_of).collect();
                let is_there = |phrase: &&String| scripts.iter().any(|script| script.contains(*phrase));
                Response::Names(sought.iter().filter(is_there).cloned().collect())
            }
            Look::Nothing => Response::Nothing,
            Look::Terminal => self.terminal.as_ref().map(Terminal::showing).map(Response::Terminal).unwrap_or_default(),
            of_the_host => self.ask_host(project, of_the_host)?,
        })
    }

    fn ask_host(&self, index: usize, look: &Look) -> HostResult<Response> {
        let (host, rig, project) = (self.host()?, &self.around.rig, self.project(index)?);
        let (api, dialect, logins) = (&project.api, project.dialect, logins::of(rig.host.generation()));
        // A host sets some parts of a project up only when they are first asked for.
        let in_setup = &api.within(rig.timeouts.setup.duration());
        Ok(match look {
            Look::Plugins => {
                let states = dialect.states(host, in_setup, &rig.projects[index])?;
                let (markers, setup_ms) =
                    host.reports(|reports| reports.loaded.get(&api.folder).copied().unwrap_or_default());
                Response::Plugins(Loaded { states, markers_loaded: markers >= 2, setup_ms })
            }
            Look::OtherPlugins => Response::Names(dialect.other_plugins(host, in_setup)?),
            Look::Tools => Response::Tools(dialect.tools(host, in_setup)?),
            Look::Listed(kind) => Response::Listed(dialect.list(in_setup, *kind)?),
            Look::Definitions(kind) => Response::Definitions(dialect.definitions(in_setup, *kind)?),
            Look::StartRequests => {
                Response::StartErrors(start_errors(host, &Project { api: in_setup.clone(), dialect })?)
            }
            Look::OwnCommands => Response::Names(dialect.own_commands(host, api)?),
            Look::Agents => Response::Agents(dialect.agents(api)?),
            Look::Models => Response::Names(dialect.model_names(api)?),
            Look::Messages { session } => {
                let history = dialect.history(api, &self.session(*session)?.0)?;
                Response::Messages(Messages { texts: history.texts, is_partial: history.is_partial })
            }
            Look::EventTypes => Response::Names(event_types(&api.get(rig.host.facts().openapi_path)?)),
            Look::Ping => api.ping().map(|()| Response::Nothing)?,
            Look::AuthMethods { provider } => Response::AuthMethods(logins.methods(api, provider)?),
            Look::Credential { provider } => Response::Credential(logins.stored(api, provider)),
            Look::ModelsOf { provider } => Response::Models(logins.models(api, provider)?),
            Look::Ports
            | Look::Processes { .. }
            | Look::Environment
            | Look::File { .. }
            | Look::Search { .. }
            | Look::Words(_)
            | Look::Phrases(_)
            | Look::Terminal
            | Look::Nothing => {
                unreachable!("they need no host")
            }
        })
    }

    pub(super) fn processes(&self) -> Vec<Process> {
        let host = self.hosts.last();
        let mut running = processes::running_except(host.map(Host::id), &self.around.services.process_groups());
        let mcp_commands = host.map(|host| host.reports(|reports| reports.mcp_commands.clone())).unwrap_or_default();
        for process in &mut running {
            process.is_mcp_server = mcp_commands.iter().any(|command| process.command.ends_with(command));
        }
        running
    }
}

fn start_errors(host: &Host, Project { api, dialect }: &Project) -> HostResult<BTreeMap<String, String>> {
    let mut errors = BTreeMap::new();
    for path in dialect.start_paths() {
        match api.get::<IgnoredAny>(path) {
            outcome if is_absent(&outcome) => {}
            Err(ending @ Ending::Failed(_)) => {
                errors.extend(host.explain(ending).error().map(|error| (path.to_string(), error.to_owned())))
            }
            outcome => outcome.map(drop)?,
        }
    }
    Ok(errors)
}

fn file_facts(name: &str, project: &str, with_content: bool) -> Result<Option<FileFacts>, String> {
    let path =
        name.strip_prefix("~/").map_or_else(|| Path::new(project).join(name), |rest| Path::new(paths::HOME).join(rest));
    let metadata = match path.metadata() {
        Err(error) if error.kind() == NotFound => return Ok(None),
        other => other.map_err(|error| error.to_string())?,
    };
    Ok(Some(FileFacts {
        mode: metadata.permissions().mode() & 0o777,
        age_ms: metadata.modified().ok().and_then(|written| written.elapsed().ok()).unwrap_or_default().as_millis()
            as u64,
        content: with_content.then(|| files::read_text(&path, LARGEST_FILE).map_err(|error| error.to_string())),
    }))
}

fn search(path: &str, texts: &[String]) -> Option<FoundFile> {
    let metadata = std::fs::symlink_metadata(path).ok().filter(std::fs::Metadata::is_file)?;
    let content = files::read_text(path, LARGEST_FILE).ok()?;
    // The home folder and those above it are not counted, since their modes differ from one machine to the next.
    let mut folders = Path::new(path)
        .ancestors()
        .skip(1)
        .take_while(|folder| paths::WATCHED.iter().all(|root| *folder != Path::new(root)));
    texts.iter().any(|text| content.contains(text)).then(|| FoundFile {
        path: path.to_owned(),
        mode: metadata.permissions().mode() & 0o777,
        is_in_private_folder: folders
            .any(|folder| folder.metadata().is_ok_and(|facts| facts.permissions().mode() & 0o011 == 0)),
    })
}

fn scripts_of(plugin: &PluginEntry) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(plugin.package_folder()).into_iter();
    let own = entries.filter_entry(|entry| entry.file_name() != "node_modules").flatten();
    let scripts = own.filter(|entry| probes::is_script(&entry.file_name().to_string_lossy()));
    scripts.flat_map(|script| files::read_text(script.path(), probes::LARGEST_FILE))
}

fn words_of(plugin: &PluginEntry) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for text in scripts_of(plugin) {
        words.extend(pattern!(r"(?-u)[\w-]+").find_iter(&text).map(|word| word.as_str().to_owned()));
    }
    words
}

/// Every value with a dot in it that an `enum` of the schema allows.
fn event_types(schema: &Value) -> Vec<String> {
    let choices =
        schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).filter(|choice| choice.contains('.'));
    let parts = schema
        .as_object()
        .into_iter()
        .flat_map(|members| members.values())
        .chain(schema.as_array().into_iter().flatten());
    choices.map(str::to_owned).chain(parts.flat_map(event_types)).collect()
}
