//! Does actions. It knows nothing of who asks for them, or why.

mod attachments;
mod looks;
mod reset;
mod terminal;
mod turns;
mod waits;

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;
use std::time::Instant;

use nix::sys::signal::Signal;

use super::copies::Copies;
use super::files::{self, Snapshot};
use super::host::reports::{self, Reports};
use super::host::{fake_programs, packages, projects, terminal_settings};
use super::invocations::{acp, bin, in_node, run_command};
use super::server::turn::Lingering;
use super::server::{Began, Host, HostResult, Project};
use super::stand_in::Outage;
use super::steady::Moment;
use super::surroundings::Surroundings;
use super::terminal::Terminal;
use super::watch::coverage::Coverage;
use super::watch::writes::Writes;
use super::{browsing, extension, logins, processes, script};
use crate::protocol::action::{Action, Invocation, Speaker};
use crate::protocol::ending::{Attempt, Ending};
use crate::protocol::event::Event;
use crate::protocol::look::{Invoked, Response};
use crate::protocol::message::{Done, Happenings};
use crate::protocol::rig::{Entry, PluginEntry};
use crate::protocol::vendor::Trouble;
use crate::protocol::{Script, paths};

pub struct Actor<'a> {
    around: Surroundings<'a>,
    copies: &'a Copies,
    /// Set on a steady rig.
    moment: Option<Moment>,
    /// The last one takes the actions.
    hosts: Vec<Host>,
    /// By the program's number: the host's id, and who answers. A session outlives a restart.
    sessions: HashMap<usize, (String, Speaker)>,
    /// By the same number: the latest prompt.
    prompts: HashMap<usize, String>,
    lingering: Vec<Lingering>,
    terminal: Option<Terminal>,
    /// The start of the latest action that neither looked nor waited.
    latest_deed: Option<Began>,
    writes: Writes,
    coverage: Coverage,
    /// For a reset: the files as the host's start left them, the projects that are open, and how many ever were.
    files_at_start: Option<Snapshot>,
    open_projects: BTreeSet<String>,
    times_opened: usize,
    /// The host has been reset, and the program has yet to start it.
    is_warm: bool,
}

fn failed(error: impl Into<anyhow::Error>) -> Ending {
    Ending::Failed(format!("{:#}", error.into()))
}

impl<'a> Actor<'a> {
    pub fn new(around: Surroundings<'a>, copies: &'a Copies) -> anyhow::Result<Actor<'a>> {
        if around.rig.terminal.is_some() {
            terminal_settings::lay_out_watched(&around.rig)?;
        }
        Ok(Actor {
            moment: around.rig.steady.map(Moment::first).transpose()?,
            around,
            copies,
            hosts: Vec::new(),
            sessions: HashMap::new(),
            prompts: HashMap::new(),
            lingering: Vec::new(),
            terminal: None,
            latest_deed: None,
            writes: Writes::from_now(),
            coverage: Coverage::default(),
            files_at_start: None,
            open_projects: BTreeSet::new(),
            times_opened: 0,
            is_warm: false,
        })
    }

    pub fn act(&mut self, project: usize, action: &Action) -> Done {
        let (journal, is_deed) = (self.around.journal.clone(), !matches!(action, Action::Look(_) | Action::Wait(_)));
        if action.writes_as_the_user() {
            self.writes.look(&journal);
        }
        let earlier = self.happenings();
        journal.lock().begin_action(is_deed);
        let began = self.hosts.last().map(Host::begin);
        if is_deed {
            self.hosts.iter().rev().take(1).for_each(|host| host.reports(Reports::forget_hooks));
            self.latest_deed = began;
        }
        let (start_ms, started) = (journal.now_ms(), Instant::now());
        let outcome = match action {
            Action::Turn(turn) => self.take_turn(project, turn),
            Action::Terminal(action) => self.use_terminal(action),
            Action::Invoke(invocation) => self.invoke(invocation).map_err(failed),
            plain => self.act_plainly(project, plain).map(|response| (Attempt::default(), response)),
        };
        let (attempt, response) = outcome.unwrap_or_else(|ending| match self.hosts.last().zip(began) {
            Some((host, began)) => (host.attempt(ending, began), Response::Nothing),
            None => (ending.into(), Response::Nothing),
        });
        if let (Some(moment), Some(host), Some(began)) = (&mut self.moment, self.hosts.last(), began) {
            moment.finish(action, host, began);
        }
        let duration_ms = started.elapsed().as_millis() as u64;
        match action {
            _ if self.moment.is_some() && is_deed => self.writes.look(&journal),
            Action::Look(_) | Action::Terminal(_) | Action::NewSession { .. } | Action::Vendor(_) => {}
            Action::Wait(_) | Action::Shell(_) | Action::WriteFile { .. } | Action::Invoke(_) => {
                self.writes.look(&journal)
            }
            _ => self.writes.look_if_cheap(&journal),
        }
        if !matches!(action, Action::Look(_)) {
            self.coverage.look(&journal);
        }
        Done { earlier, during: self.happenings(), attempt, response, start_ms, duration_ms }
    }

    /// Ends all that runs. What that leaves in the journal is the conversation's last news.
    pub fn finish(mut self) {
        while !self.hosts.is_empty() {
            self.drop_host();
        }
        // Before the rest, so that their output is kept.
        let journal = self.around.journal.clone();
        drop(self.around);
        processes::kill_all();
        processes::take_exceeded();
        self.writes.look(&journal);
        self.coverage.look(&journal);
    }

    fn happenings(&mut self) -> Happenings {
        if let Some(host) = self.hosts.last() {
            host.catch_up();
            host.has_ended(std::time::Duration::ZERO);
            self.terminal.iter_mut().for_each(|terminal| terminal.hear(host));
        }
        self.around
            .rig
            .preparation
            .programs
            .keys()
            .for_each(|name| fake_programs::collect_calls(name, &self.around.journal));
        self.around.journal.lock().take()
    }

    fn host(&self) -> HostResult<&Host> {
        self.hosts.last().ok_or(Ending::Cut)
    }

    fn folder(&self, project: usize) -> HostResult<String> {
        let rig = &self.around.rig;
        (project < rig.projects.len())
            .then(|| rig.project(project))
            .ok_or_else(|| Ending::Failed("there is no such project".to_owned()))
    }

    fn project(&self, index: usize) -> HostResult<Project> {
        Ok(self.host()?.project(self.folder(index)?))
    }

    fn session(&self, number: usize) -> HostResult<&(String, Speaker)> {
        self.sessions.get(&number).ok_or_else(|| Ending::Failed("there is no such session".to_owned()))
    }

    fn act_plainly(&mut self, project: usize, action: &Action) -> HostResult<Response> {
        match action {
            Action::StartHost => {
                if !std::mem::take(&mut self.is_warm) {
                    self.start_host()?;
                }
                self.host()?.port().into_iter().for_each(|port| self.around.journal.note(Event::Listening(port)));
            }
            Action::StopHost => {
                let ending = self.host()?.terminate();
                self.drop_host();
                ending.as_result()?;
            }
            Action::KillHost => self.drop_host(),
            Action::Provoke(event) if event == "SIGINT" => self.host()?.signal(Signal::SIGINT),
            Action::Provoke(event) => {
                reports::order(event, &format!("{}: an error of another plugin's", paths::SAMPLE)).map_err(failed)?
            }
            Action::Upgrade(plugin) => self.upgrade(project, plugin).map_err(failed)?,
            Action::OpenProject => self.open_project(project)?,
            Action::CloseProject => self.close_project(self.folder(project)?).map(drop)?,
            Action::NewSession { session, is_titled, speaker } => {
                let Project { api, dialect } = self.project(project)?;
                let id = dialect.create_session(&api, *is_titled, speaker)?;
                self.sessions.insert(*session, (id.clone(), speaker.clone()));
                return Ok(Response::Session(id));
            }
            Action::Pick { session, speaker } => {
                let (Project { api, dialect }, id) = (self.project(project)?, self.session(*session)?.0.clone());
                dialect.choose(&api, &id, speaker)?;
                self.sessions.insert(*session, (id, speaker.clone()));
            }
            Action::Abort { session } => {
                let (Project { api, dialect }, (id, _)) = (self.project(project)?, self.session(*session)?);
                self.around.model.count_afresh(id);
                dialect.interrupt(&api, id)?;
            }
            Action::Undo { session } => {
                let Project { api, dialect } = self.project(project)?;
                dialect.undo(&api, &self.session(*session)?.0, self.prompts.get(session).map_or("", String::as_str))?;
            }
            Action::Browse(address) => {
                let (status, body) = browsing::open(address, self.around.rig.timeouts.tool.duration())?;
                return Ok(Response::Page { status, body });
            }
            Action::DeleteSession { session } => {
                let Project { api, dialect } = self.project(project)?;
                dialect.delete_session(&api, &self.session(*session)?.0)?;
            }
            Action::Shell(command) => {
                let (env, seconds) = (self.around.env.clone(), self.around.rig.timeouts.turn.0.ceil() as u64);
                let script = Script { command: command.clone(), folder: self.folder(project)?, env, seconds };
                return script::run(&script).map(Response::Shell).map_err(failed);
            }
            Action::WriteFile { path, text } => {
                files::write(format!("{}/{path}", self.folder(project)?), text).map_err(failed)?
            }
            Action::Service { name, action } => self.around.services.apply(name, *action).map_err(failed)?,
            Action::Vendor(trouble) => self.trouble_vendor(*trouble)?,
            Action::Supply(supplied) => files::write(
                format!("{}/supplied.json", paths::TRIAL),
                serde_json::to_string(supplied).map_err(failed)?,
            )
            .map_err(failed)?,
            Action::Login { provider, action } => {
                let (host, Project { api, .. }) = (self.host()?, self.project(project)?);
                let logins = logins::of(self.around.rig.host.generation());
                return host.hurrying(api.deadline, || logins.act(host, &api, provider, action));
            }
            Action::Advance { ms } => self.host()?.advance((*ms).into())?,
            Action::Wait(until) => return self.wait(project, until),
            Action::Look(look) => return self.look(project, look),
            Action::Turn(_) | Action::Terminal(_) | Action::Invoke(_) => {
                unreachable!("they give a response even when they fail")
            }
        }
        Ok(Response::Nothing)
    }

    fn start_host(&mut self) -> HostResult<()> {
        let Surroundings { rig, env, journal, model, .. } = &self.around;
        for index in (0..rig.projects.len()).filter(|_| self.times_opened > 0) {
            // A plugin may have made that folder since.
            projects::forestall_sdk_install(rig, &format!("{}/.opencode", rig.project(index))).map_err(failed)?;
        }
        let host = Host::boot(rig, env, journal, model.clone());
        self.hosts.push(host.map_err(|how| Ending::Failed(format!("OpenCode {} did not start: {how}", rig.host)))?);
        // After a restart they would hold what the program has written.
        self.files_at_start.get_or_insert_with(reset::lasting_files);
        self.open_projects.clear();
        Ok(())
    }

    fn upgrade(&mut self, project: usize, plugin: &PluginEntry) -> std::io::Result<()> {
        self.copies.replace_with(plugin)?;
        self.around.rig.projects[project].entries = vec![Entry::Plugin(Box::new(plugin.clone()))];
        let rig = &self.around.rig;
        packages::provide_plugin(rig, plugin, Some(&rig.projects[project]))
    }

    fn drop_host(&mut self) {
        self.close_terminal();
        drop(self.hosts.pop());
        self.lingering.clear();
        self.hosts.iter().for_each(Host::resume);
    }

    fn open_project(&mut self, index: usize) -> HostResult<()> {
        let Project { api, dialect } = self.project(index)?;
        self.open_projects.insert(api.folder.clone());
        self.times_opened += 1;
        self.host()?.reports(|reports| reports.open_titles = 0);
        let mut record = self.around.journal.lock();
        record.errors_before_setup = record.errors.len();
        drop(record);
        dialect.open(&api.within(self.around.rig.timeouts.setup.duration()))
    }

    /// False if this version of the host cannot.
    fn close_project(&mut self, folder: String) -> HostResult<bool> {
        self.open_projects.remove(&folder);
        let host = self.host()?;
        let Project { api, dialect } = host.project(folder);
        dialect.dispose(host, &api.within(host.timeouts.cleanup.duration()))
    }

    fn trouble_vendor(&self, trouble: Option<Trouble>) -> HostResult<()> {
        // Once V1 announces a retry of its own, the plugin has handed the error on, and the rest is only waiting.
        let events = self.host()?.events.clone();
        let retries = events.retries.load(Ordering::Relaxed);
        let is_over = Box::new(move || events.retries.load(Ordering::Relaxed) > retries);
        self.around.stand_in.suffer(trouble.map(|trouble| Outage { trouble, is_over }));
        Ok(())
    }

    fn invoke(&self, invocation: &Invocation) -> anyhow::Result<(Attempt, Response)> {
        let (ending, invoked) = match invocation {
            Invocation::Run => run_command::alone(&self.around)?,
            Invocation::RunWith { prompt } => run_command::run(prompt, &self.around)?,
            Invocation::Bin { name, arguments } => bin::run(name, arguments, &self.around)?,
            Invocation::UseInNode { file, calls } => in_node::use_plugin(file, calls, &self.around)?,
            Invocation::Acp => acp::run(&self.around)?,
            Invocation::ImportInNode { file } => (in_node::run(file, &self.around)?, Invoked::default()),
            Invocation::Module(module) => {
                return Ok((Attempt::default(), Response::Module(extension::run(module, &self.around)?)));
            }
        };
        Ok((ending.into(), Response::Invoked(invoked)))
    }
}
