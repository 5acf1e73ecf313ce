const KiB = 1024;
const MiB = 1024 * KiB;

/** Every limit that users can meet. docs/limits.md lists them. */
export const LIMITS = {
  bodyBytes: MiB,
  /** How long a request may take to arrive. */
  bodySecs: 60,
  /** A first message as it is stored. gRPC's bytes and short numbers grow as JSON. */
  messageBytes: 1536 * KiB,
  jsonDepth: 64,
  metadataBytes: 16 * KiB,
  idLength: 256,
  manifestBytes: MiB,
  manifestValues: 100_000,
  defaultResultBytes: 64 * KiB,
  resultBytes: 256 * KiB,
  roundBytes: 256 * KiB,
  /** One reply of a model, with its reasoning. */
  replyBytes: MiB,
  turnCalls: 128,
  /** How long users' code may block a worker's thread before the worker counts as dead. */
  blockedSecs: 300,
  /** The final arguments of all the calls of one turn. */
  turnArgumentBytes: 768 * KiB,
  /** The push configs that a task has at one time, and how often one may be created or replaced. */
  pushConfigs: 10,
  pushConfigWrites: 50,
  pushConfigBytes: 8 * KiB,
  /** A comment or a steering message, and how many of each a task takes. */
  taskMessageBytes: 16 * KiB,
  taskMessages: 1000,
  /** How many deliveries that were given up a task's trail lists. The log has them all. */
  abandonedDeliveries: 1000,
  /** What is typed into a search, and how much of each entry's text a search looks through. */
  searchLength: 500,
  searchedLength: 100_000,
  auditPageBytes: 4 * MiB,
  /** The tasks that one call erases. */
  erasedAtOnce: 100,
  fileBytes: 20 * MiB,
  fileNameLength: 255,
  /** The files of one task, and a caller's uploads that no task has taken. */
  taskFiles: 200,
  taskFileBytes: 200 * MiB,
  /** What a model is sent of text files, and the largest image. In base64, that is Anthropic's 5 MB. */
  modelTextBytes: 256 * KiB,
  modelImageBytes: 3_750_000,
  /** A `.mur.zip`, and the sum of what it holds. */
  archiveBytes: 128 * MiB,
  unpackedBytes: 256 * MiB,
  archiveEntries: 10_000,
  defaultWasmMemoryBytes: 512 * MiB,
  /** The calls of WASM tools that one worker runs at once. */
  wasmCalls: 8,
  /** The system prompt with the descriptions of all tools. */
  promptBytes: MiB,
  /** A call with its arguments and all that people gave it. Temporal carries 2 MiB at most. */
  callBytes: 2000 * KiB,
  /** Once percent-encoded. It is the width of a keyword's column in Temporal's SQL schemas. */
  assigneeLength: 255,
  /** What an outside agent tells of its conversation, and how long one call of its own may be held. */
  conversationBytes: 256 * KiB,
  requestWaitSecs: 300,
  /** How long a call at the MCP gate is held. Clients give up after 60 s. */
  gateHoldSecs: 50,
  /** How many delegations may lie between a task and the first, and how many of one task's run at once. */
  delegationDepth: 5,
  subAgents: 16,
  /** The risen requests that a task shows at once. */
  risenBytes: 512 * KiB,
  /** One answer of a remote agent. A file of the largest size fits, in base64. */
  remoteBytes: 32 * MiB,
  /** The tasks of a tree that are shown. */
  treeTasks: 500,
  callbackBytes: 256 * KiB,
  /** The callbacks that may come between two runs of a waiting tool. */
  unreadCallbacks: 16,
  /** By default, a run continues as new once it has this many events. */
  runEvents: 1000,
  /** What a run hands to the next: past the first it is compacted, and past the second the run goes on. */
  compactedBytes: MiB,
  carriedBytes: 1792 * KiB,
  /** What a retry takes over from the task that failed. */
  retriedBytes: 8 * MiB,
  /** Temporal allows 50 MiB, 51,200 events and 10,000 signals; a task fails cleanly before that. */
  historyBytes: 40 * MiB,
  historyEvents: 45_000,
  historySignals: 2500,
} as const;

/** The message of a task that has outgrown its history. */
export const HISTORY_LIMIT = 'history-limit';

export function formatBytes(bytes: number): string {
  if (bytes % MiB === 0) return `${bytes / MiB} MiB`;
  return bytes % KiB === 0 ? `${bytes / KiB} KiB` : `${bytes} bytes`;
}
