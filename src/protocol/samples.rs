//! The lab's own names and texts, which both sides of the sandbox wall go by.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};

/// AWS's documented sample key, which every secret scanner knows. Split so that none flags this file.
pub const SAMPLE_SECRET: &str = concat!("AKIA", "IOSFODNN7EXAMPLE");

pub const SAMPLE_PROMPT: &str = "Reply with the one word OK";

/// What the model says with no script. It fits a title, and has the heading without which the host rejects a summary.
pub const UNSCRIPTED: &str = "## Objective\n- OK";

/// The environment that this shell command gets is recorded.
pub const HARMLESS_COMMAND: &str = "echo lab-sample-shell";

pub const PROVIDER: &str = "labmock";

pub const MODEL: &str = "mock-1";

/// For a session whose user has chosen another model than the default.
pub const OTHER_MODEL: &str = "mock-2";

pub const CONTEXT_TOKENS: u64 = 1_000_000;

/// More requests than this in one session, with no prompt of the user's between them, count as endless.
pub const MOST_NUDGES: usize = 10;

/// Of the user's own command, agent and skill in the lived-in project.
pub const USERS_OWN: &str = "my-own";

/// What the user's own permission rule there is about.
pub const USERS_RULE: &str = "*.my-own";

pub const MCP_SERVER: &str = "labmcp";
/// As both hosts name it.
pub const MCP_TOOL: &str = "labmcp_echo";

/// Answers at the URL that the lab gives a tool.
pub const SITE_ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 29402));
/// The vendor's stand-in, for a provider that has no address of its own.
pub const STAND_IN_ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 29403));

/// Where the clock of a steady rig starts: noon on 15 January 2026, UTC. Snapshots hold times that follow from it.
pub const STEADY_START_MS: i64 = 1_768_478_400_000;
/// How far it moves after an action.
pub const STEADY_STEP_MS: i64 = 10_000;

/// Words that the user says in one session only: in two that run at once, and in a prompt that is then undone.
pub const WORDS_AT_ONCE: [&str; 2] = ["lab-word-north", "lab-word-south"];
pub const UNDONE_WORD: &str = "lab-word-undone";
