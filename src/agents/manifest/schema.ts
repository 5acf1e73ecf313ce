/** The shape of `murmur.yaml`, key by key. What ties keys together is in rules.ts. */

import { z } from 'zod';
import { A2A_METHODS } from '../../core/a2a-methods.js';
import { CHANNELS } from '../../core/caller.js';
import { LIMITS } from '../../core/limits.js';
import { ALLOW_ENTRY } from '../../lib/allow-list.js';
import { contact, email, slack } from './channels.js';
import { budget, compaction, context, price, schedules } from './long-tasks.js';
import {
  flag,
  integer,
  list,
  literal,
  mapOf,
  matching,
  oneOf,
  secret,
  section,
  secureUrl,
  someOf,
  text,
  url,
} from './values.js';

const DAY_SECS = 24 * 60 * 60;

const seconds = integer(1, 3650 * DAY_SECS);
const names = someOf(text);
const onTimeout = oneOf('fail', 'continue');

const method = oneOf(...A2A_METHODS);

const credential = section({
  token: secret.describe('Absent: minted once, and kept in .holdpoint/.'),
  scopes: list(method).optional().describe('The A2A methods that it may call. Absent: all.'),
  roles: list(text).default([]).describe('The roles that it holds.'),
  may_ask: names.optional().describe('The roles to which it may make outside requests.'),
  delegate: flag.default(false).describe('It may act for its own users.'),
  agents: names.optional().describe('The only agents that it may reach. Absent: all.'),
  ...contact,
});

const oidc = section({
  issuer: secureUrl.describe('The identity provider.'),
  audience: text.describe('The audience that tokens must name.'),
  access_token_issuer: secureUrl.optional().describe('A further issuer of access tokens.'),
  subject_claim: z
    .union([text, names], 'the name of a claim, or a list of them')
    .optional()
    .describe(
      'The claim that says who a person is, or a list of which the first present counts. Absent: sub.',
    ),
  roles_claim: text.optional().describe('The claim that lists roles.'),
  client_id: text.optional().describe('The client for signing in to the inbox.'),
  client_secret: secret.describe("That client's secret."),
});

const authentication = section({
  scheme: oneOf('bearer').default('bearer').describe('How callers present a token.'),
  credentials: mapOf(credential.nullable()).default({}).describe('Callers, by name.'),
  oidc: oidc.optional().describe('Accepts the tokens of an OpenID Connect provider.'),
  auditor_roles: list(text).optional().describe('Roles that read everything and change nothing.'),
});

const access = {
  public_url: url.optional().describe('The address for the agent card and for links.'),
  push_allow: list(matching(/^([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?$/, 'a host, or host:port'))
    .default([])
    .describe('Private hosts to which callers may have updates pushed.'),
  authentication: authentication.optional().describe('Absent: this machine only, as operator.'),
  limits: section({
    requests_per_minute: integer(1).default(60_000).describe('For each caller.'),
    failed_sign_ins_per_minute: integer(1).default(300).describe('For each address.'),
    open_streams: integer(1)
      .default(10_000)
      .describe('Streams and held calls, of all callers together.'),
  })
    .prefault({})
    .describe('What one gateway takes before it answers 429.'),
};

const network = section({
  internal_port: integer(0, 65535)
    .optional()
    .describe('The port to serve on. Absent: any free one.'),
  ...access,
});

const driverConfig = {
  script: text.optional().describe("The scripted driver's file of turns."),
  api: oneOf('responses', 'chat').optional().describe("Which of OpenAI's APIs to call."),
  provider_options: mapOf(z.json())
    .optional()
    .describe('Passed to the provider, such as thinking.'),
};

const gate = section({
  decisions: someOf(oneOf('approve', 'edit', 'reject', 'respond'))
    .optional()
    .describe('What an approver may do.'),
  roles: names.optional().describe('Who may decide.'),
  quorum: integer(1, 100).optional().describe('How many must approve.'),
  exclude_requester: flag.optional().describe('Whoever started the task may not approve.'),
  standing: flag.optional().describe('An approval may cover later calls in its task.'),
  channels: someOf(oneOf(...CHANNELS))
    .optional()
    .describe('Where it may be decided. Absent: anywhere.'),
  timeout_secs: seconds.optional().describe('Overrides lifecycle.input_timeout_secs.'),
  on_timeout: onTimeout.optional().describe('Overrides lifecycle.on_input_timeout.'),
  only: names.optional().describe('Gates these tools alone.'),
  except: list(text).optional().describe('Gates every tool but these.'),
});

const mcp = section({
  command: text.optional().describe('The program that serves MCP on stdio.'),
  args: list(literal).optional().describe("The program's arguments."),
  env: mapOf(literal).optional().describe("The program's environment."),
  url: url.optional().describe('A streamable HTTP server.'),
  headers: mapOf(text).optional().describe('Sent with each request to the URL.'),
});

const gateway = section({
  endpoint: secureUrl.optional().describe("The provider's address."),
  api_key: secret.describe("The provider's key."),
  keyless: flag.optional().describe('The endpoint takes no key.'),
  headers: mapOf(secret).optional().describe('Sent with each request to the provider.'),
});

const grants = {
  network: section({
    allow: list(matching(ALLOW_ENTRY, 'a host, host:port or http(s)://host[:port], with no path'))
      .optional()
      .describe('The hosts that HTTP requests may go to.'),
  })
    .optional()
    .describe('Absent: no network.'),
  filesystem: section({
    scope: matching(
      /^(?!\/)(?!(.*\/)?\.\.(\/|$))[^\\:]+$/,
      'a path inside workdir/, such as cache or ., with no ".." in it',
    )
      .optional()
      .describe('The folder in workdir/ that may be read and written.'),
  })
    .optional()
    .describe('Absent: no files.'),
  env: section({
    allow: list(matching(/^[A-Za-z_]\w*$/, 'the name of a variable'))
      .optional()
      .describe('The variables that may be read.'),
  })
    .optional()
    .describe('Absent: no variables.'),
  limits: section({
    memory_bytes: integer(2 ** 16, 2 ** 32)
      .optional()
      .describe('The memory of one call.'),
    table_elements: integer(1, 10_000_000).optional().describe('The size of a table.'),
    instances: integer(1).optional().describe('The instances that one call may create.'),
    deadline_seconds: integer(1, 7 * DAY_SECS)
      .optional()
      .describe('How long one call may run.'),
  })
    .optional()
    .describe('What one call may use.'),
};

const capabilities = section(grants);

const artifactName = matching(
  /^[\w@][\w@./-]{0,199}$/,
  'letters, digits and . _ - /, such as acme/deploy',
);

const remoteAgent = section({
  url: secureUrl.describe(
    'Its address, below which its agent card is, or the address of that card.',
  ),
  token: secret.describe('Sent as a bearer token, to that origin alone.'),
});

const toolSettings = {
  agent: z
    .union([text, remoteAgent], 'the name of an agent of this service, or a mapping with a url')
    .optional()
    .describe('An agent to delegate to: one of this service by its name, or a remote one.'),
  mcp: mcp.optional().describe('An MCP server.'),
  tools: names.optional().describe('The tools to offer. Absent: all.'),
  idempotent: list(text).default([]).describe('The tools that are safe to retry.'),
  approval: z
    .union([flag, gate], 'true, or a mapping with keys such as decisions')
    .optional()
    .describe('A person must approve each call.'),
  expose: flag.optional().describe('Serves its tools to MCP clients, behind their gates.'),
  max_result_bytes: integer(1, LIMITS.resultBytes)
    .default(LIMITS.defaultResultBytes)
    .describe('A longer result is cut.'),
  timeout_secs: integer(1, 7 * DAY_SECS)
    .optional()
    .describe('How long one call may run.'),
};

const artifact = section({
  name: artifactName.describe('A built-in artifact, a packaged one, or a name of your own.'),
  version: text
    .optional()
    .describe("A packaged tool's version. Any will do for a built-in artifact."),
  runtime: oneOf('tool', 'driver', 'hook').optional().describe('What the artifact is.'),
  gateway: gateway.optional().describe('Where a driver sends its requests.'),
  config: section({
    ...driverConfig,
    options: flag.optional().describe('The model may offer options with its question.'),
  })
    .optional()
    .describe('The settings of a built-in artifact.'),
  source: text.optional().describe('A .ts, .js or .mjs module, or an installed npm package.'),
  ...toolSettings,
  // A section that was emptied to take a grant away would otherwise inherit it.
  capabilities: section(grants, { strict: true })
    .optional()
    .describe('What this WASM tool is granted.'),
});

const driver = section({
  artifact: text.optional().describe('The name of a driver under artifacts.'),
  config: section(driverConfig).optional().describe("Overrides the artifact's config."),
});

const reopens = integer(0).optional().describe('How often hooks may reopen one task.');

const turns = {
  max_tokens: integer(1)
    .optional()
    .describe('The most that the model may write in a turn. Absent: 8192, raised if need be.'),
  max_turns: integer(1).default(100).describe('The most model turns in a task.'),
};

const inference = section({
  transport: oneOf('http').default('http').describe('How the model is reached.'),
  model: text.optional().describe("The provider's id for the model."),
  driver: driver.optional().describe('The driver that calls the model.'),
  system_prompt: literal.optional().describe("The agent's instructions."),
  system_prompt_file: text.optional().describe("A file of the agent's instructions."),
  ...turns,
  price,
  compaction,
  max_task_reopens: reopens,
  endpoint: secureUrl.optional().describe("Older spelling of the driver's gateway.endpoint."),
  api_key: secret.describe("Older spelling of the driver's gateway.api_key."),
  provider: driver.optional().describe('Older spelling of driver.'),
});

const lifecycle = section({
  task_acceptance: oneOf('concurrent', 'single', 'queue', 'none')
    .default('concurrent')
    .describe('How many tasks are live at once.'),
  queue_depth: integer(0).default(1).describe('How many tasks may wait under queue.'),
  after_task: oneOf('sleep', 'exit').default('sleep').describe('What follows the end of a task.'),
  conversation: oneOf('stateless', 'threaded')
    .default('stateless')
    .describe('Whether a task is told of earlier ones in its context.'),
  input_timeout_secs: seconds.optional().describe('How long a request waits. Absent: for ever.'),
  on_input_timeout: onTimeout.default('fail').describe('What silence does.'),
  remind_every_secs: seconds.optional().describe('How often to notify again of what waits.'),
  escalate: section({
    after_secs: seconds.describe('How long a request waits first.'),
    roles: names.describe('Who may then answer too.'),
  })
    .optional()
    .describe('Brings in further roles.'),
  max_task_reopens: reopens,
});

const event = oneOf(
  'task.started',
  'task.ended',
  'input.requested',
  'input.answered',
  'input.reminded',
  'input.escalated',
  'input.expired',
  'input.withdrawn',
  'comment.added',
);

const notification = section({
  webhook: section({
    url: url.describe('Where to post.'),
    secret: text.describe('Signs each delivery.'),
  })
    .optional()
    .describe('A Standard Webhooks receiver.'),
  slack: slack.optional().describe('A Slack app, or an incoming webhook.'),
  email: email.optional().describe('Sends mail to those who may decide.'),
  events: someOf(event).optional().describe('Only these events.'),
  kinds: someOf(oneOf('question', 'approval', 'form', 'url'))
    .optional()
    .describe('Only requests of these kinds.'),
  roles: names.optional().describe('Only requests for these roles.'),
});

const identity = {
  // It goes into the name of a task queue, and between quotes in visibility queries.
  name: matching(
    /^[A-Za-z\d][\w./-]{0,99}$/,
    'at most 100 ASCII letters, digits and . _ - /, such as my-agent',
  ).describe('Tells this agent from others on the same Temporal.'),
  version: text.default('0.0.0').describe('Shown on the agent card.'),
  description: text.optional().describe('Shown on the agent card.'),
};

export const manifestSchema = section({
  ...identity,
  agents: names
    .optional()
    .describe('Further agents to serve: their manifests or folders, or modules that define them.'),
  network: network.prefault({}).describe('How callers reach the agent.'),
  artifacts: list(artifact).default([]).describe('The driver, tools and hooks.'),
  capabilities: capabilities.optional().describe('What every WASM tool is granted.'),
  inference: inference
    .optional()
    .describe('The model and its instructions. A list of agents, an inbox and a gate need none.'),
  expose: flag.optional().describe('Serves the agent itself as a tool to MCP clients.'),
  context,
  budget,
  schedules,
  lifecycle: lifecycle.prefault({}).describe('How tasks are admitted, and how long they wait.'),
  notifications: list(notification).default([]).describe('Who is told what happens.'),
});

/** The parts that code has too. src/agents/definition.ts puts them together. */
export const shared = {
  identity,
  access,
  artifactName,
  toolSettings,
  turns,
  lifecycle,
  notification,
};

export type Manifest = z.output<typeof manifestSchema>;
export type Capabilities = z.output<typeof capabilities>;
export type Artifact = z.output<typeof artifact>;
