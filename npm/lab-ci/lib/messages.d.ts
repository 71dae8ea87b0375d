// Generated from src/programs/client.rs by the script named declarations in js/package.json.

export type Request =
  | "close"
  | {
      open: Opening;
    }
  | {
      step: ScenarioStep;
    }
  | {
      look: Question;
    };
export type Scalar = string | number | boolean;
export type TextOrSlashCommand =
  | {
      /**
       * The command's name.
       */
      name: string;
      /**
       * The text after the name.
       */
      arguments?: string;
    }
  | string;
export type ServiceAction = "stop" | "start" | "reset";
/**
 * @minItems 1
 */
export type OneOrManystring = string | string[];
/**
 * One answer of the model: a text, a tool call, an HTTP error, or one that the user aborts.
 *
 * @minItems 1
 */
export type OneOrManyTextOrReply =
  | {
      /**
       * The model says this, which ends the turn.
       */
      text?: string | null;
      /**
       * The model calls this tool.
       */
      tool?: string | null;
      /**
       * With `tool`: its arguments.
       */
      input?: {
        [k: string]: unknown;
      };
      /**
       * The provider answers with this HTTP error. After a 429 OpenCode asks again and gets the next reply. A 400 ends
       * the turn in an error.
       */
      status?: number | null;
      /**
       * The model starts to answer, and the user aborts the turn.
       */
      abort?: boolean;
      /**
       * The model first waits this many milliseconds.
       */
      delayMs?: number;
      /**
       * How many tokens the provider says that the request had. The lab's model has room for 1,000,000, so a count near
       * that makes OpenCode compact the session.
       */
      tokens?: number | null;
    }
  | string
  | (
      | {
          /**
           * The model says this, which ends the turn.
           */
          text?: string | null;
          /**
           * The model calls this tool.
           */
          tool?: string | null;
          /**
           * With `tool`: its arguments.
           */
          input?: {
            [k: string]: unknown;
          };
          /**
           * The provider answers with this HTTP error. After a 429 OpenCode asks again and gets the next reply. A 400 ends
           * the turn in an error.
           */
          status?: number | null;
          /**
           * The model starts to answer, and the user aborts the turn.
           */
          abort?: boolean;
          /**
           * The model first waits this many milliseconds.
           */
          delayMs?: number;
          /**
           * How many tokens the provider says that the request had. The lab's model has room for 1,000,000, so a count near
           * that makes OpenCode compact the session.
           */
          tokens?: number | null;
        }
      | string
    )[];
/**
 * @minItems 1
 */
export type OneOrManyScalar = string | number | boolean | (string | number | boolean)[];
export type PermissionAnswer = "once" | "always" | "reject";
/**
 * @minItems 1
 */
export type OneOrManyFileMatch =
  | {
      /**
       * Relative to the project, or starting with `~/` or `/`. It cannot have globs or variables.
       */
      path: string;
      /**
       * Whether the file must exist. Default: true.
       */
      exists?: boolean | null;
      /**
       * The file's text.
       */
      content?: TextMatch | null;
      /**
       * Values that the file's JSON must hold. Objects may have more keys.
       */
      json?: unknown;
      /**
       * For a file that has one JSON value on each line.
       */
      jsonLines?: LinesMatch | null;
      /**
       * Octal permissions in quotes, such as "600".
       */
      mode?: string | null;
      /**
       * The file was written at most this many milliseconds ago.
       */
      maxAgeMs?: number | null;
    }
  | {
      /**
       * Relative to the project, or starting with `~/` or `/`. It cannot have globs or variables.
       */
      path: string;
      /**
       * Whether the file must exist. Default: true.
       */
      exists?: boolean | null;
      /**
       * The file's text.
       */
      content?: TextMatch | null;
      /**
       * Values that the file's JSON must hold. Objects may have more keys.
       */
      json?: unknown;
      /**
       * For a file that has one JSON value on each line.
       */
      jsonLines?: LinesMatch | null;
      /**
       * Octal permissions in quotes, such as "600".
       */
      mode?: string | null;
      /**
       * The file was written at most this many milliseconds ago.
       */
      maxAgeMs?: number | null;
    }[];
/**
 * @minItems 1
 */
export type OneOrManyMapOf_AnyValue =
  | {
      [k: string]: unknown;
    }
  | {
      [k: string]: unknown;
    }[];
/**
 * @minItems 1
 */
export type OneOrManyProcessMatch =
  | {
      /**
       * Part of the command line.
       */
      command: string;
      /**
       * Whether such a process must be running. Default: true.
       */
      alive?: boolean | null;
    }
  | {
      /**
       * Part of the command line.
       */
      command: string;
      /**
       * Whether such a process must be running. Default: true.
       */
      alive?: boolean | null;
    }[];
/**
 * @minItems 1
 */
export type OneOrManyReceiptMatch =
  | {
      /**
       * The name of one of the manifest's `services`.
       */
      name: string;
      /**
       * Count only requests with this method.
       */
      method?: string | null;
      /**
       * Count only requests to this path, which may have `*` and `**` as a route's does.
       */
      path?: string | null;
      /**
       * Count only requests whose query string matches.
       */
      query?: TextMatch | null;
      /**
       * Count only requests with these headers.
       */
      headers?: {
        [k: string]: Scalar;
      };
      /**
       * Count only requests whose body matches. `notContains` must hold for every request to the method and path.
       */
      body?: TextMatch | null;
      /**
       * Count only requests whose JSON body holds these values.
       */
      json?: unknown;
      /**
       * Exactly this many requests. Default: at least one.
       */
      count?: number | null;
      /**
       * At least this many requests.
       */
      atLeast?: number | null;
    }
  | {
      /**
       * The name of one of the manifest's `services`.
       */
      name: string;
      /**
       * Count only requests with this method.
       */
      method?: string | null;
      /**
       * Count only requests to this path, which may have `*` and `**` as a route's does.
       */
      path?: string | null;
      /**
       * Count only requests whose query string matches.
       */
      query?: TextMatch | null;
      /**
       * Count only requests with these headers.
       */
      headers?: {
        [k: string]: Scalar;
      };
      /**
       * Count only requests whose body matches. `notContains` must hold for every request to the method and path.
       */
      body?: TextMatch | null;
      /**
       * Count only requests whose JSON body holds these values.
       */
      json?: unknown;
      /**
       * Exactly this many requests. Default: at least one.
       */
      count?: number | null;
      /**
       * At least this many requests.
       */
      atLeast?: number | null;
    }[];
/**
 * @minItems 1
 */
export type OneOrManyEventMatch =
  | {
      /**
       * The event's type, such as `session.idle`. OpenCode 1 and 2 name many events differently, and a failure lists the
       * types that came.
       */
      type: string;
      /**
       * Values that the event's data must hold.
       */
      json?: unknown;
      /**
       * Exactly this many events. Default: at least one.
       */
      count?: number | null;
    }
  | {
      /**
       * The event's type, such as `session.idle`. OpenCode 1 and 2 name many events differently, and a failure lists the
       * types that came.
       */
      type: string;
      /**
       * Values that the event's data must hold.
       */
      json?: unknown;
      /**
       * Exactly this many events. Default: at least one.
       */
      count?: number | null;
    }[];
/**
 * @minItems 1
 */
export type OneOrManyProgramMatch =
  | {
      /**
       * The name of one of the scenario's `programs`.
       */
      name: string;
      /**
       * Count only calls with exactly these arguments.
       */
      args?: Scalar[] | null;
      /**
       * Count only calls whose arguments, joined by spaces, match. `notContains` must hold for every call.
       */
      line?: TextMatch | null;
      /**
       * The same for the program's input. The program needs `readsStdin`.
       */
      stdin?: TextMatch | null;
      /**
       * Exactly this many calls. Default: at least one.
       */
      count?: number | null;
    }
  | {
      /**
       * The name of one of the scenario's `programs`.
       */
      name: string;
      /**
       * Count only calls with exactly these arguments.
       */
      args?: Scalar[] | null;
      /**
       * Count only calls whose arguments, joined by spaces, match. `notContains` must hold for every call.
       */
      line?: TextMatch | null;
      /**
       * The same for the program's input. The program needs `readsStdin`.
       */
      stdin?: TextMatch | null;
      /**
       * Exactly this many calls. Default: at least one.
       */
      count?: number | null;
    }[];
export type Question =
  | ("providers" | "models" | "processes" | "screen")
  | {
      file: {
        path: string;
        project?: number | null;
      };
    }
  | {
      messages: {
        session?: string | null;
        project?: number | null;
      };
    };
export type Answer =
  | {
      given: Sight;
    }
  | {
      failed: string;
    };
export type Sight = (string | null) | string[] | Turn;

export interface Exchange {
  request: Request;
  answer: Answer;
}
/**
 * What a test asks of OpenCode before its first step.
 */
export interface Opening {
  /**
   * An exact version, a range or `latest`. Default: as for `lab-ci run`, and the first if that gives several.
   */
  opencode?: string | null;
  /**
   * Laid over the plugin's options.
   */
  options?: {
    [k: string]: unknown;
  };
  /**
   * Offline replacements for the servers that the plugin calls, beside those of the manifest.
   */
  services?: Service[];
  /**
   * How many projects the steps use. Default: 1.
   */
  projects?: number | null;
  /**
   * Open the terminal interface.
   */
  terminal?: boolean;
  /**
   * Answer for every vendor, as a login or a vendor's model needs.
   */
  vendor?: boolean;
  /**
   * Run the plugin just as it is packed, in a new OpenCode with its default settings. That is slower.
   */
  isolate?: boolean;
  /**
   * Let the warnings of the lab's own checks fail the test too.
   */
  strict?: boolean;
  /**
   * The configuration to load. Default: `defaultConfig` if it has plugins, else the one with the most.
   */
  config?: string | null;
  /**
   * Files that are in the home folder before OpenCode starts, by path. A text is written as it is, and any other
   * value as JSON.
   */
  home?: {
    [k: string]: unknown;
  };
  /**
   * Files that are in the project before OpenCode starts, written as for `home`.
   */
  files?: {
    [k: string]: unknown;
  };
  /**
   * More names for the lab's model, each as `PROVIDER/MODEL`, which a step's `model` can then pick.
   */
  models?: string[];
  /**
   * Fake programs, by name. Each comes first on the `PATH` and records its calls.
   */
  programs?: {
    [k: string]: FakeProgram;
  };
  /**
   * A folder whose files the project starts with.
   */
  fixture?: string | null;
  /**
   * Make the project a git repository with one commit.
   */
  git?: boolean;
  /**
   * Permissions that OpenCode asks the user for, such as `shell` or `edit`.
   */
  ask?: string[];
  /**
   * Credentials that OpenCode has from the start. The plugins are set up once without them, and then again with
   * them.
   */
  logins?: StoredLogin[];
  /**
   * More environment variables for OpenCode.
   */
  env?: {
    [k: string]: Scalar;
  };
  /**
   * More keys for `opencode.json`, laid over the configuration's. A `model` here is the one that the session starts
   * with.
   */
  settings?: {
    [k: string]: unknown;
  };
  /**
   * Replaces `settings` on OpenCode 1.
   */
  settingsV1?: {
    [k: string]: unknown;
  } | null;
}
/**
 * A stub (`routes`), a command or a container image. Routes may also stand in front of the other two.
 */
export interface Service {
  /**
   * The name by which steps refer to the service.
   */
  name: string;
  /**
   * The variable that receives the service's loopback URL.
   */
  urlEnv?: string | null;
  /**
   * Lower-case host names, with no scheme or port, that reach the service over HTTP and HTTPS. The certificate comes
   * from a temporary authority, which `NODE_EXTRA_CA_CERTS` and `SSL_CERT_FILE` name.
   */
  hosts?: string[];
  /**
   * A fixed port of 127.0.0.1 that reaches the service, for a plugin that expects a local server there.
   */
  listen?: number | null;
  /**
   * Fixed answers. The first route that fits a request answers it. Other requests go on to the `command` or `image`,
   * or get a 404.
   */
  routes?: Route[];
  /**
   * A shell command that serves HTTP on `$PORT`. It runs in a fresh copy of the manifest's folder, without
   * `node_modules`.
   */
  command?: string | null;
  /**
   * A container image that serves HTTP on `port`. It has no outside network and no Linux capabilities. Docker
   * sandbox only.
   */
  image?: string | null;
  /**
   * Replaces the image's own arguments.
   */
  args?: string[] | null;
  /**
   * Where the command or image listens. Required for an image.
   */
  port?: number | null;
  /**
   * A path that answers 2xx once the service is ready. Default: the port accepts a connection.
   */
  ready?: string | null;
  /**
   * Environment variables for the command or image.
   */
  env?: {
    [k: string]: Scalar;
  };
}
export interface Route {
  /**
   * The HTTP method. Default: any.
   */
  method?: string | null;
  /**
   * The path without its query; `*` matches within one segment and `**` across them.
   */
  path: string;
  /**
   * The HTTP status. Default: 200.
   */
  status?: number | null;
  /**
   * A body to send as JSON.
   */
  json?: unknown;
  /**
   * A body to send as text.
   */
  body?: string | null;
  /**
   * The response's headers.
   */
  headers?: {
    [k: string]: Scalar;
  };
  /**
   * A body that is sent piece by piece. A text is sent as it is, and any other value as a server-sent event.
   */
  stream?: unknown[];
  /**
   * With `stream`: the pause after each piece, in milliseconds.
   */
  everyMs?: number;
  /**
   * Wait this many milliseconds before answering.
   */
  delayMs?: number;
  /**
   * Close the connection without answering.
   */
  drop?: boolean;
  /**
   * Let the lab's stand-in answer: a request for a model gets the step's `reply`, in the request's own format.
   */
  standIn?: boolean;
  /**
   * Several responses, given in turn. The last one repeats.
   */
  responses?: Response[];
}
export interface Response {
  /**
   * The HTTP status. Default: 200.
   */
  status?: number | null;
  /**
   * A body to send as JSON.
   */
  json?: unknown;
  /**
   * A body to send as text.
   */
  body?: string | null;
  /**
   * The response's headers.
   */
  headers?: {
    [k: string]: Scalar;
  };
  /**
   * A body that is sent piece by piece. A text is sent as it is, and any other value as a server-sent event.
   */
  stream?: unknown[];
  /**
   * With `stream`: the pause after each piece, in milliseconds.
   */
  everyMs?: number;
  /**
   * Wait this many milliseconds before answering.
   */
  delayMs?: number;
  /**
   * Close the connection without answering.
   */
  drop?: boolean;
  /**
   * Let the lab's stand-in answer: a request for a model gets the step's `reply`, in the request's own format.
   */
  standIn?: boolean;
}
/**
 * Stands first on the `PATH`, and records each call.
 */
export interface FakeProgram {
  /**
   * What it prints to standard output.
   */
  stdout?: string;
  /**
   * What it prints to standard error.
   */
  stderr?: string;
  /**
   * Its exit status.
   */
  exit?: number;
  /**
   * Read the input to its end, and record it.
   */
  readsStdin?: boolean;
}
/**
 * A credential that OpenCode has before the scenario starts: a key, or a token.
 */
export interface StoredLogin {
  /**
   * The provider's id. On OpenCode 2, this is the id of the integration.
   */
  provider: string;
  /**
   * An API key.
   */
  key?: string | null;
  /**
   * An OAuth token, in place of a key.
   */
  token?: StoredToken | null;
}
export interface StoredToken {
  /**
   * The access token.
   */
  access: string;
  /**
   * The refresh token.
   */
  refresh: string;
  /**
   * The access token has already expired. Otherwise it lasts an hour.
   */
  expired?: boolean;
  /**
   * On OpenCode 2, the label or id of the method that refreshes it. Default: the first OAuth method.
   */
  method?: string | null;
}
/**
 * At most one action, and what must hold after it.
 */
export interface ScenarioStep {
  /**
   * Send this text as the user.
   */
  prompt?: string | null;
  /**
   * Have the model call a plugin, MCP or built-in tool. The names `shell` and `path` work on OpenCode 1 too.
   */
  call?: Call | null;
  /**
   * Run a slash command, written as `NAME ARGUMENTS`. For one that a `./tui` entry adds, use `terminalCommand`.
   */
  command?: TextOrSlashCommand | null;
  /**
   * Compact the session.
   */
  compact?: true | null;
  /**
   * Take back the session's latest prompt.
   */
  undo?: true | null;
  /**
   * Send this text with `opencode run`, in a session of its own.
   */
  run?: string | null;
  /**
   * Run a program from a plugin's `bin` in the project, with no terminal. Give its name, and then its arguments as a
   * shell would split them.
   */
  bin?: string | null;
  /**
   * Run a command with `sh` in the project, outside OpenCode.
   */
  shell?: string | null;
  /**
   * Stop OpenCode cleanly and start it again on the same state.
   */
  restart?: true | null;
  /**
   * Stop, start or reset a service.
   */
  service?: ServiceStep | null;
  /**
   * Type this text into the terminal interface.
   */
  type?: string | null;
  /**
   * Press keys in the terminal interface, in turn. A key is one character, or `enter`, `escape`, `tab`, `shift+tab`,
   * `space`, `backspace`, `delete`, `insert`, `up`, `down`, `left`, `right`, `home`, `end`, `pageup`, `pagedown`, or
   * `f1` to `f12`. `ctrl+` can go before a letter, and `alt+` before a character.
   */
  press?: OneOrManystring;
  /**
   * Run the command of the terminal interface that has this id, as the palette does.
   */
  terminalCommand?: string | null;
  /**
   * Give the terminal another size. It starts with 140 columns and 40 rows. At 80 columns there is no sidebar.
   */
  resize?: Size | null;
  /**
   * Move the plugins' timers and clock forward by this many milliseconds.
   */
  advanceMs?: number | null;
  /**
   * Use the session of this name, which is made on first use. Steps that name none share one session.
   */
  session?: string | null;
  /**
   * Which project the step uses, in the same OpenCode. Each starts as the first does, and has its own sessions.
   * Default: 1.
   */
  project?: number | null;
  /**
   * With `prompt`: files of the project to attach, up to 10 MiB each. PNG, JPEG, GIF, WebP and PDF are known by
   * their extension, and any other file is text.
   */
  attach?: OneOrManystring;
  /**
   * Log in to a provider, as a user does.
   */
  login?: Login | null;
  /**
   * With `prompt` or `call`: the user picks this `provider/model`, for this step and the later ones of its session.
   */
  model?: string | null;
  /**
   * With `prompt` or `call`: the user picks this agent, for this step and the later ones of its session.
   */
  agent?: string | null;
  /**
   * With `prompt`: what the model answers, in turn. Default: the text `OK`.
   */
  reply?: OneOrManyTextOrReply;
  /**
   * What the model answers in the first other session that asks it during the step, such as a subagent's. The step
   * fails if none asks, and a tool's error there counts as the step's error.
   */
  subagentReply?: OneOrManyTextOrReply;
  /**
   * The label that the user chooses for each question of the `question` tool, in turn. The step fails if one is left
   * over. Default: the first option.
   */
  choose?: OneOrManyScalar;
  /**
   * With `prompt`, `call` or `command`: the user's answer when OpenCode asks for a permission. The step fails if it
   * does not ask. Default: `once`, if it asks.
   */
  answer?: PermissionAnswer | null;
  /**
   * With `prompt` or `call`: what happens once the model has the request, before it answers.
   */
  midTurn?: MidTurn | null;
  /**
   * What must be true after the action. In a first step that has no action, it sees what the plugin's setup did.
   */
  expect?: Expect | null;
  /**
   * Once met, the expectations must stay met for this many milliseconds. Use it for what must not happen late.
   */
  holdMs?: number;
}
export interface Call {
  /**
   * The tool's id.
   */
  tool: string;
  /**
   * Its arguments.
   */
  input?: {
    [k: string]: unknown;
  };
}
export interface ServiceStep {
  /**
   * The name of one of the manifest's `services`.
   */
  name: string;
  /**
   * A stop keeps the service's state. A reset drops its state and starts its `responses` again.
   */
  action: ServiceAction;
}
export interface Size {
  /**
   * The width, in characters.
   */
  columns: number;
  /**
   * The height, in lines.
   */
  rows: number;
}
/**
 * A login that a step goes through.
 */
export interface Login {
  /**
   * The provider's id. On OpenCode 2, this is the id of the integration.
   */
  provider: string;
  /**
   * The label or id of the login method. Default: the first key method if `key` is given, else the first OAuth
   * method.
   */
  method?: string | null;
  /**
   * What the user enters for a key method. On OpenCode 1 the step does not call that method's `authorize`.
   */
  key?: string | null;
  /**
   * What the user pastes, or the browser brings back, for an OAuth method.
   */
  code?: string | null;
  /**
   * Answers to the method's questions, by key. They replace the lab's own answers.
   */
  answers?: {
    [k: string]: unknown;
  };
}
export interface MidTurn {
  /**
   * Stop, start or reset a service.
   */
  service?: ServiceStep | null;
  /**
   * Kill OpenCode outright. The next step that needs it starts it again on the same state.
   */
  kill?: boolean;
}
export interface Expect {
  /**
   * The last tool's result, or the output of `shell`, `bin` or `run`.
   */
  result?: TextMatch | null;
  /**
   * The error of the tool, turn, command or shell command. Without this key an error fails the step, unless the step
   * answers `reject` or aborts.
   */
  error?: TextMatch | null;
  /**
   * The text of all that the model was sent during the step, which includes the session's history.
   */
  request?: TextMatch | null;
  /**
   * The tools that the model was offered.
   */
  tools?: ToolsMatch | null;
  /**
   * The action and resources of each permission that OpenCode asked for during the step.
   */
  asked?: TextMatch | null;
  /**
   * A file and its content.
   */
  file?: OneOrManyFileMatch;
  /**
   * A process that is running, or is not.
   */
  process?: OneOrManyProcessMatch;
  /**
   * OpenCode's log and output since the step began.
   */
  log?: TextMatch | null;
  /**
   * The requests that a service received during the step.
   */
  service?: OneOrManyReceiptMatch;
  /**
   * The text that the terminal interface shows, row by row. A text that it wraps is not found in one piece.
   */
  screen?: TextMatch | null;
  /**
   * The toasts that an OpenCode 1 plugin asked the server to show during the step, one a line as
   * `VARIANT: TITLE: MESSAGE` or `VARIANT: MESSAGE`.
   */
  toast?: TextMatch | null;
  /**
   * OpenCode's events during the step.
   */
  event?: OneOrManyEventMatch;
  /**
   * The texts of the session's messages, each as `user: TEXT` or `assistant: TEXT`. Tool calls are left out.
   */
  messages?: TextMatch | null;
  /**
   * The ids of the providers that a user can choose.
   */
  providers?: ListMatch | null;
  /**
   * The models that a user can choose, each as `PROVIDER/MODEL`.
   */
  models?: ListMatch | null;
  /**
   * The calls of a fake program during the step.
   */
  program?: OneOrManyProgramMatch;
}
export interface TextMatch {
  /**
   * The text must contain each of these. A failure shows the nearest match, if there is one.
   */
  contains?: OneOrManyScalar;
  /**
   * The text must contain none of these.
   */
  notContains?: OneOrManyScalar;
  /**
   * The text must be this, apart from white space at either end.
   */
  equals?: Scalar | null;
  /**
   * The text must match this regular expression.
   */
  matches?: string | null;
}
export interface ToolsMatch {
  /**
   * Tools that must be offered.
   */
  offered?: OneOrManystring;
  /**
   * Tools that must not be offered.
   */
  notOffered?: OneOrManystring;
}
export interface LinesMatch {
  /**
   * Exactly this many lines.
   */
  count?: number | null;
  /**
   * For each of these, some line holds its values.
   */
  contains?: OneOrManyMapOf_AnyValue;
  /**
   * The last line holds these values.
   */
  last?: unknown;
}
export interface ListMatch {
  /**
   * Each of these must be in the list.
   */
  listed?: OneOrManystring;
  /**
   * None of these may be in the list.
   */
  notListed?: OneOrManystring;
}
/**
 * All that came of one step.
 */
export interface Turn {
  /**
   * The last tool's result, or the output of `shell`, `bin` or `run`. Empty if there is none.
   */
  result: string;
  /**
   * The error that the step expected, or that came of a rejected permission or an abort. Empty if there is none.
   */
  error: string;
  /**
   * The text of all that the model was sent.
   */
  request: string;
  /**
   * The names of the tools that the model was offered.
   */
  tools: string[];
  /**
   * The action and resources of each permission that OpenCode asked for.
   */
  asked: string[];
  /**
   * Each as `VARIANT: TITLE: MESSAGE`.
   */
  toasts: string[];
  /**
   * OpenCode's own events.
   */
  events: HostEvent[];
  /**
   * OpenCode's log and output.
   */
  log: string;
  /**
   * The requests that the services received.
   */
  received: Receipt[];
  /**
   * The calls of the fake `programs`.
   */
  programs: FakeCall[];
  /**
   * More happened than the lab keeps, so what is absent here may still have happened.
   */
  isPartial: boolean;
}
export interface HostEvent {
  /**
   * Such as `session.idle`.
   */
  type: string;
  data: unknown;
}
/**
 * One request that a service received.
 */
export interface Receipt {
  service: string;
  method: string;
  path: string;
  query: string;
  headers: {
    [k: string]: string;
  };
  body: string;
  bodyTruncated: boolean;
  /**
   * No route fitted and nothing stands behind the routes, so it got 404.
   */
  unrouted: boolean;
}
export interface FakeCall {
  name: string;
  args: string[];
  stdin: string;
}
