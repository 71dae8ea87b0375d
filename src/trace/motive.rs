//! Why a program takes an action, and what it calls that part of its work.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Motive {
    #[default]
    Starting,
    /// A project opens, and is asked what it has.
    Opening,
    FirstPrompt,
    Step(StepKind),
    /// To see what a tool makes of text that is not the lab's usual one, or a hook of a key that no host sends.
    OtherInput,
    /// To see which processes and ports there are once the work is done.
    Census,
    Closing,
    /// The project opens in another host, while the first still runs.
    SecondProcess,
    /// To set off a handler that the plugin has put on the process.
    Provocation,
    Scenario,
    Tour,
    /// Beside the vendor's stand-in.
    Errand,
    /// As a script says.
    Replay,
    Search,
    /// With the package's `bin`.
    Installing,
}

/// What may follow the first prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StepKind {
    FollowUp,
    ShellPrograms,
    OwnTools,
    Commands,
    TodoAndQuestion,
    Attachments,
    Subagent,
    OwnAgents,
    Plan,
    Pages,
    SessionsAtOnce,
    Undo,
    EventTypes,
    Abort,
    RateLimit,
    BadRequest,
    NearLimit,
    Compaction,
    /// Wait for slow tools and timers, and for the traffic to stop.
    Settle,
    Deletion,
    /// In a second host, after the first has stopped.
    Resume,
}

impl StepKind {
    /// Completes "… failed", and names the step in the timeline.
    pub fn what(self) -> &'static str {
        match self {
            StepKind::FollowUp => "a further prompt",
            StepKind::ShellPrograms => "running node and git",
            StepKind::OwnTools => "the plugin's tools",
            StepKind::Commands => "the plugin's commands",
            StepKind::TodoAndQuestion => "a to-do list and a question",
            StepKind::Attachments => "a prompt with a file and a large image",
            StepKind::Subagent => "a turn with a subagent",
            StepKind::OwnAgents => "a turn with the plugin's agent",
            StepKind::Plan => "a prompt as plan",
            StepKind::Pages => "opening the plugin's pages",
            StepKind::SessionsAtOnce => "two sessions at once",
            StepKind::Undo => "undoing a prompt",
            StepKind::EventTypes => "listing the host's events",
            StepKind::Abort => "an aborted turn",
            StepKind::RateLimit => "a turn that got a 429",
            StepKind::BadRequest => "a turn that got a 400",
            StepKind::NearLimit => "a turn near the model's limit",
            StepKind::Compaction => "the compaction",
            StepKind::Settle => "waiting for quiet",
            StepKind::Deletion => "deleting a session",
            StepKind::Resume => "resuming a session after a restart",
        }
    }

    pub fn is_idle_without_a_plugin(&self) -> bool {
        use StepKind::*;
        matches!(self, OwnTools | Commands | OwnAgents | Pages | EventTypes | Settle)
    }
}

/// How far a visit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
pub enum Depth {
    /// Import each plugin to learn which forms it has, and set none up.
    Survey,
    /// Only as far as comparing two arrangements of the same plugins needs.
    Arrangement,
    Load,
    /// Also a prompt with the lab's harmless calls, and then the visit's steps.
    Full,
    /// One prompt to the real provider.
    Online,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Boot,
    Setup,
    Prompt,
    Tool(String),
    Command(String),
    Compaction,
    /// Waiting for the plugin's timers.
    Timers,
    Cleanup,
    Shutdown,
    Step(String),
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stage::Tool(name) => write!(formatter, "tool {name}"),
            Stage::Command(name) => write!(formatter, "command {name}"),
            Stage::Step(label) => formatter.write_str(label),
            plain => formatter.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

impl Motive {
    /// The lab causes trouble on purpose, so the errors that follow are not the plugin's usual ones.
    pub fn is_troublemaking(self) -> bool {
        matches!(self, Motive::OtherInput | Motive::SecondProcess | Motive::Provocation)
    }

    /// Someone is at work in the project.
    pub fn is_use(self) -> bool {
        matches!(
            self,
            Motive::FirstPrompt
                | Motive::Step(_)
                | Motive::OtherInput
                | Motive::Scenario
                | Motive::Tour
                | Motive::Errand
                | Motive::Replay
                | Motive::Search
        )
    }

    pub fn step(self) -> Option<StepKind> {
        if let Motive::Step(kind) = self { Some(kind) } else { None }
    }
}
