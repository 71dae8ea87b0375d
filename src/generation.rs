//! What differs between OpenCode's two generations, as one table. Their settings and HTTP interfaces, which are code
//! and not facts, are in `agent/host/settings.rs` and `agent/server`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Generation {
    V1,
    V2,
}

pub struct Facts {
    /// As the lab's JavaScript names its form for this generation.
    pub key: &'static str,
    /// The npm package that users install.
    pub package: &'static str,
    /// Followed by the platform, the package that holds the binary.
    pub binary_package: &'static str,
    pub sdk_package: &'static str,
    pub default_version: &'static str,
    /// Where an installed plugin lies in the host's cache, with `{}` for its name and version.
    pub cache_folder: &'static str,
    /// It installs its SDK into every folder of settings, which offline takes over a minute.
    pub installs_its_sdk: bool,
    /// It loads the files of `.opencode/plugins` before the plugins that the settings list.
    pub loads_files_first: bool,
    /// It has no list of plugins, and tells of a failed import in an event that may come late.
    pub reports_failures_late: bool,
    pub has_transforms: bool,
    /// Otherwise a project must be opened again after a login, as the terminal interface does.
    pub applies_logins_at_once: bool,
    /// What the model gets from a tool whose result has no text, where the host does not refuse that.
    pub lost_result: Option<&'static str>,
    /// How to name an entry that the host finds.
    pub entry_remedy: &'static str,
    /// It skips every package with one of these in its name, because it has that plugin built in.
    pub skipped_names: &'static [&'static str],
    /// It moves a tool schema's `$defs` to `definitions`, and leaves the references as they were.
    pub renames_definitions: bool,
    /// The providers that get an array with no `items` as it is, and refuse it. The host mends it for the others.
    pub refuse_bare_arrays: &'static [&'static str],
    /// The same for a message with no text, and for one with only white space.
    pub refuse_empty_messages: &'static [&'static str],
    pub refuse_blank_messages: &'static [&'static str],
    /// The hooks that every supported version calls.
    pub hooks: &'static [&'static str],
    /// Hooks with the first major and minor version that has them.
    pub later_hooks: &'static [(&'static str, (u64, u64))],
    /// Hooks that the SDK's types list and the host never calls.
    pub dead_hooks: &'static [&'static str],
    /// Followed by a server's URL, it opens the terminal interface on that server.
    pub attach_argument: &'static str,
    /// What keeps `opencode run` from leaving a server running in the background.
    pub standalone_arguments: &'static [&'static str],
    /// It prints what a plugin prints, in the midst of the output of `run` and `acp`.
    pub shares_stdout: bool,
    /// Its desktop app runs plugins in Node, and not in Bun.
    pub has_node_desktop: bool,
    /// A plugin can ask its server to show a toast.
    pub server_shows_toasts: bool,
    /// Where its server describes its own interface.
    pub openapi_path: &'static str,
    /// The places of the terminal interface where a plugin can draw.
    pub slots: &'static [&'static str],
}

const V2: Facts = Facts {
    key: "v2",
    package: "@opencode/cli",
    binary_package: "@opencode/cli",
    sdk_package: "@opencode/plugin",
    default_version: "2.2.5",
    cache_folder: "npm/{}/1",
    installs_its_sdk: false,
    loads_files_first: true,
    reports_failures_late: false,
    has_transforms: true,
    applies_logins_at_once: true,
    lost_result: Some("undefined"),
    entry_remedy: "Name the entry in `main`, `exports[\".\"]` or `exports[\"./server\"]`.",
    skipped_names: &[],
    renames_definitions: false,
    refuse_bare_arrays: &["OpenAI"],
    refuse_empty_messages: &["Gemini"],
    refuse_blank_messages: &[],
    hooks: &[
        "session.prompt",
        "session.title",
        "session.context",
        "session.compaction",
        "session.generate",
        "session.retry",
        "session.model.request",
        "session.http.request",
        "session.http.response",
        "session.experimental.ws.handshake",
        "session.experimental.ws.send",
        "session.experimental.ws.receive",
        "tool.execute.before",
        "tool.execute.after",
        "permission.evaluate",
        "shell.create.before",
        "aisdk.sdk",
        "aisdk.language",
    ],
    later_hooks: &[
        ("session.experimental.idle", (2, 2)),
        ("session.fork", (2, 3)),
        ("session.experimental.model.resolve", (2, 3)),
    ],
    dead_hooks: &[],
    attach_argument: "--server",
    standalone_arguments: &["--standalone"],
    shares_stdout: false,
    has_node_desktop: false,
    server_shows_toasts: false,
    openapi_path: "/openapi.json",
    slots: &[
        "app",
        "home.footer",
        "home.footer.status",
        "prompt.footer",
        "prompt.footer.file",
        "prompt.footer.status",
        "session.composer.top",
        "session.panel",
        "sidebar.content",
        "sidebar.footer",
    ],
};

const V1: Facts = Facts {
    key: "v1",
    package: "opencode-ai",
    binary_package: "opencode",
    sdk_package: "@opencode-ai/plugin",
    default_version: "1.19.5",
    cache_folder: "packages/{}",
    installs_its_sdk: true,
    loads_files_first: false,
    reports_failures_late: true,
    has_transforms: false,
    applies_logins_at_once: false,
    lost_result: None,
    entry_remedy: "Export the plugin from the entry. V1 needs `main` or `exports[\"./server\"]`; it does not read `exports[\".\"]`.",
    skipped_names: &["opencode-openai-codex-auth", "opencode-copilot-auth"],
    renames_definitions: true,
    refuse_bare_arrays: &[],
    refuse_empty_messages: &[],
    refuse_blank_messages: &["Anthropic"],
    hooks: &[
        "dispose",
        "event",
        "config",
        "chat.message",
        "chat.params",
        "chat.headers",
        "command.execute.before",
        "tool.execute.before",
        "tool.execute.after",
        "tool.definition",
        "shell.env",
        "experimental.chat.messages.transform",
        "experimental.chat.system.transform",
        "experimental.provider.small_model",
        "experimental.session.compacting",
        "experimental.compaction.autocontinue",
        "experimental.text.complete",
    ],
    later_hooks: &[],
    dead_hooks: &["permission.ask"],
    attach_argument: "attach",
    standalone_arguments: &[],
    shares_stdout: true,
    has_node_desktop: true,
    server_shows_toasts: true,
    openapi_path: "/doc",
    slots: &[
        "app",
        "app_bottom",
        "home_bottom",
        "home_footer",
        "home_logo",
        "home_prompt",
        "home_prompt_right",
        "session_prompt",
        "session_prompt_right",
        "sidebar_content",
        "sidebar_footer",
        "sidebar_title",
    ],
};

/// What takes the place of each V1 hook in V2.
const COUNTERPARTS: [(&str, &str); 20] = [
    ("dispose", "a function returned from `setup`"),
    ("event", "`ctx.event.subscribe`"),
    ("config", "`transform` of `ctx.agent`, `ctx.command`, `ctx.mcp` or `ctx.provider`"),
    ("tool", "`ctx.tool.transform`"),
    ("auth", "`ctx.integration.transform`"),
    ("chat.message", "`ctx.session.hook(\"prompt\")`"),
    ("chat.params", "`ctx.session.hook(\"context\")`, in `options`"),
    ("chat.headers", "`ctx.session.hook(\"model.request\")`"),
    ("permission.ask", "`ctx.permission.hook(\"evaluate\")`"),
    ("command.execute.before", "a command's own `execute`, added in `ctx.command.transform`"),
    ("tool.execute.before", "`ctx.tool.hook(\"execute.before\")`"),
    ("tool.execute.after", "`ctx.tool.hook(\"execute.after\")`"),
    ("tool.definition", "`ctx.tool.transform`"),
    ("shell.env", "`ctx.shell.hook(\"create.before\")`"),
    ("experimental.chat.messages.transform", "`ctx.session.hook(\"context\")`, in `messages`"),
    ("experimental.chat.system.transform", "`ctx.session.hook(\"context\")`, in `system`"),
    ("experimental.session.compacting", "`ctx.session.hook(\"compaction\")`"),
    ("experimental.provider.small_model", "no hook; set the model of the `title` agent in `ctx.agent.transform`"),
    ("experimental.compaction.autocontinue", "no hook"),
    ("experimental.text.complete", "no hook; `ctx.session.hook(\"http.response\")` sees the raw answer"),
];

/// Built-in tools and permissions that V2 renamed: V1's name, then V2's.
const RENAMED: [(&str, &str); 3] = [("bash", "shell"), ("task", "subagent"), ("apply_patch", "patch")];

/// The same in both generations.
pub const BUILTIN_AGENTS: [&str; 7] = ["build", "plan", "general", "explore", "compaction", "title", "summary"];

impl Generation {
    pub const fn facts(self) -> &'static Facts {
        match self {
            Generation::V1 => &V1,
            Generation::V2 => &V2,
        }
    }

    pub fn package(self) -> &'static str {
        self.facts().package
    }

    /// This generation's name for a built-in tool or a permission.
    pub fn name_of(self, tool: &str) -> &str {
        match (RENAMED.iter().find(|(v1, v2)| [*v1, *v2].contains(&tool)), self) {
            (None, _) => tool,
            (Some((v1, _)), Generation::V1) => v1,
            (Some((_, v2)), Generation::V2) => v2,
        }
    }
}

pub fn v2_counterpart(v1_hook: &str) -> Option<&'static str> {
    COUNTERPARTS.iter().find(|(hook, _)| *hook == v1_hook).map(|(_, counterpart)| *counterpart)
}
